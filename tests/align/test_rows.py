from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from segment_marker.errors import TeleopError
from teleop_recorder.align.rows import AlignmentError, align_episode
from teleop_recorder.align.sampling import Ticks, follow_causally, follow_reference, make_grid
from tests.support import synthetic as s


def seconds(rows):
    return (rows.true_ns - s.START_NS) / 1e9


def numbers(rows, camera="wrist"):
    return np.array([s.number_of(each) for each in rows.cameras[camera].rgb()])


def rig_with(wrist=None, arm=None, **more):
    cameras = s.RIG["cameras"] | {"wrist": s.RIG["cameras"]["wrist"] | (wrist or {})}
    arms = {"main": s.RIG["arms"]["main"] | (arm or {})}
    return s.RIG | {"cameras": cameras, "arms": arms} | more


def test_rows_are_sampled_at_the_reference_frame(rows_of):
    rig = rig_with(arm={"pose": "/pose"}, sensors={"force": "/wrench"})
    rows = rows_of({"wrist": s.camera(phase=0.007), "head": s.camera(phase=0.03)}, rig)
    at = seconds(rows)
    assert_allclose(at, np.arange(60) / 30 + 0.007, atol=1e-8)
    assert (numbers(rows) == np.arange(15, 75)).all()
    assert (numbers(rows, "head") == np.arange(14, 74)).all()
    assert_allclose(rows.state.values, s.position(at), atol=1e-8)
    assert_allclose(rows.action.values, s.position(np.floor(at * 50) / 50 + s.COMMAND_LEAD))
    assert_allclose(rows.velocity.values, [[0.1, 0.2, 0.3]] * 60)
    assert_allclose(rows.poses["main"].values[:, 5], np.sin(at / 2), atol=1e-8)
    assert_allclose(rows.sensors["force"].values, s.position(at, 6), atol=1e-8)


def test_a_slow_camera_keeps_the_duration_and_counts_repeats(rows_of):
    rows = rows_of({"wrist": s.camera(rate=22)}, seconds=3)
    repeated = rows.timing["wrist"].repeated
    assert len(rows) == 90
    assert repeated.sum() == 90 - len(set(numbers(rows))) > 20
    assert (rows.true_ns[repeated] == rows.grid_ns[repeated]).all()
    assert_allclose(rows.state.values, s.position(seconds(rows)), atol=1e-8)


def test_a_delay_that_creeps_on_a_busy_machine_is_not_drift(rows_of):
    def delay(at):
        return 0.01 + 0.0004 * at + 0.0005 * np.sin(at * 2)

    assert rows_of({"wrist": s.camera(delay=delay)}, seconds=7).timing["wrist"].drift_ppm == 0


def test_latency_and_drift_are_taken_out(rows_of):
    late = s.camera(stamp=lambda t: t + s.ns(0.15) + (t - s.START_NS) * 75 // 10**6, delay=0.16)
    rows = rows_of({"wrist": late}, rig_with({"latency_ms": 150}), seconds=10)
    assert rows.timing["wrist"].drift_ppm == pytest.approx(75, abs=1)
    assert_allclose(seconds(rows), numbers(rows) / 30 - s.ROLL, atol=1e-4)


@pytest.mark.parametrize(
    ("stamp", "clock"), [(lambda t: 0, "receive"), (lambda t: t - s.START_NS + 10**11, "mapped")]
)
def test_other_clocks_are_named_and_aligned(rows_of, stamp, clock):
    rows = rows_of({"main.state": s.joints(stamp=stamp)})
    assert rows.timing["main.state"].clock == clock
    assert "main.state: its stamps" in rows.notes[0]
    assert_allclose(rows.state.values, s.position(seconds(rows) - 0.002), atol=1e-6)


def test_joints_go_by_name_however_they_come(rows_of):
    def make(number, at, stamp):
        a, b, c = s.position(at)
        arm = (["shoulder", "elbow"], [a, b]) if number < 150 else (["elbow", "shoulder"], [b, a])
        sent = [s.joint_state(stamp, *arm, efforts=[np.nan] * 2)]
        return sent + [s.joint_state(stamp, ["gripper"], [c])] * (number % 2)

    rows = rows_of({"main.state": s.Source(make, 100)})
    assert_allclose(rows.state.values, s.position(seconds(rows)), atol=1e-8)


def test_a_short_gap_holds_and_is_flagged(rows_of):
    rows = rows_of({"main.state": s.joints(drop=[(1.005, 1.145)])})
    assert np.flatnonzero(rows.held).tolist() == [31, 32, 33, 34]
    assert_allclose(rows.state.values[rows.held], s.position([1.0] * 4))


def test_a_trajectory_is_sampled_and_rows_before_it_are_dropped(rows_of):
    def make(number, at, stamp):
        none = np.zeros(0)
        points = [
            s.message(
                "trajectory_msgs/JointTrajectoryPoint",
                *(s.position(at + ahead), none, none, none),
                s.message("builtin_interfaces/Duration", ahead, 0),
            )
            for ahead in (0, 1)
        ]
        sent = s.message("trajectory_msgs/JointTrajectory", s.header(0), list(s.JOINTS), points)
        return sent if number == 1 else None

    rows = rows_of({"main.action": s.Source(make, 1, delay=0)})
    assert len(rows) == 45
    assert_allclose(rows.action.values, s.position(np.minimum(seconds(rows), 1.5)), atol=1e-8)


def images(change, kind="raw"):
    return s.Source(lambda *each: change(s.camera(kind).make(*each), each[0]))


@pytest.mark.parametrize(
    ("stream", "source", "cause"),
    [
        ("main.state", s.joints(drop=[(1, 1.3)]), "a gap of 3"),
        ("wrist", s.camera(drop=[(1.5, 9)]), "a gap of"),
        ("main.state", s.joints(stamp=lambda t: t - s.ns(0.5) * (t > s.START_NS + 10**9)), "back"),
        ("main.state", s.joints(motion=lambda t: s.position(np.nan if t > 1 else t)), "is NaN"),
        ("main.state", s.joints(names=s.JOINTS[:2]), "position for gripper"),
        ("main.action", None, "nothing was recorded"),
        ("wrist", images(lambda m, n: replace(m, data=m.data[: -9 if n == 40 else None])), "short"),
        (
            "wrist",
            images(lambda m, n: replace(m, data=m.data[: -9 if n == 40 else None]), "jpeg"),
            "short",
        ),
        ("wrist", images(lambda m, n: replace(m, height=24 if n > 40 else 48)), "size changes"),
        ("wrist.depth", s.camera("jpeg"), "depth was sent as JPEG"),
        ("wrist.depth", images(lambda m, _: replace(m, format="16UC1; jpeg"), "jpeg"), "as JPEG"),
    ],
)
def test_what_would_give_wrong_rows_is_refused(rows_of, stream, source, cause):
    with pytest.raises(AlignmentError, match=cause) as caught:
        rows_of({stream: source}, rig_with({"depth": "/depth"}))
    assert caught.value.stream == stream


@pytest.mark.parametrize(
    ("encoding", "pixel"),
    [
        ("bgr8", [0, 0, 254]),
        ("rgb8", [254, 0, 0]),
        ("yuv422", [90, 81, 240, 81]),
        ("yuv422_yuy2", [81, 90, 81, 240]),
    ],
)
def test_padded_raw_images_give_right_pixels(rows_of, encoding, pixel):
    row = pixel * (4 if len(pixel) == 3 else 2) + [7] * 5
    shape = {"width": 4, "height": 2, "step": len(row), "data": np.array(row * 2, np.uint8)}
    rows = rows_of({"wrist": images(lambda m, _: replace(m, encoding=encoding, **shape))})
    assert_allclose(next(rows.cameras["wrist"].rgb()), np.full((2, 4, 3), (254, 0, 0)), atol=2)


@pytest.mark.parametrize(
    "source",
    [
        s.camera("compressedDepth"),
        images(
            lambda m, _: replace(m, is_bigendian=1, data=m.data.view("u2").byteswap().view("u1")),
            "depth",
        ),
    ],
)
def test_depth_is_exact(rows_of, source):
    rows = rows_of({"wrist.depth": source}, rig_with({"depth": "/depth"}))
    assert (next(rows.depths["wrist"].pixels()) == s.numbered_depth(15)).all()


def test_float_compressed_depth_is_metres(rows_of):
    png = cv2.imencode(".png", np.array([[0, 60]], np.uint16))[1].tobytes()
    data = bytes(4) + np.array([100, 10], "<f4").tobytes() + png
    source = s.Source(lambda n, at, t: s.compressed_image(t, data, "32FC1; compressedDepth png"))
    rows = rows_of({"wrist.depth": source}, rig_with({"depth": "/depth"}))
    assert_allclose(next(rows.depths["wrist"].pixels()), [[np.nan, 2]])


def test_labels_cover_exactly_their_rows(rows_of):
    marks = [(1.49, "failure", {"cause": "slip"}), (1.79, "recovered")]
    labels = rows_of(marks=marks, seconds=3).labels
    assert labels.segment.tolist() == [0] * 30 + [1] * 30 + [2] * 30
    assert np.flatnonzero(labels.lead_up).tolist() == list(range(30, 45))
    assert np.flatnonzero(labels.recovering).tolist() == list(range(45, 54))
    assert labels.cause == [""] * 30 + ["slip"] * 24 + [""] * 36


def test_trimming_keeps_all_motion(rows_of):
    def motion(at):
        return np.clip(at - 1, 0, 1) * np.ones(3)

    moving = {name: s.joints(motion=motion) for name in ("main.state", "main.action")}
    at = seconds(rows_of(moving, trim_idle=True, seconds=3))
    assert 0.85 < at[0] <= 1 and 2 <= at[-1] < 2.15


def test_one_flipped_bit_is_never_exported(campaign):
    episode = s.add_episode(campaign, chunk_bytes=4096)
    (path,) = episode.folder.glob("*.mcap")
    content = bytearray(path.read_bytes())
    content[content.index(b"JFIF", len(content) // 2) + 200] ^= 1
    path.write_bytes(content)
    with pytest.raises(TeleopError, match="checksum"):
        align_episode(episode)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(5, 190), min_size=20, max_size=60), st.integers(0, 100))
def test_true_times_never_go_back_nor_causal_rows_ahead(steps_ms, delay_ms):
    times = np.cumsum(steps_ms) * 10**6
    ticks = Ticks.of(times, times + delay_ms * 10**6)
    grid = make_grid(int(ticks.received_ns[0]), int(ticks.received_ns[-1]), 30)
    assert (np.diff(follow_reference(grid, ticks, 30)[1]) >= 0).all()
    picks, true_ns, _ = follow_causally(grid, ticks)
    assert (ticks.received_ns[picks.index] <= grid).all() and (true_ns <= grid).all()


@pytest.mark.parametrize("causal", [False, True])
def test_a_publishers_sign_flips_are_not_exported(rows_of, causal):
    def make(number, at, stamp_ns):
        turn = np.array([0, 0, np.sin(at / 2), np.cos(at / 2)])
        return s.pose_stamped(stamp_ns, (0, 0, 0), -turn if at > 0.3 and number % 3 else turn)

    rig = rig_with(arm={"pose": "/pose"})
    rows = rows_of({"main.pose": s.Source(make, 50)}, rig, causal)
    assert_allclose(rows.poses["main"].values[:, 6], np.cos(seconds(rows) / 2), atol=0.02)


@pytest.mark.parametrize("radian", [1, np.degrees(1)])
def test_nothing_is_invented_where_an_angle_wraps_round(rows_of, radian):
    def motion(at):
        return np.full(3, (np.pi + 0.02 * np.sin(40 * at) + np.pi) % (2 * np.pi) - np.pi) * radian

    rows = rows_of({"main.state": s.joints(motion=motion)})
    assert rows.state.values.min() < 0 < rows.state.values.max()
    assert_allclose(np.abs(rows.state.values) / radian, np.pi, atol=0.021)


def test_a_sensor_with_too_many_numbers_is_left_out(rows_of):
    cloud = s.Source(lambda _, at, stamp_ns: s.joint_state(stamp_ns, [], np.zeros(2049)), 10)
    rows = rows_of({"cloud": cloud}, rig_with(sensors={"cloud": "/cloud"}))
    assert not rows.sensors and "more than 2048 numbers" in rows.notes[0]
