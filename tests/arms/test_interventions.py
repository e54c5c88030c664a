import math
from types import SimpleNamespace as Bag

import pytest

from tests.arms.rigs import REST, Loop, joints, led_arm


def at(**values):
    return joints(REST | values)


def under_policy(**policy):
    """The policy has the shoulder at 1 and the gripper shut; the leader lies at -1, open."""
    inputs = {
        "leader": at(shoulder=-1, gripper=1),
        "state": at(shoulder=1),
        "policy": at(shoulder=1),
    }
    loop = Loop(inputs, main=led_arm(policy={"topic": "policy", **policy}))
    loop.engage()
    assert loop.run(0.1)[:2] == ("tracking", "policy")
    return loop


def test_taking_over_moves_nothing_until_the_leader_moves():
    loop = under_policy()
    loop.intervening = True
    loop.turn()
    loop.inputs["policy"] = at(shoulder=math.nan)
    assert loop.run(0.5)[:2] == ("tracking", "operator")
    assert loop.command == REST | {"shoulder": 1}
    loop.inputs["leader"] = at(shoulder=-0.7, gripper=1)
    assert loop.run(0.5).state == "tracking"
    assert loop.command["shoulder"] == pytest.approx(1.3)


def test_after_a_squeeze_the_leader_can_open_the_gripper_fully():
    loop = under_policy()
    loop.intervening = True
    for opening in (1, 0, 1):
        loop.inputs["leader"] = at(shoulder=-1, gripper=opening)
        loop.run(1.1)
    assert loop.command["gripper"] == 1


def test_an_absolute_takeover_approaches_the_leader():
    loop = under_policy(takeover="absolute")
    loop.intervening = True
    assert loop.run(1)[:2] == ("approaching", "operator")
    assert loop.command["shoulder"] == pytest.approx(0.5)
    assert loop.run(3.1).state == "tracking"


def test_handing_back_waits_for_a_new_command_and_approaches_it():
    loop = under_policy()
    loop.intervening = True
    loop.inputs["policy"] = at(shoulder=-2)
    loop.run(0.1)
    del loop.inputs["policy"]
    loop.intervening = False
    assert loop.run(3).reason == "main: waiting for the policy"
    assert loop.command["shoulder"] == 1
    loop.inputs["policy"] = at(shoulder=0)
    assert loop.run(1)[:2] == ("approaching", "policy")
    assert loop.command["shoulder"] == pytest.approx(0.5)
    assert loop.run(1.1).state == "tracking"


def test_a_policy_that_sends_nan_or_stops_causes_a_hold():
    loop = under_policy()
    loop.inputs["policy"] = at(elbow=math.nan)
    assert loop.run(0.01).reason == "main.policy (policy) sent NaN for elbow"
    loop = under_policy()
    del loop.inputs["policy"]
    assert "main.policy (policy) is stale" in loop.run(2.1).reason


def test_a_trajectory_is_played_in_time():
    loop = under_policy()
    del loop.inputs["policy"]
    points = [
        Bag(positions=[0, 0, shoulder], time_from_start=Bag(sec=second, nanosec=0))
        for second, shoulder in [(2, 0.5), (4, 0)]
    ]
    loop.deliver("policy", Bag(joint_names=["gripper", "elbow", "shoulder"], points=points))
    loop.run(1)
    assert loop.command["shoulder"] == pytest.approx(0.75)
    assert loop.run(2).state == "tracking"
    assert loop.command["shoulder"] == pytest.approx(0.25)
