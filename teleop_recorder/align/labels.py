"""What an episode's marks say about each row."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from segment_marker.messages import ArmsState
from segment_marker.timeline import Timeline
from teleop_recorder.align.result import Labels, Times

_NEVER = np.iinfo(np.int64).max


def label_rows(
    timeline: Timeline,
    true_ns: Times,
    arms: Sequence[ArmsState] = (),
    by_policy: bool = False,
    finishes: bool = True,
) -> Labels:
    """`by_policy` says who drives outside interventions, where `arms` does not."""
    assert timeline.start_ns is not None and timeline.end_ns is not None
    # A row's frame can be just outside the episode's marks.
    times = np.maximum.accumulate(np.clip(true_ns, timeline.start_ns, timeline.end_ns - 1))
    starts = np.maximum.accumulate([each.start_ns for each in timeline.segments])
    segment = starts.searchsorted(times, "right") - 1

    # A failure that is recovered from in the same instant keeps its lead-up.
    recoveries = sorted(
        max(each.recovered_ns, each.at_ns + 1) for each in timeline.failures if each.recovered_ns
    )

    def during(first_ns: int, until_ns: int | None) -> slice:
        return slice(*times.searchsorted([first_ns, _NEVER if until_ns is None else until_ns]))

    def row_at(at_ns: int) -> int:
        return min(int(times.searchsorted(at_ns)), len(times) - 1)

    def lead_up_to(at_ns: int) -> slice:
        # A failure that is marked at the instant a segment begins belongs to the one before.
        begun, recovered = int(starts.searchsorted(at_ns)), bisect_right(recoveries, at_ns)
        began = [*starts[max(begun - 1, 0) : begun], *recoveries[max(recovered - 1, 0) : recovered]]
        return during(max(began, default=at_ns), at_ns)

    failure, recovering, lead_up, intervention = np.zeros((4, len(times)), bool)
    cause = np.full(len(times), "", object)
    for each in reversed(timeline.failures):
        before = lead_up_to(each.at_ns)
        failure[row_at(each.at_ns)] = lead_up[before] = True
        cause[before] = each.cause or ""
    for each in timeline.failures:
        after = during(each.at_ns, each.recovered_ns)
        recovering[after] = True
        cause[after] = cause[row_at(each.at_ns)] = each.cause or ""
    if finishes and timeline.ended_as == "failure":
        lead_up[lead_up_to(timeline.end_ns)] = True
    for taken in timeline.interventions:
        intervention[during(taken.start_ns, taken.end_ns)] = True
    driven = ~intervention & by_policy
    if states := sorted(arms, key=lambda state: state.stamp_ns):
        policy = np.array([False, *(state.control == "policy" for state in states)])
        driven = policy[np.searchsorted([state.stamp_ns for state in states], times, "right")]
    return Labels(
        segment=segment,
        instruction=[timeline.segments[each].instruction for each in segment.tolist()],
        failure=failure,
        recovering=recovering,
        lead_up=lead_up,
        cause=cause.tolist(),
        intervention=intervention,
        by_policy=driven,
        interjections=[(row_at(each.at_ns), each.text) for each in timeline.interjections],
    )
