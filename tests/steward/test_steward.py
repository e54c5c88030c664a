"""The steward's logic on a real campaign, with the real gate and the real trial."""

import shutil
from contextlib import closing

import pytest

from segment_marker.marks import Mark
from teleop_recorder.campaign import recovery
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog
from teleop_recorder.capture.steward import books
from teleop_recorder.capture.steward.desk import Desk
from teleop_recorder.capture.steward.steward import RETRY_NS, Steward
from teleop_recorder.config.rig import Rig
from tests.quality import good
from tests.support import synthetic as s

TASK = next(iter(s.PROTOCOL["tasks"]))
KEY, VALUES = next(iter(s.PROTOCOL["conditions"].items()))
QUOTAS = {"quotas": {"targets": [{"over": KEY, "episodes": 2}], "slow": []}}


class Shift:
    def __init__(self, root, protocol=s.PROTOCOL):
        self.campaign, self.told, self.now_ns = good.new_campaign(root, protocol), [], 0
        launched = Campaign(root)
        # Each reads the file now, before a test spoils it.
        assert launched.protocol == self.campaign.protocol
        self.steward = Steward(launched, Rig.model_validate(good.RIG), self.told.append, print)
        self.episodes = ()

    def record(self, **options):
        episode = good.add(self.campaign, seconds=2, **options)
        self.episodes += (episode.id,)
        return episode

    def settle(self):
        desk = Desk(TASK, {KEY: VALUES[0]}, self.episodes)
        assert any(not self.steward.turn(desk, self.now_ns) for _ in range(50))
        return self.told[-1]

    def close(self):
        self.steward.close()


@pytest.fixture
def shift(tmp_path):
    with closing(Shift(tmp_path / "c", s.PROTOCOL | QUOTAS)) as shift:
        yield shift


def test_an_episode_is_checked_and_counted_and_a_late_discard_takes_it_back(shift):
    assert shift.settle().episodes_left == 3
    episode = shift.record()
    guidance = shift.settle()
    assert (guidance.after, guidance.verdict.verdict) == (episode.id, "pass")
    assert (guidance.progress[0].done, guidance.suggestion.conditions) == (1, {KEY: VALUES[1]})
    # No suggestion went out that had not counted it.
    suggested = [each.suggestion for each in shift.told if each.after and each.suggestion]
    assert {each.conditions[KEY] for each in suggested} == {VALUES[1]}

    episode.add_marks([Mark(episode=episode.id, seq=99, kind="discard", stamp_ns=2**62)])
    guidance = shift.settle()
    assert (guidance.verdict, guidance.progress[0].done) == (None, 0)


def test_an_unfinished_bag_gets_its_verdict_once_it_is_recovered(shift):
    (shift.record().folder / "metadata.yaml").unlink()
    assert shift.settle().verdict is None
    assert [each.result for each in recovery.recover(shift.campaign)] == ["recovered"]
    assert shift.settle().verdict.episode == shift.episodes[0]


def test_a_closed_episode_that_cannot_be_read_fails_until_it_can(shift):
    shift.record()
    assert shift.settle().verdict.verdict == "pass"
    (episode := shift.record()).annotations_file.write_text("junk\n")
    verdict = shift.settle().verdict
    assert (verdict.episode, verdict.verdict) == (episode.id, "fail")
    assert "annotations.jsonl:1" in verdict.findings[0]
    episode.annotations_file.unlink()
    verdict = shift.settle().verdict
    assert verdict.episode == episode.id and verdict.verdict != "fail"


def test_with_no_catalog_the_verdict_comes_before_the_index(shift, monkeypatch):
    monkeypatch.setattr(books, "_BATCH", 1)
    for _ in range(3):
        good.add(shift.campaign, seconds=1)
    shift.record()
    shift.steward.turn(Desk(TASK, {}, shift.episodes), 0)
    with Catalog(shift.campaign) as catalog:
        assert (shift.told[0].verdict.verdict, catalog.count()) == ("pass", 1)
        assert shift.settle().progress[0].done == 2
        assert [each.gate is not None for each in catalog.entries()] == [True] * 4


def test_a_broken_file_or_a_failure_is_an_alert_and_holds_nothing_up(shift):
    shift.settle()
    shift.campaign.file.write_text("tasks: [")
    shift.record()
    guidance = shift.settle()
    assert guidance.verdict and "campaign.yaml cannot be read" in " ".join(guidance.alerts)

    consents = shift.campaign.root / "consent.jsonl"
    shutil.copy(consents, kept := consents.with_suffix(".kept"))
    consents.write_text("nonsense\n")
    shift.record()
    guidance = shift.settle()
    assert "not being checked" in guidance.alerts[-1]
    assert guidance.trial_problems or guidance.episodes_left is None
    kept.replace(consents)
    shift.now_ns += RETRY_NS
    assert shift.settle().verdict.episode == shift.episodes[-1]


def test_a_bad_line_of_saved_latencies_is_an_alert_and_fails_no_trial(shift):
    (journal := shift.campaign.root / "latency.jsonl").write_text("junk\n")
    for _ in range(3):
        shift.record()
        shift.now_ns += RETRY_NS
        guidance = shift.settle()
        assert (guidance.verdict, guidance.episodes_left, guidance.waiting_for) == (None, None, [])
        assert ["latency.jsonl:1" in each for each in guidance.alerts] == [True]
    journal.unlink()
    shift.now_ns += RETRY_NS
    guidance = shift.settle()
    assert guidance.verdict.verdict != "fail" and not guidance.alerts


def test_start_up_recovery_looks_only_at_the_newest_and_the_locked(tmp_path):
    campaign = good.new_campaign(tmp_path / "c")
    names = [f"e{number:03}" for number in range(100)]
    for name in names:
        (folder := campaign.episode(name).folder).mkdir(parents=True)
        (folder / "bag.mcap").touch()
    (campaign.root / ".locks").mkdir()
    for name in ("e007", ".recovery"):
        (campaign.root / ".locks" / name).touch()
    found = recovery.unfinished(campaign, recovery.suspects(campaign))
    assert [each.id for each in found] == ["e007", *names[-20:]]
