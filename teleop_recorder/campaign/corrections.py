"""Edits to a finished timeline. Each either applies whole, or raises and changes nothing."""

from dataclasses import replace
from typing import TypeVar

from segment_marker.errors import TeleopError
from segment_marker.timeline import Failure, Intervention, Segment, Timeline
from teleop_recorder.campaign import edits

Keyed = TypeVar("Keyed", Segment, Failure)


def span_of(timeline: Timeline) -> tuple[int, int]:
    if timeline.start_ns is None or timeline.end_ns is None:
        raise TeleopError("the episode has no start or no end")
    return timeline.start_ns, timeline.end_ns


def find(things: list[Keyed], key: str, what: str) -> Keyed:
    for each in things:
        if each.key == key:
            return each
    raise TeleopError(f"the episode has no {what} {key!r}; it may have been removed")


def move_boundary(timeline: Timeline, edit: edits.Boundary) -> None:
    before, segment = _with_previous(timeline, edit.segment, "trim the episode to move its start")
    _require(timeline, edit.at_ns, before.start_ns + 1, _end(segment) - 1, "the boundary")
    before.end_ns = segment.start_ns = edit.at_ns


def split(timeline: Timeline, edit: edits.Split, key: str) -> None:
    start_ns, end_ns = span_of(timeline)
    _require(timeline, edit.at_ns, start_ns + 1, end_ns - 1, "a new segment")
    number = sum(each.start_ns <= edit.at_ns for each in timeline.segments)
    before = timeline.segments[number - 1]
    if before.start_ns == edit.at_ns:
        raise TeleopError(f"{before.name} begins there already")
    new = Segment(edit.name, edit.instruction, edit.at_ns, before.end_ns, key)
    timeline.segments.insert(number, new)
    before.end_ns = edit.at_ns


def merge(timeline: Timeline, edit: edits.Merge) -> None:
    before, segment = _with_previous(timeline, edit.segment, "there is none before it to join")
    before.end_ns = segment.end_ns
    timeline.segments = [each for each in timeline.segments if each is not segment]


def set_failure(timeline: Timeline, edit: edits.SetFailure, key: str) -> None:
    start_ns, end_ns = span_of(timeline)
    _require(timeline, edit.at_ns, start_ns, end_ns, "the failure")
    if edit.recovered_ns is not None:
        _require(timeline, edit.recovered_ns, edit.at_ns, end_ns, "the recovery")
    if edit.failure is None:
        timeline.failures.append(failure := Failure(-1, edit.at_ns, None, key=key))
    else:
        failure = find(timeline.failures, edit.failure, "failure")
    failure.at_ns, failure.recovered_ns = edit.at_ns, edit.recovered_ns
    failure.cause = edit.cause or failure.cause
    timeline.failures.sort(key=lambda each: each.at_ns)
    _name_the_ending(timeline)


def remove_failure(timeline: Timeline, edit: edits.RemoveFailure) -> None:
    failure = find(timeline.failures, edit.failure, "failure")
    timeline.failures = [each for each in timeline.failures if each is not failure]
    _name_the_ending(timeline)


def set_outcome(timeline: Timeline, edit: edits.SetOutcome, key: str) -> None:
    if edit.outcome != "discarded":
        end_ns = span_of(timeline)[1]
        timeline.ended_as = edit.outcome
    timeline.discarded, timeline.held_for_review = edit.outcome == "discarded", False
    still_open = [each for each in timeline.failures if each.recovered_ns is None]
    if edit.outcome == "success":
        # A failure with no recovery is what `abort` left, and the reviewer says it was none.
        timeline.failures = [each for each in timeline.failures if each.recovered_ns is not None]
        _name_the_ending(timeline)
    elif edit.outcome == "recovered":
        for each in still_open:
            each.recovered_ns = end_ns
    elif edit.outcome == "failure" and not still_open:
        timeline.failures.append(Failure(-1, end_ns, None, key=key))


def trim_span(timeline: Timeline, edit: edits.Trim) -> tuple[int, int] | None:
    """None for a trim that keeps everything."""
    whole = span_of(timeline)
    start_ns = whole[0] if edit.start_ns is None else edit.start_ns
    end_ns = whole[1] if edit.end_ns is None else edit.end_ns
    _require(timeline, start_ns, whole[0], whole[1] - 1, "the trim's start")
    _require(timeline, end_ns, start_ns + 1, whole[1], "the trim's end")
    return None if (start_ns, end_ns) == whole else (start_ns, end_ns)


def trimmed(timeline: Timeline, start_ns: int, end_ns: int) -> Timeline:
    def clip(at_ns: int) -> int:
        return min(max(at_ns, start_ns), end_ns)

    def overlaps(each: Segment | Intervention) -> bool:
        return each.start_ns < end_ns and _end(each) > start_ns

    segments = list(filter(overlaps, timeline.segments))
    # A failure is marked after it happens, so one just past the end still has its lead-up inside.
    failures = [
        replace(each, at_ns=clip(each.at_ns), recovered_ns=until and clip(until))
        for each in timeline.failures
        if ((until := each.recovered_ns) is None or until > start_ns)
        and each.at_ns <= _end(segments[-1])
    ]
    kept = replace(
        timeline,
        start_ns=start_ns,
        end_ns=end_ns,
        segments=[replace(s, start_ns=clip(s.start_ns), end_ns=clip(_end(s))) for s in segments],
        failures=failures,
        interventions=[
            Intervention(clip(each.start_ns), clip(_end(each)))
            for each in filter(overlaps, timeline.interventions)
        ],
        interjections=[each for each in timeline.interjections if start_ns <= each.at_ns < end_ns],
    )
    if len(failures) < len(timeline.failures):
        _name_the_ending(kept)
    return kept


def _end(each: Segment | Intervention) -> int:
    return each.start_ns if each.end_ns is None else each.end_ns


def _name_the_ending(timeline: Timeline) -> None:
    if timeline.ended_as in ("success", "recovered"):
        timeline.ended_as = "recovered" if timeline.failures else "success"


def _with_previous(timeline: Timeline, key: str, advice: str) -> tuple[Segment, Segment]:
    segment = find(timeline.segments, key, "segment")
    number = [each.key for each in timeline.segments].index(key)
    if not number:
        raise TeleopError(f"{segment.name} is the first segment: {advice}")
    return timeline.segments[number - 1], segment


def _require(timeline: Timeline, at_ns: int, first_ns: int, last_ns: int, what: str) -> None:
    if not first_ns <= at_ns <= last_ns:
        zero_ns = span_of(timeline)[0]
        at, first, last = (f"{(each - zero_ns) / 1e9:.3f} s" for each in (at_ns, first_ns, last_ns))
        raise TeleopError(f"{what} must be between {first} and {last}, not at {at}")
