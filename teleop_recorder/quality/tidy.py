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
    return in_order(each for kind in kinds.values() for each in _capped(_merged(kind)))


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Failures first, then by time; what has no time comes last."""
    return tuple(
        sorted(findings, key=lambda f: (f.severity != "fail", f.start_ns is None, f.start_ns or 0))
    )


def _merged(kind: list[Finding]) -> list[Finding]:
    """Neighbours become one, in the words of the longest."""
    merged: list[Finding] = []
    longest_ns = 0
    for each in in_order(dict.fromkeys(kind)):
        if each.start_ns is None or each.end_ns is None:
            merged.append(each)
            continue
        last, length_ns = merged[-1] if merged else each, each.end_ns - each.start_ns
        near = last.touches(each.start_ns - _SAME_FAULT_NS, each.end_ns)
        if merged and near and last.end_ns is not None and last.severity == each.severity:
            spoken = each if length_ns > longest_ns else last
            end_ns = max(last.end_ns, each.end_ns)
            merged[-1] = replace(spoken, start_ns=last.start_ns, end_ns=end_ns)
            longest_ns = max(longest_ns, length_ns)
        else:
            merged.append(each)
            longest_ns = length_ns
    return merged


def _capped(kind: list[Finding]) -> list[Finding]:
    """The longest stand as they are, and one more bounds the rest."""
    if len(kind) <= MOST_OF_A_KIND:
        return kind
    kind = sorted(kind, key=lambda f: (f.severity != "fail", (f.start_ns or 0) - (f.end_ns or 0)))
    kept, rest = kind[: MOST_OF_A_KIND - 1], kind[MOST_OF_A_KIND - 1 :]
    summary = replace(
        rest[0],
        message=f"{rest[0].message}; and {len(rest) - 1} more like it",
        start_ns=min((each.start_ns for each in rest if each.start_ns is not None), default=None),
        end_ns=max((each.end_ns for each in rest if each.end_ns is not None), default=None),
    )
    return [*kept, summary]
