"""The `golden` recipe: each task's smoothest, most efficient and most consistent successes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teleop_recorder.campaign.entry import Entry
from teleop_recorder.export.preferences import Pair, by_episode

SHARE = 0.25
Motion = Mapping[str, Any]
"""The gate's `motion` measures of one episode. Any of them may be absent."""

_EFFICIENCY = ("duration_s", "path_length", "idle_share")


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
    ranks = {}
    for members in peers.values():
        scores = _scores([motions.get(each.id) or {} for each in members]).tolist()
        order = sorted(
            (not each.golden, -round(score + liked.get(each.id, 0), 9), each.id)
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
    """Within (0, 1): smoothness, efficiency and consistency in equal parts."""

    def standing_by(name: str) -> NDArray[np.float64]:
        return _standing(np.array([each.get(name) for each in motions], float))

    efficiency = np.mean([standing_by(name) for name in _EFFICIENCY], axis=0)
    return (standing_by("roughness") + efficiency + _standing(_strays(motions))) / 3


def _standing(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of the others that are higher. What was not measured comes last."""
    values = np.where(np.isfinite(values), values, np.inf)
    ordered = np.sort(values)
    place = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return 1 - place / (2 * len(values))


def _strays(motions: list[Motion]) -> NDArray[np.float64]:
    """How far each joint path is from the median path, in units of each joint's spread."""
    strays = np.full(len(motions), np.nan)
    alike: dict[tuple[int, ...], list[int]] = {}
    shapes = [np.array(each.get("shape") or (), float) for each in motions]
    for number, shape in enumerate(shapes):
        if shape.ndim == 2 and shape.size and np.isfinite(shape).all():
            alike.setdefault(shape.shape, []).append(number)
    for numbers in alike.values():
        paths = np.array([shapes[number] for number in numbers])
        spread = np.maximum(paths.std(axis=(0, 1)), 1e-9)
        strays[numbers] = (np.abs(paths - np.median(paths, axis=0)) / spread).mean(axis=(1, 2))
    return strays
