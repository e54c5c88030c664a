"""Nothing outlives its launcher, whenever and however that ends."""

import signal
import sys

import psutil
import pytest

from teleop_recorder.capture.bringup import guard
from tests.support.process import Process, alive, wait_until


@pytest.mark.parametrize("attempt", range(5))
def test_a_burst_of_signals_ends_a_driver_with_its_children(tmp_path, attempt):
    """A dying launcher sends one signal for each of its threads."""
    driver = Process([*guard.PREFIX, "sh", "-c", "sleep 60 & wait"], tmp_path / "log")
    sleeper = wait_until(lambda: [each for each in driver.children() if each.name() == "sleep"])
    while driver.popen.poll() is None:
        driver.popen.send_signal(signal.SIGTERM)
    wait_until(lambda: not alive(sleeper), "the driver's child to end", timeout=10)
    assert driver.output == ""


def test_a_driver_gets_one_ctrl_c_and_time_to_clean_up(tmp_path):
    script = """
import os, signal, sys, time
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
print("up", flush=True)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
sys.exit(7)
"""
    driver = Process(
        [*guard.PREFIX, sys.executable, "-c", script, tmp_path / "done"], tmp_path / "log"
    )
    wait_until(lambda: "up" in driver.output)
    driver.popen.terminate()
    wait_until(lambda: "interrupted" in driver.output)
    driver.popen.send_signal(signal.SIGINT)
    (tmp_path / "done").touch()
    assert driver.popen.wait(30) == 7
    assert driver.output.split() == ["up", "interrupted"]


@pytest.mark.ros
def test_nodes_that_are_still_starting_end_with_a_killed_launcher(studio):
    recording = studio.record()

    def nodes():
        try:
            return [
                each
                for each in recording.children()
                if any(word.endswith("capture.recorder") for word in each.cmdline())
            ]
        except psutil.NoSuchProcess:
            return []

    (node,) = wait_until(nodes, "the recorder's process")
    # Held in its imports, as on a busy machine, until the launcher is gone.
    node.suspend()
    recording.popen.kill()
    recording.popen.wait()
    node.resume()
    wait_until(lambda: not alive([node]), "the recorder to end")
