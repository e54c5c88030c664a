"""Which part of a bag each episode takes, and the marks that it gets."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from segment_marker.machine import Script
from segment_marker.marks import Mark, Outcome, new_episode_id
from segment_marker.timeline import build_timeline, standing
from teleop_recorder.campaign.importing.marked import SECOND_NS

ROLL_NS = SECOND_NS
_OUR_ID = re.compile(r"\d{8}-\d{6}-\d{3}-\w+")
_ENDINGS = ("end", "discard", "cut")
_LATE_START_NS = SECOND_NS // 10

Span = tuple[int, int]
"""Log times, half-open."""


@dataclass(frozen=True)
class Cut:
    id: str
    span: Span
    marks: list[Mark]

    @property
    def start(self) -> Mark:
        return next(mark for mark in standing(self.marks) if mark.kind == "start")


def content_id(log_ns: int, digest: str) -> str:
    """Like a recorded episode's, with content in place of chance."""
    return f"{new_episode_id(log_ns).rpartition('-')[0]}-{digest[:8]}"


def whole_cut(
    digest: str, extent: Span, script: Script, outcome: Outcome, simulated: Span | None
) -> Cut:
    """A bag with no marks is one episode of one segment. `simulated` is its simulation time."""
    episode_id = content_id(extent[0], digest)

    def mark(seq: int, end: int, **fields: Any) -> Mark:
        times = {"stamp_ns": (simulated or extent)[end], "wall_ns": simulated and extent[end]}
        return Mark(episode=episode_id, seq=seq, **(times | fields))

    told = {"task": script.task, "conditions": dict(script.conditions)}
    marks = [
        mark(0, 0, kind="start", segment=script.task, instruction=script.instruction, **told),
        # A discard can be reversed, and must not leave a success that nobody claimed.
        mark(1, 1, kind="end", outcome="interrupted" if outcome == "discarded" else outcome),
    ]
    if outcome == "discarded":
        marks.append(mark(2, 1, kind="discard"))
    return Cut(episode_id, extent, marks)


def marked_cuts(episodes: dict[str, list[Mark]], extent: Span, digest: str) -> dict[str, Cut]:
    """By the id in their marks. Those with no start, or outside `extent`, are left out."""
    starts = [
        next((mark for mark in standing(marks) if mark.kind == "start"), None)
        for marks in episodes.values()
    ]
    ordered = sorted(filter(None, starts), key=lambda mark: mark.log_ns)
    cuts = {}
    for number, start in enumerate(ordered):
        following = ordered[number + 1] if number + 1 < len(ordered) else None
        marks = list(episodes[start.episode])
        if build_timeline(marks).running:
            if following:
                at_ns, reason = following.log_ns, "another episode began"
            else:
                at_ns, reason = extent[1], "the bag ends here"
            marks.append(_our_mark(marks, start, at_ns, kind="cut", text=reason))
        end_ns = build_timeline(marks).end_ns
        ends = [m.log_ns for m in marks if m.stamp_ns == end_ns and m.kind in _ENDINGS]
        until_ns = max(min(ends, default=0), start.log_ns)
        if until_ns <= extent[0] or start.log_ns >= extent[1]:
            continue
        if start.log_ns < extent[0] - _LATE_START_NS:
            late = {"fault": "late_start", "text": "the bag begins after the start mark"}
            marks.append(_our_mark(marks, start, extent[0], kind="fault", **late))
        episode_id = start.episode
        if not _OUR_ID.fullmatch(episode_id):
            # Another tool's `take-1` is neither unique nor in order.
            own = hashlib.sha256(f"{digest}{episode_id}".encode()).hexdigest()
            episode_id = content_id(start.log_ns, own)
            marks = [mark.model_copy(update={"episode": episode_id}) for mark in marks]
        span = max(start.log_ns - ROLL_NS, extent[0]), min(until_ns + ROLL_NS + 1, extent[1])
        cuts[start.episode] = Cut(episode_id, span, marks)
    return cuts


def _our_mark(marks: list[Mark], start: Mark, log_ns: int, **fields: Any) -> Mark:
    fields["stamp_ns"] = log_ns
    if start.wall_ns is not None:
        # No mark gives the simulation's time here, so it is taken to keep the wall's pace.
        last = max([start, *(m for m in marks if m.log_ns <= log_ns)], key=lambda m: m.log_ns)
        fields |= {"stamp_ns": max(last.stamp_ns + log_ns - last.log_ns, 0), "wall_ns": log_ns}
    seq = max((mark.seq + 1 for mark in marks if mark.by == "recorder"), default=0)
    return Mark(episode=start.episode, by="recorder", seq=seq, **fields)
