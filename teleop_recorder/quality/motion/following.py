"""How a follower keeps to its commands. Arrays are (grid, joints)."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.motion.traces import RATE_HZ

_LAGS_S = (-0.5, 1.0)
_SLACK_S = 0.1
_SETS_OUT_S, _TRAVEL_S = 0.8, 3
_MOST_POINTS = 1500


def lag_s(commands: Floats, states: Floats) -> float:
    """0 unless some lag explains the states clearly better than none."""
    reach = len(states) // 4
    lags = np.arange(*(max(min(round(each * RATE_HZ), reach), -reach) for each in _LAGS_S))
    if len(lags) < 4:
        return 0
    lags = lags[np.abs(lags).argsort(kind="stable")]
    rows = np.arange(lags.max(), len(states) + lags.min(), len(states) // _MOST_POINTS + 1)
    # Without the mean, a joint that sags under its load does not look late.
    errors = (states[rows] - commands[rows - lag] for lag in lags)
    costs = np.array([np.abs(each - each.mean(axis=0)).mean() for each in errors])
    if costs.min() > 0.75 * costs[0] - 1e-4:
        return 0
    # A motion that repeats fits at several lags; the least is the likeliest.
    return float(lags[np.argmax(costs <= 1.02 * costs.min() + 1e-5)] / RATE_HZ)


def errors(commands: Floats, states: Floats, lag: float) -> Floats:
    """How far each state is from every command that it could still be on its way to or from."""
    ahead, behind = (round(max(each, 0) * RATE_HZ) for each in (-lag, lag + _SLACK_S))
    ahead, behind = ahead + 1, max(behind, round(2 * _SLACK_S * RATE_HZ))
    size = ahead + behind + 1
    window = {"size": size, "axis": 0, "mode": "nearest", "origin": behind - size // 2}
    error = states - states.clip(
        minimum_filter1d(commands, **window), maximum_filter1d(commands, **window)
    )
    # These answer commands from outside the time that is known.
    error[:behind] = error[len(error) - ahead :] = 0
    return np.asarray(error)


def on_the_way(commands: Floats, states: Floats, step: float) -> Flags:
    """The seconds after a command leaps by `step`, as a goal does, if the joint sets out."""
    apart = np.abs(commands - states)
    soon = round(_SETS_OUT_S * RATE_HZ) | 1
    nearest = minimum_filter1d(apart, soon, axis=0, origin=-(soon // 2), mode="constant")
    leapt = np.abs(np.diff(commands, axis=0, prepend=commands[:1])) > step
    leaps = (leapt & (nearest < 0.95 * apart)).any(axis=1)
    size = round(_TRAVEL_S * RATE_HZ) | 1
    return np.asarray(maximum_filter1d(leaps, size, origin=size // 2, mode="constant"))


def fall_and_rise(values: Floats) -> tuple[float, float]:
    """The furthest that one joint goes each way."""
    fall, rise = np.maximum.accumulate(values) - values, values - np.minimum.accumulate(values)
    return float(fall.max(initial=0)), float(rise.max(initial=0))


def sustained(error: Floats, seconds: float) -> Floats:
    """Each point's size, cut down to the most that lasts for `seconds` around it."""
    size = round(seconds * RATE_HZ) | 1
    lasting = minimum_filter1d(np.abs(error), size, axis=0, mode="constant")
    return np.asarray(maximum_filter1d(lasting, size, axis=0))
