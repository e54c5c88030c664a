import contextlib
import fcntl
import os
import signal
import termios
import time

import pytest

pytest.importorskip("rclpy")

from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Joy, JoyFeedback
from std_msgs.msg import Bool, Empty, String

from segment_marker.messages import ArmsState
from segment_marker.node.channels import publisher
from teleop_recorder.config.rig import load_rig
from tests.operator.bench import DRIVEN, JOY, RIG, Bench, joy, operator_argv, tap
from tests.operator.test_inputs import A, B, C, key
from tests.support.process import TELEOP, wait_until

pytestmark = pytest.mark.ros


@pytest.fixture
def bench(graph):
    return Bench(graph)


def test_joy_runs_an_episode_with_marks_at_the_header_stamps(bench, spawn, tmp_path):
    process = spawn(*operator_argv(tmp_path, JOY, session="s1"))
    assert bench.status("waiting")["waiting_for"] == ["the recorder to start"]
    bench.play_recorder()
    assert bench.status("ready")["prompt"] == "Put the sponge in the bowl"
    pad = bench.publisher(Joy, "/joy")
    stamps = [tap(pad, button, 100 * n) for n, button in enumerate([0, 0, 4, 0, 0])]

    assert bench.mark(5)["outcome"] == "recovered"
    assert bench.kinds() == ["start", "segment", "failure", "recovered", "end"]
    assert [mark["stamp_ns"] for mark in bench.marks] == stamps
    assert {mark["session"] for mark in bench.marks} == {"s1"}
    assert bench.marks[1]["instruction"] == "Grasp the sponge"
    assert bench.marks[2]["cause"] == "slip"
    assert bench.status("ready")["disk_minutes"] == 90
    assert process.interrupt() == 0


def test_a_button_held_through_a_restart_marks_once(bench, spawn, tmp_path):
    argv = operator_argv(tmp_path, JOY)
    process = spawn(*argv)
    bench.play_recorder()
    bench.status("ready")
    pad, down = bench.publisher(Joy, "/joy"), []
    tap(pad, 0)
    bench.mark(1)

    def stream():
        while not bench.graph.closing.wait(0.02):
            pad.publish(joy(*down))

    down.append(0)
    bench.graph.in_background(stream)
    bench.mark(2)
    assert process.interrupt() == 0
    bench.status("waiting")
    spawn(*argv)
    assert bench.status("recording")["segment"] == "grasp"
    down[:] = [4]
    assert (bench.mark(3)["kind"], bench.mark(3)["seq"]) == ("failure", 2)


def test_services_interjections_and_namespaces(bench, spawn, tmp_path):
    marks = bench.graph.collect_json("/left/teleop/markers")
    spawn(*operator_argv(tmp_path, needs_recorder="false"), "-r", "__ns:=/left")
    refused = bench.call("fail", "/left/")
    assert (refused.success, refused.message) == (False, "nothing to do while ready")
    assert bench.call("advance", "/left/").success
    bench.publisher(String, "/left/teleop/interject").publish(String(data="no, the\nother cup"))
    wait_until(lambda: len(marks) == 2)
    for name in ("intervene", "release", "cause/human_interruption", "stop"):
        assert bench.call(name, "/left/").success
    wait_until(lambda: len(marks) == 6)
    assert marks[1]["text"] == "no, the other cup"
    assert (marks[4]["cause"], marks[5]["outcome"]) == ("human interruption", "interrupted")


def test_a_stuck_button_never_engages_and_leaving_stops_the_arms(bench, spawn, tmp_path):
    drives = bench.graph.collect_json("teleop/drive", 100)
    process = spawn(*operator_argv(tmp_path, JOY, DRIVEN, campaign="''"))
    send = publisher(bench.node, ArmsState)

    def follow():
        while not bench.graph.closing.wait(0.05):
            token = drives[-1].get("engagement") if drives else None
            send(ArmsState(stamp_ns=0, state="tracking" if token else "idle", engagement=token))

    bench.graph.in_background(follow)
    pad = bench.publisher(Joy, "/joy")
    tap(pad, 6)
    wait_until(lambda: "press it again" in process.output and drives)
    assert not any("engagement" in each for each in drives)
    tap(pad, 6, 100)
    wait_until(lambda: bench.status().get("arms") == "tracking")
    assert process.interrupt() == 0
    wait_until(lambda: "engagement" not in drives[-1])


def test_bool_empty_fields_and_a_best_effort_axis(bench, spawn, tmp_path):
    inputs = """{type: topic, topic: /go, action: advance},
      {type: topic, topic: /take, action: intervene},
      {type: topic, topic: /vr, bindings: {intensity>0.8: "cause:slip"}},
      {type: topic, topic: /typo, bindings: {dta: fail}},
      {type: joy, bindings: {axes.0<-0.5: abort}}"""
    spawn(*operator_argv(tmp_path, inputs, needs_recorder="false"))
    go, take = bench.publisher(Empty, "/go"), bench.publisher(Bool, "/take")
    vr, pad = (
        bench.publisher(JoyFeedback, "/vr"),
        bench.publisher(Joy, "/joy", qos_profile_sensor_data),
    )
    go.publish(Empty())
    bench.mark(1)
    for value in (False, True, False):
        take.publish(Bool(data=value))
    bench.mark(3)
    for value in (0.0, 0.9, 0.79, 0.9, 0.0):
        vr.publish(JoyFeedback(intensity=value))
    bench.mark(4)
    before_ns = time.time_ns()
    wait_until(lambda: pad.publish(Joy(axes=[1.0])) or bench.status()["alerts"])
    bench.status(alert="/joy has no stamps")
    pad.publish(Joy(axes=[-1.0]))
    assert before_ns < bench.mark(5)["stamp_ns"] < time.time_ns()
    assert bench.kinds() == ["start", "intervention_start", "intervention_end", "failure", "end"]
    bench.publisher(Bool, "/typo").publish(Bool())
    bench.status(alert="did you mean 'data'")


@pytest.mark.parametrize("death", ["silence", "unmatched"])
def test_a_joy_that_dies_lets_go(bench, spawn, tmp_path, death):
    spawn(*operator_argv(tmp_path, JOY, needs_recorder="false"))
    pad = bench.publisher(Joy, "/joy")
    tap(pad, 0)
    bench.mark(1)
    for _ in range(20):
        pad.publish(joy())
    pad.publish(joy(1, 3))
    bench.mark(2)
    if death == "unmatched":
        bench.node.destroy_publisher(pad)
    bench.status("recording", alert="while a button was down")
    bench.mark(3)
    assert bench.kinds() == ["start", "intervention_start", "intervention_end"]


def test_simulation_time(bench, spawn, tmp_path):
    spawn(*operator_argv(tmp_path, needs_recorder="false", use_sim_time="true"))
    assert "/clock" in bench.status("waiting")["prompt"]
    clock, message = bench.publisher(Clock, "/clock"), Clock()
    message.clock.sec = 12
    wait_until(lambda: clock.publish(message) or bench.status()["state"] == "ready")
    before_ns = time.time_ns()
    assert bench.call("advance").success
    assert bench.mark(1)["stamp_ns"] == 12 * 10**9
    assert before_ns < bench.mark(1)["wall_ns"] < time.time_ns()


def test_a_pedal_that_comes_late_bounces_sends_rubbish_and_is_unplugged(bench, spawn, tmp_path):
    spawn(*operator_argv(tmp_path, "{type: pedal, path: pedal}", needs_recorder="false"))
    bench.status("ready", alert="is not plugged in")
    os.mkfifo(tmp_path / "pedal")
    with (tmp_path / "pedal").open("wb", buffering=0) as pedal:
        pedal.write(b"".join(key(code, 1) + key(code, 0) for code in list(range(2, 26)) * 50))
        bench.status(alert="not bound")
        at_ns = time.time_ns() // 1000 * 1000 - 4 * 10**9
        steps = [(1, 0), (0, 2), (1, 4), (2, 250), (2, 280), (0, 300), (1, 303), (0, 305)]
        pedal.write(b"".join(key(A, value, at_ns + ms * 10**6) for value, ms in steps))
        assert bench.mark(1)["stamp_ns"] == at_ns
        pedal.write(key(B, 1, time.time_ns()))
    wait_until(lambda: any("The pedal was unplugged" in each["alerts"] for each in bench.statuses))
    with (tmp_path / "pedal").open("wb", buffering=0) as pedal:
        at_ns = time.time_ns() // 1000 * 1000
        pedal.write(key(C, 1, at_ns))
        assert bench.mark(2)["stamp_ns"] == at_ns
        assert bench.kinds() == ["start", "discard"]
        assert bench.status("ready")["alerts"] == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_keyboard_and_prompt_use_the_terminal_and_restore_it(bench, spawn, tmp_path, ending):
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    mode, screen = termios.tcgetattr(theirs), bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(ours, 1 << 16))
        return text.encode() in screen

    # The shell stands for a launcher, which outlives the node.
    argv = ["sh", "-c", '"$@"; sleep 60', "sh", *operator_argv(tmp_path, needs_recorder="false")]
    process = spawn(
        *argv,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: fcntl.ioctl(theirs, termios.TIOCSCTTY, 0),
    )
    wait_until(lambda: shows("Put the sponge in the bowl"))
    for keys, text in (
        (" ", "Move above the sponge"),
        ("t", "Say ("),
        ("left\n", "interjection: left"),
    ):
        os.write(ours, keys.encode())
        wait_until(lambda text=text: shows(text), text)
    assert termios.tcgetattr(theirs) != mode
    process.child("capture.operator").send_signal(ending)
    wait_until(lambda: shows("\x1b[?2004l") and termios.tcgetattr(theirs) == mode)
    os.close(ours), os.close(theirs)


def test_a_bound_cause_that_the_campaign_lacks_is_refused(spawn, tmp_path):
    process = spawn(*operator_argv(tmp_path, '{type: joy, bindings: {0: "cause:slipp"}}'))
    assert process.popen.wait(60) == 2
    assert "did you mean 'slip'" in process.output


def test_bind_learns_a_pedal_and_a_joy(bench, spawn, tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(RIG)
    os.mkfifo(tmp_path / "pedal")
    process = spawn(TELEOP, "bind", rig, "--path", tmp_path / "pedal")
    wait_until(lambda: "advance" in process.output, lambda: process.output)
    with (tmp_path / "pedal").open("wb", buffering=0) as pedal:
        pedal.write(b"".join(key(code, 1) + key(code, 0) for code in (C, C, 57, A)))
        assert process.popen.wait(60) == 0

    pad = bench.node.create_publisher(Joy, "/pad", 100)
    process = spawn(
        TELEOP, "bind", rig, "--topic", "/pad", "--action", "stop", "--action", "intervene"
    )
    for action, button, axis in (("stop", 1, 1.0), ("intervene", 0, -1.0)):

        def press(button=button, axis=axis, action=action):
            for b, a in ((0, 1.0), (button, axis), (0, 1.0)):
                pad.publish(Joy(buttons=[0, b], axes=[a]))
            return f"is {action}." in process.output

        wait_until(press, lambda: process.output)
    assert process.popen.wait(60) == 0
    assert [each.buttons for each in load_rig(rig).inputs] == [
        {"C": "advance", "SPACE": "fail", "A": "undo"},
        {"buttons.1": "stop", "axes.0<-0.5": "intervene"},
    ]
