"""What the catalog knows of one episode: enough to count, select and list it without its bag."""

from collections.abc import Mapping
from datetime import datetime, timezone
from types import MappingProxyType
from typing import NamedTuple

from segment_marker.errors import TeleopError
from teleop_recorder.campaign.episode import Episode


class Entry(NamedTuple):
    id: str
    signature: str
    """Changes with the bag or the annotations."""
    bag_signature: str
    problem: str | None = None
    """Why it cannot be read. Then the facts below are empty."""
    recorded_id: str = ""
    """The id in its bag, which a copy under another name shares."""
    task: str = ""
    instruction: str = ""
    operator: str = ""
    rig: str = ""
    source: str = ""
    embodiment: str = ""
    day: str = ""
    """In UTC, like its id."""
    began_ns: int = 0
    """On the system clock."""
    duration_s: float = 0.0
    outcome: str | None = None
    decision: str | None = None
    decided_ns: int | None = None
    held: bool = False
    staged: bool = False
    golden: bool = False
    annotated: bool = False
    explained: bool = False
    """It has a rationale, a reason or a counterfactual."""
    conditions: Mapping[str, str] = MappingProxyType({})
    """Shared between entries: do not change it."""
    causes: tuple[str, ...] = ()
    """One for each failure; empty where none was given."""
    language: tuple[str, ...] = ()
    """Each segment's instruction."""
    checks: tuple[str, ...] = ()
    """Those that have findings."""
    gate: str | None = None
    """The gate's verdict; None if it was never checked, or has changed since."""

    @property
    def reviewed(self) -> bool:
        return self.decision is not None

    @property
    def verdict(self) -> str | None:
        return verdict_of(self.gate, self.decision)

    @property
    def usable(self) -> bool:
        """Whether it counts towards quotas, provided that its operator still consents."""
        attempted = self.outcome in ("success", "recovered", "failure")
        return attempted and self.verdict in ("pass", "warn")


def verdict_of(gate: str | None, decision: str | None) -> str | None:
    if decision == "reject":
        return "fail"
    return "warn" if decision == "override" and gate == "fail" else gate


def read_entry(episode: Episode, signature: str) -> Entry:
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


def day_of(wall_ns: int) -> str:
    return datetime.fromtimestamp(wall_ns // 10**9, timezone.utc).date().isoformat()
