import numpy as np
import pytest

from benchmarks import corpus
from teleop_recorder.align.latency.measure import Meter, measure
from teleop_recorder.align.latency.search import FLAT, OUTSIDE, REPEATS, UNRELATED
from teleop_recorder.align.latency.stretches import SHORT, STILL
from teleop_recorder.align.recording import load_recording
from tests.latency import scenes
from tests.support import synthetic as s
from tests.support.shared import needs_data


def wrist(episode, **options):
    return measure(episode, **options).cameras["wrist"]


@pytest.mark.parametrize(
    ("late_ms", "options"),
    [
        (83, {}),
        (-170, {"scene": scenes.blob}),
        (430, {"scene": scenes.blob, "noise": 0}),
        (0, {"seconds": 4}),
        (47, {"rate": 10}),
        (61, {"rate": 90, "seconds": 4}),
        (111, {"motion": scenes.swing(0.5)}),
        (25, {"motion": scenes.wander(pace=3)}),
        (58, {"drop": [(2, 2.15), (4, 4.1)]}),
    ],
)
def test_a_known_latency_is_found(campaign, late_ms, options):
    found = wrist(scenes.add(campaign, late_ms, **options))
    assert abs(found.lag_ms - late_ms) < min(found.uncertainty_ms, 2)
    assert found.confidence > 0.95
    assert found.drift_ppm is None


def test_a_shape_with_no_corners_will_do(campaign):
    found = wrist(scenes.add(campaign, 90, scenes.bar))
    assert abs(found.lag_ms - 90) < min(found.uncertainty_ms, 6)


def test_a_camera_that_sends_each_frame_twice_is_timed_by_the_first(campaign):
    motion = scenes.wander()
    twice = scenes.filmed(
        scenes.pan, lambda at: motion(np.floor(at * 15 + 0.6) / 15 - 1 / 30 - 0.07)
    )
    found = wrist(scenes.add(campaign, motion=motion, streams={"wrist": twice}))
    assert found.lag_ms == pytest.approx(70, abs=3)


def circle(at):
    return np.array([np.sin(2 * at), np.cos(2 * at), 0]) / 2


@pytest.mark.parametrize(
    ("reason", "options"),
    [
        (STILL, {"motion": scenes.still}),
        (FLAT, {"motion": scenes.glide}),
        (FLAT, {"motion": circle}),
        (REPEATS, {"motion": scenes.swing(1.5), "late_ms": 100}),
        (REPEATS, {"motion": scenes.swing(2.7), "late_ms": 113, "noise": 0}),
        (OUTSIDE, {"late_ms": 540}),
        (OUTSIDE, {"late_ms": -1200}),
        (SHORT, {"seconds": 0.5}),
        (UNRELATED, {"streams": {"wrist": scenes.filmed(scenes.pan, scenes.wander(5))}}),
        ("does not change", {"scene": lambda _: scenes.pan(np.zeros(2)), "noise": 0}),
        ("does not change", {"scene": lambda _: np.zeros((120, 160))}),
        ("no frames", {"streams": {"wrist": None}}),
        ("no joints", {"streams": {"main.state": None}}),
        ("decoded", {"streams": {"wrist": s.camera(payloads=[b"\xff\xd8 damaged"])}}),
        ("jumps back", {"stamp": lambda ns: ns - (ns > s.START_NS + s.ns(3)) * s.ns(0.5)}),
        ("", {"late_ms": 3000}),
        ("", {"scene": lambda _: np.full((120, 160), 128), "noise": 40}),
    ],
)
def test_it_is_unknown_when_the_motion_cannot_tell(campaign, reason, options):
    found = wrist(scenes.add(campaign, **options))
    assert (found.lag_ms, found.confidence) == (None, 0)
    assert reason in found.reason


def test_the_search_is_around_the_stated_latency_and_gives_the_whole(campaign):
    camera = scenes.RIG["cameras"]["wrist"] | {"latency_ms": 600}
    episode = scenes.add(campaign, 680, rig=scenes.RIG | {"cameras": {"wrist": camera}})
    assert wrist(episode).lag_ms == pytest.approx(680, abs=2)


def test_a_wider_search_finds_what_the_usual_one_hints_at(campaign):
    episode = scenes.add(campaign, 700)
    assert "perhaps at 700 ms" in wrist(episode).why
    assert wrist(episode, range_ms=1000).lag_ms == pytest.approx(700, abs=2)


def test_drift_is_measured_and_the_latency_is_the_middles(campaign):
    found = wrist(scenes.add(campaign, 50, scenes.blob, seconds=24, drift_ppm=1500))
    assert found.drift_ppm == pytest.approx(1500, rel=0.05)
    assert found.lag_ms == pytest.approx(50 + 12 * 1.5, abs=2)


def test_a_camera_follows_one_arm_of_two(campaign):
    other = {"joints": list(s.JOINTS), "state": "/other/joint_states"}
    rig = scenes.RIG | {"arms": {"other": other} | scenes.RIG["arms"]}
    streams = {"other.state": s.joints(motion=scenes.wander(9))}
    found = wrist(scenes.add(campaign, 66, rig=rig, streams=streams))
    assert found.lag_ms == pytest.approx(66, abs=2)


def test_a_pose_stands_in_for_joints_whatever_its_quaternions_sign(campaign):
    motion = scenes.wander()

    def pose(number, at, stamp_ns):
        x, turn, _ = motion(at)
        quaternion = np.array([0, 0, np.sin(turn / 4), np.cos(turn / 4)]) * (-1) ** (number // 7)
        return s.pose_stamped(stamp_ns, (x, 0, 0), quaternion)

    rig = scenes.RIG | {"source": "handheld", "arms": {"hand": {"pose": "/pose"}}}
    streams = {"hand.pose": s.Source(pose, 50), "wrist": scenes.filmed(scenes.pan, motion, 120)}
    episode = s.add_episode(campaign, rig, seconds=6, streams=streams)
    assert wrist(episode).lag_ms == pytest.approx(120, abs=2)


def test_the_simulated_rigs_wrist_and_fixed_cameras_are_within_3_ms(tmp_path):
    late_ms = {"wrist": 80, "head": -35, "overhead_left": 150}
    (episode,) = corpus.build(tmp_path / "campaign", ["sim"], [2], late_ms).episodes()
    meter = Meter(load_recording(episode))
    assert {name: meter.camera(name).lag_ms for name in late_ms} == pytest.approx(late_ms, abs=3)
    # The servo's 50 ms, and half of the 10 ms for which each command stands.
    assert meter.arm("main").lag_ms == pytest.approx(55, abs=1)


@needs_data
def test_shifts_of_the_real_umi_clip_are_recovered(tmp_path):
    campaign, take = corpus.new_campaign(tmp_path / "campaign"), corpus.make("umi", 0)
    shifts = np.array([0, -200, 37, 200])
    found = np.array(
        [wrist(take.with_latency("wrist", ms).write(campaign)).lag_ms for ms in shifts]
    )
    assert found - found[0] == pytest.approx(shifts, abs=5)


@needs_data
def test_real_footage_beside_another_arms_joints_is_unknown(tmp_path):
    (episode,) = corpus.build(tmp_path / "campaign", ["so101"], [2]).episodes()
    assert wrist(episode).lag_ms is None
