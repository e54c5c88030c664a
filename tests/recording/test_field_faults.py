"""What goes wrong in the field, with real publishers and the real recorder."""

import array
import json
import time

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Float64MultiArray, Int32

from teleop_recorder.bags.cdr import stamps_ns
from tests.support.graph import LATCHED
from tests.support.operator import Pedals, stamp
from tests.support.process import teleop, wait_until
from tests.support.studio import STATE, WRIST, assert_whole, frame, joints, json_of, read_bag, show

pytestmark = pytest.mark.ros
SECOND = 10**9


def waits_because(studio, *words):
    def says(status):
        return any(all(word in reason for word in words) for reason in status["waiting_for"])

    studio.pedals.wait_for("waiting", says)


def heard(feed):
    wait_until(feed.publisher.get_subscription_count, "the recorder to subscribe")


def test_late_publishers_are_waited_for_by_name_and_recorded_with_their_qos(studio):
    studio.set_rig(
        cameras={"wrist": {"topic": "/wrist/image_raw"}},
        sensors={"tool": "/tool", "mixed": "/mixed"},
    )
    studio.record()
    waits_because(studio, "main.state: no publisher on /follower/joint_states")
    studio.feed(WRIST, frame, 30)
    waits_because(studio, f"wrist: no publisher on /wrist/image_raw; did you mean {WRIST}?")
    studio.pedals.press("advance", expect_mark=False)

    camera = studio.feed("/wrist/image_raw", frame, 30, qos_profile_sensor_data)
    state = studio.feed(STATE, joints, 100, LATCHED)
    tool = studio.feed("/tool", lambda n: Int32(data=7), None, LATCHED)
    tool.publish(time.time_ns())
    reliable = studio.feed("/mixed", lambda n: Int32(data=n), 100)
    start = studio.start_episode()
    best_effort = studio.feed("/mixed", lambda n: Int32(data=-1 - n), 100, qos_profile_sensor_data)
    heard(best_effort)
    studio.pass_time(2.5)
    end = studio.pedals.press("advance")
    (folder,) = studio.saved()

    bag = read_bag(folder)
    assert_whole(camera, bag["/wrist/image_raw"], start - SECOND, end + SECOND)
    assert_whole(state, bag[STATE], start - SECOND, end + SECOND)
    assert bag["/tool"] == [tool.sent[0][1]]
    by_sign = [[p for p in bag["/mixed"] if (p[7] > 127) == negative] for negative in (False, True)]
    assert_whole(reliable, by_sign[0], start, end)
    assert_whole(best_effort, by_sign[1], end - SECOND, end)
    metadata = (folder / "metadata.yaml").read_text()
    assert "reliability: best_effort" in metadata
    assert [fault for fault in show(folder)["faults"] if fault["kind"] == "lost"] == []


def test_what_was_published_once_is_in_every_overlapping_episode(studio):
    arm = {"joints": ["a", "b"], "state": STATE, "action": "/commands"}
    studio.set_rig(arms={"main": arm}, sensors={"force": "/wrench"})
    camera, _ = studio.feed_rig()
    latched = studio.feed("/wrist/camera_info", lambda n: CameraInfo(width=640), None, LATCHED)
    latched.publish(time.time_ns() - 3600 * SECOND)
    command = studio.feed("/commands", lambda n: Float64MultiArray(data=[1.0, 2.0]), None)
    force = studio.feed("/wrench", lambda n: WrenchStamped(), 200, paused=True)
    studio.record()
    studio.pedals.wait_for("ready")
    command.publish(time.time_ns())
    heard(force)
    studio.pass_time(3)

    force.paused = False
    spans = []
    for _ in range(2):
        spans.append((studio.start_episode(), studio.pedals.press("advance")))
        studio.pass_time(0.5)
    bags = [read_bag(folder) for folder in studio.saved(2)]
    for bag, (start, end) in zip(bags, spans, strict=True):
        assert stamps_ns(bag["/wrist/camera_info"]) == [latched.sent[0][0]]
        assert bag["/commands"] == [command.sent[0][1]]
        assert_whole(camera, bag[WRIST], start - SECOND, end + SECOND)
        assert [mark["kind"] for mark in json_of(bag["/teleop/markers"])] == ["start", "end"]
    assert stamps_ns(bags[0]["/wrench"])[0] == force.sent[0][0], "the first message is missing"


def test_a_dying_stream_alerts_and_is_marked(studio):
    camera, _ = studio.feed_rig()
    reports = studio.graph.collect(DiagnosticArray, "/diagnostics")
    studio.record()
    studio.start_episode()
    camera.paused = True
    studio.pedals.wait_for("recording", lambda s: any("wrist" in each for each in s["alerts"]))
    camera.paused = False

    def wrist():
        status = next(each for each in reports[-1].status if each.name.endswith("wrist"))
        return {each.key: float(each.value) for each in status.values}

    wait_until(lambda: wrist()["never_published"] >= 14, "the missing frames to be counted")
    assert set(wrist()) >= {"rate_hz", "age_ms", "lost", "skew_ms", "clock_offset_ms"}
    studio.pedals.press("advance")
    (folder,) = studio.saved()

    faults = [fault for fault in show(folder)["faults"] if fault["stream"] == "wrist"]
    assert [fault["kind"] for fault in faults] == ["silent", "resumed", "gap"]
    stamps = stamps_ns(read_bag(folder)[WRIST])
    assert faults[2]["count"] == round(max(np.diff(stamps)) / camera.period_ns) - 1


def test_a_lost_action_publisher_and_frozen_stamps_are_marked_and_waited_for(studio):
    studio.set_rig(arms={"main": {"joints": ["a", "b"], "state": STATE, "action": "/commands"}})
    camera, _ = studio.feed_rig()
    commands = studio.feed("/commands", joints, None)
    studio.record()
    studio.start_episode()
    commands.publish(time.time_ns())
    studio.pass_time(0.2)
    studio.graph.node.destroy_publisher(commands.publisher)
    frozen_ns = time.time_ns()
    camera.restamp = lambda _: frozen_ns
    studio.pedals.wait_for("recording", lambda status: len(status["alerts"]) >= 2)
    studio.pedals.press("advance")
    waits_because(studio, "main.action: no publisher")
    faults = {(each["stream"], each["kind"]) for each in show(*studio.saved())["faults"]}
    assert faults >= {("main.action", "silent"), ("wrist", "wrong_clock")}


def test_withdrawn_consent_stops_the_next_episode(studio):
    studio.feed_rig()
    studio.record()
    studio.pedals.wait_for("ready")
    teleop("consent", "withdraw", studio.root, "007")
    waits_because(studio, "withdrawn consent")


@pytest.mark.parametrize(
    ("restamp", "named"),
    [
        (lambda ns: ns - time.time_ns() + time.monotonic_ns(), "this machine's boot"),
        (lambda ns: ns % (100_000 * SECOND) + 10**8 * SECOND, "simulation time"),
    ],
    ids=["boot", "simulation"],
)
def test_another_clock_is_named_and_blocks_the_start(studio, restamp, named):
    studio.feed(WRIST, frame, 30, restamp=restamp)
    studio.feed(STATE, joints, 100)
    studio.record()
    waits_because(studio, "wrist: on another clock", named, "clock: receive")


def test_zero_and_foreign_stamps_are_matched_on_a_stated_clock(studio):
    studio.set_rig(cameras={"wrist": {"topic": WRIST, "clock": "receive"}})
    studio.feed(WRIST, frame, 30, restamp=lambda ns: ns % (1000 * SECOND))
    studio.feed(STATE, joints, 100, restamp=lambda ns: 0)
    studio.record()
    start = studio.start_episode()
    studio.pedals.press("advance")
    bag = read_bag(*studio.saved())
    (header,) = json_of(bag["/teleop/episode"])
    assert [header["streams"][name]["clock"] for name in ("wrist", "main.state")] == ["receive"] * 2
    sets = json_of(bag["/teleop/sync"])
    assert len(sets) > len(bag[WRIST]) / 2
    assert all(
        abs(stamp - start) < 3 * SECOND for each in sets for stamp in each["stamps"].values()
    )


def test_simulation_time_in_a_namespace(studio):
    zero_ns = time.time_ns() - 100 * SECOND

    def simulated(time_ns):
        return (time_ns - zero_ns) // 2

    inputs = [{"type": "joy", "topic": "joy", "bindings": {0: "advance"}}]
    cameras = {"wrist": WRIST.lstrip("/")}
    studio.set_rig(source="simulation", use_sim_time=True, cameras=cameras, inputs=inputs)
    studio.feed("/clock", lambda n: Clock(clock=stamp(simulated(time.time_ns()))), 100)
    camera = studio.feed(f"/cell{WRIST}", frame, 30, restamp=simulated)
    studio.feed(STATE, joints, 100, restamp=simulated)
    studio.pedals = Pedals(studio.graph, "/cell", lambda: simulated(time.time_ns()))
    studio.record("--namespace", "cell")
    start = studio.start_episode()
    end = studio.pedals.press("advance")
    (folder,) = studio.saved()

    shown, bag = show(folder), read_bag(folder)
    assert (shown["start_ns"], shown["end_ns"], shown["source"]) == (start, end, "simulation")
    assert json_of(bag["/teleop/episode"])[0]["clock"] == "simulation"
    wall = [zero_ns + 2 * each for each in (start, end)]
    assert_whole(camera, bag[f"/cell{WRIST}"], wall[0] - SECOND, wall[1] + SECOND)
    assert len(json_of(bag["/teleop/sync"])) >= 0.97 * len(bag[f"/cell{WRIST}"])
    assert bag["/clock"]


def test_raw_colour_and_depth_are_stored_compressed(studio):
    colour = np.full((48, 64, 3), (250, 120, 10), np.uint8)
    depth = np.random.default_rng(0).integers(0, 2**16, (48, 64)).astype(np.uint16)

    def image(pixels, encoding):
        data = array.array("B", pixels.tobytes())
        return lambda n: Image(
            width=64, height=48, step=len(data) // 48, encoding=encoding, data=data
        )

    studio.set_rig(cameras={"head": {"topic": "/rgb", "depth": "/depth", "compress": True}})
    feed = studio.feed("/rgb", image(colour, "rgb8"), 30)
    studio.feed("/depth", image(depth, "16UC1"), 30)
    studio.feed(STATE, joints, 100)
    studio.record()
    start = studio.start_episode()
    end = studio.pedals.press("advance")
    bag = read_bag(*studio.saved())

    streams = json_of(bag["/teleop/episode"])[0]["streams"]
    assert streams["head"]["compressed_topic"] == "/rgb/compressed"
    stored = set(stamps_ns(bag["/rgb/compressed"] + bag["/rgb"]))
    assert stored >= {ns for ns, _ in feed.sent if start - SECOND <= ns < end + SECOND}

    def decoded(topic, skip):
        data = deserialize_message(bag[topic][0], CompressedImage).data
        return cv2.imdecode(np.frombuffer(data, np.uint8)[skip:], cv2.IMREAD_UNCHANGED)

    assert np.abs(decoded("/rgb/compressed", 0).astype(int) - colour[..., ::-1]).max() <= 2
    assert np.array_equal(decoded(streams["head.depth"]["compressed_topic"], 12), depth)


def test_a_label_after_the_bag_has_closed_is_kept_beside_it(studio):
    studio.feed_rig()
    studio.record()
    studio.start_episode()
    studio.pedals.press("advance")
    (folder,) = studio.saved()
    before = [path.read_bytes() for path in folder.glob("*.mcap")]
    studio.pedals.press("discard")
    notes = wait_until((folder / "annotations.jsonl").read_text, "the annotation")
    assert json.loads(notes)["author"] == "007"
    assert show(folder)["outcome"] == "discarded"
    assert [path.read_bytes() for path in folder.glob("*.mcap")] == before
