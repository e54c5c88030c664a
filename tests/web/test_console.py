"""The console in Chromium, against the real nodes."""

import array
import json
import os
import re
import signal
import socket
import time

import cv2
import numpy as np
import psutil
import pytest
import yaml

from teleop_recorder.campaign import consent
from teleop_recorder.campaign.episode import Episode
from tests.support.process import TELEOP, wait_until

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.ros

MARKUP = '<img src=x onerror="alert(1)"> & <b>cup</b>'
CONSOLE, OPERATOR = "teleop_recorder.web.console", "teleop_recorder.capture.operator"
HEAD, LEADER, COMMANDS = "/head/image_raw", "/leader/joint_states", "/follower/commands"


def green(_):
    from sensor_msgs.msg import CompressedImage

    jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), (0, 200, 0), np.uint8))[1]
    return CompressedImage(format="jpeg", data=array.array("B", jpeg.tobytes()))


def red(_):
    from sensor_msgs.msg import Image

    data = array.array("B", [200, 0, 0] * 48 * 64)
    return Image(width=64, height=48, step=192, encoding="rgb8", data=data)


def still(_):
    from sensor_msgs.msg import JointState

    return JointState(name=["a", "b"], position=[0.0, 0.0])


@pytest.fixture
def studio(tmp_path, graph, spawn):
    from tests.support.studio import STATE, WRIST, Studio

    studio = Studio(tmp_path / "campaign", graph, spawn)
    studio.wrist = studio.feed(WRIST, green, 30)
    studio.feed(STATE, still, 50)
    return studio


@pytest.fixture
def record(studio, spawn):
    def start(*options, task="wave", port=0):
        fixed = "--rig", studio.rig_file, "--task", task, "--operator", "007"
        return spawn(TELEOP, "record", studio.root, *fixed, "--console-port", port, *options)

    return start


def address(process):
    return wait_until(lambda: re.search(r"Console: (\S+)", process.output), "an address", 60)[1]


def edit_campaign(studio, change):
    protocol = yaml.safe_load(studio.campaign.file.read_text())
    change(protocol)
    studio.campaign.file.write_text(yaml.safe_dump(protocol, sort_keys=False))


def reach(page, word):
    expect(page.locator("#word")).to_have_text(word)


def tap(page, key):
    page.keyboard.press(key)
    page.wait_for_timeout(60)  # a quicker second press would be a bounce


def pass_guard(page):
    """Presses just after an episode's end, or just after a question, are ignored."""
    page.wait_for_timeout(1200)


def test_an_episode_with_a_failure_is_recorded_from_the_page(studio, record, open_page):
    def change(protocol):
        protocol["conditions"]["object"].append(MARKUP)
        protocol["failure_causes"].append("<i>odd</i>")
        protocol["tasks"]["cube_to_bowl"] |= {"success": "<u>In</u> the bowl", "target": 5}

    edit_campaign(studio, change)
    consent.grant(studio.campaign, "008")
    page = open_page(address(record()))
    reach(page, "Ready")

    page.click("#setup")
    for name, value in (("Task", "cube_to_bowl"), ("Operator", "008"), ("object", MARKUP)):
        page.get_by_label(name, exact=True).select_option(value)
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#prompt")).to_have_text(f"Put the {MARKUP} in the bowl")
    expect(page.locator("#briefing")).to_contain_text("<u>In</u> the bowl")
    expect(page.locator("#health")).to_contain_text(re.compile(r"skew \d+ ms.*wrist\d+ Hz"))
    expect(page.locator("#sound")).to_have_text("Sound on")

    page.click("[data-binding=advance]")
    reach(page, "Recording")
    expect(page.locator("#next")).to_have_text(f"Next: Grasp the {MARKUP}")
    expect(page.locator("#setup")).to_be_disabled()
    for _ in range(4):  # the first is the press, and the others are autorepeat
        page.keyboard.down("a")
    page.keyboard.up("a")
    expect(page.locator("#prompt")).to_have_text(f"Grasp the {MARKUP}")

    page.keyboard.press("t")
    page.keyboard.type("a bit <b>faster</b>\n")
    page.keyboard.down("c")
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.keyboard.up("c")

    page.evaluate("addEventListener('keydown', () => (window.pressed = Date.now()), true)")
    page.keyboard.down("b")
    page.wait_for_timeout(250)
    released_ns = time.time_ns()
    page.keyboard.up("b")
    reach(page, "Recovering")
    pressed_ns = page.evaluate("pressed") * 10**6
    tap(page, "Space")
    reach(page, "Recording")
    tap(page, "Space")
    expect(page.locator("[data-binding=advance] .tap")).to_have_text("finish")
    tap(page, "Space")
    reach(page, "Cause?")
    pass_guard(page)
    tap(page, "b")
    expect(page.locator("#answers [aria-current=true]")).to_have_text("slip")
    page.get_by_role("button", name="<i>odd</i>").click()
    expect(page.locator("#last")).to_contain_text("recovered")
    assert page.locator("body img").count() == 1 and not page.locator("i, u, h1 b").count()

    episode = Episode(studio.saved()[0])
    timeline = episode.timeline
    assert (episode.header.operator, episode.header.conditions) == ("008", {"object": MARKUP})
    assert [each.name for each in timeline.segments] == ["approach", "grasp", "place"]
    (failure,) = timeline.failures
    assert (timeline.outcome, failure.cause) == ("recovered", "<i>odd</i>")
    assert abs(failure.at_ns - pressed_ns) < abs(failure.at_ns - released_ns)
    assert "retract" not in [mark.kind for mark in episode.marks]
    assert [m.text for m in episode.marks if m.kind == "interjection"] == ["a bit <b>faster</b>"]
    expect(page.locator("#last")).to_contain_text(re.compile("Checks|Warnings"), timeout=120_000)
    expect(page.locator("#progress")).to_contain_text("/ 5")


def test_a_suggestion_is_confirmed_and_a_hold_discards(studio, record, open_page):
    briefing = {"start_state": "The {object} is on the table"}
    edit_campaign(studio, lambda protocol: protocol["tasks"]["cube_to_bowl"].update(briefing))
    page = open_page(address(record(task="cube_to_bowl")), size=(768, 1024), has_touch=True)
    reach(page, "Set up")
    pass_guard(page)
    page.tap("#answers [data-binding=fail]")
    expect(page.locator("#prompt")).to_have_text("object: sponge")
    expect(page.locator("#briefing")).to_contain_text("The sponge is on the table")
    pass_guard(page)
    page.tap("#answers [data-binding=advance]")
    reach(page, "Ready")
    pass_guard(page)
    page.tap(".pedal[data-binding=advance]")
    expect(page.locator("#prompt")).to_have_text("Move above the sponge")

    page.hover(".pedal[data-binding=fail]")
    page.mouse.down()
    page.hover(".pedal[data-binding=undo]")  # sliding off takes the press back
    page.mouse.up()
    page.mouse.down()
    expect(page.locator("#last")).to_contain_text("discarded")
    page.mouse.up()
    marks = Episode(studio.saved()[0]).marks
    assert [mark.kind for mark in marks if mark.by == "operator"] == ["start", "discard"]


def test_typing_and_a_stalled_page_press_nothing_by_mistake(studio, record, open_page):
    page = open_page(address(record()))
    reach(page, "Ready")
    tap(page, "Space")
    reach(page, "Recording")
    # The timer that says "still down" comes first, and then the release from 0.1 s after the press.
    page.evaluate("""async () => {
        const key = (kind) => new KeyboardEvent(kind, { key: "b", code: "KeyB", bubbles: true });
        const spin = (ms) => { for (const end = Date.now() + ms; Date.now() < end;); };
        document.body.dispatchEvent(key("keydown"));
        spin(100);
        const release = key("keyup");
        spin(1200);
        await new Promise((wake) => setTimeout(wake));
        document.body.dispatchEvent(release);
    }""")
    reach(page, "Recovering")
    tap(page, "2")
    tap(page, "Space")
    reach(page, "Recording")

    page.keyboard.press("t")
    page.keyboard.type("Mind the ")
    studio.pedals.press("advance")
    reach(page, "Ready")
    pass_guard(page)
    page.keyboard.type("cup and saucer", delay=40)
    expect(page.get_by_label("Interjection")).to_have_value("Mind the cup and saucer")
    timeline = Episode(studio.saved()[0]).timeline
    assert (timeline.outcome, timeline.failures[0].cause) == ("recovered", "misgrasp")
    assert len(studio.campaign.episode_ids()) == 1


def test_images_are_taken_only_for_a_viewer_and_every_loss_shows(studio, record, open_page):
    from rclpy.qos import ReliabilityPolicy

    from tests.support.studio import RIG, WRIST

    def taken():
        found = map(studio.graph.node.get_subscriptions_info_by_topic, (WRIST, HEAD))
        return [e.qos_profile.reliability for es in found for e in es if e.node_name == "console"]

    def colour(name):
        shot = page.locator(f"[data-name={name}][data-picture=live]").screenshot()
        pixels = cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR)
        return "BGR"[pixels[len(pixels) // 2, pixels.shape[1] // 2].argmax()]

    def hide(hidden):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    studio.set_rig(cameras=RIG["cameras"] | {"head": {"topic": HEAD}})
    studio.feed(HEAD, red, 30)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = record(port=port)
    url = address(process)
    studio.pedals.wait_for("ready")
    wait_until(lambda: "console" in studio.graph.node.get_node_names(), "the node")
    assert taken() == []
    for name in (psutil.Process.name, lambda each: " ".join(each.cmdline())):
        assert [e for e in process.children() if "console" in name(e)] == [process.child(CONSOLE)]
    assert process.child(CONSOLE).nice() > psutil.Process().nice() or os.nice(0) == 19

    page = open_page(url)
    assert (colour("wrist"), colour("head")) == ("G", "R")
    wait_until(lambda: taken() == [ReliabilityPolicy.BEST_EFFORT] * 2, taken)
    hide(True)
    wait_until(lambda: not taken(), "a hidden page to take no images")
    hide(False)
    wait_until(taken, "the images to come back")

    studio.wrist.paused = True
    expect(page.locator("[data-name=wrist]")).to_contain_text("No picture")
    expect(page.locator("#prompt")).to_have_text("Waiting for wrist")
    expect(page.locator("#next")).to_contain_text(f"{WRIST} has gone silent")
    studio.wrist.paused = False
    reach(page, "Ready")

    for module, word in ((OPERATOR, "No answer"), (CONSOLE, "Offline")):
        frozen = process.child(module)
        frozen.suspend()
        try:
            reach(page, word)
        finally:
            frozen.resume()
        reach(page, "Ready")

    tap(page, "Space")
    reach(page, "Recording")
    page.keyboard.down("b")
    process.child(CONSOLE).send_signal(signal.SIGKILL)
    reach(page, "Offline")
    reach(page, "Recording")
    page.keyboard.up("b")
    tap(page, "Space")
    assert Episode(studio.saved()[0]).timeline.outcome == "success"
    wait_until(taken, "the new console to take images")
    page.close()
    wait_until(lambda: not taken(), "a closed page to take no images")


def test_the_console_stops_the_arms_and_never_engages_them(studio, record, open_page):
    from sensor_msgs.msg import JointState
    from websockets.sync.client import connect

    from tests.support.studio import RIG

    limits = {"a": [-1, 1], "b": [-1, 1]}
    leader = {"topic": LEADER, "command_type": "JointState", "max_speed": 1, "limits": limits}
    studio.set_rig(arms={"main": RIG["arms"]["main"] | {"action": COMMANDS, "leader": leader}})
    studio.feed(LEADER, still, 50)
    commands = studio.graph.collect(JointState, COMMANDS)
    requests = studio.graph.collect_json("/teleop/request", qos=100)
    url = address(record())
    page = open_page(url)
    expect(page.locator("#detail")).to_have_text("arms idle")

    page.keyboard.press("Shift+E")
    page.keyboard.down("a")
    expect(page.locator("#toast")).to_contain_text("never moves an arm")
    page.keyboard.up("a")
    with (
        socket.create_connection(("127.0.0.1", int(url.rstrip("/").rpartition(":")[2]))) as line,
        connect(url.replace("http", "ws") + "control", sock=line) as websocket,
    ):
        websocket.recv(30)
        websocket.send(json.dumps({"kind": "echo", "at": time.monotonic() * 1000}))
        for binding in ("engage", " ENGAGE", "release", "x" * 5000):
            press = {"kind": "press", "button": "b", "binding": binding, "change": "pulse"}
            websocket.send(json.dumps(press | {"at": time.monotonic() * 1000}))
            notices = wait_until(lambda: json.loads(websocket.recv(30)).get("notices"))
            assert notices[-1]["sound"] == "refused"
    assert (requests, commands) == ([], [])

    def tracking(status):
        return status["arms"] == "tracking"

    # A button that is down in a gamepad's first message never engages.
    studio.pedals.press("undo", expect_mark=False)
    for stop in (lambda: page.click("#stop"), lambda: page.keyboard.press("Control+s")):
        studio.pedals.press("engage", expect_mark=False)
        studio.pedals.wait_for(where=tracking)
        stop()
        studio.pedals.wait_for(where=lambda status: not tracking(status))
    wait_until(lambda: [each["action"] for each in requests] == ["stop"] * 2, lambda: requests)


def test_a_busy_port_does_not_end_the_recording(studio, record):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        process = record(port=busy.getsockname()[1])
        wait_until(lambda: "is in use" in process.output, "the console to complain", 60)
        studio.start_episode()
        studio.pedals.press("advance")
        assert Episode(studio.saved()[0]).timeline.outcome == "success"
    assert process.output.count("No console") == 1
    assert process.interrupt() == 0
