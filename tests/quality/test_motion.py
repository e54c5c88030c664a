import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teleop_recorder.config.quality import Quality
from teleop_recorder.quality.examine import compare, examine
from teleop_recorder.quality.motion.smoothness import roughness
from teleop_recorder.quality.stretches import stretches
from tests.quality import scenes
from tests.quality.scenes import arm, assert_only, judged, paused, swing
from tests.support import synthetic
from tests.support.synthetic import JOINTS, Source, joint_state, joints, make_campaign, message

ELBOW, GRIPPER = np.eye(3)[1], np.eye(3)[2]
SLIP = [(2.4, "failure", {"cause": "slip"}), (3.5, "recovered")]


@pytest.fixture
def campaign(tmp_path):
    return make_campaign(tmp_path / "campaign")


def plus(extra, first=-9, last=99, motion=swing):
    return lambda at: motion(at) + (extra(at) if first <= at + 1e-6 < last else 0)


def bump(size, first, last):
    return plus(lambda at: size * np.sin(np.pi * (at - first) / (last - first)) ** 2, first, last)


def tremor(size):
    return lambda at: size * np.sin(2 * np.pi * 7 * at) * ELBOW


@pytest.mark.parametrize("rate", [10, 30, 1000])
@pytest.mark.parametrize(("scale", "zero"), [(1, 0), (57.3, 0), (652, 2048)])
def test_good_motion_passes_and_a_glitch_fails_in_any_units(campaign, rate, scale, zero):
    def scaled(motion):
        return lambda at: motion(at) * scale + zero

    assert judged(campaign, arm(scaled(swing), rate=rate)) == []
    glitch = plus(lambda _: ELBOW, 2, 2 + 0.5 / rate)
    found = judged(campaign, arm(scaled(swing), scaled(glitch), rate=rate))
    assert_only(found, "motion.jump", "fail", "main.state", (2 - 1 / rate, 2 + 2 / rate))


@pytest.mark.parametrize("hertz", [0.2, 1, 3])
def test_sine_waves_do_not_fail(campaign, hertz):
    found = judged(campaign, arm(lambda at: np.sin(2 * np.pi * hertz * at + np.arange(3))))
    assert "fail" not in {each[1] for each in found}


def test_nan_position_fails_and_nan_effort_does_not(campaign):
    found = judged(campaign, arm(state=plus(lambda _: np.array([0, np.nan, 0]), 1, 1.05)))
    assert_only(found, "motion.nan", "fail", "main.state", (1, 1.04), within=0.005)
    unknown = [np.nan] * 3
    state = Source(lambda _, at, ns: joint_state(ns, JOINTS, swing(at), unknown, unknown), 100)
    assert judged(campaign, arm() | {"main.state": state}) == []


@pytest.mark.parametrize(("highest", "severity"), [(0.75, "warn"), (0.5, "fail")])
def test_limits(campaign, highest, severity):
    limits = Quality(motion={"joint_limits": {"main.shoulder": (-1, highest)}})
    found = judged(campaign, arm(), limits=limits)
    assert {each[:3] for each in found} == {
        ("motion.limits", severity, stream) for stream in ("main.state", "main.action")
    }
    assert all(first < 1.15 < last for *_, first, last in found)


def test_a_gap_or_a_slow_driver_is_no_jump(campaign):
    assert judged(campaign, arm(drop=((1, 1.5),))) == []
    assert judged(campaign, arm(state=lambda at: swing((at + 1e-6) // 0.08 * 0.08))) == []


def test_a_stuck_state(campaign):
    found = judged(campaign, arm(state=lambda at: swing(2 if 2 <= at < 2.595 else at)))
    assert_only(found, "motion.stuck", "fail", "main.state", (2, 2.6))
    found = judged(campaign, arm(state=lambda _: swing(0)))
    assert ("motion.stuck", "fail", "main.state") in [each[:3] for each in found]


def test_a_gripper_may_be_blocked_but_not_dead(campaign):
    assert judged(campaign, arm(state=lambda at: np.maximum(swing(at), [-9, -9, 0.5]))) == []
    found = judged(campaign, arm(state=lambda at: np.where(GRIPPER, 0.5, swing(at))))
    assert found[0][:3] == ("motion.stuck", "fail", "main.state")


@pytest.mark.parametrize(
    ("size", "marks", "severity"), [(0.4, (), "warn"), (1, (), "fail"), (1, SLIP, "warn")]
)
def test_a_follower_that_strays(campaign, size, marks, severity):
    found = judged(campaign, arm(state=bump(size * ELBOW, 1, 3)), marks=marks)
    assert_only(found, "motion.tracking", severity, "main.state", (1.3, 2.7), within=0.2)


def test_a_late_follower_and_commands_in_other_units_warn(campaign):
    for state in (lambda at: swing(at - 0.4), lambda at: swing(at) + 2 * ELBOW):
        found = judged(campaign, arm(state=state))
        assert_only(found, "motion.tracking", "warn", "main.state", (0, 4), within=0.25)


@pytest.mark.parametrize(("size", "severity"), [(0.05, "warn"), (0.2, "fail")])
def test_shaking(campaign, size, severity):
    found = judged(campaign, arm(state=plus(tremor(size), 1, 3)))
    assert_only(found, "motion.jerk", severity, "main.state", (1, 3), within=0.25)


def test_slight_faults_show_against_the_tasks_other_episodes(campaign):
    def said(state):
        report = examine(scenes.record(campaign, arm(state=state)))
        assert scenes.signals(report) == []
        return [each.check for each in scenes.signals(compare(report, peers, Quality()))]

    paces = [lambda at, pace=pace: swing(at * pace) for pace in (0.8, 0.9, 1.1, 1.2)]
    peers = [examine(scenes.record(campaign, arm(each))) for each in paces]
    assert said(swing) == []
    assert said(plus(tremor(0.007))) == ["motion.jerk"]
    assert said(bump(0.2 * ELBOW, 1, 3)) == ["motion.tracking"]


def test_idling(campaign):
    marks = [(0.1, "segment"), (1, "segment")]
    found = judged(campaign, arm(paused(2, 6)), seconds=8, marks=marks)
    assert_only(found, "motion.idle", "warn", "main.state", (2, 6), within=0.15)
    assert judged(campaign, arm(paused(4, 9)), seconds=8, marks=marks) == []
    assert judged(campaign, arm(paused(-9, 9)))[0][:2] == ("motion.idle", "fail")


def test_a_force_spike_warns_and_a_load_does_not(campaign):
    def make(number, at, stamp_ns):
        force = np.random.default_rng(number).normal(0, 0.2, 3) + 30 * (at > 1.1)
        force[2] += 40 * (3 <= at < 3.02)
        halves = (message("geometry_msgs/Vector3", *each) for each in (force, force / 99))
        wrench = message("geometry_msgs/Wrench", *halves)
        return message("geometry_msgs/WrenchStamped", synthetic.header(stamp_ns), wrench)

    rig = scenes.RIG | {"sensors": {"force": "/wrench"}}
    found = judged(campaign, arm() | {"force": Source(make, 500)}, rig)
    assert_only(found, "motion.force_spike", "warn", "force", (3, 3.02), within=0.005)


def test_an_effort_spike(campaign):
    def make(_, at, stamp_ns):
        efforts = 5 * swing(at) + 20 * ELBOW * (3 <= at < 3.05) + 99 * GRIPPER * (1 < at < 1.1)
        return joint_state(stamp_ns, JOINTS, swing(at), (), efforts)

    found = judged(campaign, arm() | {"main.state": Source(make, 100)})
    assert_only(found, "motion.force_spike", "warn", "main.state", (3, 3.05))


def test_an_arm_that_is_only_a_pose(campaign):
    def poses(motion):
        def make(number, at, stamp_ns):
            turn = np.array([0, 0, np.sin(at), np.cos(at)]) * (-1) ** (number // 7)
            return synthetic.pose_stamped(stamp_ns, 0.2 * motion(at), turn)

        return {"hand.pose": Source(make, 30)}

    rig = {"name": "umi", "source": "handheld", "arms": {"hand": {"pose": "/pose"}}}
    assert judged(campaign, poses(swing), rig) == []
    found = judged(campaign, poses(plus(lambda _: ELBOW, 2)), rig)
    assert_only(found, "motion.jump", "fail", "hand.pose", (1.967, 2.033))


def test_a_grasp_in_which_the_gripper_never_closes(campaign):
    def gripping(opening):
        return arm(lambda at: np.where(GRIPPER, opening(at), swing(at)))

    late = gripping(lambda at: np.interp(at, [3.2, 3.6], [1, 0.2]))
    assert_only(judged(campaign, late), "labels.contradicted", "warn", "main.state", (1.33, 2.67))
    assert judged(campaign, late, marks=SLIP) == []

    closing = gripping(lambda at: np.interp(at, [1.5, 2], [1, 0.2]))
    opening = gripping(lambda at: np.interp(at, [1.5, 2], [0.2, 1]))
    *peers, odd = (examine(scenes.record(campaign, each)) for each in [*[closing] * 4, opening])
    assert [f.check for f in scenes.signals(compare(odd, peers, Quality()))] == [
        "labels.contradicted"
    ]


def test_measures(campaign):
    def measured(motion):
        return examine(scenes.record(campaign, arm(motion))).measures["motion"]

    line = measured(lambda at: np.array([0.3, 0.4, 0.1]) * min(at, 2))
    assert line["path_length"] == pytest.approx(1, abs=0.01)
    assert (line["duration_s"], round(line["idle_share"], 1)) == (4, 0.5)
    np.testing.assert_allclose(line["shape"], np.linspace([0, 0], [0.6, 0.8], 8), atol=0.02)
    assert measured(swing)["roughness"] < measured(plus(tremor(0.002)))["roughness"]


@pytest.mark.parametrize("hertz", [0.5, 2])
def test_roughness_is_a_sine_waves_frequency(hertz):
    wave = 7 * np.sin(2 * np.pi * hertz * np.arange(501) / 50)
    assert roughness(wave[:, None]) == pytest.approx(hertz, rel=0.02)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.booleans(), max_size=40))
def test_stretches_give_back_their_flags(flags):
    again = np.zeros(len(flags), bool)
    for first, end in stretches(np.array(flags, bool)):
        assert not again[max(first - 1, 0)]
        again[first:end] = True
    assert again.tolist() == flags


def test_a_follower_may_take_its_time_to_a_goal(campaign):
    streams = arm(
        lambda at: np.full(3, 1.5 * (at > 0.9)), lambda at: np.full(3, np.clip(at - 1, 0, 1.5))
    )
    assert "fail" not in {each[1] for each in judged(campaign, streams)}


def test_a_follower_that_ignores_a_leap_in_its_commands_fails(campaign):
    streams = arm(lambda at: swing(at) + 1.5 * ELBOW * (1.5 <= at < 2.5), swing)
    assert ("motion.tracking", "fail", "main.state") in [f[:3] for f in judged(campaign, streams)]


def test_commands_may_pause_only_while_the_arm_does(campaign):
    def said(motion):
        commands = joints(motion=motion, lead=0.1, rate=50, drop=((2, 3),))
        return judged(campaign, arm(motion) | {"main.action": commands})

    assert said(paused(2, 3.1)) == []
    assert_only(said(swing), "motion.tracking", "fail", "main.action", (2, 3))


def test_a_joint_that_seizes_briefly_warns(campaign):
    def state(at):
        stuck = np.interp(at, [2.6, 3], [1, 0]) * (at > 2) * (1 - ELBOW - GRIPPER)
        return stuck * swing(2) + (1 - stuck) * swing(at)

    found = judged(campaign, arm(lambda at: swing(at) / 2, lambda at: state(at) / 2))
    assert_only(found, "motion.stuck", "warn", "main.state", (2, 2.6))
