"""Runs of consecutive samples, as half-open pairs of positions."""

import numpy as np

from teleop_recorder.align.result import Flags

Stretch = tuple[int, int]


def stretches(flags: Flags, least: int = 1, bridge: int = 0) -> list[Stretch]:
    """Those of `least` samples or more, after joining any that are at most `bridge` apart."""
    starts, ends = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
    if bridge and len(starts):
        apart = starts[1:] - ends[:-1] > bridge
        starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
    long = ends - starts >= least
    return list(zip(starts[long].tolist(), ends[long].tolist(), strict=True))
