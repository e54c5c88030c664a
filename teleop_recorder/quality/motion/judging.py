"""What the motion checks share: times in seconds become a finding's, and failures excuse."""

from teleop_recorder.quality.finding import Finding, Severity
from teleop_recorder.quality.subject import Subject

_REACTION_NS = 2 * 10**9
"""A failure may be marked this long after it happens, even once the next segment has begun."""
_FAILED_REACTION_NS = 5 * 10**9
"""Longer in an episode that failed, since none of it is imitated."""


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
    """It is in a failure's lead-up or its recovery."""
    timeline, (start_ns, end_ns) = subject.timeline, subject.span
    first_ns, last_ns = start_ns + first_s * 1e9, start_ns + last_s * 1e9
    fresh_ns = [each.start_ns for each in timeline.segments]
    fresh_ns += [each.recovered_ns for each in timeline.failures if each.recovered_ns]
    reaction_ns = _FAILED_REACTION_NS if timeline.ended_as == "failure" else _REACTION_NS

    def since_ns(marked_ns: int) -> int:
        lead_up_ns = max((each for each in fresh_ns if each < marked_ns), default=start_ns)
        return min(lead_up_ns, marked_ns - reaction_ns)

    if timeline.ended_as == "failure" and since_ns(end_ns) <= last_ns:
        return True
    if timeline.ended_as == "interrupted" and end_ns - _REACTION_NS <= last_ns:
        return True
    return any(
        since_ns(each.at_ns) <= last_ns and first_ns <= (each.recovered_ns or end_ns)
        for each in timeline.failures
    )
