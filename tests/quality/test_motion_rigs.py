"""Ordinary rigs that look like faults, and the faults that look like them."""

import numpy as np
import pytest

from teleop_recorder.config.arm import Arm
from teleop_recorder.quality.examine import examine
from tests.quality.scenes import arm, judged, record, swing
from tests.support import synthetic
from tests.support.synthetic import JOINTS, Source, joint_state, joints, make_campaign

SHOULDER, ELBOW, GRIPPER = np.eye(3)
SLIP = ("failure", {"cause": "slip"})


@pytest.fixture
def said(tmp_path):
    """The checks that find something, by severity, on a rig that only records."""
    campaign = make_campaign(tmp_path / "campaign")

    def judge(streams, arms=None, seconds=6, **options):
        rig = {"name": "bench", "arms": arms or {"main": recorded()}}
        found = judged(campaign, streams, rig, seconds=seconds, **options)
        return {each[:2] for each in found if each[0].startswith(("motion.", "gate."))}

    return judge


def recorded(name="main", **keys):
    return {"joints": JOINTS, "state": f"/{name}/state", "action": f"/{name}/action"} | keys


def ramp(at, first, last):
    share = np.clip((at - first) / (last - first), 0, 1)
    return share**2 * (3 - 2 * share)


def but(joint, value):
    """`swing`, with another motion for one joint."""
    return lambda at: np.where(joint, value(at), swing(at))


def failed(found):
    return {check for check, severity in found if severity == "fail"}


@pytest.mark.parametrize("command", [lambda _: np.zeros(3), lambda at: swing(min(at, 1.5))])
def test_commands_that_freeze_while_the_arm_moves_fail(said, command):
    assert failed(said(arm(command, but(GRIPPER, lambda _: 0.5)))) == {"motion.tracking"}


def test_steady_speeds_and_small_units_are_not_frozen_commands(said):
    def coasting(at):
        return 500 + 5 * min(at, 3) + 2 * (1 - np.exp(-2.5 * max(at - 3, 0)))

    assert not failed(said(arm(but(ELBOW, lambda at: 5 * (at < 3)), but(ELBOW, coasting))))
    assert not failed(said(arm(lambda at: swing(at) / [57.3, 57.3, 1], swing)))


def test_a_gripper_may_be_slow_to_answer(said):
    def late_by(wait):
        closed = but(GRIPPER, lambda at: 1 - ramp(at, 1, 1.4) / 2 + ramp(at - wait, 4, 4.4) / 2)
        return said(arm(but(GRIPPER, lambda at: 1 - (1 < at < 4)), closed), seconds=8)

    assert late_by(1) == set()
    assert failed(late_by(2.5)) == {"motion.stuck"}


@pytest.mark.parametrize(
    ("motion", "fails"), [(swing, set()), (lambda _: swing(0), {"motion.stuck"})]
)
def test_a_joint_may_rest_while_the_others_move_the_pose(said, motion, fails):
    def state(_, at, ns):
        return [joint_state(ns, JOINTS, motion(at)), joint_state(ns, ["lift"], [0.25])]

    pose = Source(lambda _, at, ns: synthetic.pose_stamped(ns, swing(at) / 4, (0, 0, 0, 1)), 50)
    arms = {"main": {"joints": [*JOINTS, "lift"], "state": "/state", "pose": "/pose"}}
    assert failed(said({"main.state": Source(state, 100), "main.pose": pose}, arms)) == fails


def base(command, state, drop=()):
    """An arm, and a base that is read from twists."""

    def twists(speed, **options):
        def make(_, at, ns):
            halves = ((0.0, 0.0, 0.0), (0.0, 0.0, float(speed(at))))
            vectors = (synthetic.message("geometry_msgs/Vector3", *each) for each in halves)
            twist = synthetic.message("geometry_msgs/Twist", *vectors)
            return synthetic.message("geometry_msgs/TwistStamped", synthetic.header(ns), twist)

        return Source(make, 50, **options)

    part = {"field": "twist.angular.z", "joints": ["turn"]}
    parts = {role: [part | {"topic": f"/base/{role}"}] for role in ("state", "action")}
    streams = {"base.state": twists(state), "base.action": twists(command, drop=drop)}
    return arm() | streams, {"main": recorded(), "base": {"joints": ["turn"]} | parts}


@pytest.mark.parametrize("until", [2.3, 4])
def test_a_bases_speeds_may_step_and_stay(said, until):
    assert said(*base(lambda at: 2 < at < until, lambda at: 2 < at - 0.08 < until)) == set()


def test_a_base_fails_if_it_is_dead_or_its_last_command_is_lost(said):
    def turning(at):
        return 1 < at < 3

    assert failed(said(*base(turning, lambda _: 0))) == {"motion.stuck"}
    assert failed(said(*base(turning, turning, drop=((2.5, 99),)))) == {"motion.tracking"}


def test_speed_commands_do_not_agree_with_a_joint_by_resting_at_zero(said):
    def position(at):
        return np.array([1.2, 0.2, 0]) * ramp(at, 4, 5.5) + [0, 0.1, 0.5]

    def speed(at):
        return (position(at + 1e-3) - position(at)) / 1e-3

    noise = np.random.default_rng(0)
    streams = arm(speed, lambda at: position(at) + noise.normal(0, 1e-4, 3))
    assert not failed(said(streams, seconds=8))


@pytest.mark.parametrize("until", [-9, 1])
def test_a_gripper_that_opens_and_closes_under_one_command_fails(said, until):
    command = but(GRIPPER, lambda at: swing(min(at, until))[2])
    assert said(arm(command, swing)) == {("motion.tracking", "fail")}


def test_a_gripper_may_lose_its_object_or_flicker_under_one_command(said):
    closed = but(GRIPPER, lambda _: 0)
    assert said(arm(closed, but(GRIPPER, lambda at: 0.5 - ramp(at, 3, 3.3) / 2))) == set()
    assert not failed(said(arm(closed, but(GRIPPER, lambda at: 0.1 * (at % 1 < 0.5)))))


def test_a_shut_gripper_may_be_nudged(said):
    nudged = but(GRIPPER, lambda at: 0.012 * (ramp(at, 2, 3) - ramp(at, 4, 5)))
    assert not failed(said(arm(but(GRIPPER, lambda _: 0), nudged)))


def test_a_speed_command_of_the_other_sign_only_warns(said):
    turning = but(ELBOW, lambda at: -0.3 * np.clip(at - 1, 0, 4))
    streams = arm(but(ELBOW, lambda at: 0.3 * (1 < at < 5)), turning)
    assert said(streams) >= {("motion.tracking", "warn")} and not failed(said(streams))


def test_positions_are_still_checked_when_the_commands_are_speeds(said):
    action = [{"topic": "/main/action", "field": "velocity", "joints": JOINTS}]
    streams = {
        "main.state": joints(motion=lambda at: swing(at) + 2 * SHOULDER * (abs(at - 3) < 0.004)),
        "main.action": joints(motion=swing, velocity=True, rate=50),
    }
    assert failed(said(streams, {"main": recorded(action=action)})) == {"motion.jump"}


def wrapped(motion):
    return lambda at: (motion(at) + np.pi) % (2 * np.pi) - np.pi


def test_an_angle_that_wraps_only_warns(said):
    turning, at_pi = but(SHOULDER, lambda at: 2.6 + ramp(at, 3, 5)), but(SHOULDER, lambda _: np.pi)
    noise = np.random.default_rng(0)
    hovering = wrapped(lambda at: at_pi(at) + noise.normal(0, 3e-4, 3))
    for streams in (arm(turning, wrapped(turning)), arm(wrapped(turning)), arm(at_pi, hovering)):
        assert said(streams) == {("motion.jump", "warn")}


def test_an_angle_that_flickers_across_a_wrap_in_degrees_only_warns(said):
    noise = np.random.default_rng(0)
    hovering = wrapped(but(SHOULDER, lambda _: np.pi + noise.normal(0, 3e-4)))
    assert said(arm(lambda at: np.degrees(hovering(at)))) == {("motion.jump", "warn")}


def test_a_gripper_of_any_name_can_be_declared(tmp_path, said):
    names = ("shoulder", "elbow", "hand")
    command = but(GRIPPER, lambda at: 1.1 * (ramp(at, 2.2, 3) - ramp(at, 5, 5.6)))
    streams = {
        "main.state": joints(names, lambda at: np.minimum(command(at), [9, 9, 0.5])),
        "main.action": joints(names, command, lead=0.1, rate=50),
    }
    assert said(streams, {"main": recorded(joints=names, grippers=["hand"])}) == set()
    rig = {"name": "bench", "arms": {"main": recorded(joints=names)}}
    report = examine(record(make_campaign(tmp_path / "other"), streams, rig, seconds=6))
    assert "`grippers`" in next(f.advice for f in report.findings if f.check == "motion.tracking")


def test_grippers_are_listed_once_on_the_arm_or_its_leader():
    leader = {"topic": "/leader", "limits": dict.fromkeys(JOINTS, (-1, 1)), "grippers": ["elbow"]}
    for keys in ({"grippers": ["elbow"]}, {"leader": leader}):
        assert list(filter(Arm(**recorded(**keys)).is_gripper, JOINTS)) == ["elbow"]
    with pytest.raises(ValueError, match="is already given"):
        Arm(**recorded(grippers=["elbow"], leader=leader))
    with pytest.raises(ValueError, match="no joint is called 'elbo'"):
        Arm(**recorded(grippers=["elbo"]))


@pytest.mark.parametrize("units", ["radians; gripper in percent", "gripper: %, joints: rad"])
def test_a_grippers_unit_does_not_scale_the_arm(said, units):
    streams = arm(state=lambda at: swing(at) + SHOULDER * (2 < at < 2.05))
    assert failed(said(streams, {"main": recorded(units=units)})) == {"motion.jump"}


def test_an_arm_that_rests_near_zero_takes_the_scale_of_its_twin(said):
    resting = np.array([2.0, 1, 3])
    streams = arm(lambda at: np.degrees(swing(at))) | {
        "left.state": joints(motion=lambda at: resting + 0.6 * SHOULDER * ramp(at, 4, 4.2)),
        "left.action": joints(motion=lambda _: resting),
    }
    assert said(streams, {"main": recorded(), "left": recorded("left")}) == set()
    streams["left.state"] = joints(motion=lambda at: resting + 60 * SHOULDER * ramp(at, 4, 4.5))
    assert failed(said(streams, {"main": recorded(), "left": recorded("left")}))


@pytest.mark.parametrize(
    ("marks", "outcome", "severity"),
    [
        ([(0.5, "segment"), (8, *SLIP)], "success", "warn"),
        ([(3.5, "segment"), (5.5, *SLIP)], "success", "fail"),
        ([(3.5, "segment"), (5.5, *SLIP)], "failure", "warn"),
        ([(0.5, "segment")], "failure", "warn"),
        ([(3.5, "segment")], "failure", "fail"),
    ],
)
def test_a_failure_excuses_its_whole_lead_up(said, marks, outcome, severity):
    blocked = arm(state=lambda at: swing(at) - SHOULDER * (ramp(at, 1, 1.5) - ramp(at, 2.3, 2.8)))
    found = said(blocked, seconds=9, marks=marks, outcome=outcome)
    assert ("motion.tracking", severity) in found
