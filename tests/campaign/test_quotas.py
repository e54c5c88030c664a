import json
import random
from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teleop_recorder.campaign import consent
from teleop_recorder.campaign.annotator import Annotator
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.campaign.quotas import coverage, guide
from teleop_recorder.config.protocol import Protocol
from tests.campaign.test_catalog import SLIP, judge
from tests.support.process import teleop
from tests.support.synthetic import PROTOCOL, START_NS, add_episode, make_campaign

TASK = "cube_to_bowl"
CONDITIONS = {"object": ["a", "b", "c"], "scene": ["x", "y"], "lighting": ["bright", "dim"]}


def protocol(**quotas):
    return Protocol.model_validate(PROTOCOL | {"conditions": CONDITIONS, "quotas": quotas})


def obey(rules, count, fails=lambda: False, passes=lambda: True):
    """The entries of an operator who sets up whatever is suggested."""
    entries, current = [], {}
    for _ in range(count):
        suggestion = guide(rules, TASK, entries, current).suggestion
        current = current | suggestion.conditions
        failed = suggestion.staged or fails()
        entry = Entry("", "", "", task=TASK, conditions=current, staged=suggestion.staged)
        causes = (suggestion.cause or "slip",) * failed
        outcome, gate = "recovered" if failed else "success", "pass" if passes() else "fail"
        entries.append(entry._replace(outcome=outcome, gate=gate, causes=causes))
    return entries


def changes(entries, key):
    return len(list(groupby(each.conditions[key] for each in entries))) - 1


def test_every_cell_fills_with_no_episode_wasted_and_the_scene_rarely_changed():
    rules = protocol(targets=[{"over": list(CONDITIONS), "episodes": 10}])
    entries = obey(rules, 120)
    assert {cell.done for cell in coverage(rules, TASK, entries)[0].cells} == {10}
    assert changes(entries, "scene") <= 120 / 20 and changes(entries, "object") > 60
    done = guide(rules, TASK, entries, entries[-1].conditions)
    assert done.suggestion.conditions == {} and done.progress[0].done == done.progress[0].target


def test_separate_targets_fill_together():
    targets = [{"over": "object", "episodes": 20}, {"over": "scene", "episodes": 30}]
    rules = protocol(targets=[*targets, {"where": {"lighting": "dim"}, "episodes": 5}])
    tables = coverage(rules, TASK, obey(rules, 60))
    assert not any(cell.is_hole for table in tables for cell in table.cells)


def test_a_target_that_is_met_stays_balanced_while_another_is_not():
    rules = protocol(targets=[{"over": "object", "episodes": 2}, {"over": "scene", "episodes": 30}])
    objects, _ = coverage(rules, TASK, obey(rules, 60))
    assert [cell.done for cell in objects.cells] == [20, 20, 20]


def test_staged_failures_fall_on_every_condition():
    rules = protocol(targets=[{"over": "object", "episodes": 99}], failure_band=[1 / 6, 0.3])
    staged = Counter(each.conditions["object"] for each in obey(rules, 297) if each.staged)
    assert min(staged[each] for each in "abc") >= 8


@settings(max_examples=25)
@given(
    st.lists(st.sets(st.sampled_from(list(CONDITIONS)), min_size=1), min_size=1, max_size=3),
    st.integers(1, 8),
    st.integers(0, 99),
)
def test_each_usable_episode_fills_a_hole_until_there_is_none(groups, stay, seed):
    rules = protocol(targets=[{"over": sorted(each), "episodes": 2} for each in groups], stay=stay)
    chance = random.Random(seed)
    usable = [e for e in obey(rules, 40, passes=lambda: chance.random() > 0.2) if e.usable]
    missing = [
        sum(each.target - each.done for each in guide(rules, TASK, usable[:n], {}).progress)
        for n in range(len(usable) + 1)
    ]
    assert all(after < before or not before for before, after in zip(missing, missing[1:]))  # noqa: B905, RUF007


@pytest.mark.parametrize("natural", [0, 0.1, 0.5])
def test_staged_failures_bring_the_share_into_the_band(natural):
    chance = random.Random(1)
    entries = obey(protocol(), 200, fails=lambda: chance.random() < natural)
    share, staged = guide(protocol(), TASK, entries, {}).failure_share, [e.staged for e in entries]
    assert not any(staged[:3])
    if natural < 0.15:
        assert 0.15 <= share <= 0.25
        assert {e.causes[0] for e in entries if e.staged} <= {"slip", "misgrasp"}
    else:
        assert sum(staged) <= 1


def test_nothing_is_suggested_without_quotas():
    assert guide(Protocol.model_validate(PROTOCOL), TASK, [], {}).suggestion is None


def test_typos_in_quotas_are_named_together(tmp_path):
    quotas = {"slow": "objct", "targets": [{"where": {"object": "spnge"}, "episodes": 1}]}
    campaign = make_campaign(tmp_path / "c", PROTOCOL | {"quotas": quotas})
    error = teleop("status", campaign.root, code=2).stderr
    assert "did you mean 'object'" in error and "did you mean 'sponge'" in error
    assert protocol(failure_band=["10%", "0.3"]).quotas.failure_band == (0.1, 0.3)


def test_status_counts_only_what_can_be_used(tmp_path):
    quotas = {"targets": [{"over": "object", "episodes": 2}]}
    campaign = make_campaign(tmp_path / "c", PROTOCOL | {"quotas": quotas}, ["op1", "op2"])
    kinds = [{}, SLIP, {}, {"outcome": "interrupted"}, {"operator": "op2"}, {}]
    for minute, options in enumerate(kinds):
        add_episode(campaign, start_ns=START_NS + minute * 60 * 10**9, **options)
    Annotator(campaign.episodes()[5], "rev1").reject()
    judge(campaign, ["pass"], ["warn"], ["fail", "images.black"], ["pass"], ["pass"], ["pass"])
    consent.withdraw(campaign, "op2")
    (campaign.episodes_folder / "stray").mkdir()
    facts = json.loads(teleop("status", campaign.root, "--json").stdout)
    counts = [facts[key] for key in ("recorded", "usable", "reviewed", "without_consent")]
    assert counts == [7, 2, 1, 1] and facts["unreadable"][0]["id"] == "stray"
    assert facts["failures"]["share"] == 0.5 and facts["failures"]["causes"]["slip"] == 1
    assert facts["tasks"][0]["holes"] == [
        {"conditions": {"object": "sponge"}, "done": 0, "target": 2}
    ]
    assert facts["operators"][0]["per_hour"] == round(5 * 3600 / 302, 1)
    assert facts["backlog"]["by_expertise"] == {"annotator": 1, "task_expert": 1, "engineer": 2}
    assert facts["language"]["step_instructions"] == 3
    assert "50.0%, above the band of 15% to 25%" in teleop("status", campaign.root).stdout
