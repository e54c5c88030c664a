import shlex

import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.schemas import schemas
from tests.support.process import teleop
from tests.support.shared import ROOT
from tests.support.takes import make_campaign


@pytest.fixture
def campaign(tmp_path):
    return make_campaign(tmp_path / "it's here")


def test_a_refusal_prints_the_command_that_mends_it(campaign):
    rig = campaign.root / "rig.yaml"
    rig.write_text("name: r\ncameras: {c: /c}\n")
    refusal = teleop(
        "record", campaign.root, "--rig", rig, "--task", "t", "--operator", "op", code=2
    )
    teleop(*shlex.split(refusal.stderr.partition("run: teleop")[2]))
    assert consent.require(campaign, "op") == "op"
    assert "did you mean 'op'" in teleop("consent", "withdraw", campaign.root, "opp", code=2).stderr
    with pytest.raises(TeleopError, match="did you mean 'op'"):
        consent.require(campaign, "Op")
    teleop("consent", "withdraw", campaign.root, "op")
    with pytest.raises(TeleopError, match="withdrawn"):
        consent.require(campaign, "op")


@pytest.mark.parametrize("tail", [b'{"version":1,"oper', b"\0\0\0", b"\r\n\r\n"])
def test_a_half_written_line_costs_no_entry(campaign, tail):
    consent.grant(campaign, "a")
    path = campaign.root / consent.FILE_NAME
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + tail)
    assert consent.consents(campaign) == {"a": True}
    consent.grant(campaign, "b")
    assert consent.consents(campaign) == {"a": True, "b": True}


def test_a_line_is_dropped_wherever_it_was_cut_but_never_for_a_typo(campaign):
    consent.grant(campaign, "é")
    path = campaign.root / consent.FILE_NAME
    granted = path.read_bytes()
    consent.withdraw(campaign, "é")
    whole = path.read_bytes().rstrip()
    for end in range(len(granted), len(whole) + 1):
        path.write_bytes(whole[:end])
        assert consent.consents(campaign) == {"é": end < len(whole)}
    path.write_bytes(mistyped := whole[:-1] + b",}")
    with pytest.raises(TeleopError, match=r"consent\.jsonl:2: "):
        consent.grant(campaign, "b")
    assert path.read_bytes() == mistyped


def test_joining_another_robots_file_does_not_undo_a_withdrawal(campaign, monkeypatch):
    consent.grant(campaign, "a")
    path = campaign.root / consent.FILE_NAME
    theirs = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
    monkeypatch.setattr("time.time_ns", lambda: 0)
    consent.withdraw(campaign, "a")
    ours = path.read_bytes()
    for joined in (theirs + ours, ours + theirs):
        path.write_bytes(joined)
        assert consent.consents(campaign) == {"a": False}
    consent.grant(campaign, "a")
    assert consent.consents(campaign) == {"a": True}


def test_a_line_from_a_newer_release_is_refused_by_name(campaign):
    (campaign.root / consent.FILE_NAME).write_text('{"version": 2}\n')
    with pytest.raises(TeleopError, match=r"consent\.jsonl:1: .*2 is newer than 1"):
        consent.consents(campaign)


def test_the_published_schemas_are_current():
    published = {path.name: path.read_text() for path in (ROOT / "docs/schemas").iterdir()}
    assert published == schemas(), "run `make schemas`"
