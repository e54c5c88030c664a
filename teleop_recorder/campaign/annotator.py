"""Annotations in a person's terms: seconds from the start mark, and segments by name or number."""

from collections.abc import Callable
from functools import partial
from typing import Any

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import annotations
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.consent import operator_id, require
from teleop_recorder.campaign.corrections import span_of
from teleop_recorder.campaign.edits import Annotation, parse_edit
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.config.protocol import choose

Which = str | int
"""A segment's name, or its number from 1."""
_ROUNDING_NS = 5_000_000
"""`teleop show` prints hundredths of a second, so an end that is copied from it may be past."""


class Annotator:
    """Each method appends one annotation and gives it, or raises TeleopError and writes nothing."""

    def __init__(self, episode: Episode, author: str) -> None:
        self.episode, self.author = episode.again(), operator_id(author)
        if episode.header:
            require(Campaign(episode.folder.parent.parent), episode.header.operator)
        self._seen = self.episode.revision
        self._own: set[str] = set()

    def boundary(self, segment: Which, at: float) -> Annotation:
        """Move the start of a segment."""
        return self._add("boundary", segment=self._segment(segment), at_ns=self._ns(at))

    def split(self, at: float, name: str, instruction: str) -> Annotation:
        """Begin a new segment."""
        return self._add("split", at_ns=self._ns(at), name=name, instruction=instruction)

    def merge(self, segment: Which) -> Annotation:
        """Join a segment to the one before it."""
        return self._add("merge", segment=self._segment(segment))

    def language(
        self, instruction: str, segment: Which | None = None, name: str | None = None
    ) -> Annotation:
        """Correct the episode's instruction, or a segment's instruction and name."""
        if name and segment is None:
            raise TeleopError("only a segment has a name: say which")
        key = self._segment(segment)
        return self._add("language", segment=key, instruction=instruction, name=name)

    def outcome(self, outcome: str) -> Annotation:
        """Set the outcome: success, recovered, failure, interrupted or discarded."""
        now = self.episode.untrimmed
        stays = now.outcome == "recovered" and any(each.recovered_ns for each in now.failures)
        if stays and outcome.strip().lower() == "success":
            raise TeleopError("it recovered from a failure: if that was none, remove the failure")
        return self._add("outcome", outcome=outcome)

    def failure(
        self,
        at: float,
        cause: str | None = None,
        recovered: float | None = None,
        number: int | None = None,
    ) -> Annotation:
        """Add a failure, or give new times to the one with this number."""
        key = None if number is None else self._failure(number)
        times = {"at_ns": self._ns(at), "recovered_ns": self._ns(recovered)}
        return self._add("failure", failure=key, cause=cause, **times)

    def remove_failure(self, number: int | None = None) -> Annotation:
        """Say that a marked failure was none."""
        return self._add("remove_failure", failure=self._failure(number))

    def cause(self, cause: str, number: int | None = None) -> Annotation:
        """Correct a failure's cause."""
        return self._add("cause", failure=self._failure(number), cause=cause)

    def trim(self, start: float | None = None, end: float | None = None) -> Annotation:
        """Keep only this time. It replaces an earlier trim."""
        return self._add("trim", start_ns=self._ns(start), end_ns=self._ns(end))

    def rationale(self, segment: Which, text: str) -> Annotation:
        """Say why a phase was done as it was."""
        return self._add("rationale", segment=self._segment(segment), text=text)

    def reason(self, text: str) -> Annotation:
        """Say why the attempt worked or failed."""
        return self._add("reason", text=text)

    def counterfactual(self, text: str) -> Annotation:
        """Say what would have changed the outcome."""
        return self._add("counterfactual", text=text)

    def grasp(self, text: str, segment: Which | None = None) -> Annotation:
        """Name the type of grasp."""
        return self._add("grasp", segment=self._segment(segment), text=text)

    def golden(self, golden: bool = True) -> Annotation:
        """Flag an exemplary episode."""
        return self._add("golden", golden=golden)

    def prefer(self, other: str, criterion: str = "better", tie: bool = False) -> Annotation:
        """Say that this episode is smoother, safer or better than another."""
        winner = "tie" if tie else "this"
        return self._add("preference", other=other, criterion=criterion, winner=winner)

    def accept(self, text: str = "") -> Annotation:
        """Close the review. The gate's verdict stands."""
        return self._add("decision", decision="accept", text=text)

    def reject(self, text: str = "") -> Annotation:
        """Close the review, and keep the episode out of every export."""
        return self._add("decision", decision="reject", text=text)

    def override(self, text: str) -> Annotation:
        """Close the review, and export the episode even if the gate fails it. Say why."""
        return self._add("decision", decision="override", text=text)

    def undo(self, annotation_id: str | None = None) -> Annotation:
        """Take back an annotation, by default your last."""
        return self._write(partial(annotations.undo, self.episode, self.author, annotation_id))

    def _add(self, kind: str, **fields: Any) -> Annotation:
        edit = parse_edit({"kind": kind, **fields})
        return self._write(partial(annotations.annotate, self.episode, edit, self.author))

    def _write(self, append: Callable[..., Annotation]) -> Annotation:
        """Others' lines count as unseen until a conflict has told of them."""
        try:
            made = append(seen=self._seen, own=self._own)
        except annotations.Conflict:
            self.episode = self.episode.again()
            self._seen = self.episode.revision
            raise
        self.episode = self.episode.again()
        self._own.add(made.id)
        return made

    def _ns(self, seconds: float | None) -> int | None:
        if seconds is None:
            return None
        start_ns, end_ns = span_of(self.episode.untrimmed)
        if not 0 <= seconds * 1e9 <= end_ns - start_ns + _ROUNDING_NS:
            length = (end_ns - start_ns) / 1e9
            raise TeleopError(f"{seconds} s is outside the episode, which lasts {length:.2f} s")
        return min(start_ns + round(seconds * 1e9), end_ns)

    def _segment(self, which: Which | None) -> str | None:
        if which is None:
            return None
        segments = self.episode.untrimmed.segments
        names = [each.name for each in segments]
        if isinstance(which, int) or (which.isdecimal() and which not in names):
            return segments[_index("segment", int(which), len(segments))].key
        name = choose("segment", which, dict.fromkeys(names))
        if names.count(name) > 1:
            numbers = ", ".join(str(n) for n, each in enumerate(names, 1) if each == name)
            raise TeleopError(f"several segments are called {name}: give one of {numbers}")
        return segments[names.index(name)].key

    def _failure(self, number: int | None) -> str:
        failures = self.episode.untrimmed.failures
        if number is None and len(failures) > 1:
            raise TeleopError(f"the episode has {len(failures)} failures: give the number of one")
        return failures[_index("failure", 1 if number is None else number, len(failures))].key


def _index(what: str, number: int, count: int) -> int:
    if not 1 <= number <= count:
        raise TeleopError(f"there is no {what} {number}: the episode has {count or 'none'}")
    return number - 1
