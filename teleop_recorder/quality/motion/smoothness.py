"""How smoothly an arm moves, and whether it moves at all. Arrays are (grid, columns)."""

import math

import numpy as np
from scipy.ndimage import (
    gaussian_filter1d,
    maximum_filter1d,
    median_filter,
    minimum_filter1d,
    uniform_filter1d,
)

from teleop_recorder.align.result import Flags
from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.motion.traces import RATE_HZ

SHAKE_S = 0.8
_SPILL_S = 0.03
"""A brisk, deliberate move has about this long's worth of fast motion in it."""
_REST_S = 1.0
_REST_RAD = 0.02


def smoothed(values: Floats, sigma_s: float) -> Floats:
    """A straight line stays straight, up to its ends."""
    margin = math.ceil(4 * sigma_s * RATE_HZ)
    padded = np.pad(values, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, sigma_s * RATE_HZ, axis=0)[margin:-margin])


def speeds(path: Floats) -> Floats:
    """Along the path, a second; one fewer than its points."""
    return np.asarray(np.linalg.norm(np.diff(smoothed(path, 0.06), axis=0), axis=1) * RATE_HZ)


def roughness(path: Floats) -> float | None:
    """The frequency, in hertz, of a sine wave with the same ratio of jerk to speed.

    It does not depend on the units, the size of the motion or the pauses in it.
    """
    if len(path) < RATE_HZ // 2 or np.ptp(path, axis=0).max() < _REST_RAD:
        return None
    calm = smoothed(path, 0.03)
    speed, jerk = (np.linalg.norm(np.diff(calm, n, axis=0)) * RATE_HZ**n for n in (1, 3))
    return math.sqrt(jerk / speed) / math.tau


def shaking(values: Floats) -> Floats:
    """The amplitude of what is faster than a hand's deliberate motion, where that lasts."""
    fast = values
    for _ in range(3):
        fast = fast - smoothed(fast, 0.07)
    # A median, so that one jump or one hard stop is not shaking.
    window = round(SHAKE_S * RATE_HZ) | 1
    level = [median_filter(each, window, mode="mirror") for each in np.abs(fast).T]
    speed = abs(np.gradient(smoothed(values, 0.12), axis=0)) * RATE_HZ
    spill = _SPILL_S * uniform_filter1d(speed, window, axis=0)
    return np.asarray(np.maximum(np.column_stack(level) * math.sqrt(2) - spill, 0))


def resting(values: Floats) -> Flags:
    """The points that lie in some second in which nothing moves."""
    window, calm = round(_REST_S * RATE_HZ) | 1, smoothed(values, 0.04)
    extent = maximum_filter1d(calm, window, axis=0) - minimum_filter1d(calm, window, axis=0)
    return np.asarray(maximum_filter1d((extent < _REST_RAD).all(axis=1), window))


def shape(path: Floats, points: int = 8) -> Floats:
    """Points evenly spaced along the path, so that pace and pauses make no difference."""
    along = np.append(0, np.cumsum(speeds(path)))
    at = np.linspace(0, along[-1], points)
    return np.column_stack([np.interp(at, along, each) for each in path.T])
