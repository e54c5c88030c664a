import math
from pathlib import Path
from types import SimpleNamespace as Bag

import numpy as np
import pytest

from segment_marker.messages import Drive
from tests.arms.rigs import MS, REST, Loop, joints, led_arm

KOCH = Path(__file__).parents[3] / "shared/data/teleop/koch_screwdriver_v21/data/chunk-000"


def at(**values):
    return joints(REST | values)


def loop_of(settings=(), leader=None, state=None, **keys):
    return Loop({"leader": leader or at(), "state": state or at()}, main=led_arm(settings, **keys))


def tracking(settings=(), **keys):
    loop = loop_of(settings, **keys)
    assert loop.engage().state == "tracking"
    return loop


def test_the_approach_is_slow_and_tracking_is_at_full_speed():
    loop = loop_of(leader=at(shoulder=1.5))
    assert loop.run(1).state == "idle"
    assert not loop.sent
    assert loop.engage().reason == "main: moving shoulder to the leader"
    assert loop.run(2).state == "approaching"
    assert loop.command["shoulder"] == pytest.approx(1.0)
    assert loop.run(1.1).state == "tracking"
    loop.inputs["leader"] = at(shoulder=1.1)
    assert loop.run(0.2).state == "tracking"
    assert loop.command["shoulder"] == pytest.approx(1.3)


def test_a_leader_that_sweeps_past_the_follower_picks_it_up():
    loop = loop_of({"max_speed": 5}, leader=at(shoulder=0.2))
    assert loop.engage().state == "approaching"
    loop.inputs["leader"] = at(shoulder=-0.2)
    assert loop.run(0.06).state == "tracking"
    assert loop.command["shoulder"] == -0.2


def test_joints_are_mapped_by_name_sign_scale_and_offset():
    mapping = {"shoulder": {"joint": "j1", "sign": -1, "scale": 0.5, "offset": 0.1}, "elbow": "j2"}
    loop = loop_of({"map": mapping}, leader=joints({"gripper": 7, "j2": 0.3, "j1": 1.0}))
    loop.engage()
    loop.run(2)
    assert loop.command == pytest.approx({"shoulder": -0.4, "elbow": 0.3, "gripper": 1})


@pytest.mark.parametrize(
    ("topic", "message", "reason"),
    [
        ("leader", None, "main.leader (leader) is stale"),
        ("state", None, "main.state (state) is stale"),
        ("leader", at(elbow=math.nan), "main.leader (leader) sent NaN for elbow"),
        ("state", at(gripper=math.inf), "main.state (state) sent inf for gripper"),
        ("leader", at(elbow=0.7), "main.leader (leader) jumped: elbow by 0.7"),
        ("state", at(elbow=-0.7), "main.state (state) jumped: elbow by 0.7"),
        ("leader", joints({"shoulder": 0, "elbow": 0}), "is stale"),
        ("leader", Bag(name=list(REST), position=[0.0]), "1 numbers for 3 joints"),
    ],
)
def test_a_fault_holds_until_a_new_engage(topic, message, reason):
    loop = tracking()
    loop.obedient = False
    if message:
        loop.inputs[topic] = message
    else:
        del loop.inputs[topic]
    assert reason in loop.run(0.5).reason
    assert all(command == REST for command in loop.sent)
    loop.sent.clear()
    loop.inputs[topic] = at()
    assert loop.run(0.5).state == "holding"
    assert not loop.sent
    assert loop.engage().state == "tracking"


def test_a_fault_that_is_over_before_the_next_step_still_holds():
    loop = tracking()
    loop.deliver("leader", at(elbow=math.nan))
    assert "NaN" in loop.run(0.01).reason


def test_a_stall_of_the_node_alone_is_no_fault_and_makes_no_big_step():
    loop = tracking()
    for n in range(1, 80):
        loop.deliver("leader", at(shoulder=n / 50), loop.now_ns + n * 10 * MS)
        loop.deliver("state", at(), loop.now_ns + n * 10 * MS)
    loop.inputs["leader"] = at(shoulder=1.6)
    assert loop.turn(ms=800) == [pytest.approx(REST | {"shoulder": 0.05})]


def test_a_gap_in_the_input_holds_even_if_data_is_back():
    loop = tracking()
    assert loop.turn(ms=800) == []
    assert "was silent for 0.8 s" in loop.report.reason


def test_a_slow_leader_is_followed_at_full_speed():
    loop = tracking()
    del loop.inputs["leader"]
    for _ in range(4):
        loop.deliver("leader", at(shoulder=0.45))
        loop.run(0.1)
    assert loop.command["shoulder"] > 0.35


def test_silence_from_the_operator_holds():
    loop = tracking()
    loop.operator_alive = False
    assert loop.run(0.99).state == "tracking"
    assert "operator" in loop.run(0.02).reason
    loop.operator_alive = True
    assert loop.run(0.1).state == "holding"


def test_an_engagement_is_used_once():
    loop = tracking()
    first, loop.engagement = loop.engagement, None
    assert loop.run(0.01) == ("idle", "nobody", first, "stopped")
    loop.engagement = first
    assert loop.run(0.1).state == "idle"


@pytest.mark.parametrize(("age_s", "reason"), [(9, "before the arms node"), (4, "too long")])
def test_an_old_press_is_refused(age_s, reason):
    loop = loop_of()
    loop.run(5)
    drive = Drive(engagement="old", engagement_age_ns=age_s * 10**9)
    loop.supervisor.obey(drive, loop.now_ns, loop.now_ns)
    assert (loop.report.state, loop.report.engagement) == ("holding", "old")
    assert reason in loop.report.reason


def test_a_refused_press_is_not_honoured_later():
    loop = Loop({"leader": at()}, main=led_arm())
    assert loop.engage().reason == "no data from main.state (state)"
    loop.inputs["state"] = at()
    assert loop.run(0.1).state == "holding"
    assert not loop.sent


def test_a_follower_just_outside_its_limits_comes_in_slowly():
    loop = loop_of(leader=at(elbow=3), state=at(elbow=2.2))
    loop.engage()
    loop.run(0.5)
    path = [command["elbow"] for command in loop.sent]
    assert (path[0], path[-1]) == (2.2, 2)
    assert all(-0.00501 < step <= 0 for step in np.diff(path))


def test_a_follower_far_outside_its_limits_is_refused():
    loop = loop_of(state=at(elbow=90))
    assert loop.engage().reason == "main: elbow is at 90, far outside its limits [-2, 2]"
    assert not loop.sent


def test_a_follower_that_does_not_move_never_tracks_and_then_holds():
    loop = loop_of(leader=at(shoulder=1))
    loop.obedient = False
    loop.engage()
    assert loop.run(3).state == "approaching"
    assert loop.command["shoulder"] == pytest.approx(0.5), "the command ran away from the arm"
    assert "shoulder is far from its command, and does not move" in loop.run(5).reason
    assert loop.report.state == "holding"


def test_the_command_waits_for_a_blocked_follower_and_goes_on_when_it_is_freed():
    loop = tracking({"max_speed": 3})
    loop.obedient = False
    for step in range(1, 16):
        loop.inputs["leader"] = at(shoulder=step / 10)
        loop.run(0.1)
    assert loop.command["shoulder"] == pytest.approx(0.5)
    loop.inputs["state"], loop.obedient = at(shoulder=0.25), True
    assert loop.run(1).state == "tracking"
    assert loop.command["shoulder"] == pytest.approx(1.5)


def test_max_error_stops_the_command_from_running_away():
    loop = loop_of({"max_error": {"shoulder": 0.2}}, leader=at(shoulder=1))
    loop.obedient = False
    loop.engage()
    assert loop.run(1).state == "holding"
    assert loop.command["shoulder"] < 0.21


def test_a_blocked_gripper_that_snaps_shut_still_tracks():
    loop = tracking({"max_speed": 5})
    loop.obedient = False
    loop.inputs |= {"leader": at(gripper=1), "state": at(gripper=0.1)}
    assert {loop.run(0.1).state for _ in range(70)} == {"tracking"}
    loop.engage()
    assert loop.command["gripper"] == 1


def test_one_arm_holds_all():
    other = led_arm({"topic": "leader2"}, state="state2", action="commands2")
    inputs = dict.fromkeys(["leader", "state", "leader2", "state2"], at())
    loop = Loop(inputs, left=led_arm(), right=other)
    loop.engage()
    assert len(loop.turn()) == 2
    loop.inputs["leader2"] = at(elbow=math.nan)
    assert loop.turn() == []
    assert loop.report.reason.startswith("right.leader")


def test_two_arms_cannot_share_an_action_topic():
    with pytest.raises(ValueError, match="would both drive commands"):
        Loop({}, left=led_arm(), right=led_arm())


@pytest.mark.skipif(not KOCH.exists(), reason="needs the Koch recordings in ../shared")
@pytest.mark.parametrize("episode", range(5))
@pytest.mark.parametrize("tight", [True, False])
def test_real_koch_motion_is_followed_without_a_hold(episode, tight):
    pq = pytest.importorskip("pyarrow.parquet")
    table = pq.read_table(KOCH / f"episode_{episode:06}.parquet")
    led, measured = (np.array(table[key].to_pylist()) for key in ("action", "observation.state"))
    names = ["pan", "lift", "elbow", "wrist_flex", "wrist_roll", "screwdriver.vel"]
    both = np.vstack([led, measured])
    bounds = np.array([both.min(0), both.max(0)]).T.tolist() if tight else [[-200, 200]] * 6
    settings = {"limits": dict(zip(names, bounds, strict=True)), "max_speed": [800] * 5 + [6000]}
    loop = Loop({}, main=led_arm(settings, joints=names))
    loop.obedient = False
    loop.press()
    states, exact = [], []
    for row, (leader, follower) in enumerate(zip(led, measured, strict=True)):
        loop.inputs = {
            "leader": Bag(name=names, position=leader),
            "state": Bag(name=names, position=follower),
        }
        # Now and then two samples arrive together.
        loop.turn({0: 66, 1: 0.6}.get(row % 20, 33.3))
        states.append(loop.report.state)
        exact.append(list(loop.command.values()) == leader.tolist())
    first = states.index("tracking")
    assert first < 90
    assert set(states[first:]) == {"tracking"}
    assert np.mean(exact[first:]) > 0.9
