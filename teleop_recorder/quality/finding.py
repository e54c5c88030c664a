"""What the checks say: findings, and the verdict that they add up to."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Severity = Literal["warn", "fail"]
Verdict = Literal["pass", "warn", "fail"]


@dataclass(frozen=True)
class Finding:
    check: str
    """FAMILY.NAME, as listed in `config.checks`."""
    severity: Severity
    """`fail` only for what would teach a policy something wrong."""
    stream: str | None
    """The rig's name for it; None for what concerns no one stream."""
    message: str
    """What is wrong, with the measured value and its unit."""
    start_ns: int | None = None
    end_ns: int | None = None
    """Half-open, on the episode's clock. Both are None for a fault that has no time."""
    value: float | None = None
    advice: str = ""

    def __post_init__(self) -> None:
        if (self.start_ns is None) != (self.end_ns is None):
            raise ValueError(f"{self.check}: a finding has both of its times or neither")
        # numpy's numbers and NaN are not JSON.
        if self.start_ns is not None and self.end_ns is not None:
            object.__setattr__(self, "start_ns", int(self.start_ns))
            object.__setattr__(self, "end_ns", max(int(self.end_ns), int(self.start_ns) + 1))
        if self.value is not None:
            finite = abs(self.value) < float("inf")
            object.__setattr__(self, "value", float(f"{self.value:.6g}") if finite else None)

    def touches(self, start_ns: int, end_ns: int) -> bool:
        """A finding with no time touches all."""
        if self.start_ns is None or self.end_ns is None:
            return True
        return self.start_ns < end_ns and start_ns < self.end_ns

    def explains(self, other: "Finding") -> bool:
        """Whether `other` is on the same stream, at the same time, and no graver."""
        if self.start_ns is None or self.end_ns is None or other.start_ns is None:
            return False
        as_grave = self.severity == "fail" or other.severity == "warn"
        return (
            as_grave and self.stream == other.stream and other.touches(self.start_ns, self.end_ns)
        )


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {each.severity for each in findings}
    return "fail" if "fail" in severities else "warn" if severities else "pass"


@dataclass(frozen=True)
class Report:
    id: str
    findings: tuple[Finding, ...] = ()
    measures: dict[str, Any] = field(default_factory=dict)
    """By family: the little that other episodes are compared with, as JSON values."""
    start_ns: int | None = None
    end_ns: int | None = None
    """The time that was judged; None if the episode could not be read."""
    outcome: str | None = None

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    def summary(self) -> dict[str, Any]:
        """What `teleop check --json` prints."""
        return {
            "id": self.id,
            "verdict": self.verdict,
            "start_ns": self.start_ns,
            "end_ns": self.end_ns,
            "findings": [asdict(each) for each in self.findings],
        }
