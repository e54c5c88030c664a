"""From what the checks found to what is reported: regraded, merged and few."""

from collections.abc import Iterable
from dataclasses import replace

from teleop_recorder.config.quality import Quality
from teleop_recorder.quality.finding import Finding

MOST_OF_A_KIND = 5
"""For one check on one stream."""
_SAME_FAULT_NS = 100_000_000


def tidy(findings: Iterable[Finding], limits: Quality) -> tuple[Finding, ...]:
    kinds: dict[tuple[str, str | None], list[Finding]] = {}
    for each in findings:
        if (grade := limits.grade(each.check)) != "off":
            graded = replace(each, severity=grade) if grade else each
            kinds.setdefault((each.check, each.stream), []).append(graded)
    return in_order(each for kind in kinds.values() for each in _capped(_grouped(kind)))


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Failures first, then by time; what has no time comes last."""
    return tuple(
        sorted(findings, key=lambda f: (f.severity != "fail", f.start_ns is None, f.start_ns or 0))
    )


def _grouped(kind: list[Finding]) -> list[list[Finding]]:
    """Neighbours, which become one finding."""
    groups: list[list[Finding]] = []
    reach_ns = 0
    for each in in_order(dict.fromkeys(kind)):
        is_near = each.start_ns is not None and each.start_ns - _SAME_FAULT_NS < reach_ns
        if groups and is_near and groups[-1][0].severity == each.severity:
            groups[-1].append(each)
            reach_ns = max(reach_ns, each.end_ns or 0)
        else:
            groups.append([each])
            reach_ns = each.end_ns or 0
    return groups


def _capped(groups: list[list[Finding]]) -> list[Finding]:
    """The longest stand as they are, and one more bounds the rest."""
    groups = sorted(groups, key=lambda group: _weight(_as_one(group)))
    rest = [each for group in groups[MOST_OF_A_KIND - 1 :] for each in group]
    return [_as_one(group) for group in (*groups[: MOST_OF_A_KIND - 1], rest) if group]


def _weight(finding: Finding) -> tuple[bool, int]:
    """The gravest and longest sorts first."""
    return finding.severity != "fail", (finding.start_ns or 0) - (finding.end_ns or 0)


def _as_one(group: list[Finding]) -> Finding:
    """In the words of the longest."""
    first = min(group, key=_weight)
    if len(group) == 1:
        return first
    return replace(
        first,
        message=f"{first.message}; and {len(group) - 1} more like it",
        start_ns=min((each.start_ns for each in group if each.start_ns is not None), default=None),
        end_ns=max((each.end_ns for each in group if each.end_ns is not None), default=None),
    )
