"""A track made fit to sample: in order, whole, and split where its joints come separately."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from teleop_recorder.align.result import AlignmentError, Flags, Times
from teleop_recorder.align.sampling import (
    MAX_GAP_NS,
    Floats,
    Index,
    Picks,
    Ticks,
    blend,
    quaternions,
    without_flips,
)
from teleop_recorder.align.timebase import MS, Span
from teleop_recorder.align.track import Track
from teleop_recorder.bags.number_reader import SETPOINT_NS

_JUMP_NS = 100 * MS
"""Messages can be this far out of order without any clock having jumped."""
_STEADY_SENSOR_NS = 100 * MS
_CHECKED_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Series:
    """The messages of a track that hold the same columns."""

    track: Track
    start_ns: int
    """Errors state their times from here."""
    messages: Index
    columns: list[int]
    ticks: Ticks

    @property
    def names(self) -> tuple[str, ...]:
        numbers = self.track.numbers
        return tuple(numbers.names[each] for each in self.columns) if numbers else ()

    @property
    def steady(self) -> bool:
        """A sensor with no stated rate is taken to be, if it runs at 10 Hz or more."""
        stream = self.track.stream
        quick = len(self.messages) >= 10 and self.ticks.period_ns <= _STEADY_SENSOR_NS * 1.1
        return stream.steady or (stream.role == "sensor" and quick)

    def pick(self, true_ns: Times, arrived_by_ns: Times | None) -> Picks:
        if not self.steady:
            picks = self.ticks.hold(true_ns, None if self.track.is_command else arrived_by_ns)
            return picks._replace(held=picks.offset_ns > 0)
        if arrived_by_ns is not None:
            return self.ticks.hold(true_ns, arrived_by_ns)
        return (self.ticks.interpolate if self.columns else self.ticks.nearest)(true_ns)

    def values(self, picks: Picks, table: Floats | None = None) -> Floats:
        """Of `table`, by default the track's values."""
        numbers = self.track.numbers
        assert numbers
        source = numbers.values if table is None else table
        following = np.minimum(picks.index + 1, len(self.messages) - 1)
        before, after = (
            source[self.messages[i]][:, self.columns] for i in (picks.index, following)
        )
        # A command is what was sent, so nothing is blended.
        if self.track.is_command:
            return self._played(before, picks)
        values = blend(before, after, picks.share, self.names if table is None else ())
        discrete = [name in numbers.discrete for name in self.names]
        values[:, discrete] = before[:, discrete]
        if self.track.stream.role == "sensor":
            # Before its first reading, or long after a steady one's last, there is no value.
            far = picks.held & (np.abs(picks.offset_ns) > max(MAX_GAP_NS, self.ticks.gap_ns))
            values[far if self.steady else picks.offset_ns > 0] = np.nan
        return values

    def _played(self, values: Floats, picks: Picks) -> Floats:
        numbers, times_ns = self.track.numbers, self.ticks.times_ns
        assert numbers
        plans: dict[int, tuple[Times, Floats]] = {}

        def at(index: int, time_ns: int) -> Floats:
            if index not in plans:
                return np.asarray(numbers.values[self.messages[index], self.columns])
            offsets, points = plans[index]
            return np.array([np.interp(time_ns - times_ns[index], offsets, c) for c in points.T])

        for index in np.flatnonzero(np.isin(self.messages, list(numbers.plans))).tolist():
            message = self.messages[index]
            offsets, points = numbers.plans[message]
            offsets = offsets + self.track.times_ns[message] - times_ns[index]
            points = points[:, self.columns]
            if index and offsets[0] > SETPOINT_NS:
                # The controller goes there from where the last command had got to.
                offsets = np.append(0, offsets)
                points = np.vstack([at(index - 1, times_ns[index]), points])
            plans[index] = offsets, points
        for row in np.flatnonzero(np.isin(picks.index, list(plans))):
            index = int(picks.index[row])
            values[row] = at(index, times_ns[index] - picks.offset_ns[row])
        return values

    def check(self, picks: Picks, true_ns: Times) -> list[tuple[int, int]]:
        """Raise unless the rows are right; else give the gaps that they hold over."""
        track, stream, ticks = self.track, self.track.stream, self.ticks
        gaps = ticks.gaps(int(true_ns[0]), int(true_ns[-1])) if self.steady else []
        for first_ns, last_ns in gaps if stream.required else ():
            if last_ns - first_ns > MAX_GAP_NS:
                self.fail(self._gap_text(first_ns, last_ns), first_ns, last_ns)
        used = self.messages[picks.index]
        if track.frames is not None:
            self._check_frames(used)
        elif track.numbers and stream.role != "sensor":
            between = self.messages[picks.index.min() : (picks.index + (picks.share > 0)).max() + 1]
            for some in np.array_split(between, len(between) // _CHECKED_AT_ONCE + 1):
                self._check_numbers(some, track.numbers.values[some][:, self.columns])
            self._check_numbers(used, self.values(picks))
        return gaps

    def check_covers(self, first_ns: int, last_ns: int) -> None:
        """Rows are about to be dropped for want of it, which must not hide a gap."""
        if self.steady and self.ticks.times_ns[0] - first_ns > max(MAX_GAP_NS, self.ticks.gap_ns):
            self.fail(self._gap_text(first_ns, last_ns), first_ns, last_ns)

    def fail(self, text: str, first_ns: int, last_ns: int | None = None) -> NoReturn:
        fail(self.track, text, self.start_ns, first_ns, last_ns)

    def _gap_text(self, first_ns: int, last_ns: int) -> str:
        ticks, numbers = self.ticks, self.track.numbers
        length = f"{(last_ns - first_ns) / MS:.0f} ms"
        after = int(ticks.times_ns.searchsorted(first_ns, "right"))
        if 0 < after < len(ticks.times_ns):
            step_ns = ticks.times_ns[after] - first_ns
            waited_ns = ticks.received_ns[after] - ticks.received_ns[after - 1]
            if step_ns - waited_ns > MAX_GAP_NS and waited_ns <= ticks.gap_ns:
                return f"time jumps forward by {(step_ns - waited_ns) / MS:.0f} ms, leaving a gap"
        some = numbers and len(self.columns) < len(numbers.names)
        text = f"a gap of {length}{' in ' + ', '.join(self.names) if some else ''}"
        if ticks.period_ns == MAX_GAP_NS and not self.track.stream.rate:
            return f"{text} (if it is meant to be this slow, give it a `rate`)"
        return f"{text} (the limit is {MAX_GAP_NS // MS} ms)"

    def _check_numbers(self, messages: Index, values: Floats) -> None:
        if len(bad := np.argwhere(~np.isfinite(values))):
            row, column = bad[0]
            kind = "NaN" if np.isnan(values[row, column]) else "infinite"
            self.fail(f"{self.names[column]} is {kind}", self.track.times_ns[messages[row]])
        for columns in quaternions(self.names):
            lengths = np.linalg.norm(values[:, columns], axis=1)
            if len(odd := np.flatnonzero(abs(lengths - 1) > 0.1)):
                self.fail("its quaternion is no rotation", self.track.times_ns[messages[odd[0]]])

    def _check_frames(self, used: Index) -> None:
        track, frames = self.track, self.track.frames
        assert frames is not None
        ids, firsts = np.unique(frames.format_ids[used], return_index=True)
        opening = frames.known_formats[frames.format_ids[used[0]]]
        for row, number in sorted(zip(firsts, ids, strict=True)):
            form, at_ns = frames.known_formats[number], track.times_ns[used[row]]
            if form.problem:
                self.fail(form.problem, at_ns)
            if (form.width, form.height) != (opening.width, opening.height):
                sizes = f"{opening.width}x{opening.height} to {form.width}x{form.height}"
                self.fail(f"the image size changes from {sizes}", at_ns)
            if track.stream.role == "camera" and form.dtype == np.float32:
                self.fail("its images are 32FC1: name the topic as a camera's `depth`", at_ns)
            if track.stream.role == "depth" and form.dtype == np.uint8:
                how = "JPEG" if form.codec == "jpeg" else form.encoding
                text = f"depth was sent as {how}, which has 8 bits where depth needs 16 or 32"
                self.fail(f"{text}; record the raw or the compressedDepth topic", at_ns)
            if track.stream.role == "depth" and form.dtype != opening.dtype:
                self.fail(f"depth changes from {opening.encoding} to {form.encoding}", at_ns)


def fail(
    track: Track, text: str, start_ns: int, first_ns: int, last_ns: int | None = None
) -> NoReturn:
    first_ns, name = int(first_ns), track.stream.name
    message = f"{name} at {(first_ns - start_ns) / 1e9:.2f} s: {text}"
    raise AlignmentError(message, name, first_ns, first_ns + 1 if last_ns is None else int(last_ns))


def columns_of(
    group: list[Series], chosen: list[Picks]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """One track's values by name, and those of its velocities that are known throughout."""
    numbers = group[0].track.numbers
    assert numbers
    values: dict[str, Floats] = {}
    velocities: dict[str, Floats] = {}
    for series, picks in zip(group, chosen, strict=True):
        sampled = without_flips(series.values(picks), series.names)
        values.update(zip(series.names, sampled.T, strict=True))
        if numbers.velocities is not None and not series.track.is_command:
            speeds = zip(series.names, series.values(picks, numbers.velocities).T, strict=True)
            velocities |= {name: each for name, each in speeds if np.isfinite(each).all()}
    return {name: values[name] for name in numbers.names if name in values}, velocities


def split(track: Track, span: Span) -> list[Series]:
    """Raises if the track has a time jump or an unreadable message within `span`."""
    if track.numbers:
        _check_readable(track, span)
    return [
        _series(track, span, np.flatnonzero(given), columns) for columns, given in _groups(track)
    ]


def _check_readable(track: Track, span: Span) -> None:
    assert track.numbers
    times, readable = track.times_ns, track.numbers.given.any(axis=1)
    # What came before the start matters too, unless something readable has replaced it.
    since_ns = times[readable & (times <= span[0])].max(initial=np.iinfo(np.int64).min)
    for number, problem in sorted(track.problems.items()):
        if since_ns <= times[number] < span[1] or not readable.any():
            fail(track, problem, span[0], times[number])


def _groups(track: Track) -> Iterator[tuple[list[int], Flags]]:
    if not (numbers := track.numbers):
        yield [], np.ones(len(track.times_ns), bool)
        return
    name, given = track.stream.name, numbers.given
    if track.stream.role == "sensor":
        # NaN is how a sensor says that it has no reading.
        given = given & np.isfinite(numbers.values)
        if not given.any():
            raise AlignmentError(f"{name}: all of its numbers are NaN", name)
    elif missing := [n for c, n in enumerate(numbers.names) if not given[:, c].any()]:
        text = f"{name}: no message on {track.stream.topic} gives a position for "
        text += ", ".join(missing) + (
            f"; it has {', '.join(numbers.offered)}" * any(numbers.offered)
        )
        hint = "; if only some joints are commanded, list them as `action_joints`"
        raise AlignmentError(text + hint * (track.is_command and bool(given.any())), name)
    groups: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(given.any(axis=0)).tolist():
        groups.setdefault(given[:, column].tobytes(), []).append(column)
    for columns in groups.values():
        yield columns, given[:, columns[0]]


def _series(track: Track, span: Span, messages: Index, columns: list[int]) -> Series:
    messages = _unbroken(track, span, messages)
    times, received = track.times_ns[messages], track.received_ns[messages]
    if track.numbers and track.numbers.is_trajectory:
        # One that was stamped before it was planned is not in force until it is sent.
        times = np.where(received - times > _JUMP_NS, received, times)
    kept: Index | slice
    if (times[1:] >= times[:-1]).all():
        kept = slice(None)
    elif track.is_command:
        # A controller obeys the last to arrive, even over one that was due to start later.
        kept = np.flatnonzero(times <= np.minimum.accumulate(times[::-1])[::-1])
    else:
        kept = times.argsort(kind="stable")
    ticks = Ticks.of(times[kept], received[kept], track.stream.rate)
    return Series(track, span[0], messages[kept], columns, ticks)


def extents(track: Track) -> list[Span]:
    """The first and last time of each group of its joints."""
    groups = [track.times_ns[given] for _, given in _groups(track)]
    return [(int(times[0]), int(times.max())) for times in groups]


def _unbroken(track: Track, span: Span, messages: Index) -> Index:
    """The messages between the last backward jump before `span` and the first one after it."""
    planned = track.numbers and track.numbers.is_trajectory
    received, stamps = track.received_ns[messages], track.stamps_ns[messages]
    steps = np.diff(received)
    if track.stamps_run and not planned:
        steps = np.where((stamps[1:] != 0) & (stamps[:-1] != 0), np.diff(stamps), steps)
    first, last = 0, len(messages)
    for jump in np.flatnonzero(steps < -_JUMP_NS).tolist():
        earlier_ns, later_ns = sorted(received[jump : jump + 2])
        if later_ns <= span[0]:
            first = jump + 1
        elif earlier_ns >= span[1]:
            last = min(last, jump + 1)
        else:
            text = f"time jumps back by {-steps[jump] / MS:.0f} ms"
            fail(track, text, span[0], earlier_ns, later_ns + 1)
    return messages[first:last]
