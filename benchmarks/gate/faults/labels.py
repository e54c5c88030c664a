"""Language and marks that say nothing, or say what did not happen."""

import copy
from itertools import pairwise

import numpy as np

from benchmarks.gate.faults.case import Case, fault, span
from tests.support.synthetic import ns


def _segments(take):
    """The plan and the span in seconds of each."""
    edges = [0, *(mark[0] for mark in take.marks if mark[1] == "segment"), take.seconds]
    return list(zip(take.plan["segments"], pairwise(edges), strict=False))


def _several(take):
    return len(_segments(take)) > 1


def _grasp(take):
    return next((where for plan, where in _segments(take) if plan["name"] == "grasp"), None)


def _resegmented(take, starts, words=None):
    """`starts` are those of the segments after the first; `words` replace their instructions."""
    marks = [mark for mark in take.marks if mark[1] != "segment"]
    for number, (at, plan) in enumerate(zip(starts, take.plan["segments"][1:], strict=False), 1):
        text = (words or {}).get(number, plan["instruction"].replace("{object}", "red cube"))
        marks.append((at, "segment", {"segment": plan["name"], "instruction": text}))
    return take.but(marks=tuple(marks))


def _starts(take):
    return [where[0] for _, where in _segments(take)[1:]]


@fault("labels", "", "TODO", "test", "task description here", "-")
def placeholder_task(take, text, _):
    plan = copy.deepcopy(take.plan) | {"instruction": text}
    return Case(take.but(plan=plan))


@fault("labels", "", "TODO", "Grasp the {object}", needs=_several)
def placeholder_segment(take, text, _):
    where = tuple(map(ns, _segments(take)[1][1]))
    return Case(_resegmented(take, _starts(take), {1: text}), span=where)


@fault("labels", "", "no language", "marks lost", needs=_several)
def uncovered_time(take, how, _):
    """The last segment has no words, or no mark, so the one before runs on to the end."""
    starts = _starts(take)
    if how == "marks lost":
        seq = 1 + sum(mark[0] < starts[-1] for mark in take.marks)
        return Case(take.but(marks=(*take.marks, (starts[-1] + 0.01, "retract", {"target": seq}))))
    return Case(
        _resegmented(take, starts, {len(starts): ""}), span=(ns(starts[-1]), ns(take.seconds))
    )


@fault("labels", "s", 0.03, 0.1, 0.2, needs=_several)
def short_segment(take, seconds, _):
    """A pedal pressed twice."""
    starts = [seconds, *_starts(take)[1:]]
    return Case(_resegmented(take, starts), span=(0, ns(seconds)))


@fault("labels", "", "recovered", "failure")
def failure_without_cause(take, outcome, random):
    start_s, end_s = (each / 1e9 for each in span(take, random, 1))
    marks = [mark for mark in take.marks if mark[1] == "segment"] + [(start_s, "failure")]
    marks += [(end_s, "recovered")] if outcome == "recovered" else []
    return Case(take.but(marks=tuple(marks), outcome=outcome))


@fault("labels", "", "never closes", "marked too early", needs=_grasp)
def contradicted_grasp(take, how, _):
    start_s, end_s = _grasp(take)
    if how == "marked too early":
        early = [0.35 * start_s, 0.75 * start_s]
        return Case(_resegmented(take, early), span=tuple(map(ns, early)))
    streams = {}
    for arm, settings in take.rig["arms"].items():
        column = len(settings["joints"]) - 1
        for name in {f"{arm}.state", f"{arm}.action", f"{arm}.leader"} & take.streams.keys():
            values = (stream := take.streams[name]).values.copy()
            values[:, column] = np.maximum.accumulate(values[:, column])
            streams[name] = stream.but(values=values)
    return Case(take.with_streams(streams), span=(ns(start_s), ns(end_s)))
