"""Stamps that stand still or go back, and stereo pairs that are out of step."""

from collections.abc import Collection, Iterator

import numpy as np

from teleop_recorder.align.matching import nearest
from teleop_recorder.align.result import AlignmentError, Times
from teleop_recorder.align.series import Series
from teleop_recorder.align.timebase import MS
from teleop_recorder.align.track import Track
from teleop_recorder.quality.finding import Finding
from teleop_recorder.quality.subject import Subject
from teleop_recorder.quality.timing.common import gravest, spells

_STEPPED = "Find what stepped the clock (NTP, a driver or simulator that restarted), or what else "
_STEPPED += "publishes on the topic."
_FEWEST_FRAMES = 5


def jump_back(track: Track, error: AlignmentError) -> Finding | None:
    """The jump that alignment refuses, if that is what `error` is about."""
    _, found, rest = str(error).partition("time jumps back by ")
    if not found:
        return None
    stream, times, size_ms = track.stream, (error.start_ns, error.end_ns), float(rest.split()[0])
    return Finding(
        "timing.backwards", gravest(stream), stream.name, found + rest, *times, size_ms, _STEPPED
    )


def _steps(subject: Subject, series: Series) -> tuple[Times, Times, Times]:
    """In order of arrival: times, steps between stamps, and steps between arrivals."""
    track, messages = series.track, np.sort(series.messages)
    # A held command may be sent again as it is, and a plan may be stamped for any time.
    if not track.stamps_run or not series.steady:
        messages = messages[:0]
    messages = messages[subject.within(track)[messages] & (track.stamps_ns[messages] != 0)]
    stamps_ns, received_ns = track.stamps_ns[messages], track.received_ns[messages]
    return track.times_ns[messages], np.diff(stamps_ns), np.diff(received_ns)


def repeats(subject: Subject, series: Series) -> Iterator[Finding]:
    times_ns, steps_ns, waits_ns = _steps(subject, series)
    stream = series.track.stream
    for spell in spells(np.flatnonzero(steps_ns == 0), times_ns):
        stretches = np.split(spell, np.flatnonzero(np.diff(spell) > 1) + 1)
        stood_ms = max(int(waits_ns[each].sum()) for each in stretches) / MS
        text = f"{len(spell)} of its messages repeat the stamp before, for up to {stood_ms:.0f} ms"
        is_long = stood_ms > max(subject.limits.timing.gap_fail_ms, series.ticks.gap_ns / MS)
        advice = "Its driver sends old data again, or does not stamp each message. If the data is "
        advice += "new, give it `clock: receive` in the rig file."
        since_ns = times_ns[spell[0]]
        until_ns = times_ns[spell[-1]] + waits_ns[stretches[-1]].sum() + series.ticks.period_ns
        severity = gravest(stream, is_long)
        yield Finding(
            "timing.repeats", severity, stream.name, text, since_ns, until_ns, len(spell), advice
        )


def disorder(subject: Subject, series: Series) -> Iterator[Finding]:
    """Steps back that are small enough for alignment to sort."""
    times_ns, steps_ns, _ = _steps(subject, series)
    for spell in spells(np.flatnonzero(steps_ns < 0), times_ns):
        back_ms = -steps_ns[spell].min() / MS
        text = f"its stamps go back by up to {back_ms:.3g} ms, {len(spell)} time"
        text += "s" * (len(spell) > 1) + "; the rows take its messages in the stamps' order"
        around_ns = times_ns[max(spell[0] - 1, 0) : spell[-1] + 3]
        times, name = (around_ns.min(), around_ns.max()), series.track.stream.name
        yield Finding("timing.backwards", "warn", name, text, *times, back_ms, _STEPPED)


def stereo(subject: Subject, explained: Collection[str | None]) -> Iterator[Finding]:
    """`explained` are streams whose times are known to be faulty already."""
    tracks, limit_ns = subject.recording.tracks, subject.limits.timing.stereo_ms * MS
    for name, mate in subject.stereo_pairs():
        if name not in tracks or mate not in tracks or name in explained or mate in explained:
            continue
        own, other = tracks[name], tracks[mate]
        times_ns, mates_ns = np.sort(own.times_ns[subject.within(own)]), np.sort(other.times_ns)
        if min(len(times_ns), len(mates_ns)) < _FEWEST_FRAMES:
            continue
        # Latencies are measured to a few milliseconds, which must not part two equal stamps.
        shifts_ns = (0, own.stream.latency_ns - other.stream.latency_ns)
        moved = [times_ns + shift_ns for shift_ns in shifts_ns]
        apart_ns = np.min([abs(mates_ns[nearest(mates_ns, at)] - at) for at in moved], axis=0)
        period_ns = np.median(np.diff(mates_ns))
        # A frame whose mate was lost is a whole period from the next.
        out = np.flatnonzero((apart_ns > limit_ns) & (apart_ns < 0.75 * period_ns))
        for spell in spells(out, times_ns, int(3.5 * period_ns)):
            if len(spell) >= _FEWEST_FRAMES:
                apart_ms = float(np.median(apart_ns[spell])) / MS
                text = f"its frames are {apart_ms:.1f} ms out of step with {mate}'s"
                advice = "Depth from this pair is wrong wherever things move. Trigger both from "
                advice += "one source, or drop `stereo_with`."
                times = times_ns[spell[0]], times_ns[spell[-1]] + 1
                yield Finding("timing.stereo", "warn", name, text, *times, apart_ms, advice)
