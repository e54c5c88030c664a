import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Entry
from teleop_recorder.campaign.edits import parse_edit
from teleop_recorder.campaign.locks import Lock
from teleop_recorder.quality import coverage, gate, judging
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.peers import Relations
from tests.quality import good
from tests.support import synthetic as s

PEERS = 3


@pytest.fixture
def campaign(tmp_path):
    return good.new_campaign(tmp_path / "campaign", checks={"integrity.copy": "off"}, peers=PEERS)


def fill(campaign, *lengths):
    return [good.add(campaign, seconds=each) for each in lengths]


@pytest.fixture
def work(monkeypatch):
    """Gives one family costly work and a comparison: an episode twice its peers' length fails."""
    done = SimpleNamespace(examined=[], computed=[])

    def inspect(subject):
        def compute():
            done.computed.append(subject.episode.id)
            return {"frames": np.arange(3)}

        done.examined.append(subject.episode.id)
        assert subject.remember("costly", compute)["frames"].tolist() == [0, 1, 2]
        subject.measures["coverage"] = subject.span[1] - subject.span[0]
        return ()

    def compare(report, peers, _):
        usual = [each.measures["coverage"] for each in peers]
        if usual and report.measures["coverage"] > 2 * np.median(usual):
            yield Finding("coverage.viewpoints", "fail", None, f"against {[p.id for p in peers]}")

    monkeypatch.setattr(coverage, "inspect", inspect)
    monkeypatch.setattr(coverage, "compare", compare, raising=False)
    return done


def configured(campaign, **quality):
    told = yaml.safe_load(campaign.file.read_text())
    told["quality"] |= quality | {"checks": told["quality"]["checks"] | quality.get("checks", {})}
    campaign.file.write_text(yaml.safe_dump(told))
    return Campaign(campaign.root)


def stored_verdicts(campaign):
    with Catalog(campaign) as catalog:
        return [each.gate for each in catalog.entries()]


def test_only_what_changed_is_examined_again(campaign, work):
    first, second = fill(campaign, 1, 1)
    assert gate.check(campaign) == gate.check(campaign)
    assert work.examined == [first.id, second.id]
    os.utime(next(second.folder.glob("*.mcap")))
    gate.check(campaign)
    assert work.examined[2:] == work.computed[2:] == [second.id]


def test_costly_work_outlives_edits_and_settings_but_not_the_code(campaign, work, monkeypatch):
    (episode,) = fill(campaign, 2)
    gate.check(campaign)
    annotate(episode, parse_edit({"kind": "trim", "start_ns": s.START_NS + s.ns(0.5)}), "op1")
    assert gate.stored_report(campaign, episode.id) is None
    (report,) = gate.check(campaign)
    assert report.start_ns == s.START_NS + s.ns(0.5)
    assert gate.stored_report(campaign, episode.id) == report
    gate.check(configured(campaign, timing={"gap_warn_ms": 50}))
    assert (len(work.examined), len(work.computed)) == (3, 1)
    monkeypatch.setattr(judging, "code_version", lambda *_: "newer")
    gate.check(campaign)
    assert len(work.computed) == 2


def test_no_verdict_depends_on_order_or_on_the_cache(campaign, work):
    ids = [each.id for each in fill(campaign, 3, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1)]
    expected = gate.check(campaign, use_cache=False)
    assert [n for n, each in enumerate(expected) if each.verdict == "fail"] == [0, 5]
    for report in expected:
        shutil.rmtree(campaign.root / ".cache")
        work.examined.clear()
        assert gate.check(campaign, [report.id]) == [report]
        assert len(work.examined) <= 2 * PEERS + 1
    assert [gate.check(campaign, [each])[0] for each in reversed(ids)] == expected[::-1]
    assert gate.check(campaign) == expected


def test_a_new_episode_revises_only_a_tasks_first_verdicts(campaign, work):
    for length in (3, 1, 1, 1, 1):
        (episode,) = fill(campaign, length)
        gate.check(campaign, [episode.id])
    assert stored_verdicts(campaign) == ["fail", "pass", "pass", "pass", "pass"]
    assert len(work.examined) == 5


def test_the_gate_of_an_export_agrees_after_peers_have_gone(campaign, work):
    episodes = fill(campaign, 3, 1, 1)
    gate.check(campaign)
    for each in episodes[1:]:
        shutil.rmtree(each.folder)
    with Catalog(campaign) as catalog:
        catalog.refresh()
        assert catalog.entries()[0].gate == "fail"
        gate.ensure_checked(campaign, catalog, [episodes[0].id])
    assert stored_verdicts(campaign) == ["pass"]


def test_a_new_catalog_gets_the_stored_verdicts(campaign, work):
    fill(campaign, 1, 1)
    gate.check(campaign)
    (campaign.root / ".cache/catalog.sqlite").unlink()
    with Catalog(campaign) as catalog:
        catalog.refresh()
        gate.ensure_checked(campaign, catalog, None)
    assert (stored_verdicts(campaign), len(work.examined)) == (["pass", "pass"], 2)


@given(st.lists(st.booleans(), max_size=12), st.integers(0, 5))
def test_peers_are_the_nearest_before_or_else_the_first(discarded, count):
    entries = [
        Entry(f"{n:02}", "", "", outcome="discarded" if each else "success")
        for n, each in enumerate(discarded)
    ]
    relations = Relations(entries, count)
    for entry in entries:
        others = [each for each in entries if each.outcome == "success" and each != entry]
        before = [each for each in others if each.id < entry.id]
        expected = before[len(before) - count :] if len(before) >= count else others[:count]
        assert relations.peers(entry) == expected


@pytest.mark.parametrize("how", ["junk", "cut", "speckled"])
def test_a_damaged_cache_changes_nothing(campaign, work, how):
    episode, _ = fill(campaign, 3, 1)
    expected = gate.check(campaign)
    for path in (
        (campaign.root / ".cache").glob("quality*/*"),
        (campaign.root / ".cache").glob("q*e"),
    ):
        for each in path:
            content = bytearray(each.read_bytes())
            content[-20::-4096] = bytes(len(content[-20::-4096]))
            each.write_bytes({"junk": b"junk" * 999, "cut": content[:-60]}.get(how, content))
    annotate(episode, parse_edit({"kind": "golden", "golden": True}), "op1")
    assert gate.check(campaign) == expected


def test_a_cache_that_vanishes_midway(campaign, work):
    fill(campaign, 3, 1, 1)
    expected = gate.check(campaign, use_cache=False)

    def vanish(*_):
        shutil.rmtree(campaign.root / ".cache", ignore_errors=True)

    assert gate.check(campaign, progress=vanish) == expected


def test_a_cache_that_cannot_be_written(campaign, work):
    fill(campaign, 3, 1)
    (campaign.root / ".cache").write_text("not a folder")
    assert [each.verdict for each in gate.check(campaign)] == ["fail", "pass"]


def test_several_checks_at_once(campaign, work):
    fill(campaign, 3, 1, 1)
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(gate.check, [campaign] * 3))
    assert results == [gate.check(campaign, use_cache=False)] * 3


def test_forgetting_leaves_no_trace(campaign, work):
    gone, kept = fill(campaign, 1, 1)
    gate.check(campaign)
    gate.forget(campaign, [gone.id])
    cache = campaign.root / ".cache"
    assert [each.name for each in (cache / "quality").iterdir()] == [kept.id]
    assert gone.id.encode() not in (cache / "quality.sqlite").read_bytes()


def test_a_bug_in_a_check_fails_loudly_and_is_not_kept(campaign, monkeypatch, caplog):
    fill(campaign, 1)
    with monkeypatch.context() as broken:
        broken.setattr(coverage, "inspect", lambda _: [1 / 0])
        ((finding,),) = (each.findings for each in gate.check(campaign))
        assert (finding.check, finding.severity) == ("gate.error", "fail")
        assert "ZeroDivisionError" in finding.message and "Traceback" in caplog.text
        assert gate.check(configured(campaign, checks={"coverage": "off"}))[0].verdict == "pass"
    assert gate.check(campaign)[0].verdict == "pass"


def test_an_episode_that_is_being_recorded_is_skipped(campaign):
    done, open_one = fill(campaign, 1, 1)
    (open_one.folder / "metadata.yaml").unlink()
    with Lock(campaign, open_one.id):
        assert [each.id for each in gate.check(campaign)] == [done.id]
    (finding,) = gate.check(campaign)[1].findings
    assert "teleop recover" in finding.advice


def test_overrides(campaign):
    good.add(campaign, streams={"head": s.camera(drop=[(1, 1.12)])})

    def verdict(**quality):
        return gate.check(configured(campaign, **quality))[0].verdict

    assert verdict() == "warn"
    assert verdict(timing={"gap_fail_ms": 100}) == "fail"
    assert verdict(timing={"gap_warn_ms": 180}) == "pass"
    assert verdict(timing={}, checks={"timing": "fail"}) == "fail"
    assert verdict(checks={"Timing.Gap": False}) == "pass"


def test_no_override_passes_what_cannot_be_exported(campaign):
    good.add(campaign, streams={"head": s.camera(drop=[(1, 1.5)])})
    (report,) = gate.check(configured(campaign, checks={"timing.gap": "off"}))
    assert [(each.check, each.stream) for each in report.findings] == [("rows.refused", "head")]


def test_typos_get_suggestions(campaign):
    checks = {"timing.gaps": "off", "rows.refused": "off"}
    with pytest.raises(TeleopError) as error:
        gate.check(configured(campaign, checks=checks, timing={"gap_warn": 1}))
    for words in ("did you mean 'timing.gap'", "did you mean 'gap_warn_ms'", "always fails"):
        assert words in str(error.value)
