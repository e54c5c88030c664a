"""Which few seconds of a stream are worth looking at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teleop_recorder.align.latency.motion import Motion, Path
from teleop_recorder.align.latency.search import GUARD_S, NEAR_S
from teleop_recorder.align.sampling import Floats, Index

SHORT = "too short, or too broken by gaps"
STILL = "the arm does not move"

_LENGTH_S, _SHORTEST_S = 2.0, 1.2
_FEWEST_STEPS = 12
_PROBES = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Plan:
    rate_hz: float
    """Samples are skipped to come down to about this."""
    most: int
    """Stretches."""
    overlap: bool


def choose(times_s: Floats, motions: Sequence[Motion], plan: Plan, range_s: float) -> list[Index]:
    """Runs of sample numbers, in order: in each part of the episode, where speed changes most."""
    if len(times_s) <= _FEWEST_STEPS:
        return []
    period_s = float(np.median(np.diff(times_s)))
    stride = max(round(1 / (period_s * plan.rate_hz)), 1)
    # Every lag must be judged on the same samples, so the arm must be known for all of them.
    first_s = max(max(each.start_s for each in motions) + range_s, times_s[0])
    last_s = min(min(each.end_s for each in motions) - range_s, times_s[-1])
    length_s = np.clip((last_s - first_s) / 2.2, _SHORTEST_S, _LENGTH_S)
    stride = max(min(stride, round(length_s / period_s / _FEWEST_STEPS)), 1)
    size = max(round(length_s / period_s / stride), _FEWEST_STEPS) * stride
    # Counted from the first sample, so that the choice does not depend on the lag itself.
    hop = max(size // (4 if last_s - first_s < 10 or not plan.overlap else 2), 1)
    starts = np.arange(0, len(times_s) - size, hop)
    begins, ends = times_s[starts], times_s[starts + size]
    whole = (begins >= first_s) & (ends <= last_s) & (ends - begins < 2 * size * period_s)
    for motion in motions:
        whole &= ~motion.has_gap(begins - range_s, ends + range_s)
    if not whole.any():
        return []
    starts, begins, ends = starts[whole], begins[whole], ends[whole]
    probes = begins[:, None] + (ends - begins)[:, None] * _PROBES
    speeds = np.concatenate([np.diff(each.roughly(probes), axis=1) for each in motions], axis=2)
    merit = np.linalg.norm(speeds.std(axis=1), axis=1)
    lively = merit >= merit.max() / 20
    picked = _spread(starts[lively], merit[lively], plan.most, 0 if plan.overlap else size)
    if len(picked) == 1:
        picked = _spread(starts[lively], merit[lively], plan.most, size // 2)
    return [np.arange(start, start + size + 1, stride) for start in picked]


def _spread(starts: Index, merit: Floats, most: int, apart: int) -> list[int]:
    """The best, but not all from one part of the episode."""
    apart = max(apart, int(np.ptp(starts)) // (2 * most))
    picked: list[int] = []
    for start in starts[(-merit).argsort(kind="stable")].tolist():
        if len(picked) < most and all(abs(start - each) >= apart for each in picked):
            picked.append(start)
    return sorted(picked)


def paths_around(times_s: Floats, motions: Sequence[Motion], range_s: float) -> list[Path]:
    reach_s = range_s + GUARD_S + 2 * NEAR_S
    return [each.path(times_s[0] - reach_s, times_s[-1] + reach_s) for each in motions]
