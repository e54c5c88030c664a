import os
import signal
from importlib.util import find_spec

import pytest
from hypothesis import settings

from teleop_recorder.capture.bringup.transport import private_domain
from tests.support.seams import matcher, writer  # noqa: F401 - fixtures

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# A shell ignores Ctrl-C in background jobs, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

NEEDS = {
    "ros": ("rclpy",),
    "full_ros": ("rclpy", "launch_ros", "message_filters", "rosbag2_py", "tf2_ros"),
}


def pytest_runtest_setup(item):
    for marker, modules in NEEDS.items():
        missing = [
            name for name in modules if item.get_closest_marker(marker) and not find_spec(name)
        ]
        if missing:
            pytest.skip(f"needs {', '.join(missing)}")


@pytest.fixture(scope="session", autouse=True)
def local_dds():
    """Nothing that a test publishes leaves this machine or meets a robot's domain."""
    with private_domain() as environment:
        os.environ.update(environment)
        yield


@pytest.fixture
def graph():
    from tests.support.graph import Graph

    with Graph() as graph:
        yield graph


@pytest.fixture
def spawn(tmp_path):
    """Start a process in its own group; whatever is left of the group ends with the test."""
    from tests.support.process import Process

    started = []

    def start(*argv, **options):
        started.append(Process(argv, tmp_path / f"process{len(started)}.log", **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        print(f"--- {process.argv}\n{process.output[-6000:]}")
