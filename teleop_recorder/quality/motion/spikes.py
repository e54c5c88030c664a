"""Brief excursions of a force from the level around it."""

from typing import NamedTuple

import numpy as np

from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.stretches import stretches

_BLOCK_S = 0.25
_BLOCKS_AROUND = 3


class Spike(NamedTuple):
    first: int
    end: int
    size: float


def excursions(values: Floats, period_s: float) -> Floats:
    """From a running median, which follows a load that is picked up or put down."""
    size = max(round(_BLOCK_S / period_s), 1)
    blocks = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    medians = np.pad(np.median(blocks, axis=1), _BLOCKS_AROUND + 1, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(medians, 2 * _BLOCKS_AROUND + 1)
    level = np.median(windows, axis=1)
    # A step falls inside some block, so anything between the levels on its two sides is usual.
    sides = np.stack([level[:-2], level[1:-1], level[2:]])[..., None]
    return np.asarray(abs(blocks - blocks.clip(sides.min(0), sides.max(0))).ravel()[: len(values)])


def spikes(excursion: Floats, period_s: float, least: float, ratio: float) -> list[Spike]:
    """Those over `least`, and over `ratio` times what vibration and ordinary contact give."""
    limit = max(least, ratio * float(np.quantile(excursion, 0.95)))
    if excursion.max() <= limit:
        return []
    found = stretches(excursion > limit / 2, bridge=round(0.05 / period_s))
    peaks = (Spike(first, end, float(excursion[first:end].max())) for first, end in found)
    return [each for each in peaks if each.size > limit]
