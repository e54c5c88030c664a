"""What the recorder saw and the bag cannot show, such as where a missing message was lost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from segment_marker.timeline import Fault
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject
from teleop_recorder.quality.timing.flow import LOSS_ADVICE

_REPORTED_WITHIN_NS = 1_500_000_000
"""The recorder adds up losses, and marks them about once a second."""
_TRANSPORT = "They were published and never arrived: check the link, the machine's load and the "
_TRANSPORT += "shared-memory profile with `teleop doctor`."
_CHECKS = {"lost": "timing.loss", "gap": "timing.loss", "time_jump": "timing.backwards"}


def joined(subject: Subject, found: Sequence[Finding]) -> Iterator[Finding]:
    """`found`, with the recorder's word on them, and its faults that they leave out."""
    first_ns, last_ns = subject.span
    faults = [
        each
        for each in subject.timeline.faults
        if first_ns < each.at_ns < last_ns + _REPORTED_WITHIN_NS
    ]
    for finding in found:
        lost = sum(f.count or 0 for f in faults if f.kind == "lost" and _same(finding, f))
        if lost and finding.check in ("timing.gap", "timing.loss"):
            text = f"{finding.message}; the recorder counted {lost} lost in transport"
            yield replace(finding, message=text, advice=_TRANSPORT)
        else:
            yield finding
    unseen: dict[tuple[str, str | None], list[Fault]] = {}
    for fault in faults:
        if fault.at_ns <= last_ns and not any(_same(each, fault) for each in found):
            unseen.setdefault((fault.kind, fault.stream), []).append(fault)
    for (kind, name), group in unseen.items():
        yield from _unseen(subject, kind, name, group)


def _same(finding: Finding, fault: Fault) -> bool:
    during = finding.touches(fault.at_ns - _REPORTED_WITHIN_NS, fault.at_ns + 1)
    return finding.stream == fault.stream and during


def _unseen(
    subject: Subject, kind: str, name: str | None, faults: list[Fault]
) -> Iterator[Finding]:
    since_ns = max(faults[0].at_ns - _REPORTED_WITHIN_NS, subject.span[0])
    times, count = (since_ns, faults[-1].at_ns), sum(each.count or 0 for each in faults)
    if kind == "late_start":
        advice = "The rows lack the task's beginning. Start once the recorder is ready."
        times = subject.span[0], faults[0].at_ns
        yield Finding("timing.partial", "warn", name, faults[0].text, *times, advice=advice)
    if kind not in _CHECKS or not (track := subject.recording.tracks.get(name or "")):
        return
    if kind == "time_jump":
        advice = "Find what stepped its clock."
        yield Finding(_CHECKS[kind], "warn", name, faults[0].text, *times, advice=advice)
        return
    # One lost command leaves the last in force, where one lost reading leaves nothing amiss.
    share = count / max(int(subject.within(track).sum()) + count, 1)
    if track.is_command or share > subject.limits.timing.loss_share:
        way = "lost in transport" if kind == "lost" else "never published"
        advice = _TRANSPORT if kind == "lost" else LOSS_ADVICE
        text = f"the recorder counted {count} of its messages {way}"
        yield Finding(_CHECKS[kind], "warn", name, text, *times, share, advice)
