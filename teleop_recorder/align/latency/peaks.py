"""The top of a curve that is costly to evaluate, and may be much sharper than its samples."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from teleop_recorder.align.sampling import Floats


class Peak(NamedTuple):
    at: float
    height: float
    width: float
    """Half of the span within which the curve is less than ½ below it: one standard deviation."""


def climb(curve: Callable[[Floats], Floats], xs: Floats, ys: Floats, rounds: int) -> Peak:
    """From three or more samples; each round halves the steps on both sides of the best."""
    for _ in range(rounds):
        best = int(ys.argmax())
        new = (xs[best] + xs[[n for n in (best - 1, best + 1) if 0 <= n < len(xs)]]) / 2
        places = xs.searchsorted(new)
        xs, ys = np.insert(xs, places, new), np.insert(ys, places, curve(new))
    best = int(ys.argmax())
    at, height = float(xs[best]), float(ys[best])
    if 0 < best < len(xs) - 1:
        near = slice(best - 1, best + 2)
        left, right = np.diff(ys[near]) / np.diff(xs[near])
        if left > right:
            halves = np.diff(xs[near]) / 2
            at += left / (left - right) * halves.sum() - halves[0]
    # Near a peak the root of the drop is a straight line, so few samples give its width.
    fine = np.linspace(xs[0], xs[-1], 2001)
    drops = np.sqrt(height - ys)
    close = (np.interp(fine, xs, drops) < np.sqrt(0.5)).mean()
    return Peak(at, height, float(max(close, 1 / len(fine)) * np.ptp(xs) / 2))
