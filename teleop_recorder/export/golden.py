"""The `golden` recipe: each task's smoothest, most efficient and most consistent successes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.campaign.entry import Entry
from teleop_recorder.export.preferences import Pair, by_episode

SHARE = 0.25
MEASURES = {"roughness": 0.1, "duration_s": 0.1, "path_length": 0.01, "idle_share": 0.2}
"""The gate's names for smoothness and then efficiency, each with an amount too small to matter."""
_SLIGHT_STRAY = 0.1


class Motion(NamedTuple):
    measures: Sequence[float]
    """As in MEASURES, with NaN for what is not known."""
    joints: int = 0
    shape: bytes = b""
    """The joint path at a few points: little-endian float64, (points, joints)."""


_UNKNOWN = Motion([math.nan] * len(MEASURES))


def rank(
    entries: Sequence[Entry], motions: Mapping[str, Motion], pairs: Sequence[Pair], top: int | None
) -> dict[str, int]:
    """The ids to take, each with its place from 1 within its task and embodiment.

    Each of those gives its `top` best, or else its best quarter and all that are flagged golden.
    """
    peers: dict[tuple[str, str], list[Entry]] = {}
    for each in entries:
        peers.setdefault((each.task, each.embodiment), []).append(each)
    liked = {name: _liking(said) for name, said in by_episode(pairs).items()}
    ranks: dict[str, int] = {}
    for members in peers.values():
        scores = _scores([motions.get(each.id, _UNKNOWN) for each in members]).round(9).tolist()
        order = sorted(
            (not each.golden, -score - liked.get(each.id, 0), each.id)
            for each, score in zip(members, scores, strict=True)
        )
        size = top or max(math.ceil(len(members) * SHARE), sum(each.golden for each in members))
        ranks |= {name: place for place, (*_, name) in enumerate(order[:size], 1)}
    return ranks


def _liking(said: list[dict[str, str]]) -> float:
    """Within (-1, 1). One preference parts two episodes by more than their motion can."""
    counts = Counter(each["winner"] for each in said)
    return (counts["this"] - counts["other"]) / (len(said) + 1)


def _scores(motions: list[Motion]) -> NDArray[np.float64]:
    """Within [0, 1): smoothness, efficiency and consistency in equal parts."""

    measures = np.array([each.measures for each in motions], float).T
    smoothness, *efficiency = map(_merit, measures, MEASURES.values())
    return (smoothness + np.mean(efficiency, axis=0) + _merit(_strays(motions), _SLIGHT_STRAY)) / 3


def _merit(costs: NDArray[np.float64], slight: float) -> NDArray[np.float64]:
    """A half for the median, more for less, and 0 for what was not measured.

    By size and not by place, so that a path 1% shorter does not make up for a shaking arm.
    """
    known = np.isfinite(costs)
    usual = np.median(costs[known]) + slight if known.any() else 1
    return np.where(known, usual / (usual + costs + slight), 0)


def _strays(motions: list[Motion]) -> NDArray[np.float64]:
    """How far each joint path is from the median path, as a share of that path's own extent."""
    strays = np.full(len(motions), np.nan)
    alike: dict[tuple[int, ...], list[int]] = {}
    for number, each in enumerate(motions):
        if each.shape:
            alike.setdefault((each.joints, len(each.shape)), []).append(number)
    for (joints, _), numbers in alike.items():
        values = np.frombuffer(b"".join(motions[number].shape for number in numbers), "<f8")
        paths = np.nan_to_num(values).reshape(len(numbers), -1, joints)
        usual = np.median(paths, axis=0)
        strays[numbers] = np.abs(paths - usual).mean(axis=(1, 2)) / (
            usual.std(axis=0).mean() + 1e-3
        )
    return strays
