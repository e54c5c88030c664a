"""What an episode's marks say about each row."""

from collections.abc import Sequence

import numpy as np

from segment_marker.messages import ArmsState
from segment_marker.timeline import Timeline
from teleop_recorder.align.result import Flags, Labels, Times

_NEVER = np.iinfo(np.int64).max


def label_rows(
    timeline: Timeline, true_ns: Times, arms: Sequence[ArmsState] = (), by_policy: bool = False
) -> Labels:
    """`by_policy` says who drives outside interventions, where `arms` does not."""
    assert timeline.start_ns is not None and timeline.end_ns is not None
    # A row's frame can be just outside the episode's marks.
    times = np.clip(true_ns, timeline.start_ns, timeline.end_ns - 1)
    starts = np.maximum.accumulate([each.start_ns for each in timeline.segments])
    segment = starts.searchsorted(times, "right") - 1

    def during(first_ns: int, until_ns: int | None) -> Flags:
        return (times >= first_ns) & (times < (_NEVER if until_ns is None else until_ns))

    def row_at(at_ns: int) -> int:
        return min(int(times.searchsorted(at_ns)), len(times) - 1)

    def lead_up_to(at_ns: int) -> Flags:
        # A failure that is marked at the instant a segment begins belongs to the one before.
        began = [int(each) for each in starts if each < at_ns]
        began += [f.recovered_ns for f in timeline.failures if f.at_ns < at_ns and f.recovered_ns]
        return during(max((each for each in began if each <= at_ns), default=at_ns), at_ns)

    failure, recovering, lead_up, intervention = np.zeros((4, len(times)), bool)
    cause = np.full(len(times), "", object)
    for each in reversed(timeline.failures):
        failure[row_at(each.at_ns)] = True
        lead_up |= (before := lead_up_to(each.at_ns))
        cause[before] = each.cause or ""
    for each in timeline.failures:
        recovering |= (after := during(each.at_ns, each.recovered_ns))
        cause[after] = cause[row_at(each.at_ns)] = each.cause or ""
    if timeline.ended_as == "failure":
        lead_up |= lead_up_to(timeline.end_ns)
    for taken in timeline.interventions:
        intervention |= during(taken.start_ns, taken.end_ns)
    driven = np.full(len(times), by_policy and not arms) & ~intervention
    for state in sorted(arms, key=lambda state: state.stamp_ns):
        driven[times >= state.stamp_ns] = state.control == "policy"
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
