"""Put every stream on the episode's clock."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from teleop_recorder.align.clocks import SAME_CLOCK_NS, SECOND_NS, ClockFit, fit_clock, other_clock
from teleop_recorder.align.result import Times
from teleop_recorder.align.track import Track

MS = 1_000_000
MAX_DRIFT_PPM = 1000
"""No crystal is this far out: a delay that grows faster is a queue filling, not a clock."""
_MIN_FIT = 32
_LONGEST_DELAY_NS = 250 * MS
_LONGEST_PLAN_AHEAD_NS = 60 * SECOND_NS

Span = tuple[int, int]


@dataclass(frozen=True)
class SimulationClock:
    """Pairs of log time and simulation time."""

    log_ns: Times
    simulation_ns: Times

    def to_simulation(self, log_ns: Times) -> Times:
        return _along(log_ns, np.maximum.accumulate(self.log_ns), self.simulation_ns)


def _along(at_ns: Times, from_ns: Times, to_ns: Times) -> Times:
    """Interpolate; beyond the ends, go on at the mean pace."""
    at, x, y = at_ns - from_ns[0], from_ns - from_ns[0], to_ns - to_ns[0]
    beyond = (at - np.clip(at, 0, x[-1])) * (y[-1] / x[-1] if x[-1] else 1)
    return np.rint(np.interp(at, x, y) + beyond).astype(np.int64) + to_ns[0]


def set_times(tracks: Iterable[Track], span: Span | None = None) -> None:
    """Fill in each track's `times_ns`. Clocks are judged on what was received within `span`."""
    tracks = list(tracks)
    foreign: list[tuple[int, Track, Times, Times]] = []
    for track in tracks:
        if not _has_stamps(track):
            continue
        stamps, received = _judged(track, span)
        delays = received - stamps
        # A held command is old with nothing amiss, so of those only the freshest counts.
        delay = int(np.sort(delays)[len(delays) // 2] if track.stream.steady else delays.min())
        planned = track.numbers and track.numbers.is_trajectory
        if abs(delay) <= SAME_CLOCK_NS or (planned and -_LONGEST_PLAN_AHEAD_NS < delay < 0):
            _take_stamps(track, stamps, received)
        else:
            track.clock_note = f"its stamps {other_clock(int(stamps[0]), delay)}"
            foreign.append((delay, track, stamps, received))
    _map_foreign(foreign)
    for track in tracks:
        track.times_ns = track.times_ns - track.stream.latency_ns
        if track.clock_note:
            way = {"receive": "timed by receipt", "mapped": "moved onto the episode's clock"}
            track.clock_note += f"; {way.get(track.clock, 'corrected')}"


def _has_stamps(track: Track) -> bool:
    stamps = track.stamps_ns
    if track.stream.clock == "receive" or not track.stamps_run:
        track.stamps_run = False
    elif not (stamps.any() if track.is_command else stamps[1:].all() and stamps.any()):
        # For a command, a zero stamp is the usual way to say "now".
        track.stamps_run, track.clock_note = (
            False,
            "" if track.is_command else "its stamps are zero",
        )
    elif len(stamps) > 2 and stamps.all() and _is_stuck(stamps, track.received_ns):
        track.stamps_run, track.clock_note = False, "its stamps do not advance with its messages"
    return track.stamps_run


def _is_stuck(stamps: Times, received: Times) -> bool:
    same = np.diff(stamps) == 0
    return bool(np.diff(received)[same].sum() > max(np.ptp(received) * 0.9, _LONGEST_DELAY_NS))


def _judged(track: Track, span: Span | None) -> tuple[Times, Times]:
    chosen = track.stamps_ns != 0
    if span:
        within = chosen & (track.received_ns >= span[0]) & (track.received_ns < span[1])
        chosen = within if within.any() else chosen
    return track.stamps_ns[chosen], track.received_ns[chosen]


def _drifting(stamps: Times, received: Times) -> ClockFit | None:
    """The fit, if each half of the stream shows the same drift, well clear of the jitter."""
    if len(stamps) < _MIN_FIT or stamps[-1] - stamps[0] < 2 * SECOND_NS:
        return None
    fit = fit_clock(stamps, received)
    total_ns = abs(fit.drift_ppm) * float(stamps[-1] - stamps[0]) / 1e6
    if abs(fit.drift_ppm) > MAX_DRIFT_PPM or total_ns < MS / 5:
        return None
    quickest = [part.min() for part in np.array_split(received - fit.without_drift(stamps), 16)]
    # A busy machine's delay can creep for seconds, but not along so straight a line.
    scatter_ns = np.ptp(quickest)
    halves = zip(np.array_split(stamps, 2), np.array_split(received, 2), strict=True)
    agree = all(0.7 < fit_clock(*half, 8).drift_ppm / fit.drift_ppm < 1.3 for half in halves)
    return fit if agree and total_ns > 5 * scatter_ns else None


def _take_stamps(track: Track, stamps: Times, received: Times) -> None:
    times, track.clock = track.stamps_ns, "stamp"
    if track.stream.role in ("camera", "depth") and (fit := _drifting(stamps, received)):
        times, track.drift_ppm = fit.without_drift(times), fit.drift_ppm
        track.clock_note = f"its clock drifts by {fit.drift_ppm:.0f} ppm"
        # Drift that built up before the episode shows as a delay that no transport could have.
        # A saved latency was measured on the times that this gives, so it must have no say.
        stated_ns = track.stated_latency_ns
        if not -5 * MS - max(stated_ns, 0) < fit.offset_ns <= _LONGEST_DELAY_NS - min(stated_ns, 0):
            times, track.clock = times + fit.offset_ns, "mapped"
            track.clock_note += f" and is {abs(fit.offset_ns) / MS:.0f} ms out"
    track.times_ns = np.where(track.stamps_ns == 0, track.received_ns, times)


def _map_foreign(foreign: list[tuple[int, Track, Times, Times]]) -> None:
    """Streams on one other clock all move as the quickest does, and so stay in step."""
    clocks: list[tuple[int, ClockFit]] = []
    for delay, track, stamps, received in sorted(
        foreign, key=lambda each: (not each[1].stream.steady, each[0])
    ):
        fit = next((fit for known, fit in clocks if abs(delay - known) <= SAME_CLOCK_NS), None)
        if fit is None and track.stream.steady:
            own = ClockFit(int(stamps[0]), int((received - stamps).min()), 0)
            fit = _drifting(stamps, received) or own
            late_ns = received - fit.without_drift(stamps) - fit.offset_ns
            quickest = [part.min() for part in np.array_split(late_ns, min(4, len(late_ns)))]
            if np.ptp(quickest) > 20 * MS:
                # It does not keep our pace, as with a simulator that is slowed or paused.
                continue
            clocks.append((delay, fit))
        if fit:
            times = fit.without_drift(track.stamps_ns) + fit.offset_ns
            track.times_ns = np.where(track.stamps_ns == 0, track.received_ns, times)
            track.clock, track.drift_ppm = "mapped", fit.drift_ppm
