import math
import signal
from itertools import pairwise

import pytest

from tests.support.process import wait_until

pytest.importorskip("rclpy")
pytestmark = pytest.mark.ros

from sensor_msgs.msg import JointState

from tests.arms.bench import Bench, by_name, joint_state, seconds

LIMITS = {"shoulder": [-2, 2], "elbow": [-2, 2], "gripper": [0, 1]}


def arm(leader=(), **keys):
    # The long timeout keeps a busy test machine from causing holds.
    leader = {"topic": "leader", "limits": LIMITS, "timeout": 2, **dict(leader)}
    return {"joints": list(LIMITS), "state": "state", "action": "commands", "leader": leader} | keys


@pytest.fixture
def bench(graph, spawn, tmp_path):
    return Bench(graph, spawn, tmp_path)


def test_a_leader_far_from_the_follower_causes_no_jump(bench):
    commands = bench.listen(JointState, to_values=by_name)
    bench.leader = {"gripper": 0.5, "other": 9, "elbow": -0.2, "shoulder": 1.75}
    bench.follower["shoulder"] = 0.25
    bench.start(arm({"max_speed": 2, "approach_speed": 1.5}))
    bench.let_pass()
    assert bench.states[-1]["state"] == "idle"
    assert not commands

    bench.engage()
    assert bench.reaches("tracking")["control"] == "operator"
    wait_until(lambda: bench.follower == {"shoulder": 1.75, "elbow": -0.2, "gripper": 0.5})
    assert by_name(commands[0]) == {"shoulder": 0.25, "elbow": 0, "gripper": 0}
    for before, after in pairwise(commands[:]):
        step = abs(after.position[0] - before.position[0])
        assert step <= 1.5 * min(seconds(after) - seconds(before), 0.05) + 1e-5

    bench.engagement = None
    bench.reaches("idle")
    bench.let_pass()
    sent = len(commands)
    bench.leader = {"shoulder": 0.25, "elbow": 0, "gripper": 0}
    bench.follower = bench.follower | {"elbow": -0.3}
    bench.let_pass()
    assert len(commands) == sent
    bench.engage()
    wait_until(lambda: len(commands) > sent)
    assert by_name(commands[sent]) == {"shoulder": 1.75, "elbow": -0.3, "gripper": 0.5}

    assert bench.process.interrupt() == 0
    assert "stopped" in bench.reaches("holding")["reason"]
