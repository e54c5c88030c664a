"""Processes that die or are stopped in the middle of an episode."""

import os
import signal
import subprocess

import pytest

pytest.importorskip("rclpy")

from tests.support.process import alive, teleop, wait_until
from tests.support.studio import STATE, WRIST, assert_whole, frame, joints, json_of, read_bag, show

pytestmark = pytest.mark.ros
SECOND = 10**9
TASK = {"task": "cube_to_bowl"}
OBJECT = "--condition", "object=sponge"


def test_a_killed_recorder_comes_back_and_recovers_its_episode(studio):
    camera, _ = studio.feed_rig()
    recording = studio.record(*OBJECT, **TASK)
    start = studio.start_episode()
    failure = studio.pedals.press("fail")
    studio.pass_time(1)
    assert "left alone" in teleop("recover", studio.root).stdout
    recording.child("capture.recorder").kill()

    studio.pedals.wait_for("awaiting_cause")
    studio.pass_time(0.5)
    studio.pedals.press("cause:slip")
    (folder,) = studio.saved()
    wait_until(lambda: "slip" in (folder / "annotations.jsonl").read_text(), "the late cause")
    shown = show(folder)
    assert (shown["outcome"], shown["start_ns"]) == ("interrupted", start)
    assert [(f["at_ns"], f["cause"], f["recovered_ns"]) for f in shown["failures"]] == [
        (failure, "slip", None)
    ]
    assert_whole(camera, read_bag(folder)[WRIST], start - SECOND, failure)

    studio.start_episode()
    studio.pedals.press("discard")
    assert show(studio.saved(2)[1])["outcome"] == "discarded"


def test_a_restarted_operator_node_goes_on_with_the_episode(studio):
    studio.feed_rig()
    recording = studio.record(*OBJECT, **TASK)
    presses = [studio.start_episode(), studio.pedals.press("advance")]
    studio.pass_time(0.3)
    recording.child("capture.operator").kill()
    studio.pedals.statuses.clear()
    studio.pedals.wait_for("recording")
    studio.pass_time(1)
    presses += [studio.pedals.press("advance"), studio.pedals.press("advance")]
    marks = json_of(read_bag(*studio.saved())["/teleop/markers"])
    ours = [(mark["seq"], mark["stamp_ns"]) for mark in marks if mark["by"] == "operator"]
    assert ours == list(enumerate(presses))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_stopping_the_launcher_closes_the_bag_and_leaves_nothing(studio, number):
    camera, _ = studio.feed_rig()
    recording = studio.record()
    start = studio.start_episode()
    studio.pass_time(0.3)
    family = recording.children()
    recording.popen.send_signal(number)
    code = recording.popen.wait(30)
    if number == signal.SIGKILL:
        wait_until(lambda: not alive(family), "the nodes to end")
    else:
        assert (code, alive(family)) == (0, [])
    (folder,) = studio.saved()
    assert show(folder)["outcome"] == "interrupted"
    assert_whole(camera, read_bag(folder)[WRIST], start - SECOND, start)
    assert "Traceback" not in recording.output


def test_an_episode_that_ended_unheard_is_not_taken_for_a_success(studio):
    studio.feed_rig()
    recording = studio.record()
    studio.start_episode()
    studio.pass_time(0.3)
    recording.child("capture.recorder").kill()
    studio.pedals.press("advance")
    studio.pedals.wait_for("ready", lambda status: "cut short" in str(status["alerts"]))
    assert show(*studio.saved())["outcome"] == "interrupted"


def test_a_cause_that_was_owed_at_ctrl_c_is_asked_for_again(studio):
    studio.feed_rig()
    recording = studio.record()
    studio.start_episode()
    studio.pedals.press("abort")
    recording.interrupt()
    studio.pedals.wait_for("waiting")
    studio.record()
    studio.pedals.wait_for("awaiting_cause")
    studio.pedals.press("cause:slip")
    (folder,) = studio.saved()
    wait_until((folder / "annotations.jsonl").read_text, "the annotation")
    assert show(folder)["failures"][0]["cause"] == "slip"


def test_a_drivers_children_end_with_it_and_with_the_launcher(studio):
    driver = {"command": ["sh", "-c", "sleep 1234 & wait"]}
    studio.set_rig(cameras={"wrist": {"topic": WRIST, "driver": driver}})
    recording = studio.record()

    def sleepers():
        return [each for each in alive(recording.children()) if each.name() == "sleep"]

    (first,) = wait_until(sleepers, "the driver's child")
    first.parent().kill()
    wait_until(lambda: not alive([first]), "the orphan to end")
    (second,) = wait_until(sleepers, "the driver's second start")
    recording.popen.kill()
    wait_until(lambda: not alive([second]), "the driver to follow the launcher")


def test_two_recorders_on_one_campaign_and_domain_do_not_collide(studio):
    camera, _ = studio.feed_rig()
    studio.record(), studio.record()

    def ready():
        latest = {status["session"]: status["state"] for status in studio.pedals.statuses}
        return list(latest.values()) == ["ready", "ready"]

    wait_until(ready, "both to be ready")
    start = studio.pedals.press("advance")
    end = studio.pedals.press("advance")
    for folder in studio.saved(2):
        bag = read_bag(folder)
        assert {mark["episode"] for mark in json_of(bag["/teleop/markers"])} == {folder.name}
        assert_whole(camera, bag[WRIST], start - SECOND, end + SECOND)


@pytest.fixture
def small_disk(tmp_path):
    folder, image = tmp_path / "disk", tmp_path / "disk.img"
    folder.mkdir()
    script = 'truncate -s 96M "$0" && mkfs.ext4 -q -m 0 "$0" && mount -o loop "$0" "$1"'
    if subprocess.run(["sh", "-c", script, image, folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small filesystem")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_disk_that_stalls_for_two_seconds_loses_nothing(small_disk, studio):
    studio.prepare(small_disk / "campaign")
    feeds = studio.feed(WRIST, lambda n: frame(n, 30_000), 30), studio.feed(STATE, joints, 500)
    studio.record()
    studio.start_episode()
    studio.pedals.press("advance")
    studio.pass_time(0.5)
    # The stall takes in the closing of one bag and the beginning of the next.
    start = studio.start_episode()
    subprocess.run(["fsfreeze", "--freeze", small_disk], check=True)
    try:
        studio.pass_time(2)
    finally:
        subprocess.run(["fsfreeze", "--unfreeze", small_disk], check=True)
    end = studio.pedals.press("advance")
    _, folder = studio.saved(2)
    for feed, topic in zip(feeds, (WRIST, STATE), strict=True):
        assert_whole(feed, read_bag(folder)[topic], start - SECOND, end + SECOND)
    assert show(folder)["outcome"] == "success"


def test_a_full_disk_ends_the_episode_cleanly_and_blocks_the_next(small_disk, studio):
    studio.prepare(small_disk / "campaign")
    camera = studio.feed(WRIST, lambda n: frame(n, 30_000), 30)
    studio.feed(STATE, joints, 100)
    studio.record()
    assert 0.5 < studio.pedals.wait_for("ready", lambda s: "disk_minutes" in s)["disk_minutes"] < 3
    start = studio.start_episode()
    studio.pass_time(0.5)
    stats = os.statvfs(small_disk)
    with (small_disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, stats.f_bavail * stats.f_frsize - 2_500_000)

    status = studio.pedals.wait_for("waiting")
    assert "disk" in status["waiting_for"][0]
    (folder,) = studio.saved()
    shown = show(folder)
    assert (shown["outcome"], shown["end_reason"]) == ("interrupted", "the disk is full")
    assert_whole(camera, read_bag(folder)[WRIST], start - SECOND, start + SECOND // 2)
    (small_disk / "filler").unlink()
    studio.pedals.wait_for("ready")
