"""How a picture moves over a short run of frames."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.align.latency.reduced import FACTORS, Grey, reduced_grey
from teleop_recorder.align.sampling import Floats
from teleop_recorder.bags.images import Picture

_CHANGE = 6
"""Grey levels by which a place must change to be worth following."""
_PATCH = (11, 11)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.01)
_FEW_POINTS = 6
_CELLS = 3


def small_grey(picture: Picture, side: int) -> Grey | None:
    """Shrunk by a whole factor, to a longer side of about `side`. None if it cannot be decoded."""
    form = picture.format
    if form.problem:
        return None
    if form.is_plain_jpeg:
        factor = next((n for n in FACTORS if max(form.width, form.height) >= 0.7 * side * n), 1)
        grey = reduced_grey(picture.data, factor)
    else:
        try:
            grey = cv2.cvtColor(picture.rgb(), cv2.COLOR_RGB2GRAY)
        except TeleopError:
            return None
    if grey is None or min(grey.shape) < 8:
        return None
    if (factor := min(round(max(grey.shape) / side), min(grey.shape) // 8)) > 1:
        grey = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return grey


def fresh(frames: Sequence[Grey]) -> list[int]:
    """All but those that repeat the one before in mid-motion, as a camera in dim light does."""
    changes = np.pad([cv2.norm(a, b, cv2.NORM_L1) for a, b in pairwise(frames)], (3, 2))
    before, after = np.maximum(changes[:-4], changes[1:-3]), np.maximum(changes[3:-1], changes[4:])
    return np.flatnonzero(changes[2:-2] >= np.minimum(before, after) / 3).tolist()


def picture_steps(frames: Sequence[Grey], points: int) -> Floats:
    """Shape (frames - 1, signals): how far things moved between frames, in about pixels.

    No signal need be right: each is later weighed by how well the arm explains it.
    """
    middle = frames[len(frames) // 2]
    others = frames[:: max(len(frames) // 6, 1)]
    change = cv2.blur(np.max([cv2.absdiff(middle, each) for each in others], axis=0), (3, 3))
    if not (changed := change > _CHANGE).any():
        return np.empty((len(frames) - 1, 0))
    signals = [_followed(frames, changed, points), _balance(frames, changed)]
    if signals[0].shape[1] < 2 * _FEW_POINTS and changed.mean() > 0.25:
        signals.append(_flow(frames))
    return np.hstack(signals)


def _step(before: Grey, after: Grey, points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=_PATCH, maxLevel=3, criteria=_STOP
    )
    inside = ((moved >= 0) & (moved < before.shape[::-1])).all(axis=1)
    return moved, found.ravel().astype(bool) & inside


def _followed(frames: Sequence[Grey], changed: NDArray[Any], count: int) -> Floats:
    """Corners of the middle frame that stay in sight. Each is a smooth function of the joints."""
    middle = len(frames) // 2
    spacing = max(np.sqrt(changed.sum() / count) / 2, 3)
    corners = cv2.goodFeaturesToTrack(
        frames[middle], count, 0.01, spacing, mask=changed.view(np.uint8)
    )
    if corners is None:
        return np.empty((len(frames) - 1, 0))
    places = np.zeros((len(frames), len(corners), 2), np.float32)
    places[middle], alive = corners[:, 0], np.arange(len(corners))
    steps = [(n, n + 1) for n in range(middle, len(frames) - 1)]
    for known, new in steps + [(n, n - 1) for n in range(middle, 0, -1)]:
        if len(alive):
            places[new, alive], found = _step(frames[known], frames[new], places[known, alive])
            alive = alive[found]
    alive = alive[np.ptp(places[:, alive], axis=0).max(axis=1) > 0.5]
    return np.diff(places[:, alive].reshape(len(frames), -1).astype(float), axis=0)


def _balance(frames: Sequence[Grey], changed: NDArray[Any]) -> Floats:
    """Where the brightness lies. It follows a shape with no corners, such as a bar or a blur."""
    weights = changed.astype(np.uint8)
    moments = [cv2.moments(cv2.multiply(each, weights)) for each in frames]
    sums = np.array([(each["m10"], each["m01"], each["m00"]) for each in moments])
    rows, columns = np.nonzero(changed)
    centred = sums[:, :2] - sums[:, 2:] * (columns.mean(), rows.mean())
    return np.diff(centred, axis=0) / (32 * len(rows))


def _flow(frames: Sequence[Grey]) -> Floats:
    """The flow through each part of a view that sweeps by too fast for corners to last."""
    across = (np.arange(3 * _CELLS) + 1) / (3 * _CELLS + 1)
    grid = np.stack(np.meshgrid(across, across), axis=-1) * frames[0].shape[::-1]
    cells = grid.reshape(_CELLS, 3, _CELLS, 3, 2).swapaxes(1, 2).reshape(-1, 2).astype(np.float32)
    steps = [_step(a, b, cells)[0] - cells for a, b in pairwise(frames)]
    flow = np.median(np.reshape(steps, (len(steps), _CELLS**2, 9, 2)), axis=2)
    return np.asarray(flow.reshape(len(steps), -1), float)
