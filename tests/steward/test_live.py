"""`teleop record` with its real operator node, recorder and steward."""

import array
import math
import os
import signal

import psutil
import pytest

pytest.importorskip("rclpy")

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, JointState

from segment_marker.choices import READ_NS
from segment_marker.messages import Request
from segment_marker.node.channels import publisher
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.episode import Episode
from tests.support.process import wait_until
from tests.support.studio import CAMPAIGN, STATE, WRIST, Studio

pytestmark = pytest.mark.ros
SCENE = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 64, 3), np.uint8), (256, 48))


def picture(index):
    _, data = cv2.imencode(".jpg", np.roll(SCENE, index, axis=1)[:, :64])
    return CompressedImage(format="jpeg", data=array.array("B", data.tobytes()))


def swing(index):
    return JointState(name=["a", "b"], position=[math.sin(index / 90), math.cos(index / 70)])


@pytest.fixture
def studio(tmp_path, graph, spawn):
    studio = Studio(tmp_path / "campaign", graph, spawn)
    studio.guidance = graph.collect_json("/teleop/guidance")
    studio.notices = graph.collect_json("/teleop/notice", 100)
    return studio


def guidance(studio, where):
    def reached():
        return studio.guidance and where(studio.guidance[-1]) and studio.guidance[-1]

    return wait_until(reached, lambda: studio.guidance[-1:], timeout=90)


def wave(studio, seconds):
    studio.start_episode()
    studio.pass_time(seconds)
    studio.pedals.press("advance")
    studio.pass_time(0.5)


def answer(studio, action):
    """Gives the suggestion, once it has been read and answered."""
    asked = studio.pedals.wait_for(where=lambda status: "suggestion" in status, timeout=90)
    studio.pass_time(READ_NS / 1e9)
    studio.pedals.press(action, expect_mark=False)
    studio.pedals.wait_for("ready")
    return asked["suggestion"]["conditions"]


def test_a_verdict_then_a_suggestion_that_the_next_episode_stores(studio):
    # Whether a loaded machine leaves gaps in the streams is not what is tested here.
    settings = (
        "quotas: {targets: [{over: object, episodes: 1}]}\nquality: {checks: {timing: off}}\n"
    )
    studio.campaign.file.write_text(CAMPAIGN + settings)
    studio.feed(WRIST, picture, 30)
    studio.feed(STATE, swing, 100)
    launch = studio.record("--condition", "object=red cube")
    wave(studio, 2)
    assert answer(studio, "advance") == {"object": "sponge"}
    (first,) = studio.saved()
    told = guidance(studio, lambda each: "episodes_left" not in each)
    assert (told["verdict"]["episode"], told["progress"][0]["done"]) == (first.name, 1)
    wave(studio, 0)
    stored = [Episode(folder).header.conditions for folder in studio.saved(2)]
    assert stored == [{"object": "red cube"}, {"object": "sponge"}]

    steward = launch.child("capture.steward")
    assert (steward.nice(), steward.ionice().ioclass) == (19, psutil.IOPRIO_CLASS_IDLE)
    assert not any("console" in " ".join(each.cmdline()[:3]) for each in launch.children())
    assert launch.interrupt() == 0
    assert "Traceback" not in launch.output


def test_a_change_of_operator_outlasts_restarts_and_a_broken_protocol(studio):
    consent.grant(studio.campaign, "op2")
    studio.feed_rig()
    ask = publisher(studio.graph.node, Request)
    launch = studio.record(task="cube_to_bowl")
    assert answer(studio, "advance") == {"object": "red cube"}
    wait_until(lambda: studio.graph.node.count_subscribers("/teleop/request"))

    def asked(request, result):
        # Repeated, since the node may not have found this publisher yet.
        wait_until(lambda: ask(request) or studio.pass_time(0.2) or result(), str(request))

    asked(Request(operator="op3"), lambda: "consent grant" in str(studio.notices))
    asked(Request(operator="op2", task="wave"), lambda: studio.pedals.status["task"] == "wave")
    consent.withdraw(studio.campaign, "007")
    studio.campaign.file.write_text(CAMPAIGN.replace("Wave", "Bow") + "tasks: [")
    recorders = studio.graph.collect_json("/teleop/recorder")
    wait_until(lambda: recorders)
    for name in ("operator", "recorder"):
        launch.child(f"capture.{name}").send_signal(signal.SIGTERM)
    studio.pedals.wait_for("waiting")
    wait_until(lambda: recorders[-1]["instance"] != recorders[0]["instance"])
    wave(studio, 0)
    header = Episode(*studio.saved()).header
    assert (header.operator, header.task, header.instruction) == ("op2", "wave", "Wave")
    assert header.conditions == {"object": "red cube"}
    assert header.protocol["tasks"]["wave"]["instruction"] == "Wave"


def test_a_failing_trial_stops_quick_episodes_and_a_relaunch(studio):
    studio.feed_rig()  # Its frames are no pictures.
    launch = studio.record()
    studio.pedals.wait_for("ready")
    steward = launch.child("capture.steward")
    guidance(studio, lambda each: each["episodes_left"] == 3)
    for _ in range(2):
        wave(studio, 0.5)
    steward.suspend()
    try:
        wave(studio, 0.5)
        assert "trial episode" in studio.pedals.wait_for("waiting")["prompt"]
        studio.pedals.press("advance", expect_mark=False)
        wait_until(lambda: "advance ignored" in str(studio.notices))
    finally:
        steward.resume()
    studio.pedals.wait_for(where=lambda status: "--again" in str(status["waiting_for"]), timeout=90)
    assert "rejected" in [each["sound"] for each in studio.notices]
    assert launch.interrupt() == 0

    session, launch = studio.pedals.status["session"], studio.record()
    steward = wait_until(
        lambda: [each for each in launch.children() if "steward" in " ".join(each.cmdline()[:3])]
    )
    os.kill(steward[0].pid, signal.SIGSTOP)
    try:
        studio.pedals.wait_for(
            where=lambda status: (
                status["session"] != session
                and status["waiting_for"][:1] == ["a trial episode to pass"]
            )
        )
    finally:
        os.kill(steward[0].pid, signal.SIGCONT)
    assert "ready" not in [s["state"] for s in studio.pedals.statuses if s["session"] != session]
    assert len(studio.saved(3)) == 3
