"""What an arm did, as smooth curves that can be read at any lag. Times are in seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import MAX_GAP_NS, Floats, quaternions, without_flips

_STEP_S = 0.002
_SMOOTHING_S = 0.012
"""Interpolated noise is least midway between samples, which would draw the lag there."""


@dataclass(frozen=True)
class Curve:
    """Numbers that come together. Times rise, and values are finite."""

    times_s: Floats
    values: Floats

    @classmethod
    def of(cls, times_s: Floats, values: Floats) -> "Curve":
        finite = np.isfinite(values).all(axis=1)
        times_s, first = np.unique(times_s[finite], return_index=True)
        return cls(times_s, values[finite][first])

    @property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.times_s)))

    def at(self, times_s: Floats) -> Floats:
        return np.stack([np.interp(times_s, self.times_s, each) for each in self.values.T], axis=-1)

    def only(self, columns: list[int]) -> "Curve":
        return Curve(self.times_s, self.values[:, columns])

    def moving(self) -> Flags:
        """The columns that change by more than their noise."""
        values = self.values
        smooth = np.diff(values, axis=0).var(axis=0) < values.var(axis=0) / 2
        return np.asarray(smooth & (np.ptp(values, axis=0) > 1e-9 * np.abs(values).max(axis=0)))


def scaled(curve: Curve, names: tuple[str, ...] = ()) -> Curve | None:
    """Its moving columns, each spanning about 1, since units are not known. None if it is still."""
    if len(curve.times_s) < 8:
        return None
    values = without_flips(curve.values, names)
    spans = np.ptp(values, axis=0)
    kept = Curve(curve.times_s, values).moving()
    for columns in quaternions(names):
        spans[columns] = spans[columns].max()
    return Curve(curve.times_s, values[:, kept] / spans[kept]) if kept.any() else None


@dataclass(frozen=True)
class Path:
    """A stretch of a motion on a fine, even grid. Beyond its ends it holds still."""

    start_s: float
    values: Floats

    def at(self, times_s: Floats) -> Floats:
        place = np.clip((times_s - self.start_s) / _STEP_S, 0, len(self.values) - 1.001)
        index = place.astype(int)
        share = (place - index)[..., None]
        return np.asarray(self.values[index] * (1 - share) + self.values[index + 1] * share)


class Motion:
    """One arm's joints, or a pose: curves from `scaled`."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        self._curves = curves
        self.start_s = max(float(each.times_s[0]) for each in curves)
        self.end_s = min(float(each.times_s[-1]) for each in curves)
        self._gaps = np.concatenate([*map(_gaps, curves)])

    def has_gap(self, starts_s: Floats, ends_s: Floats) -> Flags:
        opened, closed = np.sort(self._gaps, axis=0).T
        return np.asarray(opened.searchsorted(ends_s) > closed.searchsorted(starts_s, "right"))

    def roughly(self, times_s: Floats) -> Floats:
        return np.concatenate([each.at(times_s) for each in self._curves], axis=-1)

    def path(self, start_s: float, end_s: float) -> Path:
        grid = np.arange(start_s, end_s, _STEP_S)
        values = np.hstack([_splined(each, grid) for each in self._curves])
        return Path(start_s, gaussian_filter1d(values, _SMOOTHING_S / _STEP_S, 0, mode="nearest"))


def motion_of(curves: Iterable[Curve | None]) -> Motion | None:
    return Motion(moving) if (moving := [each for each in curves if each]) else None


def _gaps(curve: Curve) -> Floats:
    times = curve.times_s
    before = np.flatnonzero(np.diff(times) > max(MAX_GAP_NS / 1e9, 1.5 * curve.period_s))
    return np.column_stack([times[before], times[before + 1]])


def _splined(curve: Curve, grid: Floats) -> Floats:
    first, last = curve.times_s.searchsorted(grid[[0, -1]])
    near = slice(max(first - 3, 0), last + 3)
    times, values = curve.times_s[near], curve.values[near]
    steps = np.diff(times)
    # A spline swings wide of samples that come unevenly, and dense ones do not need it.
    if np.median(steps) < _SMOOTHING_S or steps.min() < steps.max() / 5:
        return Curve(times, values).at(grid)
    return np.asarray(CubicSpline(times, values)(np.clip(grid, times[0], times[-1])))
