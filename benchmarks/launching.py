"""Time each way of bringing nodes up, until it is of use.

    python -m benchmarks.launching [--repeats N] [--only WORD]

The rig's drivers are running already. The launch files need a full ROS 2.
"""

import argparse
import shutil
import signal
import statistics
import sys
import time
from importlib.util import find_spec

import yaml
from sensor_msgs.msg import CompressedImage

from benchmarks.support.bench import Bench, dds
from benchmarks.support.load import JOINTS, rig_of
from tests.support.graph import Graph
from tests.support.process import TELEOP, wait_until
from tests.support.shared import DATA, ROOT

LOADS = ("small", "two-arm")


def launch(name, **arguments):
    file = ROOT / "launch" / f"{name}.launch.py"
    pairs = (f"{key}:={value}" for key, value in arguments.items())
    return sys.executable, shutil.which("ros2"), "launch", file, *pairs


def other_rig(bench):
    """With a camera to start and an arm to drive."""
    rig = rig_of(bench.load)
    clip = str(DATA / "video/so101_wrist.mp4")
    rig["cameras"] = {"clip": {"topic": "/clip/image_raw/compressed", "device": clip}}
    for name, arm in rig["arms"].items():
        leader = {"topic": f"/{name}/commands", "limits": {joint: [-1, 1] for joint in JOINTS}}
        arm |= {"action": f"/{name}/driven", "leader": leader}
    (path := bench.root / "other.yaml").write_text(yaml.safe_dump(rig))
    return path


def cases(bench, graph):
    """Each one's name, its command, and what it has done when it is up."""
    root, rig, statuses = bench.root, bench.root / "rig.yaml", bench.pedals.statuses

    def says(**fields):
        statuses.clear()
        return lambda: any(fields.items() <= each.items() for each in list(statuses))

    def shows(topic):
        frames = graph.collect(CompressedImage, topic, 1, len, raw=True)
        return lambda: frames

    record = TELEOP, "record", root, "--rig", rig, "--task", "t", "--operator", "bench"
    yield "`teleop record`, to `ready`", record, says(state="ready")
    if not find_spec("launch_ros"):
        return
    task, other = {"campaign": root, "rig": rig, "task": "t"}, other_rig(bench)
    argv = launch("record", **task, operator="bench")
    yield "`record.launch.py`, to `ready`", argv, says(state="ready")
    argv = launch("operator", **task, recorder="false")
    yield "`operator.launch.py`, to `ready`", argv, says(state="ready")
    yield "`teleop.launch.py`, to `idle`", launch("teleop", rig=other), says(arms="idle")
    argv = launch("cameras", rig=other)
    yield "`cameras.launch.py`, to a frame", argv, shows("/clip/image_raw/compressed")
    yield "`sim.launch.py`, to a frame", launch("sim"), shows("/sim/wrist/image_raw/compressed")


def measure(load, only):
    with dds(), Graph() as graph, Bench(load, graph) as bench:
        wait_until(lambda: graph.node.count_publishers(bench.topics[-1]), "the load")
        for name, argv, is_up in cases(bench, graph):
            if only in name:
                began = time.perf_counter()
                process = bench.start(*argv)
                wait_until(is_up, name)
                yield name, time.perf_counter() - began
                process.interrupt()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", metavar="WORD")
    # A shell ignores Ctrl-C in background jobs, and `ros2 launch` would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    given, rows = parser.parse_args(), {}
    for load in LOADS * given.repeats:
        for name, seconds in measure(load, given.only):
            rows.setdefault(name, {each: [] for each in LOADS})[load].append(seconds)
    print("| Seconds: median, worst |", " | ".join(f"`{load}`" for load in LOADS), "|")
    print("|---" * (len(LOADS) + 1) + "|")
    for name, row in rows.items():
        cells = (f"{statistics.median(each):.2f}, {max(each):.2f}" for each in row.values())
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
