"""What an episode's marks add up to. The live state machine and every reader use this."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from segment_marker.marks import Mark, Outcome


@dataclass
class Segment:
    name: str
    instruction: str
    start_ns: int
    end_ns: int | None = None
    key: str = field(default="", compare=False)
    """What annotations call it: the `seq` of its mark, or the id of the annotation that made it."""


@dataclass
class Failure:
    seq: int
    at_ns: int
    cause: str | None
    recovered_ns: int | None = None
    key: str = field(default="", compare=False)


@dataclass
class Intervention:
    start_ns: int
    end_ns: int | None = None


@dataclass
class Interjection:
    at_ns: int
    text: str


@dataclass
class Fault:
    at_ns: int
    kind: str
    stream: str | None
    count: int | None
    text: str


@dataclass
class Timeline:
    """Intervals are half-open. An end is None only while the episode runs."""

    start_ns: int | None = None
    end_ns: int | None = None
    ended_as: Outcome | None = None
    end_reason: str | None = None
    discarded: bool = False
    held_for_review: bool = False
    staged: bool = False
    segments: list[Segment] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    interventions: list[Intervention] = field(default_factory=list)
    interjections: list[Interjection] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome | None:
        """None while the episode runs, and once the operator has withdrawn it."""
        if self.discarded:
            return "discarded"
        return None if self.held_for_review else self.ended_as

    @property
    def running(self) -> bool:
        return self.start_ns is not None and self.end_ns is None

    @property
    def recovering(self) -> bool:
        return self.running and bool(self.failures) and self.failures[-1].recovered_ns is None

    @property
    def intervening(self) -> bool:
        return bool(self.interventions) and self.interventions[-1].end_ns is None

    @property
    def unexplained(self) -> list[Failure]:
        """The failures whose cause is still owed."""
        return [] if self.discarded else [each for each in self.failures if each.cause is None]


def standing(marks: Iterable[Mark]) -> list[Mark]:
    """The operator's marks in order, without repeats and without those taken back."""
    by_seq = {mark.seq: mark for mark in marks if mark.by == "operator"}
    retracted = {mark.target for mark in by_seq.values() if mark.kind == "retract"}
    return [
        mark
        for seq, mark in sorted(by_seq.items())
        if mark.kind != "retract" and seq not in retracted
    ]


def build_timeline(marks: Iterable[Mark]) -> Timeline:
    """Fold one episode's marks, given in any order and with any repeats."""
    unique = sorted({mark.key: mark for mark in marks}.values(), key=lambda mark: mark.key)
    cut = next((mark for mark in unique if mark.kind == "cut"), None)
    timeline = Timeline()
    for mark in standing(unique):
        if cut and timeline.running and mark.stamp_ns > cut.stamp_ns:
            # Nothing was recorded after the cut, whatever was pressed.
            _end(timeline, cut, "interrupted")
        _label(timeline, mark)
        if timeline.running or (mark.kind == "start" and timeline.start_ns is None):
            _extend(timeline, mark)
    if cut and timeline.running:
        _end(timeline, cut, "interrupted")
    elif cut and timeline.start_ns is None:
        timeline.ended_as, timeline.end_reason = "interrupted", cut.text
    timeline.faults = [
        Fault(mark.stamp_ns, str(mark.fault), mark.stream, mark.count, str(mark.text))
        for mark in unique
        if mark.kind == "fault"
    ]
    for fault in timeline.faults:
        # Data or marks are missing from it, so its outcome cannot be trusted.
        if fault.kind == "damaged" and fault.at_ns <= (timeline.end_ns or fault.at_ns):
            timeline.ended_as, timeline.end_reason = "interrupted", fault.text
    return timeline


def _label(timeline: Timeline, mark: Mark) -> None:
    """Marks that count whenever they are made."""
    match mark.kind:
        case "cause":
            for failure in reversed(timeline.failures):
                if failure.seq == mark.target:
                    failure.cause = mark.cause
                    break
        case "discard" | "restore":
            timeline.discarded = mark.kind == "discard"
        case "withdraw":
            timeline.held_for_review = True


def _extend(timeline: Timeline, mark: Mark) -> None:
    """Marks that count only while the episode runs. No stamp turns an interval inside out."""
    at_ns = mark.stamp_ns
    match mark.kind:
        case "start" | "segment":
            if timeline.segments:
                last = timeline.segments[-1]
                last.end_ns = at_ns = max(at_ns, last.start_ns)
            else:
                timeline.start_ns, timeline.staged = at_ns, bool(mark.staged)
            texts = str(mark.segment), str(mark.instruction)
            timeline.segments.append(Segment(*texts, at_ns, key=str(mark.seq)))
        case "failure":
            timeline.failures.append(Failure(mark.seq, at_ns, mark.cause, key=str(mark.seq)))
        case "recovered":
            for failure in reversed(timeline.failures):
                if failure.recovered_ns is not None:
                    break
                failure.recovered_ns = max(at_ns, failure.at_ns)
        case "intervention_start" if not timeline.intervening:
            timeline.interventions.append(Intervention(at_ns))
        case "intervention_end" if timeline.intervening:
            _hand_back(timeline.interventions[-1], at_ns)
        case "interjection":
            timeline.interjections.append(Interjection(at_ns, str(mark.text)))
        case "end":
            _end(timeline, mark, mark.outcome)
        case "discard":
            # If the discard is reversed, what remains is an episode that stopped early.
            _end(timeline, mark, "interrupted")


def _end(timeline: Timeline, mark: Mark, outcome: Outcome | None) -> None:
    last = timeline.segments[-1]
    timeline.end_ns = last.end_ns = max(mark.stamp_ns, last.start_ns)
    timeline.ended_as, timeline.end_reason = outcome, mark.text
    if timeline.intervening:
        _hand_back(timeline.interventions[-1], timeline.end_ns)


def _hand_back(intervention: Intervention, at_ns: int) -> None:
    intervention.end_ns = max(at_ns, intervention.start_ns)
