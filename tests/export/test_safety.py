"""Killed exports, existing folders and the cache."""

import json
import os
import resource
import shutil
import signal
import sys

import psutil
import pytest

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from teleop_recorder.export.staging import Staging
from tests.export import readers
from tests.export.cases import export
from tests.support import synthetic as made
from tests.support.process import teleop, wait_until
from tests.support.synthetic import add_episode

STALLING = """
import sys, time
from pathlib import Path
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.export.options import Options
from teleop_recorder.export.run import export

def stall(stage, *_):
    if stage == "Writing":
        print("stalled", flush=True)
        time.sleep(600)

export(Campaign(sys.argv[1]), Path(sys.argv[2]), Options(gate=False), progress=stall)
"""


def cached(campaign):
    return [path for path in (campaign.root / ".cache").glob("export/*/*") if path.is_file()]


def frame_numbers(out):
    return [[made.number_of(x) for x in each["image.head"]] for each in readers.lerobot(out)]


def test_the_command_prints_only_json_and_needs_no_ros_or_torch(campaign, out):
    kept, failed = add_episode(campaign), add_episode(campaign, outcome="failure")
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = teleop(
        "export", campaign.root, out, "--format", "LeRobot", "--no-gate", "--json", env=environment
    )
    summary = json.loads(done.stdout)
    assert [each["id"] for each in summary["episodes"]] == [kept.id]
    assert [each["id"] for each in summary["left_out"]] == [failed.id]
    assert "Encoding: 0 of 1" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "av" in imported and not imported & {"rclpy", "torch", "tensorflow"}


@pytest.mark.parametrize("make", ["mkdir", "touch", "link"])
def test_nothing_is_overwritten(campaign, out, make):
    add_episode(campaign)
    out.symlink_to("nowhere") if make == "link" else getattr(out, make)()
    with pytest.raises(TeleopError, match="never overwritten"):
        export(campaign, out)


def test_a_folder_made_during_the_export_is_not_overwritten(campaign, out):
    add_episode(campaign)
    with pytest.raises(TeleopError, match="never overwritten"):
        export(campaign, out, progress=lambda stage, *_: stage == "Writing" and out.mkdir())
    assert not list(out.iterdir())


def test_a_dataset_cannot_go_among_the_episodes(campaign):
    add_episode(campaign)
    with pytest.raises(TeleopError, match="among the campaign's episodes"):
        export(campaign, campaign.episodes_folder / "out")


def test_two_exports_cannot_share_a_folder(campaign, out):
    add_episode(campaign)
    with Staging(out) as first, pytest.raises(TeleopError, match="another export"):
        (first.root / "half").touch()
        try:
            export(campaign, out)
        finally:
            assert (first.root / "half").exists()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_export_leaves_no_dataset_or_worker_and_resumes(campaign, out, spawn, how):
    add_episode(campaign), add_episode(campaign)
    process = spawn(sys.executable, "-c", STALLING, campaign.root, out)
    wait_until(lambda: "stalled" in process.output, lambda: process.output)
    workers = process.children()
    process.popen.send_signal(how)
    process.popen.wait(30)

    def gone(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: workers and all(map(gone, workers)), "the workers to end")
    assert not out.exists()
    assert export(campaign, out).images == {"encoded": 0, "copied": 0, "reused": 240}
    assert frame_numbers(out) == [list(range(15, 75))] * 2
    assert not list(out.parent.glob(".*"))


@pytest.mark.parametrize("form", readers.READERS)
def test_a_failed_write_fails_the_export_and_not_the_episode(campaign, out, form):
    add_episode(campaign, streams={"wrist": made.camera(size=(640, 480))})

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    options = "--format", form, "--workers", 1, "--no-gate"
    done = teleop("export", campaign.root, out, *options, code=2, preexec_fn=small_files)
    assert "File too large" in done.stderr and "Traceback" not in done.stderr
    assert [each.name for each in out.parent.iterdir()] == ["campaign"]


def test_only_what_changed_is_encoded_again(campaign, tmp_path):
    marks = [(0.99, "failure", {"cause": "slip"}), (1.2, "recovered")]
    episode = add_episode(campaign, marks=marks, outcome="recovered")
    first = export(campaign, tmp_path / "a").images["encoded"]
    cause = {"target": episode.timeline.failures[0].seq, "cause": "misgrasp"}
    episode.add_marks([Mark(episode=episode.id, seq=99, kind="cause", stamp_ns=1, **cause)])
    add_episode(campaign)
    assert export(campaign, tmp_path / "b").images == {"encoded": 120, "copied": 0, "reused": first}
    assert readers.lerobot(tmp_path / "b")[1]["failure_cause"][0] == "misgrasp"


def test_a_replaced_bag_is_not_taken_from_the_cache(campaign, tmp_path):
    episode = add_episode(campaign)
    export(campaign, tmp_path / "a")
    shutil.rmtree(episode.folder)
    other = made.camera().but(make=lambda n, at, stamp: made.camera().make(n + 100, at, stamp))
    assert add_episode(campaign, streams={"head": other}).id == episode.id
    export(campaign, tmp_path / "b")
    assert frame_numbers(tmp_path / "b") == [list(range(115, 175))]
    a, b = (readers.load(tmp_path / name / "release.json")["episodes"][0] for name in "ab")
    assert a["sha256"] != b["sha256"]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: b"\xff" + data[1:]]
)
def test_a_damaged_cache_is_not_believed(campaign, tmp_path, damage):
    add_episode(campaign)
    export(campaign, tmp_path / "a")
    for path in cached(campaign):
        path.write_bytes(damage(path.read_bytes()))
    assert export(campaign, tmp_path / "b").images["reused"] == 0
    assert frame_numbers(tmp_path / "b") == [list(range(15, 75))]


def test_the_cache_can_be_deleted_during_an_export(campaign, tmp_path):
    add_episode(campaign), add_episode(campaign)
    export(campaign, tmp_path / "a")

    def delete(stage, done, _):
        if done or stage == "Writing":
            shutil.rmtree(campaign.root / ".cache", ignore_errors=True)

    export(campaign, tmp_path / "b", progress=delete)
    assert frame_numbers(tmp_path / "b") == [list(range(15, 75))] * 2


def test_a_small_cache_stays_small_and_is_still_used(campaign, tmp_path):
    for _ in range(4):
        add_episode(campaign)
    export(campaign, tmp_path / "a")
    half = sum(path.stat().st_size for path in cached(campaign)) // 2
    for name in "bc":
        summary = export(campaign, tmp_path / name, cache_gb=half / 1e9, workers=1)
        assert sum(path.stat().st_size for path in cached(campaign)) <= half
    assert summary.images["reused"] >= 120


def test_no_cache_keeps_no_images(campaign, out):
    add_episode(campaign)
    done = teleop("export", campaign.root, out, "--no-cache", "--no-gate")
    assert "Exported 1 episode" in done.stdout and not cached(campaign)
