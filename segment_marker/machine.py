"""The button table as a pure state machine: actions and times in, marks out.

Apart from the cause and the next segment on show, all its state is the newest episode's marks, so
it can be rebuilt from them after a restart.
"""

from collections.abc import Callable, Iterable
from typing import Any

from segment_marker.marks import Kind, Mark
from segment_marker.messages import State
from segment_marker.script import Script, Step
from segment_marker.timeline import build_timeline, standing

GUARD_NS = 500_000_000
"""Presses this close to an episode's end are a foot's second tap, and are ignored."""

OTHER_CAUSE = "other"


class Machine:
    """Each method returns the marks that it made; none means that the press did nothing."""

    def __init__(self, script: Script, new_id: Callable[[], str]) -> None:
        self.script = script
        self.causes = tuple(dict.fromkeys((*script.causes, OTHER_CAUSE)))
        self.can_start = False
        self.operator: str | None = None
        self.staged = False
        """The next episode is to fail on purpose."""
        self._new_id = new_id
        self.resume([])

    def resume(self, marks: Iterable[Mark]) -> None:
        """Go on from the stored marks of the newest episode."""
        by_seq = {mark.seq: mark for mark in marks if mark.by == "operator"}
        self.marks = [by_seq[seq] for seq in sorted(by_seq)]
        self.episode = self.marks[0].episode if self.marks else None
        self.timeline = build_timeline(self.marks)
        self.shown_cause: str | None = None
        self.passed = 0
        """How many of the ways on from this segment `skip` has passed over."""

    @property
    def position(self) -> int:
        """The running segment's place among the script's steps."""
        begun = [mark for mark in standing(self.marks) if mark.kind in ("start", "segment")]
        return len(begun) - 1 if not begun or begun[-1].step is None else begun[-1].step

    @property
    def ahead(self) -> list[Step | None]:
        """What `advance` would begin, then what `skip` could reach. None is the end."""
        ways = self._ways if self.timeline.running else []
        return [None if way is None else self.script.steps[way] for way in ways]

    @property
    def can_skip(self) -> bool:
        return self.state == "recording" and len(self._ways) > 1

    @property
    def undone(self) -> Mark:
        """What `undo` would take back during an episode. An intervention goes whole."""
        return [mark for mark in standing(self.marks) if mark.kind != "intervention_end"][-1]

    @property
    def undoes_intervention(self) -> bool:
        running = self.timeline.running and not self.passed
        return running and self.undone.kind == "intervention_start"

    @property
    def _ways(self) -> list[int | None]:
        return self.script.ways(self.position)[self.passed :]

    @property
    def state(self) -> State:
        if self.timeline.running:
            return "recovering" if self.timeline.recovering else "recording"
        if self.timeline.unexplained:
            return "awaiting_cause"
        return "ready" if self.can_start else "waiting"

    @property
    def between(self) -> bool:
        """No episode is running, and no cause is owed."""
        return self.state in ("waiting", "ready")

    @property
    def revision(self) -> object:
        """Changes with each press that does something."""
        return self.episode, len(self.marks), self.shown_cause, self.passed

    def press(self, action: str, stamp_ns: int, guard: bool = True) -> list[Mark]:
        """`advance`, `skip`, `fail`, `cause:NAME`, `abort`, `undo`, `discard` or `intervene`."""
        end_ns = self.timeline.end_ns
        if guard and end_ns is not None and abs(stamp_ns - end_ns) < GUARD_NS:
            return []
        action, _, cause = action.partition(":")
        if self.timeline.running:
            return self._during(action, cause or None, stamp_ns)
        if self.state == "awaiting_cause":
            return self._awaiting_cause(action, cause, stamp_ns)
        return self._between(action, stamp_ns)

    def end_intervention(self, stamp_ns: int) -> list[Mark]:
        return self._mark("intervention_end", stamp_ns) if self.timeline.intervening else []

    def interject(self, text: str, stamp_ns: int) -> list[Mark]:
        return self._mark("interjection", stamp_ns, text=text) if self.timeline.running else []

    def interrupt(self, reason: str, stamp_ns: int) -> list[Mark]:
        """End a running episode for `stop`, a safety hold or a lost recorder."""
        if not self.timeline.running:
            return []
        return self._mark("end", stamp_ns, outcome="interrupted", text=reason)

    def _between(self, action: str, stamp_ns: int) -> list[Mark]:
        timeline = self.timeline
        if action == "advance" and self.can_start:
            self.resume([])
            self.episode = self._new_id()
            return self._step(
                "start",
                0,
                stamp_ns,
                task=self.script.task,
                task_instruction=self.script.instruction,
                operator=self.operator,
                conditions=dict(self.script.conditions),
                staged=self.staged or None,
                protocol=self.script.protocol,
            )
        if self.episode is None:
            return []
        if action == "discard" and not timeline.discarded:
            return self._mark("discard", stamp_ns)
        if action == "undo" and timeline.discarded:
            return self._mark("restore", stamp_ns)
        if action == "undo" and not timeline.held_for_review:
            return self._mark("withdraw", stamp_ns)
        return []

    def _during(self, action: str, cause: str | None, stamp_ns: int) -> list[Mark]:
        timeline = self.timeline
        match action:
            case "advance" if timeline.recovering:
                return self._mark("recovered", stamp_ns)
            case "advance":
                return self._go_on(stamp_ns)
            case "skip" if self.can_skip:
                self.passed += 1
                # While a choice is left, the operator makes it.
                return [] if self.can_skip else self._go_on(stamp_ns)
            case "cause" if timeline.recovering:
                return self._mark("cause", stamp_ns, target=timeline.failures[-1].seq, cause=cause)
            case "fail" | "cause":
                return self._mark("failure", stamp_ns, cause=cause)
            case "abort":
                # A failed episode always holds a failure, so that its cause is asked for.
                failure = [] if timeline.recovering else self._mark("failure", stamp_ns)
                return failure + self._mark("end", stamp_ns, outcome="failure")
            case "undo" if self.passed:
                self.passed = 0
            case "undo":
                if (last := self.undone).kind == "start":
                    return self._mark("discard", stamp_ns)
                return self._mark("retract", stamp_ns, target=last.seq)
            case "discard":
                return self._mark("discard", stamp_ns)
            case "intervene" if not timeline.intervening:
                return self._mark("intervention_start", stamp_ns)
        return []

    def _awaiting_cause(self, action: str, cause: str, stamp_ns: int) -> list[Mark]:
        shown = self.shown_cause
        match action:
            case "fail":
                index = self.causes.index(shown) + 1 if shown else 0
                self.shown_cause = self.causes[index % len(self.causes)]
            case "advance" | "cause" if answer := cause or shown:
                target = self.timeline.unexplained[0].seq
                return self._mark("cause", stamp_ns, target=target, cause=answer)
            case "undo":
                self.shown_cause = None
                last = standing(self.marks)[-1]
                if last.kind == "cause":
                    return self._mark("retract", stamp_ns, target=last.seq)
            case "discard":
                return self._mark("discard", stamp_ns)
        return []

    def _go_on(self, stamp_ns: int) -> list[Mark]:
        if (way := self._ways[0]) is not None:
            return self._step("segment", way, stamp_ns)
        outcome = "recovered" if self.timeline.failures else "success"
        return self._mark("end", stamp_ns, outcome=outcome)

    def _step(self, kind: Kind, index: int, stamp_ns: int, **fields: Any) -> list[Mark]:
        step = self.script.steps[index]
        if index != len(self.timeline.segments):
            fields["step"] = index
        return self._mark(kind, stamp_ns, segment=step.name, instruction=step.instruction, **fields)

    def _mark(self, kind: Kind, stamp_ns: int, **fields: Any) -> list[Mark]:
        if self.timeline.running:
            stamp_ns = max(stamp_ns, self._earliest_ns(kind))
        seq = self.marks[-1].seq + 1 if self.marks else 0
        mark = Mark(episode=self.episode, seq=seq, kind=kind, stamp_ns=stamp_ns, **fields)
        passed = self.passed
        self.resume([*self.marks, mark])
        if kind in ("intervention_start", "intervention_end", "interjection"):
            self.passed = passed
        return [mark]

    def _earliest_ns(self, kind: Kind) -> int:
        """A tap is known only at its release, so presses can arrive out of order.

        A mark keeps its own time unless that would turn an interval inside out.
        """
        follows: dict[Kind, tuple[Kind, ...]] = {
            "segment": ("segment",),
            "recovered": ("failure",),
            "intervention_start": ("intervention_end",),
            "intervention_end": ("intervention_start",),
        }
        ends = kind in ("end", "discard")
        before = ("start", *follows.get(kind, ()))
        return max(m.stamp_ns for m in standing(self.marks) if ends or m.kind in before)
