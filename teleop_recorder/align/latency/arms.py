"""How far a follower trails its commands: each joint against its own, over the whole episode."""

from typing import NamedTuple

import numpy as np

from teleop_recorder.align.latency.estimate import Estimate, unknown, with_error
from teleop_recorder.align.latency.motion import Curve
from teleop_recorder.align.latency.search import FLAT, GUARD_S, OUTSIDE, REPEATS
from teleop_recorder.align.latency.stretches import SHORT, STILL
from teleop_recorder.align.sampling import Floats

_STEP_S = 0.005
_PARTS = 8
_MOST_SAMPLES = 4000
_MOST_UNEXPLAINED = 0.2
_FINEST = 2e-4
"""Shares of a joint's motion that differ by less than this are alike."""


class _Joint(NamedTuple):
    lag_s: float
    without_part_s: Floats
    """The lag with each part of the episode left out in turn."""


def arm_lag(state: Curve, commands: Curve, range_s: float) -> Estimate:
    """Both have the same joints, in the same order."""
    if min(len(state.times_s), len(commands.times_s)) < _PARTS:
        return unknown(SHORT)
    first, last = state.times_s.searchsorted(commands.times_s[[0, -1]] + (range_s, -range_s))
    if last - first < 3 * _PARTS:
        return unknown(SHORT)
    samples = np.arange(first, last, -(-(last - first) // _MOST_SAMPLES))
    samples = samples[: len(samples) // _PARTS * _PARTS]
    seen, sent = Curve(state.times_s[samples], state.values[samples]), _held(commands)
    moving = np.flatnonzero(seen.moving() & commands.moving()).tolist()
    found = [_joint(seen.only([each]), sent.only([each]), range_s) for each in moving]
    if not (joints := [each for each in found if isinstance(each, _Joint)]):
        return unknown(str(max(found, key=found.count)) if found else STILL)
    lags = np.array([each.lag_s for each in joints])
    partial = np.array([each.without_part_s for each in joints])
    # Joints differ by their load and backlash, and a gripper that holds something by much more.
    misses = lags - np.median(lags)
    weights = 1 / (_jackknife(partial) + np.median(misses**2) + misses**2 / 4 + 1e-6)
    weights /= weights.sum()
    between = ((weights * (lags - weights @ lags)) ** 2).sum()
    error_s = float(np.sqrt(_jackknife(weights @ partial) + between))
    return with_error(float(weights @ lags), error_s, _PARTS - 1)


def _jackknife(partial: Floats) -> Floats:
    return np.asarray(partial.var(axis=-1) * (_PARTS - 1))


def _joint(seen: Curve, sent: Curve, range_s: float) -> _Joint | str:
    half = round((range_s + GUARD_S) / _STEP_S)
    lags = np.linspace(-half * _STEP_S, half * _STEP_S, 2 * half + 1)
    x = sent.at(seen.times_s - lags[:, None]).reshape(len(lags), _PARTS, -1) - sent.values.mean()
    y = seen.values.reshape(1, _PARTS, -1) - seen.values.mean()
    means = np.array(np.broadcast_arrays(*(v.mean(axis=2) for v in (x, y, x * x, y * y, x * y))))
    whole = _unexplained(means.mean(axis=2))
    within = np.abs(lags) <= range_s
    best = int(np.where(within, whole, np.inf).argmin())
    if whole.min() > _MOST_UNEXPLAINED:
        return "it does not follow its commands"
    alike = whole < 1.5 * whole[best] + _FINEST
    if alike[within].mean() > 0.5:
        return FLAT
    if whole[best] > 1.5 * whole.min() + _FINEST or not within[[best - 1, best + 1]].all():
        return OUTSIDE
    if (np.diff(np.flatnonzero(alike & within)) > 2).any():
        return REPEATS
    partial = _unexplained((means.sum(axis=2, keepdims=True) - means) / (_PARTS - 1))
    near = slice(max(best - 30, 0), best + 31)
    others = [_lowest(lags[near], each[near]) for each in partial.T]
    return _Joint(_lowest(lags[near], whole[near]), np.array(others))


def _unexplained(means: Floats) -> Floats:
    """The share of a joint's motion that its command, with any zero and scale, leaves."""
    x, y, xx, yy, xy = means
    return np.asarray(1 - np.maximum(xy - x * y, 0) ** 2 / ((xx - x * x) * (yy - y * y) + 1e-30))


def _lowest(lags: Floats, misfit: Floats) -> float:
    best = int(misfit[1:-1].argmin()) + 1
    before, at, after = misfit[best - 1 : best + 2]
    share = (before - after) / max(2 * (before - 2 * at + after), 1e-30)
    return float(lags[best] + np.clip(share, -1, 1) * _STEP_S)


def _held(commands: Curve) -> Curve:
    """With each pause filled in: a command stands until shortly before the next."""
    times_s, period_s = commands.times_s, min(commands.period_s, 0.2)
    pauses = np.flatnonzero(np.diff(times_s) > 2.5 * period_s)
    times_s = np.append(times_s, times_s[pauses + 1] - period_s)
    return Curve.of(times_s, np.vstack([commands.values, commands.values[pauses]]))
