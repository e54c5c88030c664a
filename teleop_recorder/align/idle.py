"""Where an episode's motion begins and ends."""

import numpy as np

from teleop_recorder.align.sampling import Floats

MARGIN_S = 0.1
_SHARE_OF_RANGE = 0.01
_LEAST_MOTION = 0.002
"""In radians or metres; more than one step of a 12-bit encoder."""


def moving_rows(values: Floats, fps: float) -> slice | None:
    """From just before any column leaves its first value to just after all reach their last."""
    if len(values) < 3:
        return None
    # For white noise this is its standard deviation, and smooth motion adds little.
    noise = np.median(np.abs(np.diff(values, 2, axis=0)), axis=0) / 1.65
    extent = np.ptp(values, axis=0)
    threshold = np.maximum(np.maximum(extent * _SHARE_OF_RANGE, 7 * noise), _LEAST_MOTION)
    left, short_of = (
        np.flatnonzero((np.abs(values - values[end]) > threshold).any(axis=1)) for end in (0, -1)
    )
    if not len(left) or not len(short_of):
        return None
    margin = max(round(MARGIN_S * fps), 1)
    first, last = sorted((int(left[0]), int(short_of[-1])))
    return slice(max(first - margin, 0), last + 1 + margin)
