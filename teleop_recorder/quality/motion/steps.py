"""Where values leap, and where they stand still, at a stream's own rate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.align.sampling import Floats
from teleop_recorder.quality.stretches import stretches

_AROUND = np.array([-2, -1, 1, 2])
_WIDER = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])
_NEAR_S = 0.55
_STANDS_OUT = 4
_MOST = 200


class Jump(NamedTuple):
    before: int
    """It lies between this sample and the next."""
    size: float


class Standstill(NamedTuple):
    first: int
    last: int
    """The samples from `first` to here, inclusive, are equal to the bit."""
    entry: float
    """The step into it."""
    leap: float
    """By how much the step out of it exceeds those that follow, if it dwarfs them."""


def jumps(at_s: Floats, values: NDArray[Any], period_s: float, least: float) -> list[Jump]:
    """The steps of one joint that the steps around them do not explain; the largest, in order."""
    steps = np.diff(values)
    if not len(steps) or np.abs(steps).max() < least / 2:
        return []
    # A driver may publish faster than it reads, so only changes count.
    changed = np.flatnonzero(steps)
    steps, when_s = steps[changed], at_s[changed + 1]

    def near(these: NDArray[Any], offsets: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        others = these[:, None] + offsets
        inside = others.clip(0, len(steps) - 1)
        return inside, (others == inside) & (abs(when_s[inside] - when_s[these, None]) < _NEAR_S)

    def surprise(these: NDArray[Any]) -> Floats:
        others, counts = near(these, _AROUND)
        # At an end of the data, the side that exists speaks for both.
        mirrored = (others != these[:, None] + _AROUND) & counts[:, ::-1]
        around = np.where(counts, steps[others], np.where(mirrored, steps[others[:, ::-1]], 0))
        usual = np.median(around, axis=1)
        # After a repeated or lost sample, a step covers several periods.
        periods = ((when_s[these] - when_s[others[:, 1]]) / period_s).clip(1, 4)
        ends = np.sort([usual, usual * periods], axis=0)
        return np.asarray(abs(steps[these] - steps[these].clip(*ends)))

    unbroken = when_s - at_s[changed] < max(2.5 * period_s, 0.03)
    suspects = np.flatnonzero((np.abs(steps) >= least / 2) & unbroken)
    suspects = suspects[surprise(suspects) >= least]
    sizes = surprise(suspects)
    others, counts = near(suspects, _WIDER)
    # The largest of the others may be the same glitch going back.
    noise = np.sort(surprise(others.ravel()).reshape(others.shape) * counts, axis=1)[:, -2]
    pace = np.sort(abs(steps[others]) * counts, axis=1)[:, -2]
    found = np.flatnonzero((sizes > _STANDS_OUT * noise) & (sizes > 3 * pace))
    found = np.sort(found[np.argsort(-sizes[found])[:_MOST]])
    return [Jump(int(changed[suspects[each]]), float(sizes[each])) for each in found]


def standstills(at_s: Floats, values: NDArray[Any], least_s: float) -> list[Standstill]:
    """`values` is (samples, columns)."""

    def step(into: int) -> float:
        return float(abs(values[into] - values[into - 1]).max()) if 0 < into < len(values) else 0

    found = []
    for first, last in stretches((values[1:] == values[:-1]).all(axis=1), least=2):
        if at_s[last] - at_s[first] >= least_s:
            out, then = step(last + 1), max(step(last + 2), step(last + 3))
            found.append(Standstill(first, last, step(first), out - then if out > 2 * then else 0))
    return found


def never_repeats(values: NDArray[Any], but: list[Standstill]) -> bool:
    """Elsewhere its noise shows in nearly every sample, even where it moves least."""
    live = np.ones(max(len(values) - 1, 0), bool)
    for each in but:
        live[each.first : each.last] = False
    steps = np.diff(values[:20_000], axis=0)[live[:19_999]]
    if len(steps) < 30 or steps.any(axis=1).mean() < 0.85:
        return False
    return bool(((steps[1:] * steps[:-1] < 0).mean(axis=0) > 0.3).any())
