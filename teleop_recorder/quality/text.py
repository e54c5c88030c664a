"""Reports as a person reads them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from teleop_recorder.quality.finding import Finding, Report

_MOST_LISTED = 30
"""Beyond this many, an episode with nothing of its own to say gets no line."""
_DECISIONS = {"override": "overridden in review", "reject": "rejected in review"}


def lines_of(
    reports: Sequence[Report], recording: Sequence[str], decisions: Mapping[str, str | None]
) -> Iterator[str]:
    """A warning that episodes share, and each piece of advice, is given once."""
    timeless = Counter(
        each
        for report in reports
        for each in report.findings
        if each.start_ns is None and each.severity == "warn"
    )
    shared = {each: count for each, count in timeless.items() if count > 1}
    advised: set[str] = set()

    def described(finding: Finding, when: str) -> Iterator[str]:
        named = finding.stream and not finding.message.startswith(finding.stream)
        stream = f"{finding.stream}: " if named else ""
        yield f"  {finding.severity}  {finding.check}{when}  {stream}{finding.message}"
        if finding.advice and finding.advice not in advised:
            advised.add(finding.advice)
            yield f"        {finding.advice}"

    for report in reports:
        own = [each for each in report.findings if each not in shared]
        if own or len(reports) <= _MOST_LISTED:
            decision = _DECISIONS.get(decisions.get(report.id) or "")
            notes = filter(None, (report.outcome, decision))
            yield f"{report.id}  {report.verdict.upper()}  {', '.join(notes)}".rstrip()
        for finding in own:
            yield from described(finding, _when(finding, report))
    for episode_id in recording:
        yield f"{episode_id}  skipped: it is being recorded"
    for count in sorted(set(shared.values()), reverse=True):
        yield f"In {'all ' * (count == len(reports))}{count} episodes:"
        for finding in (each for each in shared if shared[each] == count):
            yield from described(finding, "")
    verdicts = Counter(each.verdict for each in reports)
    counts = ", ".join(f"{verdicts[name]} {name}" for name in ("pass", "warn", "fail"))
    total = f"{len(reports)} episode{'s' * (len(reports) != 1)}"
    yield f"{total}: {counts}" if reports else "No finished episodes."


def _when(finding: Finding, report: Report) -> str:
    if finding.start_ns is None or finding.end_ns is None or report.start_ns is None:
        return ""
    first_s, last_s = ((at - report.start_ns) / 1e9 for at in (finding.start_ns, finding.end_ns))
    return f"  {first_s:.2f} to {last_s:.2f} s"
