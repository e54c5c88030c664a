"""Read an episode's folder for the catalog."""

from hashlib import blake2b
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.entry import Entry, day_of
from teleop_recorder.campaign.episode import Episode


def index(folder: Path, signature: str) -> tuple[Entry, bytes]:
    """With a digest of what the gate sees: the bag and its corrections, but no remark."""
    entry = _entry(episode := Episode(folder), signature)
    seen = entry.problem or (episode.timeline, episode.untrimmed, entry.instruction)
    return entry, blake2b(repr((entry.bag_signature, seen)).encode(), digest_size=8).digest()


def _entry(episode: Episode, signature: str) -> Entry:
    blank = Entry(episode.id, signature, signature.partition("+")[0])
    try:
        header, timeline, review = episode.header, episode.timeline, episode.review
    except (TeleopError, OSError) as error:
        return blank._replace(problem=str(error))
    if header is None:
        return blank._replace(problem="it has no episode header: add bags with teleop import")
    began_ns = min((mark.log_ns for mark in episode.marks), default=0)
    start_ns = timeline.start_ns or 0
    return blank._replace(
        recorded_id=header.id,
        task=header.task,
        instruction=header.instruction,
        operator=header.operator,
        rig=str(header.rig.get("name", "")),
        source=header.source,
        embodiment=header.embodiment,
        day=day_of(began_ns),
        began_ns=began_ns,
        duration_s=((timeline.end_ns or start_ns) - start_ns) / 1e9,
        outcome=timeline.outcome,
        held=timeline.held_for_review and not timeline.discarded,
        finishes=episode.finishes,
        staged=timeline.staged,
        golden=review.golden,
        decision=review.decision,
        decided_ns=review.decided_ns,
        annotated=bool(episode.standing_edits),
        explained=bool(review.rationales or review.reason or review.counterfactual),
        conditions=header.conditions,
        causes=tuple(failure.cause or "" for failure in timeline.failures),
        language=tuple(segment.instruction for segment in timeline.segments),
    )
