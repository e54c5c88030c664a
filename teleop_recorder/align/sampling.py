"""Which messages make each row. Export and live observations both use these rules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.align.matching import nearest
from teleop_recorder.align.result import Flags, Times

Floats = NDArray[np.float64]
Index = NDArray[np.intp]

MAX_GAP_NS = 200_000_000
_JITTER_NS = 25_000_000
_WRAP_RAD = 0.2


class Picks(NamedTuple):
    """Each row is `index`, moved by `share` of the way to the next message."""

    index: Index  # type: ignore[assignment]
    share: Floats
    offset_ns: Times
    held: Flags


@dataclass(frozen=True)
class Ticks:
    """When a stream's messages were true, in order, and when they arrived. Never empty."""

    times_ns: Times
    received_ns: Times
    period_ns: int

    @classmethod
    def of(cls, times_ns: Times, received_ns: Times, rate: float | None = None) -> "Ticks":
        steps = np.diff(times_ns)
        steps = steps[steps > 0]
        # Else a stream that is nothing but gaps would pass as a slow one.
        usual_ns = min(int(np.median(steps)), MAX_GAP_NS) if len(steps) else _JITTER_NS
        return cls(times_ns, received_ns, round(1e9 / rate) if rate else usual_ns)

    @property
    def gap_ns(self) -> int:
        """A longer wait between messages is a gap."""
        return self.period_ns + max(self.period_ns * 3 // 4, _JITTER_NS)

    def gaps(self, first_ns: int, last_ns: int) -> list[tuple[int, int]]:
        """Those that touch the rows, with a late start or an early end among them."""
        times = self.times_ns
        inside = times[max(times.searchsorted(first_ns, "right") - 1, 0) :]
        edges = np.concatenate([[min(first_ns, inside[0])], inside[inside < last_ns], [last_ns]])
        found = np.flatnonzero(np.diff(edges) > self.gap_ns)
        return [(int(edges[each]), int(edges[each + 1])) for each in found]

    def latest(self, at_ns: Times, arrived_by_ns: Times | None = None) -> Index:
        """The last message at or before each time; -1 if there is none."""
        count = self.times_ns.searchsorted(at_ns, "right")
        if arrived_by_ns is not None:
            arrivals = np.maximum.accumulate(self.received_ns)
            count = np.minimum(count, arrivals.searchsorted(arrived_by_ns, "right"))
        return count - 1

    def hold(self, at_ns: Times, arrived_by_ns: Times | None = None) -> Picks:
        index = np.maximum(self.latest(at_ns, arrived_by_ns), 0)
        offset_ns = self.times_ns[index] - at_ns
        return Picks(index, np.zeros(len(index)), offset_ns, np.abs(offset_ns) > self.gap_ns)

    def nearest(self, at_ns: Times) -> Picks:
        index = nearest(self.times_ns, at_ns)
        offset_ns = self.times_ns[index] - at_ns
        held = self._in_gap(at_ns) & (np.abs(offset_ns) > self.period_ns // 2)
        return Picks(index, np.zeros(len(index)), offset_ns, held)

    def interpolate(self, at_ns: Times) -> Picks:
        before, after = self._around(at_ns)
        since_ns, until_ns = at_ns - self.times_ns[before], self.times_ns[after] - at_ns
        held = self._in_gap(at_ns) & (since_ns != 0)
        between = (after > before) & ~held
        share = np.where(between, since_ns / np.maximum(since_ns + until_ns, 1), 0)
        return Picks(before, share, np.where(share > 0.5, until_ns, -since_ns), held)

    def _around(self, at_ns: Times) -> tuple[Index, Index]:
        before = self.latest(at_ns)
        return np.maximum(before, 0), np.minimum(before + 1, len(self.times_ns) - 1)

    def _in_gap(self, at_ns: Times) -> Flags:
        before, after = (self.times_ns[each] for each in self._around(at_ns))
        return np.where(after > before, after - before, 2 * np.abs(at_ns - before)) > self.gap_ns


def blend(before: Floats, after: Floats, share: Floats, names: tuple[str, ...]) -> Floats:
    """Linear, but quaternions turn on the sphere, and a wrapping angle takes the nearer end."""
    weight = share[:, None]
    with np.errstate(invalid="ignore"):
        values = np.where(weight > 0, before + (after - before) * weight, before)
        step, size = np.abs(after - before), np.maximum(np.abs(before), np.abs(after))
        wraps = np.zeros(step.shape, bool)
        for radian in (1, np.degrees(1)):
            turn, slack = 2 * np.pi * radian, _WRAP_RAD * radian
            wraps |= (np.abs(step - turn) < slack) & (size < turn + slack)
    values = np.where(wraps, np.where(weight > 0.5, after, before), values)
    for columns in quaternions(names):
        values[:, columns] = _slerp(before[:, columns], after[:, columns], weight)
    return values


def without_flips(values: Floats, names: tuple[str, ...]) -> Floats:
    """q and -q are one rotation: each row's takes the sign nearer the row before."""
    values = values.copy()
    for columns in quaternions(names):
        rows = np.flatnonzero(np.isfinite(values[:, columns]).all(axis=1))
        turns = values[rows][:, columns]
        flipped = np.cumsum((turns[1:] * turns[:-1]).sum(axis=1) < 0) % 2 == 1
        values[rows[1:][flipped, None], columns] *= -1
    return values


def quaternions(names: tuple[str, ...]) -> list[list[int]]:
    """The columns of each `qx, qy, qz, qw` or `PATH.x, PATH.y, PATH.z, PATH.w`."""
    stems = [name[:-1] for name in names if name == "qw" or name.endswith(".w")]
    groups = [[stem + axis for axis in "xyzw"] for stem in stems]
    return [[*map(names.index, group)] for group in groups if set(group) <= set(names)]


def _slerp(first: Floats, second: Floats, weight: Floats) -> Floats:
    second = np.where(weight > 0, second, first)
    cosine = (first * second).sum(axis=1, keepdims=True)
    second = np.where(cosine < 0, -second, second)
    angle = np.arccos(np.clip(np.abs(cosine), 0, 1)) / np.pi
    # sinc keeps this exact as the angle goes to zero.
    turned = sum(w * np.sinc(w * angle) * q for w, q in ((1 - weight, first), (weight, second)))
    length = np.linalg.norm(turned, axis=1, keepdims=True)
    return np.asarray(turned / np.where(length > 0, length, 1))


def make_grid(start_ns: int, end_ns: int, fps: float) -> Times:
    count = max(int((end_ns - start_ns) * fps / 1e9) + 2, 0)
    grid = start_ns + np.rint(np.arange(count) * 1e9 / fps).astype(np.int64)
    return grid[grid < end_ns]


def settle_grid(grid_ns: Times, reference: Ticks, fps: float) -> Times:
    """Move a grid that falls midway between frames, where jitter would skip and repeat them."""
    period_ns = round(1e9 / fps)
    if abs(reference.period_ns - period_ns) > period_ns // 10:
        return grid_ns

    def repeats(grid: Times) -> int:
        return int((np.diff(nearest(reference.times_ns, grid)) == 0).sum())

    moved = min((grid_ns + period_ns // part for part in (8, 4)), key=repeats)
    return moved if repeats(moved) + 1 < repeats(grid_ns) else grid_ns


def settle_causal_grid(grid_ns: Times, reference: Ticks, fps: float) -> Times:
    """Likewise for a grid that falls on the frames' arrivals."""

    def repeats(grid: Times) -> int:
        return int((np.diff(reference.latest(grid, grid)) == 0).sum())

    period_ns = round(1e9 / fps)
    moved = min((grid_ns + period_ns * quarters // 4 for quarters in (1, 2)), key=repeats)
    return moved if repeats(moved) + 1 < repeats(grid_ns) else grid_ns


def follow_reference(grid_ns: Times, reference: Ticks, fps: float) -> tuple[Picks, Times, Flags]:
    """The reference camera's frames, each row's true time, and which rows are repeats."""
    picks = reference.nearest(grid_ns)
    opens = np.diff(picks.index, prepend=-1) != 0
    # The rows that come long before a frame must not take its time, or time would run backwards.
    close = np.abs(picks.offset_ns) <= 0.75e9 / fps
    owns = close & (opens | ~np.append(False, close[:-1]))
    owns |= opens & np.append(opens[1:], True) & ~picks.held
    true_ns = np.where(owns, grid_ns + picks.offset_ns, grid_ns)
    runs = np.cumsum(opens) - 1
    repeated = ~np.where(np.bincount(runs, owns)[runs] > 0, owns, opens)
    return picks._replace(offset_ns=np.where(owns, 0, picks.offset_ns)), true_ns, repeated


def follow_causally(grid_ns: Times, reference: Ticks) -> tuple[Picks, Times, Flags]:
    """As `follow_reference`, with the newest frame that had arrived by each grid time."""
    index = np.maximum(reference.latest(grid_ns, grid_ns), 0)
    repeated = np.diff(index, prepend=-1) == 0
    frame_ns = reference.times_ns[index]
    # A repeat is as far behind its grid time as the camera's frames are when they arrive.
    lag_ns = np.maximum(reference.received_ns[index] - frame_ns, 0)
    true_ns = np.maximum.accumulate(np.where(repeated, grid_ns - lag_ns, frame_ns))
    offset_ns = frame_ns - true_ns
    held = -offset_ns > reference.gap_ns
    return Picks(index, np.zeros(len(index)), offset_ns, held), true_ns, repeated
