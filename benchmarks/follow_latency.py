"""Time from publishing a 200 Hz leader's sample until DDS receives the command that carries it.

That is the arms node and two trips through DDS, while `teleop record` stores a load.

    python -m benchmarks.follow_latency [--seconds 20] [--load reference]
"""

import argparse
import json
import sys
import time

import numpy as np
import yaml
from sensor_msgs.msg import JointState

from benchmarks.support.bench import Bench, cpu_seconds, dds
from benchmarks.support.load import JOINTS, rig_of
from segment_marker.node.raw import NeverRun, take_all
from tests.support.graph import Graph
from tests.support.operator import BINDINGS, stamp
from tests.support.process import wait_until

STATE = "/main/joint_states"
PERIOD_NS = 5_000_000
STEP = 1e-6
"""The leader's first joint counts its samples, far too slowly to meet the speed limit."""


class Leader:
    """Stands where the load's arm does, so that it tracks at once."""

    def __init__(self, graph):
        self._graph, node = graph, graph.node
        self._publisher = node.create_publisher(JointState, "/leader", 100)
        self._commands = node.create_subscription(
            JointState, "/driven/commands", print, 1000, callback_group=NeverRun()
        )
        states = node.create_subscription(JointState, STATE, print, 1, callback_group=NeverRun())
        self._message = wait_until(lambda: take_all(states, 1), "the load")[0][0]
        node.destroy_subscription(states)
        self._zero = self._message.position[0]
        self.sent_ns, self.answers = [], []
        graph.in_background(self._run)

    def _run(self):
        message = self._message
        while not self._graph.closing.wait((PERIOD_NS - time.time_ns() % PERIOD_NS) / 1e9):
            for command, info in take_all(self._commands, 1000):
                sample = round((command.position[0] - self._zero) / STEP)
                self.answers.append((sample, info["received_timestamp"]))
            message.position[0] = self._zero + len(self.sent_ns) * STEP
            message.header.stamp = stamp(time.time_ns())
            self.sent_ns.append(time.time_ns())
            self._publisher.publish(message)


def driven_rig(load):
    rig = rig_of(load)
    rig["arms"]["driven"] = {
        "joints": list(JOINTS),
        "state": STATE,
        "action": "/driven/commands",
        "leader": {"topic": "/leader", "limits": {joint: [-2, 2] for joint in JOINTS}},
    }
    rig["inputs"][0]["bindings"] = {BINDINGS.index(each): each for each in ("advance", "engage")}
    return rig


def measure(load, seconds):
    with Graph() as graph, Bench(load, graph) as bench:
        (bench.root / "rig.yaml").write_text(yaml.safe_dump(driven_rig(load), sort_keys=False))
        leader, pedals = Leader(graph), bench.pedals

        def engage():
            while not leader.answers and not graph.closing.wait(0.5):
                if pedals.status:
                    pedals.press("engage", expect_mark=False)

        graph.in_background(engage)
        process = bench.record()
        pedals.press("advance")
        first, before = len(leader.sent_ns), cpu_seconds(process)["arms"]
        time.sleep(seconds)
        last, used = len(leader.sent_ns), cpu_seconds(process)["arms"] - before
        time.sleep(0.5)
        if pedals.status["state"] != "recording":
            sys.exit(f"it did not last: {pedals.status}")
        carried, received_ns = np.array(list(leader.answers)).T
    # A sample that shared its command with the next one counts, with that command's time.
    answered_ns = received_ns[np.searchsorted(carried, np.arange(first, last))]
    delays_ms = (answered_ns - np.array(leader.sent_ns[first:last])) / 1e6
    return {
        "load": load,
        "samples": last - first,
        "median_ms": round(float(np.median(delays_ms)), 2),
        "p99_ms": round(float(np.percentile(delays_ms, 99)), 2),
        "max_ms": round(float(delays_ms.max()), 2),
        "cpu_percent_of_a_core": round(100 * used / seconds, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--load", choices=["reference", "raw", "small"], default="reference")
    options = parser.parse_args()
    with dds():
        print(json.dumps(measure(options.load, options.seconds)))


if __name__ == "__main__":
    main()
