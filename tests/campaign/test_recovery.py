"""Bags whose writer was killed, or that were cut or damaged afterwards."""

import json
import random
import shutil
import subprocess
import sys

import pytest
from mcap.reader import make_reader
from rosbags.rosbag2 import Reader

from teleop_recorder.bags import repair
from teleop_recorder.campaign import recovery
from teleop_recorder.campaign.locks import Lock
from tests.support.process import teleop
from tests.support.shared import ROOT
from tests.support.takes import Driver, make_campaign, turns_in

# A fresh process has no threads yet, so it can fork each victim cheaply.
KILLER = """
import json, mmap, os, random, signal, sys, time
from importlib import import_module
from pathlib import Path
from tests.support.takes import Driver, make_campaign

writer = getattr(import_module(sys.argv[2]), sys.argv[3])
for seed in range(100):
    chance, done = random.Random(seed), mmap.mmap(-1, 4)
    campaign = make_campaign(Path(sys.argv[1], str(seed)))
    campaign.protocol
    size = chance.choice([20, 2000, 300_000])
    if not (pid := os.fork()):
        driver = Driver(campaign, writer, size)
        driver.turn(30)
        driver.mark("a", 0, "start")
        while True:
            driver.turn()
            done[:] = driver.turns.to_bytes(4, "big")
            driver.size = size if driver.turns % 16 < 8 else 20
            time.sleep(0.0002)
    while not any(done[:]) and not os.waitpid(pid, os.WNOHANG)[0]:
        time.sleep(0.001)
    time.sleep(chance.uniform(0, 0.02))
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    print(int.from_bytes(done, "big"), flush=True)
"""


def test_a_hundred_kills_cost_at_most_two_finished_turns(writer, tmp_path):
    argv = [sys.executable, "-c", KILLER, tmp_path, writer.__module__, writer.__name__]
    done = subprocess.run(argv, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.split()
    assert len(done) == 100
    for seed, turns_done in enumerate(map(int, done)):
        campaign = make_campaign(tmp_path / str(seed))
        assert [each.result for each in recovery.recover(campaign)] == ["recovered"]
        (episode,) = campaign.episodes()
        turns = turns_in(episode)
        assert turns == list(range(turns[0], turns[-1] + 1))
        assert turns[-1] >= turns_done - 2, seed
        assert (episode.timeline.outcome, episode.header.task) == ("interrupted", "t")
        shutil.rmtree(campaign.root)


@pytest.fixture
def recorded(writer, tmp_path):
    campaign = make_campaign(tmp_path)
    driver = Driver(campaign, writer, 500)
    driver.turn(30)
    driver.mark("a", 0, "start")
    driver.turn(20)
    driver.mark("a", 1, "end", outcome="success")
    driver.turn(40)
    driver.close()
    (path,) = campaign.episode("a").folder.glob("*.mcap")
    return campaign, path, path.read_bytes(), turns_in(campaign.episode("a"))


def test_a_file_cut_at_any_byte_gives_back_every_whole_message(recorded):
    campaign, path, content, turns = recorded
    ends = {n: content.index(str(n).ljust(500).encode() + b"\0") + 501 for n in turns}
    for size in [0, 5, 8, 9, len(content) - 1, *random.Random(0).sample(range(len(content)), 60)]:
        path.write_bytes(content[:size])
        if size % 2:
            (path.parent / "metadata.yaml").unlink()
        assert [each.result for each in recovery.recover(campaign)] == ["recovered"]
        episode = campaign.episode("a")
        assert turns_in(episode) == [n for n in turns if ends[n] <= size]
        ended = any(mark.kind == "end" for mark in episode.marks)
        assert episode.summary()["outcome"] == ("success" if ended else "interrupted")
        with Reader(path.parent) as reader, path.open("rb") as file:
            assert sum(1 for _ in reader.messages()) == reader.message_count
            assert make_reader(file).get_summary().chunk_indexes
        assert not list(path.parent.glob("*.damaged")), size
    assert list(recovery.recover(campaign)) == []


def test_damage_is_skipped_and_the_original_kept(recorded):
    campaign, path, content, turns = recorded
    at = content.index(b"40" + b" " * 400)
    damaged = content[:at] + b"41" + content[at + 2 : -2000] + bytes(4096)
    path.write_bytes(damaged)
    assert "original" in next(recovery.recover(campaign)).detail
    found = turns_in(campaign.episode("a"))
    assert (found.count(40), found.count(41) <= 1, found[-1]) == (0, True, turns[-1])
    assert path.with_suffix(".mcap.damaged").read_bytes() == damaged
    timeline = campaign.episode("a").timeline
    assert (timeline.outcome, timeline.faults[0].kind) == ("interrupted", "damaged")


def test_a_copy_in_progress_and_an_empty_folder_are_left_alone(recorded):
    campaign, path, content, _ = recorded
    (campaign.episodes_folder / "lost+found").mkdir()
    with path.open("wb", buffering=0) as copy:
        copy.write(content[:5000])
        assert [each.result for each in recovery.recover(campaign)] == ["recording"]
        copy.write(content[5000:])
    assert (list(recovery.recover(campaign)), path.read_bytes()) == ([], content)


def test_flipped_bytes_never_give_a_traceback(recorded):
    campaign, path, content, _ = recorded
    chance = random.Random(1)
    for _ in range(60):
        broken = bytearray(content[:-40])
        for at in chance.sample(range(len(broken)), 20):
            broken[at] = chance.randrange(256)
        path.write_bytes(broken)
        assert [each.result for each in recovery.recover(campaign)] == ["recovered"]


def test_the_original_stays_until_the_copy_is_verified(recorded, monkeypatch):
    campaign, path, content, _ = recorded
    path.write_bytes(content[:-100])
    close = repair.McapFile.close

    def close_badly(self):
        close(self)
        (draft,) = path.parent.glob(".*.repair")
        draft.write_bytes(draft.read_bytes().replace(b"40   ", b"41   "))

    monkeypatch.setattr(repair.McapFile, "close", close_badly)
    assert [each.result for each in recovery.recover(campaign)] == ["failed"]
    assert path.read_bytes() == content[:-100]


def test_the_commands_leave_a_bag_that_is_being_written(recorded):
    campaign, path, content, _ = recorded
    path.write_bytes(content[: len(content) // 2])
    with Lock(campaign, "a"):
        (result,) = json.loads(teleop("recover", campaign.root, "--json").stdout)["episodes"]
        assert (result["result"], path.stat().st_size) == ("recording", len(content) // 2)
    assert "teleop recover" in teleop("show", path.parent, code=2).stderr
    assert "outcome interrupted" in teleop("recover", campaign.root).stdout
    assert "interrupted (the recorder died)" in teleop("show", path).stdout


@pytest.mark.full_ros
def test_stock_rosbag2_plays_a_recovered_bag(recorded):
    campaign, path, content, _ = recorded
    path.write_bytes(content[: len(content) // 2])
    list(recovery.recover(campaign))
    play = ["ros2", "bag", "play", path.parent]
    done = subprocess.run(
        play, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    )
    assert "WARN" not in done.stderr
