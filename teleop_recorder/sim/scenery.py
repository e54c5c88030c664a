"""The workbench and its walls: textured planes, made from a fixed seed."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from teleop_recorder.sim.kinematics import Array
from teleop_recorder.sim.model import LIGHT
from teleop_recorder.sim.world import BOWL_FLOOR_RADIUS, BOWL_HEIGHT, BOWL_RADIUS, BOWL_XY

_TABLE_CORNER = np.array([-0.55, -0.6])
_TABLE_SIZE = 1.2
_TABLE_PX_PER_M = 1500
_WALL_Y = 0.42
_WALL_PX_PER_M = 600


@dataclass(frozen=True, eq=False)
class Surface:
    texture: np.ndarray
    base_from_texel: Array
    """4×3: takes (column, row, 1) to a homogeneous point. Past its edges the texture mirrors."""


@cache
def surfaces() -> tuple[Surface, Surface]:
    """The table, and the wall that stands on it."""
    rng = np.random.default_rng(0)
    table, wall = 1 / _TABLE_PX_PER_M, 1 / _WALL_PX_PER_M
    x, y = _TABLE_CORNER
    return (
        Surface(_table(rng), np.array([[table, 0, x], [0, table, y], [0, 0, 0], [0, 0, 1]])),
        Surface(_wall(rng), np.array([[wall, 0, x], [0, 0, _WALL_Y], [0, wall, 0], [0, 0, 1]])),
    )


def _noise(rng: np.random.Generator, size: int, columns: int, rows: int) -> np.ndarray:
    coarse = rng.standard_normal((rows, columns), dtype=np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def _texel(x: float, y: float) -> tuple[int, int]:
    column, row = np.rint(((x, y) - _TABLE_CORNER) * _TABLE_PX_PER_M)
    return int(column), int(row)


def _table(rng: np.random.Generator) -> np.ndarray:
    size = round(_TABLE_SIZE * _TABLE_PX_PER_M)
    grain = 1 + 0.035 * _noise(rng, size, 14, 420) + 0.03 * _noise(rng, size, 6, 50)
    for row in range(0, size, 150):
        grain[row : row + 150] *= rng.uniform(0.93, 1.05)
        grain[row : row + 2] *= 0.75
    image = cv2.merge([cv2.convertScaleAbs(grain, alpha=level) for level in (128, 172, 208)])

    # A cutting mat. Its flecks do not repeat as its grid does, so flow and stereo can lock on.
    (left, top), (right, bottom) = _texel(0.1, -0.22), _texel(0.42, 0.24)
    mat = image[top:bottom, left:right]
    mat[:] = (92, 104, 44)
    for offset in range(15, max(mat.shape), 30):
        major = offset % 150 == 15
        colour = (176, 196, 160) if major else (122, 138, 84)
        mat[offset : offset + 1 + major, 15:-15] = colour
        mat[15:-15, offset : offset + 1 + major] = colour
    cv2.rectangle(image, _texel(0.375, -0.2), _texel(0.405, -0.08), (70, 190, 228), -1)
    cv2.rectangle(image, _texel(0.115, 0.16), _texel(0.135, 0.225), (190, 120, 50), -1)

    light = 1 + 0.035 * _noise(rng, size, 520, 520) + 0.025 * _noise(rng, size, 130, 130)
    light *= 1 - 0.38 * _still_shadows(size)
    return cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)


def _still_shadows(size: int) -> np.ndarray:
    mask = np.zeros((size, size), np.uint8)
    for share in np.linspace(0, 1, 8):
        centre = BOWL_XY - LIGHT[:2] / LIGHT[2] * BOWL_HEIGHT * share
        radius = BOWL_FLOOR_RADIUS + 0.006 + (BOWL_RADIUS - BOWL_FLOOR_RADIUS) * share
        cv2.circle(mask, _texel(*centre), round(radius * _TABLE_PX_PER_M), (255,), -1)
    mask[_texel(0, _WALL_Y - 0.006)[1] :] = 255
    return cv2.blur(cv2.blur(mask, (13, 13)), (13, 13)).astype(np.float32) / 255


def _wall(rng: np.random.Generator) -> np.ndarray:
    """A pegboard."""
    size = round(_TABLE_SIZE * _WALL_PX_PER_M)
    paint = 1 + 0.015 * _noise(rng, size, 120, 120)
    image = cv2.merge([cv2.convertScaleAbs(paint, alpha=level) for level in (206, 200, 194)])
    for row in range(36, size, 18):
        for column in range(9, size, 18):
            cv2.circle(image, (column, row), 2, (110, 104, 100), -1, cv2.LINE_AA)
    image[:18] = (120, 114, 110)
    return image
