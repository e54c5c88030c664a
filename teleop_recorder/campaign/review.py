"""What an episode's marks and annotations add up to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.timeline import Timeline, build_timeline
from teleop_recorder.campaign import corrections, edits
from teleop_recorder.campaign.corrections import find


@dataclass(frozen=True)
class Preference:
    other: str
    criterion: str
    winner: str
    """`this`, `other` or `tie`."""
    author: str


@dataclass
class Review:
    instruction: str | None = None
    """The episode's, if it was corrected."""
    trim: tuple[int, int] | None = None
    rationales: dict[str, str] = field(default_factory=dict)
    """By segment key."""
    grasps: dict[str, str] = field(default_factory=dict)
    """By segment key; the empty key is the whole episode."""
    reason: str = ""
    counterfactual: str = ""
    golden: bool = False
    preferences: list[Preference] = field(default_factory=list)
    decision: str | None = None
    decided_by: str | None = None
    decided_ns: int | None = None
    decision_text: str = ""
    lapsed: dict[str, str] = field(default_factory=dict)
    """Why each of these annotations no longer applies, as after two copies were joined."""


@dataclass(frozen=True)
class Corrected:
    timeline: Timeline
    untrimmed: Timeline
    review: Review


def correct(
    marks: Sequence[Mark], annotations: Sequence[edits.Annotation], instruction: str = ""
) -> Corrected:
    """`marks` are the bag's, and `instruction` is the episode's as recorded."""
    timeline = build_timeline([*marks, *(each.mark for each in annotations if each.mark)])
    review, standing = Review(), {each.id: each for each in edits.standing_edits(annotations)}
    for each in annotations:
        # The operator may still change their mind after a quick reviewer's outcome.
        if each.mark and each.mark.kind in ("discard", "restore"):
            timeline.discarded = each.mark.kind == "discard"
        elif each.mark and each.mark.kind == "withdraw":
            timeline.held_for_review = True
        elif standing.pop(each.id, None):
            try:
                _apply(timeline, review, each, review.instruction or instruction)
            except TeleopError as error:
                review.lapsed[each.id] = str(error)
    keys = {"", *(segment.key for segment in timeline.segments)}
    review.rationales = {k: text for k, text in review.rationales.items() if text and k in keys}
    review.grasps = {k: text for k, text in review.grasps.items() if text and k in keys}
    kept = corrections.trimmed(timeline, *review.trim) if review.trim else timeline
    return Corrected(kept, timeline, review)


def _apply(timeline: Timeline, review: Review, line: edits.Annotation, instruction: str) -> None:
    match edit := line.edit:
        case edits.Boundary():
            corrections.move_boundary(timeline, edit)
        case edits.Split():
            corrections.split(timeline, edit, line.id)
        case edits.Merge():
            corrections.merge(timeline, edit)
        case edits.Language(segment=None):
            review.instruction = edit.instruction
            # A task with no segments is one segment, with the task's words.
            if [each.instruction for each in timeline.segments] == [instruction]:
                timeline.segments[0].instruction = edit.instruction
        case edits.Language(segment=str(key)):
            segment = find(timeline.segments, key, "segment")
            segment.instruction, segment.name = edit.instruction, edit.name or segment.name
        case edits.SetOutcome():
            corrections.set_outcome(timeline, edit, line.id)
        case edits.SetFailure():
            corrections.set_failure(timeline, edit, line.id)
        case edits.RemoveFailure():
            corrections.remove_failure(timeline, edit)
        case edits.Cause():
            find(timeline.failures, edit.failure, "failure").cause = edit.cause
        case edits.Trim():
            review.trim = corrections.trim_span(timeline, edit)
        case edits.Rationale():
            review.rationales[find(timeline.segments, edit.segment, "segment").key] = edit.text
        case edits.Grasp():
            key = find(timeline.segments, edit.segment, "segment").key if edit.segment else ""
            review.grasps[key] = edit.text
        case edits.Reason():
            review.reason = edit.text
        case edits.Counterfactual():
            review.counterfactual = edit.text
        case edits.Golden():
            review.golden = edit.golden
        case edits.Prefer():
            about = edit.other, edit.criterion, line.author
            others = [p for p in review.preferences if (p.other, p.criterion, p.author) != about]
            said = Preference(edit.other, edit.criterion, edit.winner, line.author)
            review.preferences = [*others, said]
        case edits.Decision():
            review.decision, review.decision_text = edit.decision, edit.text
            review.decided_by, review.decided_ns = line.author, line.at_ns
