"""Gaps, loss and rate of a stream that should never pause."""

from collections.abc import Iterator

import numpy as np

from teleop_recorder.align.result import Times
from teleop_recorder.align.series import Series
from teleop_recorder.align.timebase import MS
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject
from teleop_recorder.quality.timing.common import SAME_SPELL_NS, gravest, spells

LOSS_ADVICE = "Check its cable, its driver and the machine's load; `teleop doctor` shows its rate."
_FEWEST_STEPS = 8
_SCATTERED = 3
"""More spells of loss than this are one fault that lasts."""


def inspect(subject: Subject, series: Series) -> Iterator[Finding]:
    rows, ticks, (first_ns, last_ns) = subject.rows, series.ticks, subject.span
    if rows:
        first_ns, last_ns = int(rows.true_ns[0]), int(rows.true_ns[-1])
    limits = subject.limits.timing
    gaps = ticks.gaps(first_ns, last_ns)
    times_ns = np.unique(ticks.times_ns[(ticks.times_ns >= first_ns) & (ticks.times_ns <= last_ns)])
    period_ns = _beat(np.diff(times_ns))
    losses = list(_losses(subject, series, times_ns, period_ns)) if period_ns else []
    slow = _slow(subject, series, times_ns, period_ns)
    yield from losses + slow
    for since_ns, until_ns in gaps:
        length_ms = (until_ns - since_ns) / MS
        # The usual wait of a stream that is slower than it should be is no fault of its own.
        usual = slow and period_ns and length_ms * MS < 1.5 * period_ns
        around = since_ns - SAME_SPELL_NS, until_ns + SAME_SPELL_NS
        part_of_loss = any(each.touches(*around) for each in losses)
        if length_ms > limits.gap_fail_ms or not (
            length_ms <= limits.gap_warn_ms or usual or part_of_loss
        ):
            yield _gap(series, since_ns, until_ns, length_ms > limits.gap_fail_ms)


def _gap(series: Series, since_ns: int, until_ns: int, is_long: bool) -> Finding:
    ticks, track = series.ticks, series.track
    length_ms = (until_ns - since_ns) / MS
    text, advice = f"a gap of {length_ms:.0f} ms", LOSS_ADVICE
    after = int(ticks.times_ns.searchsorted(since_ns, "right"))
    if track.numbers and len(series.columns) < len(track.numbers.names):
        text += f" in {', '.join(series.names[:8])}"
    if after == len(ticks.times_ns):
        text += ": it stops, and does not come back"
    elif not after:
        text += ": it begins late"
    elif ticks.received_ns[after] - ticks.received_ns[after - 1] < (until_ns - since_ns) / 3:
        text += ": its stamps jump forward, while its messages keep coming"
        advice = "Find what stepped its clock, and let chrony slew clocks while recording."
    elif not track.stream.rate and np.median(np.diff(ticks.times_ns)) > ticks.gap_ns:
        advice = "If it is meant to be this slow, give it a `rate` in the rig file."
    severity, name = gravest(track.stream, is_long), track.stream.name
    return Finding("timing.gap", severity, name, text, since_ns, until_ns, length_ms, advice)


def _beat(steps_ns: Times) -> float:
    """The period of which the steps are whole multiples; 0 for a stream that keeps none."""
    if len(steps_ns) < _FEWEST_STEPS:
        return 0
    period_ns = float(np.percentile(steps_ns, 25, method="lower"))
    for _ in range(2):
        period_ns = float(steps_ns[np.abs(steps_ns / period_ns - 1) < 0.5].mean())
    beats = steps_ns / period_ns
    kept = (np.abs(beats - np.rint(beats)) < 0.25) & (beats > 0.5)
    # Messages that arrive in bursts have steps of all sizes, and miss no beat.
    is_usual = np.median(beats) < 3.5
    return period_ns if kept.mean() > 0.8 and is_usual else 0


def _losses(
    subject: Subject, series: Series, times_ns: Times, period_ns: float
) -> Iterator[Finding]:
    """Messages that are missing here and there. A lone hole, or a long one, is a gap."""
    limits, steps_ns = subject.limits.timing, np.diff(times_ns)
    is_long = steps_ns > max(limits.gap_fail_ms * MS, series.ticks.gap_ns)
    # A late message is made up for by the short step after it.
    excess = np.where(is_long, 0, steps_ns / period_ns - 1)
    holes = np.flatnonzero(excess > 0.5)
    runs = spells(holes, times_ns)
    lasting = excess.sum() > limits.loss_share * (len(steps_ns) + excess.sum())
    for run in [holes] if lasting and len(runs) > _SCATTERED else runs:
        missing = round(min(excess[run[0] : run[-1] + 3].sum(), np.rint(excess[run]).sum()))
        since_ns, until_ns = times_ns[run[0]], times_ns[run[-1] + 1]
        share = missing / max(run[-1] + 1 - run[0] + missing, 1)
        matters = lasting or missing * period_ns > limits.gap_warn_ms * MS
        if len(run) > 2 and matters and share > limits.loss_share:
            text = f"{missing} messages are missing, {share:.0%} of that time's; "
            text += f"the longest wait is {steps_ns[run][~is_long[run]].max() / MS:.0f} ms"
            name = series.track.stream.name
            yield Finding("timing.loss", "warn", name, text, since_ns, until_ns, share, LOSS_ADVICE)


def _slow(subject: Subject, series: Series, times_ns: Times, period_ns: float) -> list[Finding]:
    stream, steps_ns = series.track.stream, np.diff(times_ns)
    feeds_rows = stream.role in ("camera", "depth", "state", "pose")
    wanted_hz = stream.rate or (subject.rig.fps if feeds_rows else 0)
    # A gripper that reports by itself, and slowly, is no slow arm.
    numbers = series.track.numbers
    is_minor = numbers and 2 * len(series.columns) < len(numbers.names)
    steps_ns = steps_ns[
        steps_ns <= max(subject.limits.timing.gap_fail_ms * MS, series.ticks.gap_ns)
    ]
    if len(steps_ns) < _FEWEST_STEPS or is_minor:
        return []
    rate_hz = 1e9 / (period_ns or steps_ns.mean())
    if rate_hz >= subject.limits.timing.rate_share * wanted_hz:
        return []
    text = f"it runs at {rate_hz:.1f} Hz, where "
    text += f"the rig states {wanted_hz:g}" if stream.rate else f"the rows have {wanted_hz:g}"
    if series.track.frames is None:
        advice = "Raise its rate, or state it as `rate` in the rig file."
    else:
        advice = "Rows repeat its frames. Add light or shorten the exposure, free some USB "
        advice += "bandwidth, or state its `rate` in the rig file."
    return [Finding("timing.rate", "warn", stream.name, text, *subject.span, rate_hz, advice)]
