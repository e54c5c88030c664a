"""The main job on real footage and motion, through each way of starting it."""

import array
import json
import math
import subprocess
from functools import cache
from importlib.util import find_spec

import av
import cv2
import jsonschema
import pytest

pytest.importorskip("rclpy")

import psutil
import pyarrow.parquet
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import String

from teleop_recorder.bags.cdr import stamps_ns
from tests.support.process import wait_until
from tests.support.shared import DATA, ROOT, needs_data
from tests.support.studio import STATE, WRIST, assert_whole, json_of, read_bag, show

pytestmark = [pytest.mark.ros, needs_data]
KOCH = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "screwdriver"]
HEAD, LEADER = "/head/image_raw/compressed", "/leader/joint_states"
SECOND = 10**9


@cache
def jpegs():
    with av.open(DATA / "video/so101_wrist.mp4") as video:
        frames = zip(range(90), video.decode(video=0), strict=False)
        return [cv2.imencode(".jpg", f.to_ndarray(format="bgr24"))[1].tobytes() for _, f in frames]


def footage(index):
    return CompressedImage(format="jpeg", data=array.array("B", jpegs()[index % 90]))


def motion(column):
    file = DATA / "teleop/koch_screwdriver_v21/data/chunk-000/episode_000000.parquet"
    rows = pyarrow.parquet.read_table(file)[column].to_pylist()
    rest = {"name": KOCH, "velocity": [0.0] * 6, "effort": [math.nan] * 6}
    return lambda index: JointState(position=rows[index % len(rows)], **rest)


@pytest.fixture(params=["teleop record", pytest.param("ros2 launch", marks=pytest.mark.full_ros)])
def recording(request, studio, spawn):
    studio.set_rig(
        cameras={"wrist": {"topic": WRIST, "view": "wrist"}, "head": {"topic": HEAD}},
        arms={"main": {"joints": KOCH, "state": STATE, "action": LEADER}},
    )
    jpegs()
    ros2 = request.getfixturevalue("ros2") if request.param == "ros2 launch" else None
    studio.feed(WRIST, footage, 30)
    studio.feed(HEAD, footage, 29.5, phase_ns=16_000_000)
    studio.feed(STATE, motion("observation.state"), 30, phase_ns=7_000_000)
    studio.feed(LEADER, motion("action"), 30, phase_ns=23_000_000)
    if not ros2:
        return studio.record("--condition", "object=Red Cube", task="cube_to_bowl")
    where = f"campaign:={studio.root}", f"rig:={studio.rig_file}"
    what = "task:=cube_to_bowl", "operator:=007", "conditions:=object=red cube"
    return spawn(*ros2, "launch", "teleop_recorder", "record.launch.py", *where, *what)


def test_an_episode_holds_every_byte_and_every_press(studio, recording):
    live_sets = studio.graph.collect_json("/teleop/sync", 1000)
    presses = [studio.start_episode()]
    for action in ("advance", "fail", "advance", "advance", "advance"):
        studio.pass_time(0.4)
        presses.append(studio.pedals.press(action))
    start, grasp, slip, recovered, place, end = presses
    studio.pedals.wait_for("awaiting_cause")
    studio.pass_time(2)
    studio.pedals.press("cause:slip")
    (folder,) = studio.saved()
    family = recording.children()
    assert recording.interrupt() == 0
    assert not [
        each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE
    ]

    shown = show(folder)
    assert (shown["task"], shown["outcome"], shown["operator"]) == (
        "cube_to_bowl",
        "recovered",
        "007",
    )
    assert [list(segment.values())[:4] for segment in shown["segments"]] == [
        ["approach", "Move above the red cube", start, grasp],
        ["grasp", "Grasp the red cube", grasp, place],
        ["place", "Put it in the bowl", place, end],
    ]
    assert [(f["at_ns"], f["cause"], f["recovered_ns"]) for f in shown["failures"]] == [
        (slip, "slip", recovered)
    ]
    assert (folder / "annotations.jsonl").read_text() == ""

    bag = read_bag(folder)
    for topic, feed in studio.feeds.items():
        assert_whole(feed, bag[topic], start - SECOND, end + SECOND)
    assert stamps_ns(bag[WRIST])[-1] < end + 1.8 * SECOND, "streams ran on while a cause was owed"

    sets = json_of(bag["/teleop/sync"])
    assert len(sets) >= 0.97 * len(bag[WRIST])
    assert all(each in live_sets for each in sets[-30:])
    for name, topic in {"wrist": WRIST, "head": HEAD, "main.state": STATE}.items():
        stamps = stamps_ns(bag[topic])
        for each in sets:
            assert each["stamps"][name] == min(stamps, key=lambda s: abs(s - each["stamp_ns"]))

    (header,) = json_of(bag["/teleop/episode"])
    full = bool(find_spec("rosbag2_py"))
    assert set(header["seams"].values()) == (
        {"launch_ros", "rosbag2_py", "message_filters", "tf2_ros"}
        if full
        else {"child processes", "mcap", "nearest stamps", "episode header only"}
    )
    assert all(name in recording.output for name in header["seams"].values())
    published = {name: json_of(bag[f"/teleop/{name}"]) for name in ("episode", "markers", "sync")}
    for name, messages in (published | {"status": studio.pedals.statuses}).items():
        schema = json.loads((ROOT / f"docs/schemas/{name}.json").read_text())
        for message in messages[:20]:
            jsonschema.validate(message, schema)

    # With no ROS types of its own, a reader has only the definitions in the bag.
    with AnyReader([folder]) as reader:
        messages = [reader.deserialize(raw, each.msgtype) for each, _, raw in reader.messages()]
    assert len(messages) == sum(map(len, bag.values()))
    if full:
        assert_stock_rosbag2_accepts(studio, folder, bag)


def assert_stock_rosbag2_accepts(studio, folder, bag):
    info = subprocess.run(
        ["ros2", "bag", "info", folder], capture_output=True, text=True, check=True
    )
    assert (
        f"{WRIST} | Type: sensor_msgs/msg/CompressedImage | Count: {len(bag[WRIST])}" in info.stdout
    )
    played = studio.graph.collect(String, "/played", raw=True)
    only = "--topics", "/teleop/markers", "--remap", "/teleop/markers:=/played"
    pace = "--rate", "20", "--delay", "2", "--wait-for-all-acked", "5000"
    subprocess.run(
        ["ros2", "bag", "play", folder, *only, *pace], check=True, stdin=subprocess.DEVNULL
    )
    wait_until(lambda: len(played) == len(bag["/teleop/markers"]), "the played marks")
    assert json_of(played) == json_of(bag["/teleop/markers"])
