"""Stamps against arrivals: wrong clocks, drift, and streams that disagree about the time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from teleop_recorder.align.clocks import fit_clock
from teleop_recorder.align.result import Times
from teleop_recorder.align.timebase import MS
from teleop_recorder.align.track import Track
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject
from teleop_recorder.quality.timing.common import gravest

_WINDOW_NS = 500 * MS
_FEWEST_WINDOWS = 6
_SYNCHRONISE = "Synchronise the machines' clocks with chrony or PTP, or give the stream "
_SYNCHRONISE += "`clock: receive` in the rig file."


@dataclass(frozen=True)
class _Delays:
    """From true time to arrival, for the quickest message of each half second."""

    track: Track
    at_ns: Times
    delay_ns: Times

    @classmethod
    def of(cls, subject: Subject, track: Track) -> "_Delays | None":
        planned = track.numbers and track.numbers.is_trajectory
        chosen = subject.within(track) & (track.stamps_ns != 0)
        # A `tf:` pose takes its stamp from a matched set, and so comes well after it.
        looked_up = track.stream.name in (f"{name}.pose" for name in subject.rig.tf_poses())
        if track.clock == "receive" or planned or looked_up or not chosen.any():
            return None
        times_ns, delays_ns = track.times_ns[chosen], (track.received_ns - track.times_ns)[chosen]
        # A held command is old with nothing amiss, so of those only the freshest counts.
        windows = (times_ns - subject.span[0]) // _WINDOW_NS * track.stream.steady
        order = np.lexsort((delays_ns, windows))
        quickest = order[np.unique(windows[order], return_index=True)[1]]
        return cls(track, times_ns[quickest], delays_ns[quickest])


def inspect(subject: Subject, tracks: Sequence[Track]) -> list[Finding]:
    found = [finding for track in tracks for finding in _corrected(subject, track)]
    measured = [each for track in tracks if (each := _Delays.of(subject, track))]
    for delays in measured:
        others = [float(np.median(each.delay_ns)) for each in measured if each is not delays]
        # A stream that is timed by receipt is on our clock, with no delay that could show.
        others += [0 for each in tracks if each.clock == "receive" and each.stream.steady]
        skew, drift = _skew(subject, delays, others), _drift(subject, delays)
        if drift:
            found.append(replace(drift, severity=skew.severity) if skew else drift)
        elif skew:
            found.append(skew)
    return found


def _corrected(subject: Subject, track: Track) -> Iterator[Finding]:
    """What alignment has put right."""
    name, note = track.stream.name, track.clock_note
    if "drifts" not in note and note:
        advice = "The rows are right to within its transport delay. Stamp with ROS time, or for a "
        advice += "simulator set `use_sim_time`; `teleop latency` measures what a camera has left."
        yield Finding("timing.clock", "warn", name, note, *subject.span, advice=advice)
    elif note and (
        track.clock == "mapped" or abs(track.drift_ppm) > subject.limits.timing.drift_ppm
    ):
        advice = "The rows are right. Let its driver stamp with the host's clock."
        yield Finding("timing.drift", "warn", name, note, *subject.span, track.drift_ppm, advice)


def _drift(subject: Subject, delays: _Delays) -> Finding | None:
    """Drift that is still in the rows: too fast for a crystal, or of a stream that is no camera."""
    if len(at_ns := delays.at_ns) < _FEWEST_WINDOWS:
        return None
    fit = fit_clock(at_ns, at_ns + delays.delay_ns)
    total_ms = abs(fit.drift_ppm) * float(at_ns[-1] - at_ns[0]) / 1e6 / MS
    # A busy machine's delay can creep too, but not along so straight a line.
    scatter_ms = np.ptp((at_ns + delays.delay_ns - fit.without_drift(at_ns))[1:-1]) / MS
    if total_ms <= max(subject.limits.timing.drift_ms, 5 * scatter_ms):
        return None
    way = "gain" if fit.drift_ppm > 0 else "lose"
    text = f"its stamps {way} {total_ms:.0f} ms on its arrivals ({fit.drift_ppm:.0f} ppm), "
    text += "which is not corrected"
    advice = _SYNCHRONISE + " If they lose, a queue may be filling instead."
    name = delays.track.stream.name
    return Finding("timing.drift", "warn", name, text, *subject.span, fit.drift_ppm, advice)


def _skew(subject: Subject, delays: _Delays, others_ns: Sequence[float]) -> Finding | None:
    """Nothing arrives before it happens, so early is a wrong clock; late may be a slow link."""
    limits, stream = subject.limits.timing, delays.track.stream
    # A latency is a delay that is known, and that the rows allow for.
    late_ms = (delays.delay_ns - max(stream.latency_ns, 0)) / MS
    early_ms = -delays.delay_ns / MS
    if (early := early_ms > limits.skew_warn_ms).any():
        amount_ms, when = float(early_ms.max()), early
        apart_ms = amount_ms + min(max(others_ns, default=-np.inf), 0) / MS
        is_grave = apart_ms > limits.skew_fail_ms
        check, text = "timing.skew", f"its stamps are {amount_ms:.0f} ms ahead of its arrivals"
        advice = _SYNCHRONISE
    # One slow moment is the machine's load, and leaves the stamps true.
    elif (late := late_ms > limits.delay_warn_ms).sum() >= min(_FEWEST_WINDOWS, len(late)):
        amount_ms, when = float(np.median(late_ms[late])), late
        apart_ms = float(late_ms[-_FEWEST_WINDOWS:].min()) - min(others_ns, default=np.inf) / MS
        is_grave = apart_ms > limits.delay_fail_ms and stream.steady
        check, text = "timing.delay", f"it arrives {amount_ms:.0f} ms after its stamps"
        advice = f"If its link is not that slow, its clock is behind. {_SYNCHRONISE}"
    else:
        return None
    text += ", so the rows pair it with the wrong moment of the other streams" * is_grave
    at_ns = delays.at_ns[when]
    since_ns = subject.span[0] if when[0] else at_ns[0] - _WINDOW_NS
    until_ns = subject.span[1] if when[-1] else at_ns[-1] + _WINDOW_NS
    severity = gravest(stream, is_grave)
    return Finding(check, severity, stream.name, text, since_ns, until_ns, amount_ms, advice)
