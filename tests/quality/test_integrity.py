import shutil

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from segment_marker.marks import Mark
from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.edits import parse_edit
from teleop_recorder.campaign.signatures import Signer
from teleop_recorder.quality import gate
from tests.quality import good
from tests.quality.good import findings, kind, only
from tests.support import synthetic as s


@pytest.fixture
def campaign(tmp_path):
    return good.new_campaign(tmp_path / "campaign")


def flip(episode, marker):
    (path,) = episode.folder.glob("*.mcap")
    content = bytearray(path.read_bytes())
    content[content.index(marker) + 2] ^= 1
    path.write_bytes(content)


def declare(episode, change):
    path = episode.folder / "metadata.yaml"
    told = yaml.safe_load(path.read_text())
    change(told["rosbag2_bagfile_information"])
    path.write_text(yaml.safe_dump(told))


def checks(campaign):
    return [[each.check for each in report.findings] for report in gate.check(campaign)]


def test_a_flipped_bit_in_a_frame(campaign):
    flip(episode := good.add(campaign), b"JFIF")
    found = only(episode)
    assert kind(found) == ("integrity.unreadable", "fail", None)
    assert "checksum" in found.message


def test_damage_that_changes_no_time_is_found_without_the_cache(campaign, monkeypatch):
    monkeypatch.setattr(Signer, "sign", lambda *_: "unchanged+")
    episode = good.add(campaign, seconds=1, chunk_bytes=1)
    assert checks(campaign) == [[]]
    flip(episode, b"JFIF")
    assert checks(campaign) == [[]]
    assert gate.check(campaign, use_cache=False)[0].verdict == "fail"
    assert checks(campaign) == [["integrity.unreadable"]]


def test_a_flipped_bit_in_a_chunk_that_no_stream_needs(campaign):
    other = s.Source(lambda *_: s.message("std_msgs/String", "unused " * 999), rate=1)
    flip(
        episode := good.add(campaign, seconds=1, streams={"/log": other}, chunk_bytes=1), b"unused"
    )
    assert "checksum" in only(episode).message


@pytest.mark.parametrize(("more", "severity"), [(5, "fail"), (-5, "warn")])
def test_declared_counts(campaign, more, severity):
    def change(told):
        for each in told["topics_with_message_count"]:
            each["message_count"] += more * each["topic_metadata"]["name"].startswith("/head")

    declare(episode := good.add(campaign), change)
    found = only(episode)
    assert (*kind(found), found.value) == ("integrity.counts", severity, "head", more)


def test_a_file_that_is_missing(campaign):
    declare(
        episode := good.add(campaign), lambda told: told["relative_file_paths"].append("b.mcap")
    )
    assert kind(only(episode)) == ("integrity.counts", "fail", None)


def test_metadata_that_cannot_be_read(campaign):
    declare(episode := good.add(campaign), lambda told: told.pop("message_count"))
    assert kind(only(episode)) == ("integrity.counts", "warn", None)


@pytest.mark.parametrize(("at", "expected"), [(2, ["fail"]), (-0.3, ["warn"]), (4.2, [])])
def test_damage_that_recovery_skipped(campaign, at, expected):
    episode = good.add(campaign)
    said = {"by": "recorder", "seq": 0, "kind": "fault", "fault": "damaged", "text": "damaged"}
    episode.add_marks([Mark(episode=episode.id, stamp_ns=s.START_NS + s.ns(at), **said)])
    assert [each.severity for each in findings(episode)] == expected


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    campaign = good.new_campaign(tmp_path_factory.mktemp("whole") / "campaign")
    (path,) = good.add(campaign, seconds=1, chunk_bytes=8000).folder.glob("*.mcap")
    return campaign, path, path.read_bytes()


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from(["cut", "zero", "ones"]))
def test_damage_anywhere_is_never_a_crash(whole, per_mille, how):
    campaign, path, content = whole
    at = len(content) * per_mille // 1000
    patch = bytes([255 * (how == "ones")]) * 40
    path.write_bytes(content[:at] + (b"" if how == "cut" else patch + content[at + 40 :]))
    (report,) = gate.check(campaign)
    assert {each.check for each in report.findings} <= {"integrity.unreadable"}
    assert report.findings or how != "cut"


def test_of_duplicates_the_first_is_kept(campaign):
    first = good.add(campaign, seconds=1)
    for name in ("b", "c"):
        shutil.copytree(first.folder, campaign.episodes_folder / f"{first.id}-{name}")
    (last,) = gate.check(campaign, [f"{first.id}-c"])
    assert (last.verdict, first.id + "-" in last.findings[0].message) == ("fail", False)
    assert checks(campaign) == [[], ["integrity.duplicate"], ["integrity.duplicate"]]

    annotate(first, parse_edit({"kind": "outcome", "outcome": "discarded"}), "op1")
    assert checks(campaign) == [[], [], ["integrity.duplicate"]]


def test_the_same_data_under_other_labels_is_a_duplicate(campaign):
    for colour in ("sponge", "red cube"):
        good.add(campaign, seconds=1, start_ns=s.START_NS, conditions={"object": colour})
    assert checks(campaign) == [[], ["integrity.duplicate"]]


def test_bags_that_overlap_or_began_together_are_no_duplicates(campaign):
    def shifted(by):
        return {"main.state": s.joints(motion=lambda at: s.position(at + by))}

    good.add(campaign, seconds=1, start_ns=s.START_NS)
    good.add(campaign, seconds=1, start_ns=s.START_NS, streams=shifted(7))
    good.add(campaign, seconds=1, start_ns=s.START_NS + s.ns(1.1), streams=shifted(1.1))
    assert checks(campaign) == [[], [], []]


def test_the_same_content_under_other_stamps_warns(tmp_path):
    campaign = good.new_campaign(tmp_path / "campaign")
    for _ in range(2):
        good.add(campaign, seconds=1)
    assert checks(campaign) == [[], ["integrity.copy"]]
