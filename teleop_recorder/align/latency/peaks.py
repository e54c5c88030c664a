"""The top of a curve that is costly to evaluate, and may be much sharper than its samples."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from teleop_recorder.align.sampling import Floats

Samples = tuple[Floats, Floats]


class Peak(NamedTuple):
    at: float
    height: float
    width: float
    """Half of the span within which the curve is less than ½ below it: one standard deviation."""


def climb(curve: Callable[[Floats], Floats], starts: Sequence[Samples], rounds: int) -> list[Peak]:
    """Each from three or more samples. A round halves the steps on both sides of each one's best.

    They climb together, since most of the curve's cost is for each call.
    """
    for _ in range(rounds):
        news = [_beside_best(*each) for each in starts]
        heights = np.split(curve(np.concatenate(news)), np.cumsum([*map(len, news)])[:-1])
        starts = [
            (np.insert(xs, places := xs.searchsorted(new), new), np.insert(ys, places, found))
            for (xs, ys), new, found in zip(starts, news, heights, strict=True)
        ]
    return [_peak(*each) for each in starts]


def _beside_best(xs: Floats, ys: Floats) -> Floats:
    best = int(ys.argmax())
    return np.asarray(xs[best] + xs[[n for n in (best - 1, best + 1) if 0 <= n < len(xs)]]) / 2


def _peak(xs: Floats, ys: Floats) -> Peak:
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
