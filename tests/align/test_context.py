"""Who drove, several arms, simulation time, and the geometry that comes with the rows."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import teleop_recorder as teleop
from segment_marker.messages import ArmsState
from teleop_recorder.align.deployment import deployment_of
from teleop_recorder.align.recording import load_recording
from teleop_recorder.align.rows import align, align_episode
from teleop_recorder.bags.cdr import json_channel
from teleop_recorder.bags.reader import read_topics
from tests.align.test_rows import numbers, rig_with, seconds
from tests.support import synthetic as s


def once(make):
    return s.Source(lambda number, _, stamp_ns: None if number else make(stamp_ns))


def test_rows_say_when_the_policy_drove(campaign):
    changes = {-0.4: "policy", 0.49: "operator", 0.99: "policy"}
    extra = [
        s.json_burst(
            json_channel(ArmsState),
            ArmsState(stamp_ns=s.START_NS + s.ns(at), state="tracking", control=control),
            s.START_NS + s.ns(at + 0.05),
        )
        for at, control in changes.items()
    ]
    rows = align_episode(s.add_episode(campaign, extra=extra))
    assert np.flatnonzero(~rows.labels.by_policy).tolist() == list(range(15, 30))


def test_two_arms_keep_the_rigs_order_and_distinct_names(campaign):
    arms = {name: {"joints": ["b", "a"], "state": "/joint_states"} for name in ("right", "left")}
    arms["left"] = {"joints": ["a", "c"], "state": "/left"}
    streams = {"right.state": s.joints(("a", "b")), "left.state": s.joints(("x", "c", "a"))}
    rows = align_episode(s.add_episode(campaign, s.RIG | {"arms": arms}, streams=streams))
    assert len(set(rows.state.names)) == 4
    assert list(rows.state.arms) == ["right", "left"]
    assert_allclose(rows.state.values, s.position(seconds(rows))[:, [1, 0, 2, 1]], atol=1e-8)


def test_unstamped_commands_follow_the_clock_of_a_slow_simulation(campaign):
    def slow(source):
        # Simulation time runs at half the speed of the log times, and far behind them.
        return source.but(delay=lambda at: 1000 + at)

    def clock(_, at, stamp_ns):
        return s.message("rosgraph_msgs/Clock", s.header(stamp_ns).stamp)

    def command(_, at, stamp_ns):
        layout = s.message("std_msgs/MultiArrayLayout", [], 0)
        return s.message("std_msgs/Float64MultiArray", layout, s.position(at))

    rig = s.Rig.model_validate(s.RIG | {"use_sim_time": True})
    sources = s.default_sources(rig) | {
        "/clock": s.Source(clock, 200),
        "main.action": s.Source(command, 10, phase=0.01),
    }
    streams = {name: slow(source) for name, source in sources.items()}
    rows = align_episode(s.add_episode(campaign, rig, streams=streams, start_ns=100 * 10**9))
    at = rows.true_ns / 1e9 - 100
    assert len(rows) == 60
    assert_allclose(rows.action.values, s.position(np.floor((at - 0.01) * 10) / 10 + 0.01))


def test_calibration_and_extrinsics_come_from_the_bags_own_topics(campaign):
    def info(stamp_ns):
        k, p = np.array([50.0, 0, 32, 0, 51, 24, 0, 0, 1]), np.eye(3, 4).ravel()
        whole = s.message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = 48, 64, "plumb_bob", np.zeros(5), k, np.eye(3).ravel(), p, 0, 0, whole
        return s.message("sensor_msgs/CameraInfo", s.header(stamp_ns), *fields)

    def link(parent, child, xyz, xyzw):
        parts = (
            s.message("geometry_msgs/Vector3", *xyz),
            s.message("geometry_msgs/Quaternion", *xyzw),
        )
        place = s.message("geometry_msgs/Transform", *parts)
        return s.message("geometry_msgs/TransformStamped", s.header(0, parent), child, place)

    half = np.sqrt(0.5)
    links = [
        link("tool0", "mount", (0, 0, 1), (0, 0, half, half)),
        link("mount", "eye", (2, 0, 0), (0, 0, 0, 1)),
    ]
    static = once(lambda _: s.message("tf2_msgs/TFMessage", links))
    streams = {"wrist.info": once(info), "tf_static": static}
    rows = align_episode(s.add_episode(campaign, rig_with(wrist={"frame": "eye"}), streams=streams))
    assert rows.calibration["wrist"]["camera_matrix"][:5] == [50, 0, 32, 0, 51]
    place = rows.extrinsics["wrist"]
    assert place["parent"] == "tool0"
    assert_allclose(place["xyz"] + place["quaternion"], [0, 2, 1, 0, 0, half, half], atol=1e-12)


def test_frames_that_the_recorder_left_raw_fall_into_place(campaign):
    streams = {
        "wrist": s.camera("raw", drop=((-1, 0.49), (0.99, 9))),
        "/wrist/image_raw/compressed": s.camera(drop=((0.49, 0.99),)),
    }
    rig = rig_with(wrist={"topic": "/wrist/image_raw", "compress": True})
    rows = align_episode(s.add_episode(campaign, rig, streams=streams))
    assert numbers(rows).tolist() == list(range(15, 75))


@pytest.mark.ros
def test_the_observer_takes_rclpys_messages(campaign, tmp_path):
    from rclpy.serialization import deserialize_message

    from segment_marker.node.raw import message_class

    episode = s.add_episode(campaign, streams={"head": s.camera("raw")})
    rows = align_episode(episode, causal=True)
    (tmp_path / "deployment.json").write_text(deployment_of(rows).to_json())
    observer, now_ns = teleop.Observer(tmp_path), int(rows.grid_ns[20])
    for topic, log_ns, payload in read_topics(episode.folder, observer.topics):
        if log_ns <= now_ns:
            message = deserialize_message(payload, message_class(observer.topics[topic]))
            observer.add(topic, message, log_ns)
    seen = observer.observe(now_ns).features
    assert_allclose(seen["observation.state"], rows.state.values[20], atol=1e-6)
    assert s.number_of(seen["observation.images.head"]) == numbers(rows, "head")[20]


def trajectory(stamp_ns, *points):
    none, made = np.zeros(0), []
    for after, value in points:
        due = s.message("builtin_interfaces/Duration", *divmod(s.ns(after), 10**9))
        fields = np.full(3, float(value)), none, none, none, due
        made.append(s.message("trajectory_msgs/JointTrajectoryPoint", *fields))
    return s.message("trajectory_msgs/JointTrajectory", s.header(stamp_ns), list(s.JOINTS), made)


@pytest.mark.parametrize(
    ("early", "points", "expected"),
    [
        (0, [(0.1, 1)], lambda t: (t >= 0.51) * 1.0),
        (0, [(1, 1)], lambda t: np.clip(t - 0.51, 0, 1)),
        (0.4, [(0, 10), (2, 12)], lambda t: (t >= 0.51) * (10 + t - 0.11)),
    ],
    ids=["streamed target", "slow move", "stamped before planning"],
)
def test_a_trajectory_takes_over_as_its_controller_would(rows_of, early, points, expected):
    def make(number, _, stamp_ns):
        sent = [trajectory(stamp_ns, (0, 0)), trajectory(stamp_ns - s.ns(early), *points), None]
        return sent[min(number, 2)]

    rows = rows_of({"main.action": s.Source(make, 1, phase=0.01, delay=0)})
    assert_allclose(rows.action.values[:, 0], expected(seconds(rows)), atol=1e-8)


def test_a_sensor_has_no_value_while_it_is_away(rows_of):
    away = s.wrench(drop=[(-1, 0.5), (1.2, 9)])
    rows = rows_of({"force": away}, rig_with(sensors={"force": "/wrench"}))
    known = seconds(rows)[np.isfinite(rows.sensors["force"].values).all(axis=1)]
    assert 0.29 < known[0] <= 0.5
    assert 1.16 < known[-1] < 1.41


def test_an_unmarked_bag_runs_while_every_joint_and_camera_does(campaign):
    def make(_, at, stamp_ns):
        arm = s.joint_state(stamp_ns, s.JOINTS[:2], s.position(at)[:2])
        return [arm, s.joint_state(stamp_ns, s.JOINTS[2:], s.position(at)[2:])][: 1 + (at >= 0)]

    streams = {"main.state": s.Source(make, 100), "head": s.camera(drop=[(1.01, 9)])}
    episode = s.add_episode(campaign, streams=streams)
    recording = load_recording(episode)
    recording = replace(recording, header=recording.header.model_copy(update={"marked": False}))
    rows = align(episode.id, recording, episode.timeline)
    assert_allclose(seconds(rows)[[0, -1]], [0, 1], atol=1e-6)
    assert rows.cut_short
    assert "head ends 1.5 s early, and the rows with it" in rows.notes


def test_causal_rows_do_not_stutter_on_arrival_jitter(rows_of):
    jitter = s.camera(delay=lambda at: 1 / 30 + 0.002 * np.sin(at * 1000))
    assert not rows_of({"wrist": jitter}, causal=True).timing["wrist"].repeated.any()


def test_the_observer_refuses_frames_from_a_backlog(campaign, tmp_path):
    episode = s.add_episode(campaign)
    (tmp_path / "deployment.json").write_text(deployment_of(align_episode(episode)).to_json())
    observer = teleop.Observer(tmp_path)
    for topic, log_ns, payload in read_topics(episode.folder, observer.topics):
        message = s.standard_types().deserialize_cdr(payload, observer.topics[topic])
        observer.add(topic, message, now_ns := log_ns + s.ns(0.5))
    with pytest.raises(teleop.NotReady, match="ms old"):
        observer.observe(now_ns)
