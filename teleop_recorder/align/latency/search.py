"""Find the lag that an episode's stretches agree on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from teleop_recorder.align.latency.estimate import Estimate, unknown
from teleop_recorder.align.latency.evidence import Stretch
from teleop_recorder.align.latency.peaks import climb
from teleop_recorder.align.latency.votes import Votes
from teleop_recorder.align.sampling import Floats, Index

GUARD_S = 1.0
"""Lags this far beyond the range are tried too, lest the best one inside be merely least bad."""
NEAR_S = 0.16
UNRELATED = "the motion in its picture cannot be matched to the arm's"
OUTSIDE = "it is outside the range that was searched"
REPEATS = "several lags fit equally well, as when the motion repeats"
FLAT = "the motion is too even to tell one lag from another"

_AROUND_S = NEAR_S * np.array([-1, -0.4, -0.15, -0.05, 0, 0.05, 0.15, 0.4, 1])
_SCOUTS, _MOST_PEAKS = 12, 4
_LEAST_SUPPORT, _LEAST_LEAD = 10.0, 3.0
_LEAST_AGREEMENT = 0.85
"""Of the support that stretches give their own best lags, the share that one lag must get."""


def find_lag(stretches: Sequence[Stretch], range_s: float, step_s: float) -> Estimate:
    """Within ±`range_s`, scanned every `step_s`. `stretches` are in order of time."""
    scouts = stretches[:: -(-len(stretches) // _SCOUTS)]
    if isinstance(lag_s := _scan(scouts, range_s, step_s), str):
        return unknown(lag_s)
    lag_s, votes, explained = _vote(stretches, lag_s)
    # One start or stop can coincide by chance; most of the motion, or several seconds, cannot.
    if explained < 0.7 * len(stretches) and explained < 3 * votes.overlap:
        return unknown(UNRELATED)
    if slope := votes.drift():
        votes = votes.without_drift(
            slope, (stretches[0].times_s[0] + stretches[-1].times_s[-1]) / 2
        )
        lag_s = float(np.median(votes.lags_s))
    estimate = votes.judge(lag_s)
    if estimate.lag_ms is None:
        return replace(estimate, guess_ms=lag_s * 1e3)
    if abs(lag_s) > range_s:
        return Estimate(reason=OUTSIDE, guess_ms=estimate.lag_ms, beyond_ms=estimate.lag_ms)
    return replace(estimate, drift_ppm=slope * 1e6 if slope else None)


def _overlap(stretches: Sequence[Stretch]) -> float:
    starts, ends = np.array([each.times_s[[0, -1]] for each in stretches]).T
    new = ends - np.maximum(starts, np.append(-np.inf, ends[:-1]))
    return float((ends - starts).sum() / new.sum())


def _total(stretches: Sequence[Stretch], lags_s: Floats) -> Floats:
    return np.asarray(np.sum([_score(each.weigh(lags_s)) for each in stretches], axis=0))


def _score(weighed: Floats) -> Floats:
    """Support, tilted so that it can be climbed from where there is none."""
    return np.asarray(weighed[..., 0, :] + weighed[..., 1, :] / 200)


def _tops(scores: Floats, share: float) -> Index:
    """The highest few peaks that rise by at least this share of the highest's rise."""
    rises = np.pad(scores - np.quantile(scores, 0.25), 1)
    tops = np.flatnonzero((rises[1:-1] >= rises[:-2]) & (rises[1:-1] > rises[2:]))
    tops = tops[rises[tops + 1] >= rises.max() * share]
    return tops[(-scores[tops]).argsort()][:_MOST_PEAKS]


def _scan(stretches: Sequence[Stretch], range_s: float, step_s: float) -> float | str:
    """The best lag roughly, or why none stands out."""
    inside = np.arange(0, range_s + step_s / 2, step_s)
    half = np.append(inside, inside[-1] + np.arange(2 * step_s, GUARD_S, 2 * step_s))
    lags = np.append(-half[:0:-1], half)
    weighed = np.array([each.weigh(lags) for each in stretches])
    table, fits = _score(weighed), weighed[:, 1].sum(axis=0)
    scores, overlap = table.sum(axis=0), _overlap(stretches)
    searched, least_lead = np.abs(lags) <= range_s, overlap * _LEAST_LEAD
    if np.ptp(fits[searched]) < least_lead:
        return FLAT if np.median(fits) > overlap * _LEAST_SUPPORT else UNRELATED
    tops = _tops(scores, 0.3).tolist()
    for hints in (_tops(np.where(searched, fits, fits.min()), 0.08), _tops(fits, 0.7)):
        tops += [each for each in hints if all(abs(each - top) > 1 for top in tops)]
    if not tops:
        return FLAT
    # A sharp peak may fall between the steps, so rivals are climbed before they are compared.
    sides = [slice(max(top - 1, 0), top + 2) for top in tops]
    rounds = 7 if len(tops) > 1 else 3
    peaks = climb(partial(_total, stretches), [(lags[at], scores[at]) for at in sides], rounds)
    found, heights, _ = np.array(peaks).T
    lead, within = max(least_lead, heights.max() / 3), np.abs(found) <= range_s
    # Motion that repeats slowly fits as well a whole period away, where no camera's lag is.
    best = int((heights + lead / 2 * within).argmax())
    apart = np.abs(found - found[best])
    at_best = np.array([_total([each], found[best : best + 1])[0] for each in stretches])
    # The neighbourhood counts too, for a lag that drifts.
    nearby = np.maximum(
        at_best, table[:, np.abs(lags - found[best]) < NEAR_S / 2].max(1, initial=0)
    )
    agreement = nearby.sum() / np.maximum(nearby, table.max(axis=1)).sum()
    if heights[best] < overlap * _LEAST_SUPPORT or agreement < _LEAST_AGREEMENT:
        return UNRELATED
    if heights[best] - np.median(scores[searched]) < lead:
        return FLAT
    if (within & (apart > 2 * step_s) & (heights > heights[best] - lead)).any():
        return REPEATS
    return float(found[best])


def _vote(stretches: Sequence[Stretch], lag_s: float) -> tuple[float, Votes, int]:
    """The common lag, each one's own, and how many of them the arm explains."""
    lags = lag_s + _AROUND_S
    table = np.array([_total([each], lags) for each in stretches])
    (common,) = climb(partial(_total, stretches), [(lags, table.sum(axis=0))], 2)
    # One that fits at no lag here, or at all of them, has nothing to say.
    voting = np.flatnonzero((table.max(axis=1) > 2) & (np.ptp(table, axis=1) > 1.5)).tolist()
    voters = [stretches[number] for number in voting]
    peaks = [climb(partial(_total, [stretches[n]]), [(lags, table[n])], 3) for n in voting]
    own, _, widths = np.reshape(peaks, (-1, 3)).T
    middles = np.array([each.times_s.mean() for each in voters])
    votes = Votes(middles, own, widths, _overlap(voters) if voters else 1)
    return common.at, votes, int((table.max(axis=1) > _LEAST_LEAD).sum())
