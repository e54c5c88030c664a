import json
import shutil
import subprocess
import sys

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.locks import Lock
from teleop_recorder.export.staging import Staging
from tests.support.process import teleop
from tests.support.synthetic import add_episode, make_campaign


def files_that_hold(root, text):
    paths = (path for path in root.rglob("*") if path.is_file())
    return {
        p.relative_to(root).as_posix() for p in paths if text.encode() in bytes(p) + p.read_bytes()
    }


def test_withdrawing_lists_releases_and_erasing_leaves_nothing(kitchen, tmp_path):
    kept, theirs = add_episode(kitchen), add_episode(kitchen, operator="op2")
    Annotator(theirs, "rev1").reason("A private remark")
    teleop("check", kitchen.root)
    first = json.loads(teleop("export", kitchen.root, tmp_path / "v1", "--json").stdout)
    said = teleop("consent", "withdraw", kitchen.root, "op2").stdout
    assert f"{first['release']}  {tmp_path / 'v1'}  (1 episode)" in said
    teleop("export", kitchen.root, tmp_path / "v2", "--recipe", "all", "--no-gate")
    assert not files_that_hold(tmp_path / "v2", theirs.id) | files_that_hold(tmp_path / "v2", "op2")

    for answer in ("", "yes\n"):
        teleop("consent", "erase", kitchen.root, "op2", input=answer, code=2)
    assert theirs.folder.exists() and len(files_that_hold(kitchen.root / ".cache", theirs.id)) > 2
    assert first["release"] in teleop("consent", "erase", kitchen.root, "op2", input="op2\n").stdout
    assert files_that_hold(kitchen.root, theirs.id) <= {"splits.jsonl"}
    assert not files_that_hold(kitchen.root, "private remark")
    assert kitchen.episode_ids() == [kept.id]


def test_erasing_clears_what_is_left_of_episodes_that_went_another_way(kitchen, tmp_path):
    kept, removed, half = (add_episode(kitchen, operator=each) for each in ("op1", "op2", "op2"))
    for operator in ("op1", "op2"):
        consent.set_credential(kitchen, operator, "cube_to_bowl")
    teleop("export", kitchen.root, tmp_path / "v1", "--recipe", "golden", "--top", 3, "--no-gate")
    caches = kitchen.root / ".cache"
    (caches / "export/not ours.txt").touch()
    before = files_that_hold(caches, kept.id)
    assert {"golden.sqlite", "quality.sqlite", "catalog.sqlite"} < files_that_hold(caches, half.id)
    shutil.rmtree(removed.folder)
    shutil.move(half.folder, kitchen.episodes_folder / ".import" / half.id)
    teleop("consent", "erase", kitchen.root, "op2", "--yes")
    for episode in (removed, half):
        assert files_that_hold(kitchen.root, episode.id) == {"splits.jsonl"}
    assert files_that_hold(kitchen.root, "op2") == {
        "consent.jsonl",
        "releases.jsonl",
        "splits.jsonl",
    }
    assert files_that_hold(caches, kept.id) == before and (caches / "export/not ours.txt").exists()


def test_erasing_finds_crashed_and_damaged_episodes_and_spares_a_live_one(kitchen):
    crashed, damaged, live = (add_episode(kitchen, operator="op2") for _ in range(3))
    assert "did you mean" in teleop("consent", "erase", kitchen.root, "op22", code=2).stderr
    (crashed.folder / "metadata.yaml").unlink()
    damaged.annotations_file.write_text("not JSON\n")
    (live.folder / "metadata.yaml").unlink()
    with Lock(kitchen, live.id):
        said = teleop("consent", "erase", kitchen.root, "op2", "--yes").stdout
    assert kitchen.episode_ids() == [live.id] and f"Kept {live.id}" in said
    assert consent.consents(kitchen) == {"op1": True, "op2": False}


def test_credentials_end_with_consent(kitchen):
    teleop("consent", "credential", kitchen.root, "op1", "Cube_To_Bowl")
    assert "credentialed for cube_to_bowl" in teleop("consent", "list", kitchen.root).stdout
    consent.withdraw(kitchen, "op1")
    teleop("consent", "credential", kitchen.root, "op1", "cube_to_bowl", code=2)
    consent.grant(kitchen, "op1")
    assert consent.credentials(kitchen)["op1"] == set()


def test_erasing_removes_what_a_killed_export_left_and_spares_a_running_one(kitchen, tmp_path):
    add_episode(kitchen, operator="op2")
    script = """
import os, sys
from pathlib import Path
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.export.run import export
die = lambda stage, *_: stage == "Writing" and os._exit(0)
export(Campaign(sys.argv[1]), Path(sys.argv[2]), workers=1, progress=die)
"""
    subprocess.run([sys.executable, "-c", script, kitchen.root, tmp_path / "v1"], check=True)
    assert list(tmp_path.glob(".teleop-export-*/scratch/*/*"))
    with Staging(tmp_path / "v2", kitchen.root) as running:
        teleop("consent", "erase", kitchen.root, "op2", "--yes")
        assert list(tmp_path.glob(".teleop-export-*")) == [running.root.parent]


def test_withdrawing_lists_a_release_that_names_them_only_as_a_reviewer(kitchen, tmp_path):
    Annotator(add_episode(kitchen), "op2").accept()
    teleop("export", kitchen.root, tmp_path / "v1", "--no-gate")
    said = teleop("consent", "withdraw", kitchen.root, "op2").stdout
    assert f"{tmp_path / 'v1'}  (their reviews" in said


def test_an_operator_who_consented_only_on_another_robot_can_withdraw(kitchen, tmp_path):
    robot = make_campaign(tmp_path / "robot", operators=("op3",))
    episode = add_episode(kitchen, operator="op3")
    with pytest.raises(TeleopError, match="op3 has not given consent"):
        Annotator(episode, "rev1")
    assert "'op3'" in teleop("consent", "withdraw", kitchen.root, "op33", code=2).stderr
    teleop("consent", "withdraw", kitchen.root, "op3")
    append_consents(kitchen, (robot.root / consent.FILE_NAME).read_bytes())
    assert consent.consents(kitchen)["op3"] is False


def test_another_robots_file_does_not_restore_a_revoked_credential(kitchen):
    consent.set_credential(kitchen, "op1", "cube_to_bowl")
    older = (kitchen.root / consent.FILE_NAME).read_bytes()
    consent.set_credential(kitchen, "op1", "cube_to_bowl", holds=False)
    append_consents(kitchen, older)
    assert consent.credentials(kitchen)["op1"] == set()
    consent.set_credential(kitchen, "op1", "cube_to_bowl")
    assert consent.credentials(kitchen)["op1"] == {"cube_to_bowl"}


def test_appending_a_robots_file_again_changes_nothing(kitchen, tmp_path):
    robot = make_campaign(tmp_path / "robot", operators=("op3",))
    consent.withdraw(robot, "op3")
    theirs = (robot.root / consent.FILE_NAME).read_bytes()
    append_consents(kitchen, theirs)
    consent.grant(kitchen, "op3")
    append_consents(kitchen, theirs)
    assert consent.consents(kitchen)["op3"]


def append_consents(campaign, lines):
    with (campaign.root / consent.FILE_NAME).open("ab") as file:
        file.write(lines)
