import math
from types import SimpleNamespace as Bag

import pytest

from tests.arms.rigs import HOME, Loop, pose, posed_arm

PRESSED, RELEASED = Bag(data=True), Bag(data=False)


def engaged(settings=(), inputs=(), **keys):
    given = {"tool": pose(HOME), "hand": pose((5, 5, 1)), "clutch": RELEASED, **dict(inputs)}
    loop = Loop(given, main=posed_arm(settings, **keys))
    loop.engage()
    return loop


def move(loop, seconds=1, **inputs):
    loop.inputs |= inputs
    loop.run(seconds)
    return pytest.approx(tuple(loop.command.values())[:3])


def test_only_clutched_motion_counts_and_it_is_scaled_and_turned_into_the_base_frame():
    loop = engaged({"scale": 0.5, "rpy": [0, 0, math.pi / 2]})
    assert move(loop, hand=pose((1, 1, 1))) == HOME
    assert move(loop, clutch=PRESSED) == HOME
    assert move(loop, hand=pose((1.1, 1, 1))) == (0.4, 0.05, 0.3)
    assert move(loop, clutch=RELEASED, hand=pose((2.6, 1, 1))) == (0.4, 0.05, 0.3)
    assert move(loop, clutch=PRESSED) == (0.4, 0.05, 0.3)
    # A turn about the tracking frame's x is one about the base's y.
    move(loop, hand=pose((2.6, 1, 1), (math.sin(0.2), 0, 0, math.cos(0.2))))
    assert list(loop.command.values())[3:] == pytest.approx([0, math.sin(0.2), 0, math.cos(0.2)])
    assert loop.report.state == "tracking"


def test_releasing_the_clutch_stops_a_target_that_is_still_catching_up():
    loop = engaged(inputs={"clutch": PRESSED})
    assert move(loop, 0.1, hand=pose((5.1, 5, 1))) == (0.425, 0, 0.3)
    assert move(loop, clutch=RELEASED) == (0.425, 0, 0.3)


def test_the_target_stays_in_the_workspace():
    loop = engaged({"scale": 10}, {"clutch": PRESSED})
    assert move(loop, 2, hand=pose((5.1, 5, 0.9))) == (0.6, 0, 0.1)


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        ({"hand": pose((5.5, 5, 1))}, "main.controller (hand) jumped: 0.50 m"),
        ({"hand": pose((5, 5, 1), (1, 0, 0, 0))}, "jumped: 3.14 rad"),
        ({"hand": pose((5, 5, 1), (0, 0, 0, 0))}, "not a unit quaternion"),
        ({"hand": pose((math.nan, 5, 1))}, "NaN"),
        ({"tool": pose(HOME, frame="world")}, "in the frame 'world', not 'base_link'"),
        ({"tool": pose((0.6, 0, 0.3))}, "main.pose (tool) jumped"),
        ({"clutch": Bag(data=math.nan)}, "NaN"),
        ({"clutch": Bag()}, "has no field 'data'"),
    ],
)
def test_faults_hold(inputs, reason):
    loop = engaged(inputs={"clutch": PRESSED})
    assert move(loop, **inputs) == HOME
    assert loop.report.state == "holding"
    assert reason in loop.report.reason


@pytest.mark.parametrize(("repeats", "state"), [(True, "holding"), (False, "tracking")])
def test_a_clutch_that_falls_silent_while_pressed(repeats, state):
    loop = engaged({"clutch": {"topic": "clutch", "repeats": repeats}})
    del loop.inputs["clutch"]
    assert loop.run(1).state == "tracking"
    loop.deliver("clutch", PRESSED)
    assert loop.run(0.1).state == "tracking"
    assert loop.run(1).state == state


@pytest.mark.parametrize(("max_error", "seconds"), [(None, 6), (0.05, 0.3)])
def test_an_arm_that_does_not_follow_holds(max_error, seconds):
    loop = engaged({"scale": 3, "max_error": max_error}, {"clutch": PRESSED})
    loop.obedient = False
    move(loop, seconds, hand=pose((5, 5.1, 1)))
    assert "does not follow" in loop.report.reason


def test_the_target_waits_for_a_blocked_arm_and_goes_on_when_it_is_freed():
    loop = engaged({"scale": 3}, {"clutch": PRESSED})
    loop.obedient = False
    move(loop, 2, hand=pose((5, 5.09, 1), (0, 0, math.sin(0.4), math.cos(0.4))))
    assert loop.command["y"] == pytest.approx(0.1, abs=0.003)
    assert 2 * math.asin(loop.command["qz"]) == pytest.approx(0.5, abs=0.011)
    loop.obedient = True
    assert move(loop) == (0.4, 0.27, 0.3)
    assert (loop.command["qz"], loop.report.state) == (pytest.approx(math.sin(0.4)), "tracking")


def test_the_target_does_not_sink_into_a_table_that_the_arm_slides_on():
    loop = engaged({"scale": 2}, {"clutch": PRESSED})
    for step in range(200):
        loop.inputs["tool"] = pose((0.4, loop.command["y"], 0.3))
        loop.inputs["hand"] = pose((5, 5 + step / 2000, 1 - step / 2000))
        loop.turn()
    assert 0.2 <= min(command["z"] for command in loop.sent) < 0.21


def test_an_arm_far_outside_the_workspace_is_refused():
    loop = engaged(inputs={"tool": pose((0.9, 0, 0.3))})
    assert "far outside its workspace" in loop.report.reason
    assert not loop.sent


def test_a_gamepad_moves_only_once_centred_clutched_and_heard():
    def joy(x, button=1):
        return Bag(axes=[0.05, x], buttons=[0, button])

    gamepad = {"topic": "joy", "x": {"axis": 1, "invert": True}, "y": {"axis": 0}}
    settings = {"gamepad": gamepad, "clutch": {"topic": "joy", "field": "buttons.1"}}
    loop = engaged(settings, {"joy": joy(1)})
    assert move(loop) == HOME
    assert loop.report.reason == "main: centre the gamepad's sticks"
    assert move(loop, joy=joy(0)) == HOME
    assert move(loop, joy=joy(1, button=0)) == HOME
    assert move(loop, 0.4, joy=joy(-1)) == (0.5, 0, 0.3)
    del loop.inputs["joy"]
    assert move(loop) == (0.53, 0, 0.3)
    assert loop.report.state == "holding"


def test_a_policy_and_a_controller_hand_over_both_ways():
    loop = engaged(inputs={"policy": pose((0.5, 0, 0.3)), "clutch": PRESSED}, policy="policy")
    assert move(loop, 0.4, hand=pose((5, 5.1, 1))) == (0.45, 0, 0.3)
    loop.intervening = True
    assert move(loop) == (0.45, 0, 0.3)
    assert move(loop, hand=pose((5, 5.2, 1))) == (0.45, 0.1, 0.3)
    loop.intervening = False
    assert move(loop) == (0.5, 0, 0.3)
    assert loop.report[:2] == ("tracking", "policy")
