"""Marks from anywhere fold into a timeline that can be labelled, and that a node can go on from."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from segment_marker.machine import Machine
from segment_marker.marks import Kind, Mark
from segment_marker.prompts import describe
from segment_marker.script import Script, Step
from segment_marker.timeline import build_timeline
from segment_marker.wire import MAX_BYTES
from teleop_recorder.align.labels import label_rows
from tests.fuzz.mutation import damaged

TEXTS = {"segment": "s", "instruction": "i", "text": "t", "outcome": "failure", "fault": "damaged"}
START = Mark(episode="e", seq=0, kind="start", stamp_ns=5, **TEXTS)
ACTIONS = ["advance", "skip", "fail", "cause:slip", "abort", "undo", "discard", "intervene"]
STEPS = Step("a", "a"), Step("b", "b", optional=True), Step("c", "c", again=1), Step("d", "d")


@st.composite
def marks(draw):
    """In no sensible order, as from a damaged or a foreign bag."""
    made = [START] if draw(st.integers(0, 4)) else []
    for kind in draw(st.lists(st.sampled_from(Kind.__args__), max_size=10)):
        numbers = {key: draw(st.integers(0, 12)) for key in ("seq", "stamp_ns", "target", "step")}
        by = "recorder" if kind in ("fault", "cut") else "operator"
        cause = draw(st.sampled_from(["slip"] + [None] * (kind != "cause")))
        made.append(Mark(episode="e", by=by, kind=kind, cause=cause, **numbers, **TEXTS))
    return list({mark.key: mark for mark in reversed(made)}.values())


@given(damaged(START.to_json().encode()))
def test_damaged_text_is_a_mark_or_one_line(text):
    try:
        mark = Mark.from_json(text)
    except TeleopError as error:
        assert "\n" not in str(error)
    else:
        assert Mark.from_json(mark.to_json()) == mark


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("text", f'"{"a" * MAX_BYTES}"', "over the limit"),
        ("protocol", '{"a":' * 10_000 + "1" + "}" * 10_000, "recursion limit"),
        ("stamp_ns", 2**63, "stamp_ns"),
        ("version", 2, "upgrade"),
    ],
    ids=["size", "nesting", "stamp", "version"],
)
def test_a_mark_past_a_limit_is_refused(field, value, cause):
    rest = json.dumps(START.model_dump(exclude={field}))
    with pytest.raises(TeleopError, match=cause):
        Mark.from_json(f'{{"{field}": {value}, {rest[1:]}')


@given(marks(), st.randoms())
def test_a_timeline_is_whole_whatever_the_order(marks, random):
    timeline = build_timeline(marks)
    assert build_timeline(random.sample(marks * 2, 2 * len(marks))) == timeline
    if timeline.end_ns is None:
        return
    bounds = [timeline.start_ns, *(each.end_ns for each in timeline.segments)]
    assert bounds == sorted(bounds) and bounds[-1] == timeline.end_ns
    assert bounds[:-1] == [each.start_ns for each in timeline.segments]
    assert all(each.start_ns <= each.end_ns for each in timeline.interventions)
    assert all(f.recovered_ns is None or f.at_ns <= f.recovered_ns for f in timeline.failures)
    if timeline.end_ns > timeline.start_ns:
        labels = label_rows(timeline, np.arange(14))
        assert labels.segment.min() >= 0 and labels.failure.any() == bool(timeline.failures)


@given(marks(), st.lists(st.sampled_from(ACTIONS), max_size=8))
def test_a_restarted_node_can_go_on_from_any_marks(marks, actions):
    machine = Machine(Script("task", "do", STEPS), lambda: "next")
    machine.resume(marks)
    for second, action in enumerate(actions, 1):
        machine.press(action, second * 10**9)
        facts = {"suggestion": None, "waiting_for": [], "arms": None}
        assert describe(machine, None, machine.can_skip, facts).state == machine.state
