"""What the catalog knows of one episode: enough to count, select and list it without its bag."""

from collections.abc import Mapping
from datetime import datetime, timezone
from types import MappingProxyType
from typing import NamedTuple


class Entry(NamedTuple):
    id: str
    signature: str
    """Changes with the bag or the annotations."""
    bag_signature: str
    problem: str | None = None
    """Why it cannot be read. Then the facts below are empty."""
    recorded_id: str = ""
    """The id in its bag, which a copy under another name shares."""
    operator: str = ""
    day: str = ""
    """In UTC, like its id."""
    began_ns: int = 0
    """On the system clock."""
    duration_s: float = 0.0
    decided_ns: int | None = None
    # Many episodes have the same values from here on, and the catalog reads them as one.
    task: str = ""
    instruction: str = ""
    rig: str = ""
    source: str = ""
    embodiment: str = ""
    outcome: str | None = None
    decision: str | None = None
    held: bool = False
    finishes: bool = True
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


def day_of(wall_ns: int) -> str:
    return datetime.fromtimestamp(wall_ns // 10**9, timezone.utc).date().isoformat()
