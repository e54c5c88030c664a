"""Whether two pictures were taken from the same place.

Corners are followed from one to the other, with the lighting divided out. The camera has moved only
if corners all over the picture agree on one shift and hardly any stay, which neither the arm nor a
changed scene brings about.
"""

import base64
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from teleop_recorder.align.latency.reduced import Grey
from teleop_recorder.quality.subject import Arrays

WIDTH = 128
_CELLS = (5, 6)
_LEAST_CORNERS = 8
_AGREE_PX = 0.45
_STAYS_PX = 0.3
_FLOW: dict[str, Any] = {"winSize": (13, 13), "maxLevel": 2, "criteria": (3, 10, 0.03)}


class View(NamedTuple):
    texture: Grey
    corners: Any
    """Shape (corners, 1, 2)."""


def miniature(pixels: Grey) -> Grey:
    height = min(max(round(pixels.shape[0] * WIDTH / pixels.shape[1]), 32), 2 * WIDTH)
    return cv2.resize(pixels, (WIDTH, height), interpolation=cv2.INTER_AREA)


def texture(small: Grey) -> Grey:
    """Local contrast, which a lamp or a shadow hardly changes."""
    values = cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0.7)
    detail = values - cv2.blur(values, (7, 7))
    strength = cv2.blur(np.abs(detail), (9, 9)) + 1.5
    return np.asarray((detail / strength * 40 + 128).clip(0, 255), np.uint8)


def view_of(small: Grey) -> View:
    """The best two corners of each cell, so that no one object has most of them."""
    flat = texture(small)
    found = cv2.goodFeaturesToTrack(flat, 300, 0.1, 5, blockSize=5)
    points = np.zeros((0, 2), np.float32) if found is None else found.reshape(-1, 2)
    points = points[((points >= 4) & (points < np.subtract(small.shape[::-1], 4))).all(axis=1)]
    cells = (points[:, ::-1] * _CELLS // small.shape) @ [_CELLS[1], 1]
    rank = np.tril(cells[:, None] == cells).sum(axis=1)
    return View(flat, points[rank <= 2].reshape(-1, 1, 2))


def shift(view: View, other: Grey) -> float | None:
    """To the texture `other`, as a share of the width: 0 if it stayed, None if unknown."""
    if len(view.corners) < _LEAST_CORNERS or view.texture.shape != other.shape:
        return None
    starts, ends = _follow(view, other, (0, 0))
    stayed = int((np.linalg.norm(ends - starts, axis=1) < _STAYS_PX).sum())
    if stayed >= max(0.4 * len(view.corners), _LEAST_CORNERS):
        return 0
    agreed, moved_px = _consensus(starts, ends, other.shape)
    if agreed < len(view.corners) / 2:
        both = (each.astype(np.float32) - 128 for each in (view.texture, other))
        guess, _ = cv2.phaseCorrelate(*both)  # type: ignore[call-overload]
        far = _consensus(*_follow(view, other, guess), other.shape)
        agreed, moved_px = max((agreed, moved_px), far)
    if agreed >= max(_LEAST_CORNERS, len(view.corners) / 4, 3 * stayed):
        return moved_px / WIDTH
    return 0 if stayed >= _LEAST_CORNERS else None


def _follow(view: View, other: Grey, guess: Any) -> tuple[Any, Any]:
    """The corners that are found again, and where."""
    ends = (view.corners + guess).astype(np.float32)
    flags = cv2.OPTFLOW_USE_INITIAL_FLOW
    ends, found, error = cv2.calcOpticalFlowPyrLK(
        view.texture, other, view.corners, ends, flags=flags, **_FLOW
    )
    good = (found.ravel() == 1) & (error.ravel() < 17)
    return view.corners[good, 0], ends[good, 0]


def _consensus(starts: Any, ends: Any, shape: tuple[int, ...]) -> tuple[int, float]:
    """How many corners move as one, and how far; none unless they span much of the picture."""
    if len(starts) < _LEAST_CORNERS:
        return 0, 0
    model, inliers = cv2.findHomography(starts, ends, cv2.RANSAC, 2 * _AGREE_PX, maxIters=100)
    if model is None:
        return 0, 0
    starts, ends = starts[inliers.ravel() == 1], ends[inliers.ravel() == 1]
    if (
        len(starts) < _LEAST_CORNERS
        or (np.ptp(starts, axis=0) < np.multiply(shape[::-1], 0.55)).any()
    ):
        return 0, 0
    return len(starts), float(np.median(np.linalg.norm(ends - starts, axis=1)))


class Watch:
    """Follows a camera through an episode, from a frame every so often."""

    def __init__(self, every: int) -> None:
        self._every, self._due = every, 0
        self._view: View | None = None
        self._unknown = 0
        self._keys: list[tuple[int, float]] = []
        self._opening: list[Grey] = []
        self._latest: tuple[int, Grey] | None = None
        self._moves = 0

    def add(self, number: int, pixels: Grey) -> None:
        self._latest = number, pixels
        # One that keeps moving is not fixed, and not worth following.
        if number >= self._due and self._moves < 4 + len(self._keys) / 2:
            self._due = number + self._every
            self._take(number, miniature(pixels))

    def _take(self, number: int, small: Grey) -> None:
        moved = shift(self._view, texture(small)) if self._view else 0
        self._keys.append((number, np.nan if moved is None else moved))
        # A hand may hide the scene for a while, but a scene that has changed needs a new start.
        self._unknown = self._unknown + 1 if moved is None else 0
        if not self._view or self._unknown > 4 or (moved or 0) > _AGREE_PX / WIDTH:
            self._view, self._unknown = view_of(small), 0
        self._moves += bool(moved)
        if moved == 0 and not self._moves and len(self._opening) < 15:
            self._opening.append(small)

    def finish(self) -> Arrays:
        """`keys` are frame numbers and `shifts` are from the last place that it was seen to be.

        `scene` is the opening view, with what moved through it taken out.
        """
        if self._latest and self._latest[0] > self._keys[-1][0]:
            self._take(self._latest[0], miniature(self._latest[1]))
        keys, shifts = np.array(self._keys).reshape(-1, 2).T
        scene = np.median(self._opening, axis=0) if self._opening else np.zeros((0, 0))
        return {"keys": keys.astype(np.int64), "shifts": shifts, "scene": scene.astype(np.uint8)}


def packed(scene: Grey) -> str:
    """About 2 kB."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 50, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    stretched = cv2.normalize(scene, scene.copy(), 0, 255, cv2.NORM_MINMAX)
    return base64.b64encode(cv2.imencode(".jpg", stretched, options)[1].tobytes()).decode()


@lru_cache(256)
def unpacked(text: str) -> View:
    small: Any = cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_GRAYSCALE)
    return view_of(small)
