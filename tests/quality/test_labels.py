import pytest

from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.edits import parse_edit
from tests.quality import good
from tests.quality.good import findings, kind, only, seconds
from tests.support.synthetic import START_NS, ns


@pytest.fixture
def add(tmp_path):
    campaign = good.new_campaign(tmp_path / "campaign")
    return lambda *marks, **options: good.add(campaign, marks=marks, **{"seconds": 3} | options)


def worded(add, text):
    second = 1, "segment", {"segment": "grasp", "instruction": text}
    return add(second, (2, "segment", {"segment": "place", "instruction": "Put it down"}))


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("TODO", "fail"),
        ("Grasp the {object}", "fail"),
        ("<describe the step>", "fail"),
        ("Your task description here.", "fail"),
        ("", "warn"),
        ("segment 2", "warn"),
        ("???", "warn"),
    ],
)
def test_language_that_is_none(add, text, severity):
    episode = worded(add, text)
    found = only(episode)
    assert kind(found) == ("labels.language", severity, None)
    assert seconds(found, episode) == (1, 2)


@pytest.mark.parametrize("text", ["Grasp", "Tick the todo list", "掴む", "抓", "Test the switch"])
def test_short_or_foreign_language_is_language(add, text):
    assert findings(worded(add, text)) == ()


def test_a_campaign_can_name_its_own_placeholders(add):
    found = only(worded(add, "Do the thing."), labels={"placeholders": ["do the thing"]})
    assert found.severity == "fail"


def test_a_well_recorded_failure_passes(add):
    slip = (0.95, "failure", {"cause": "slip"})
    assert findings(add((0.9, "segment"), slip, seconds=1, outcome="failure")) == ()
    assert findings(add(slip, (1.5, "recovered"), outcome="recovered")) == ()


def test_a_failure_needs_its_cause_until_a_reviewer_gives_it(add):
    episode = add((1.2, "failure"), (1.8, "recovered"), outcome="recovered")
    found = only(episode)
    assert (found.check, seconds(found, episode)) == ("labels.cause", (1.2, 1.8))
    cause = {"kind": "cause", "failure": episode.timeline.failures[0].key, "cause": "slip"}
    annotate(episode, parse_edit(cause), "op1")
    assert findings(episode) == ()


def test_a_success_with_an_open_failure(add):
    assert only(add((1, "failure", {"cause": "slip"}))).check == "labels.outcome"


def test_a_double_press(add):
    episode = add((1, "segment"), (1.08, "segment"))
    found = only(episode)
    assert (found.check, found.value, seconds(found, episode)) == ("labels.short", 0.08, (1, 1.08))


def test_an_episode_that_is_over_at_once_is_one_finding(add):
    assert only(add(seconds=0.3)).value == 0.3


def test_the_sliver_that_a_trim_leaves_is_no_double_press(add):
    annotate(episode := add(), parse_edit({"kind": "trim", "end_ns": START_NS + ns(2.05)}), "op1")
    assert findings(episode) == ()


def test_a_step_that_has_no_time(add):
    annotate(episode := add((1, "segment")), parse_edit({"kind": "golden"}), "op1")
    found = only(episode.again())
    assert (found.check, "'place'" in found.message) == ("labels.uncovered", True)


def test_marks_out_of_order(add):
    found = only(add((2, "segment"), (2.1, "segment", {"stamp_ns": START_NS + ns(1)})))
    assert kind(found) == ("labels.uncovered", "fail", None)
