"""What the motion checks share: times in seconds become a finding's, and failures excuse."""

from teleop_recorder.quality.finding import Finding, Severity
from teleop_recorder.quality.subject import Subject

_REACTION_S = 2
"""A failure is marked up to this long after it happens."""


def finding(
    subject: Subject,
    check: str,
    fails: bool,
    stream: str,
    text: str,
    seconds: tuple[float, float],
    value: float,
    advice: str,
) -> Finding:
    start_ns, end_ns = (subject.span[0] + round(each * 1e9) for each in seconds)
    severity: Severity = "fail" if fails else "warn"
    return Finding(f"motion.{check}", severity, stream, text, start_ns, end_ns, value, advice)


def marked_as_failure(subject: Subject, first_s: float, last_s: float) -> bool:
    """The marks say that something went wrong about then."""
    timeline, (start_ns, end_ns) = subject.timeline, subject.span
    first_ns, last_ns = start_ns + first_s * 1e9, start_ns + (last_s + _REACTION_S) * 1e9
    if timeline.ended_as in ("failure", "interrupted") and end_ns <= last_ns:
        return True
    return any(
        each.at_ns <= last_ns and first_ns <= (each.recovered_ns or end_ns)
        for each in timeline.failures
    )
