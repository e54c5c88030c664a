"""The review server's answers and its guards, with no browser."""

import asyncio
import json
import shutil
import struct

import httpx
import numpy as np
import pytest

from teleop_recorder.align.rows import align_episode
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.campaign.status import campaign_status
from teleop_recorder.web.review.episodes import Episodes
from teleop_recorder.web.review.opening import read_opening
from teleop_recorder.web.review.reels import Reels
from tests.export.readers import decode
from tests.quality import good
from tests.support import synthetic as s
from tests.support.process import TELEOP, wait_until
from tests.web.review_room import (
    CHECKED_MS,
    open_room,
    shared_room,  # noqa: F401 - the fixture `room`
)

PARTS = ("", "/film", "/opening", "/frames?numbers=0,0,0", "/report", "/partners")


def film_of(room, episode):
    content = room.client.get(f"episodes/{episode.id}/film").raise_for_status().content
    size = int.from_bytes(content[:4], "little")
    about = json.loads(content[4 : 4 + size])
    for camera in about["cameras"].values():
        at = 4 + size + camera["numbers"]
        camera["numbers"] = np.frombuffer(content, "<i4", about["length"], at).tolist()
    for plot in about["plots"]:
        plot["measured"] = {
            name: np.frombuffer(content, "<f4", about["length"], 4 + size + at).tolist()
            for name, at in plot["measured"]
        }
    return about


def pictures(room, episode, part):
    content, found = room.client.get(f"episodes/{episode.id}/{part}").raise_for_status().content, []
    while content:
        kind, size = struct.unpack_from("<BI", content)
        data, content = content[5 : 5 + size], content[5 + size :]
        found.append(data.decode() if kind else decode(data))
    return found


def listed(room, **query):
    return {e["id"]: e for e in room.client.get("episodes", params=query).json()["entries"]}


def refused_everywhere(room, name):
    codes = {room.client.get(f"episodes/{name}{part}").status_code for part in PARTS}
    change = {"author": "rev1", "seen": 0, "edit": {"kind": "golden"}}
    return codes | {room.client.post(f"episodes/{name}/annotations", json=change).status_code} == {
        404
    }


def test_the_opening_frames_need_only_the_start_of_the_bag(room):
    rig = s.RIG | {"cameras": {"wrist": "/wrist/image_raw"}}
    episode = room.add(rig=rig, seconds=6, streams={"wrist": s.camera("raw", (320, 240))})
    assert len(read_opening(episode).tracks["wrist"].frames) < 100
    assert [*map(s.number_of, pictures(room, episode, "opening"))] == [15]
    assert film_of(room, episode)["cameras"]["wrist"]["numbers"][0] == 15


def test_depth_is_coloured_on_one_scale_and_no_reading_is_black(room):
    def depth(number, _, stamp_ns):
        millimetres = np.repeat([0, 500, 1000 + number * 10], 32)
        return s.raw_image(stamp_ns, np.tile(millimetres, (48, 1)).astype("u2"), "16UC1")

    rig = s.RIG | {"cameras": {"wrist": {"topic": "/wrist/image_raw", "depth": "/wrist/depth"}}}
    episode = room.add(rig=rig, streams={"wrist.depth": s.Source(depth)})
    assert film_of(room, episode)["cameras"]["wrist.depth"]["depths"] == pytest.approx([0.5, 2.5])
    first, last = (
        pictures(room, episode, f"frames?numbers=0,{n}")[1][24, 16::32] for n in (0, 150)
    )
    assert first[0].max() < 8
    assert (first[1].argmax(), first[2].argmax(), last[2].argmax()) == (2, 2, 0)
    assert first[2][1] > first[1][1]


def test_joint_efforts_are_plotted_by_name_where_they_are_measured(room):
    def make(_, at, stamp_ns):
        return s.joint_state(stamp_ns, s.JOINTS[::-1], s.position(at), (), [np.nan, 0, 2.5])

    episode = room.add(seconds=1, streams={"main.state": s.Source(make, 100)})
    plots = {each["title"]: each for each in film_of(room, episode)["plots"]}
    assert plots["efforts"]["measured"] == {"shoulder": [2.5] * 30}
    assert "efforts" not in [each["title"] for each in film_of(room, room.add(seconds=1))["plots"]]


def test_a_damaged_bag_shows_all_but_the_damage(room):
    rig = s.RIG | {"cameras": {"wrist": "/wrist/image_raw"}}
    episode = room.add(rig=rig, chunk_bytes=50_000)
    [bag] = episode.folder.glob("*.mcap")
    content = bytearray(bag.read_bytes())
    content[content.index(s.numbered(75).tobytes())] ^= 1
    bag.write_bytes(content)
    film = film_of(room, episode)
    assert "fails its checksum" in film["problem"]
    assert str(room.campaign.root) not in film["problem"]
    numbers = film["cameras"]["wrist"]["numbers"]
    assert numbers[60] == -1
    for position in (0, 50, 70, 119):
        [shown] = pictures(room, episode, f"frames?numbers={numbers[position]}")
        assert s.number_of(shown) == position + 15


def test_stamps_that_jump_back_and_missing_or_cut_frames_still_play(room):
    jumping = s.camera(stamp=lambda true_ns: true_ns - s.ns(0.8) * (true_ns % s.ns(3600) > s.ns(2)))
    cut = s.camera(payloads=[b"\xff\xd8 not a picture"])
    episode = room.add(streams={"wrist": jumping, "head": None, "top": cut})
    film = film_of(room, episode)
    assert film["problem"] and not film["exported"]
    assert film["cameras"]["wrist"]["numbers"] == list(range(15, 135))
    wrist, head, top = pictures(room, episode, "frames?numbers=90,-1,90")
    assert (s.number_of(wrist), head, top) == (90, "no frame", "its JPEG header is damaged")


def test_after_a_trim_the_frames_are_still_the_exports(room):
    # Under 2 s is too little to tell a drift from, so the trim changes this camera's times.
    drifting = s.camera(stamp=lambda at: at + s.ns(0.3) + (at + s.ns(1)) % s.ns(3600) // 2000)
    episode = room.add(seconds=6, streams={"head": drifting})
    for seen, trim in enumerate([{}, {"start_ns": s.ns(1), "end_ns": s.ns(2.5)}, {}]):
        room.post(episode, {"kind": "trim", **trim}, seen=seen).raise_for_status()
        film, rows = film_of(room, episode), align_episode(episode.again())
        assert film["length"] == 180
        for name, frames in rows.cameras.items():
            shown = film["cameras"][name]["numbers"][slice(*film["exported"])]
            assert shown == frames.index.tolist()


def test_a_campaign_that_can_have_no_cache_is_listed_and_checked(tmp_path):
    campaign = good.new_campaign(tmp_path / "campaign")
    episode = good.add(campaign)
    (campaign.root / ".cache").touch()
    with open_room(campaign.root) as room:
        wait_until(lambda: episode.id in listed(room))
        report = lambda: room.client.get(f"episodes/{episode.id}/report").json()  # noqa: E731
        assert wait_until(lambda: report()["gate"], timeout=CHECKED_MS / 1000) == "pass"


@pytest.mark.parametrize("watched", ["page", "list"])
def test_a_copys_verdict_follows_the_decision_on_its_original(tmp_path, watched):
    campaign = good.new_campaign(tmp_path / "campaign")
    original = good.add(campaign)
    shutil.copytree(original.folder, (copy := campaign.episode(f"{original.id}2")).folder)
    if watched == "page":
        # With nothing stored, the page's report is the one that the server holds.
        (campaign.root / ".cache").touch()

    def becomes(expected):
        def verdict():
            if watched == "page":
                return room.client.get(f"episodes/{copy.id}/report").json()["gate"]
            return listed(room).get(copy.id, {}).get("verdict")

        wait_until(lambda: verdict() == expected, expected, timeout=CHECKED_MS / 1000)

    with open_room(campaign.root) as room:
        becomes("fail")
        rejection = room.post(original, {"kind": "decision", "decision": "reject"}).json()["id"]
        becomes("pass")
        if watched == "list":
            assert campaign_status(campaign)["verdicts"]["pass"] == 1
        room.post(original, {"kind": "undo", "target": rejection}, seen=1).raise_for_status()
        becomes("fail")


def test_an_episode_with_no_consent_on_record_is_not_checked(tmp_path):
    campaign = good.new_campaign(tmp_path / "campaign")
    stranger = good.add(campaign, seconds=1, operator="stranger", rig=good.RIG | {"name": "other"})
    last = good.add(campaign, seconds=1)
    with open_room(campaign.root), Catalog(campaign) as catalog:
        wait_until(lambda: getattr(catalog.entry(last.id), "gate", None), timeout=CHECKED_MS / 1000)
        assert catalog.entry(stranger.id).gate is None


def test_open_episodes_are_held_within_a_budget(room):
    episodes, reels = Episodes(room.campaign.root), Reels(budget_bytes=1)
    found = [episodes.find(room.add(seconds=1).id) for _ in range(3)]

    async def in_turn():
        return [await reels.get(found[n], None) for n in (0, 1, 2, 2, 1, 0)]

    held = asyncio.run(in_turn())
    assert held[2] is held[3] and held[1] is held[4]
    assert held[0] is not held[5]


@pytest.mark.parametrize("name", ["..", "%2e%2e", "..%2Fepisodes", "%2Ftmp", "a%00b", "x" * 300])
def test_an_id_cannot_name_a_path(room, name):
    assert refused_everywhere(room, name)


@pytest.mark.parametrize("linked", ["", "*.mcap", "annotations.jsonl"])
def test_a_link_out_of_the_campaign_is_not_followed(room, tmp_path, linked):
    episode = room.add(seconds=1)
    inside = next(episode.folder.glob(linked)) if linked else episode.folder
    inside.symlink_to(shutil.move(inside, tmp_path / "outside"))
    assert refused_everywhere(room, episode.id)
    assert not episode.annotations_file.read_bytes()
    wait_until(lambda: episode.id in listed(room))
    assert not listed(room)[episode.id]["instruction"]


def test_a_withdrawn_operators_episodes_vanish_at_once(room):
    consent.grant(room.campaign, "op3")
    kept, gone = room.add(seconds=1), room.add(seconds=1, operator="op3")
    wait_until(lambda: listed(room).get(gone.id, {}).get("operator"))
    assert pictures(room, gone, "frames?numbers=0,0,0")
    assert gone.id in listed(room, queue="rev1")
    consent.withdraw(room.campaign, "op3")
    assert refused_everywhere(room, gone.id)
    for query in ({}, {"queue": "rev1"}, {"operator": "op3"}):
        assert gone.id not in listed(room, **query)
    for path in ("choices", "status", f"episodes/{kept.id}/partners", f"episodes/{kept.id}/place"):
        text = room.client.get(path).raise_for_status().text
        assert "op3" not in text and gone.id not in text
    preference = {"kind": "preference", "other": gone.id, "criterion": "safer", "winner": "tie"}
    assert room.post(kept, preference).status_code == 404


def test_lists_are_paged_and_bad_requests_say_why(room):
    episode, _, _ = (room.add(seconds=1) for _ in range(3))
    everything = sorted(room.campaign.episode_ids(), reverse=True)
    wait_until(lambda: len(listed(room, text=everything[0])))
    assert list(listed(room, offset=1, limit=2)) == everything[1:3]
    for path, why in {
        "episodes?outcome=sucess": "did you mean 'success'",
        "episodes?limit=100000": "limit",
        f"episodes/{episode.id}/frames?numbers=1": "give 3 frame numbers",
        f"episodes/{episode.id}/frames?numbers=x": "numbers",
    }.items():
        assert why in room.client.get(path).json()["error"]
    late = room.post(episode, {"kind": "boundary", "segment": "1", "at_ns": 10**10})
    assert "must be between" in late.json()["error"]
    assert "pseudonym" in room.post(episode, {"kind": "golden"}, author="a b").json()["error"]
    for depth in (1, 600, 100_000):
        nested = '{"author":"rev1","seen":0,"edit":{"golden":' + "[" * depth + "]" * depth + "}}"
        path, headers = f"episodes/{episode.id}/annotations", {"Content-Type": "application/json"}
        assert room.client.post(path, content=nested, headers=headers).status_code in (400, 422)
    assert not episode.again().annotations


def test_a_queue_passes_over_what_another_reviewer_has_open_or_has_closed(tmp_path, monkeypatch):
    monkeypatch.setattr("teleop_recorder.web.review.listing._REST", 0)
    monkeypatch.setattr("teleop_recorder.web.review.presence.LAPSES_S", 1000)
    with open_room(tmp_path / "campaign") as room:
        episodes = [room.add(seconds=1) for _ in range(5)]
        wait_until(lambda: len(listed(room, queue="rev1")) == 5)
        by_id = {each.id: each for each in episodes}
        _, own, closed, taken, free = (by_id[name] for name in listed(room, queue="rev1"))

        def ask(episode, part, **query):
            return room.client.get(f"episodes/{episode.id}/{part}", params=query).json()

        assert ask(taken, "report", reviewer="rev2")["open_by"] == []
        assert ask(taken, "report", reviewer="rev1")["open_by"] == ["rev2"]
        assert listed(room, queue="rev1")[taken.id]["open_by"] == ["rev2"]
        for each in (own, closed):
            room.post(each, {"kind": "decision", "decision": "accept"}).raise_for_status()
        assert ask(own, "place", queue="rev1", leaving=True)["next"] == free.id
        monkeypatch.setattr("teleop_recorder.web.review.presence.LAPSES_S", 0)
        assert ask(own, "place", queue="rev1", leaving=True)["next"] == taken.id


def test_other_pages_and_hosts_are_refused(room):
    episode = room.add(seconds=1)
    change = {"author": "rev1", "seen": 0, "edit": {"kind": "golden"}}
    for headers in ({"Origin": "http://other.example"}, {"Host": "other.example"}):
        answer = room.client.post(
            f"episodes/{episode.id}/annotations", json=change, headers=headers
        )
        assert answer.status_code == 403
    assert not episode.again().annotations


def test_a_token_guards_every_route(tmp_path):
    with open_room(tmp_path / "campaign", token="t" * 16) as room:
        episode = room.add(seconds=1)
        assert {room.client.get(f"episodes/{episode.id}{p}").status_code for p in PARTS} == {401}
        room.client.get(room.url)
        assert room.client.get(f"episodes/{episode.id}").json()["id"] == episode.id


def test_the_command_serves_on_loopback_and_ends_on_ctrl_c(tmp_path, spawn):
    campaign = good.new_campaign(tmp_path / "campaign")
    good.add(campaign)
    process = spawn(TELEOP, "review", campaign.root, "--port", "0")
    wait_until(lambda: "Review: http://127.0.0.1:" in process.output)
    with httpx.Client(base_url=process.output.split()[1], timeout=60, trust_env=False) as client:
        wait_until(
            lambda: client.get("api/status").json()["usable"] == 1, timeout=CHECKED_MS / 1000
        )
    assert process.interrupt() == 0
    assert "Traceback" not in process.output
