"""The launch files as colcon installs them, replay, and tf2."""

import math
import subprocess
import sys
import time

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, JointState
from std_srvs.srv import Trigger

from teleop_recorder.bags.cdr import stamps_ns
from tests.support.graph import LATCHED
from tests.support.operator import stamp
from tests.support.process import teleop, wait_until
from tests.support.shared import ROOT
from tests.support.studio import STATE, WRIST, joints, json_of, read_bag

pytestmark = pytest.mark.full_ros
LAUNCH = "launch", "teleop_recorder"
DRIVEN = {
    "joints": ["a", "b"],
    "state": STATE,
    "action": "/commands",
    "leader": {"topic": "/leader", "limits": {"a": [-2, 2], "b": [-2, 2]}},
}


def run(*argv):
    return subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=60)


def test_colcon_puts_teleop_on_the_path_with_its_files(workspace):
    found = run(*workspace[:-1], "/nowhere", "bash", "-c", "type -ap teleop").stdout
    assert f"{workspace[3]}/install/teleop_recorder/bin/teleop" in found
    code = "from teleop_recorder.config.shipped import shipped; print(shipped('fastdds.xml'))"
    assert run(*workspace, sys.executable, "-c", code).stdout.startswith(str(workspace[3]))


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "launch").glob("*.py")))
def test_every_argument_is_described(ros2, name):
    shown = run(*ros2, *LAUNCH, name, "--show-args")
    assert shown.returncode == 0, shown.stderr
    assert "':\n" in shown.stdout
    assert "no description given" not in shown.stdout


def test_bad_input_fails_the_launch_with_every_cause(ros2, studio):
    studio.set_rig(fsp=30)
    where = f"campaign:={studio.root}", f"rig:={studio.rig_file}"
    done = run(*ros2, *LAUNCH, "record.launch.py", *where, "task:=wav", "operator:=nobody")
    assert done.returncode == 1
    for cause in ("did you mean 'fps'?", "did you mean 'wave'?", "teleop consent grant"):
        assert cause in done.stdout


def test_teleop_alone_moves_nothing_until_engaged(ros2, studio, spawn):
    studio.set_rig(arms={"main": DRIVEN})
    studio.feed(STATE, lambda n: joints(0), 100)
    studio.feed("/leader", lambda n: joints(1), 100)
    commands = studio.graph.collect(JointState, "/commands")
    launch = spawn(*ros2, *LAUNCH, "teleop.launch.py", f"rig:={studio.rig_file}")
    studio.pedals.wait_for(where=lambda status: status.get("arms") == "idle")
    studio.pedals.press(None, expect_mark=False)
    studio.pass_time(1)
    assert not commands
    studio.pedals.press("engage", expect_mark=False)
    wait_until(lambda: commands, "commands")
    assert commands[0].position[0] < 0.1
    assert launch.interrupt() == 0


def test_the_operator_launch_can_start_long_after_the_recorder(ros2, studio, spawn):
    studio.feed_rig()
    common = f"campaign:={studio.root}", f"rig:={studio.rig_file}", "task:=wave"
    recorder = studio.graph.collect_json("/teleop/recorder")
    spawn(*ros2, *LAUNCH, "record.launch.py", *common, "operator:=007", "buttons:=false")
    wait_until(lambda: recorder and "operator" in str(recorder[-1]["waiting_for"]), "the recorder")
    spawn(*ros2, *LAUNCH, "operator.launch.py", *common)
    studio.start_episode()
    client = studio.graph.node.create_client(Trigger, "/teleop/advance")
    assert client.wait_for_service(20)
    assert client.call(Trigger.Request()).success
    marks = json_of(read_bag(*studio.saved())["/teleop/markers"])
    assert [mark["kind"] for mark in marks] == ["start", "end"]


def test_cameras_alone_broadcasts_extrinsics_and_restarts_a_driver(ros2, studio, spawn, tmp_path):
    from tf2_msgs.msg import TFMessage

    starts = tmp_path / "starts"
    crash = [sys.executable, "-c", f"open({str(starts)!r}, 'a').write('x'); raise SystemExit(1)"]
    place = {"parent": "base_link", "xyz": [1, 2, 3]}
    studio.set_rig(
        cameras={"top": {"topic": WRIST, "extrinsics": place, "driver": {"command": crash}}}
    )
    static = studio.graph.collect(TFMessage, "/tf_static", LATCHED)
    launch = spawn(*ros2, *LAUNCH, "cameras.launch.py", f"rig:={studio.rig_file}")
    (transform,) = wait_until(lambda: static, "/tf_static")[0].transforms
    assert (transform.child_frame_id, transform.transform.translation.z) == ("top_optical_frame", 3)
    wait_until(
        lambda: starts.exists() and len(starts.read_text()) >= 2, "the driver's second start"
    )
    assert launch.interrupt() == 0


def test_poses_are_looked_up_at_the_matched_times(studio):
    from tf2_msgs.msg import TFMessage

    def moving(_):
        now_ns = time.time_ns()
        tool = TransformStamped(child_frame_id="tool0")
        tool.header.frame_id, tool.header.stamp = "base_link", stamp(now_ns)
        tool.transform.translation.x = (now_ns - zero_ns) / 1e9
        tool.transform.rotation.z = tool.transform.rotation.w = math.sqrt(0.5)
        return TFMessage(transforms=[tool])

    zero_ns = time.time_ns()
    mount = {"parent": "tool0", "xyz": [0.1, 0, 0]}
    studio.set_rig(
        cameras={"wrist": {"topic": WRIST, "extrinsics": mount, "pose": "tf:wrist_optical_frame"}},
        arms={"main": {"joints": ["a", "b"], "state": STATE, "pose": "tf:tool0"}},
    )
    studio.feed_rig()
    studio.feed("/tf", moving, 50)
    table = TransformStamped(child_frame_id="table")
    table.header.frame_id = "base_link"
    theirs = studio.feed("/tf_static", lambda n: TFMessage(transforms=[table]), None, LATCHED)
    theirs.publish(zero_ns)
    studio.record()
    studio.pedals.wait_for("ready")
    studio.pass_time(2)
    studio.start_episode()
    studio.pedals.press("advance")
    bag = read_bag(*studio.saved())

    static = [deserialize_message(each, TFMessage).transforms[0] for each in bag["/tf_static"]]
    assert sorted(each.child_frame_id for each in static) == ["table", "wrist_optical_frame"]
    frames = {ns for ns, _ in studio.feeds[WRIST].sent}
    for name, y in (("main", 0), ("wrist", 0.1)):
        payloads = bag[f"/teleop/poses/{name}"]
        assert len(payloads) > 50
        for stamp_ns, payload in zip(stamps_ns(payloads), payloads, strict=True):
            position = deserialize_message(payload, PoseStamped).pose.position
            assert stamp_ns in frames
            assert (position.x, position.y) == pytest.approx(
                ((stamp_ns - zero_ns) / 1e9, y), abs=1e-6
            )


def test_replay_stays_under_its_prefix_and_can_play_one_segment(ros2, studio, spawn):
    feeds = studio.feed_rig()
    recording = studio.record("--condition", "object=sponge", task="cube_to_bowl")
    presses = [studio.start_episode()]
    for _ in range(3):
        studio.pass_time(0.5)
        presses.append(studio.pedals.press("advance"))
    (folder,) = studio.saved()
    bag, graph = read_bag(folder), studio.graph
    for feed in feeds:
        feed.paused = True
    studio.pass_time(0.2)
    live, marks_before = graph.collect(JointState, STATE), len(studio.pedals.marks)
    frames = graph.collect(CompressedImage, f"/replay{WRIST}", raw=True)
    marks = graph.collect_json("/replay/teleop/markers")
    headers = graph.collect_json("/replay/teleop/episode")

    whole = run(*ros2, *LAUNCH, "replay.launch.py", f"episode:={folder}", "rate:=2")
    assert whole.returncode == 0, whole.stdout
    wait_until(lambda: len(frames) == len(bag[WRIST]), "every frame")
    assert marks == json_of(bag["/teleop/markers"])

    del frames[:], marks[:], headers[:]
    teleop("replay", folder, "--segment", "Grasp")
    wait_until(lambda: marks and headers and frames, "the segment")
    assert marks[0]["segment"] == "grasp"
    wanted = [ns for ns in stamps_ns(bag[WRIST]) if presses[1] <= ns < presses[2]]
    assert abs(len(frames) - len(wanted)) <= 6
    assert set(wanted[:-6]) <= set(stamps_ns(frames))
    assert (live, len(studio.pedals.marks), len(studio.saved())) == ([], marks_before, 1)
    assert "did you mean 'grasp'?" in teleop("replay", folder, "--segment", "grsp", code=2).stderr

    recording.interrupt()
    looping = spawn(*ros2, *LAUNCH, "replay.launch.py", f"episode:={folder}", "loop:=true")
    del frames[:]
    wait_until(lambda: frames, "the loop")
    assert looping.interrupt() == 0
    assert "SIGTERM" not in looping.output
