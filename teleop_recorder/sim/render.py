"""Pictures of a world, as a pure function of it and of a camera."""

from functools import cache

import cv2
import numpy as np

from teleop_recorder.sim.kinematics import Array
from teleop_recorder.sim.model import LIGHT, mesh
from teleop_recorder.sim.optics import HEIGHT, WIDTH, Pinhole
from teleop_recorder.sim.scenery import Surface, surfaces
from teleop_recorder.sim.world import World

_SIZE = (WIDTH, HEIGHT)
_NEAR_M = 0.008
_SHIFT = 6
"""OpenCV takes vertices in fixed point, here 1/64 pixel."""
SUPERSAMPLE = 2
_SHADOW_SCALE = 0.5
_NOISE_ROWS = 512
_ONTO_TABLE = np.eye(4) - np.outer([*LIGHT / LIGHT[2], 0], [0, 0, 1, 0])


class View:
    """One camera's view of one instant."""

    def __init__(self, camera: Pinhole, world: World) -> None:
        self._camera, self._at_ns, self._mesh = camera, world.at_ns, mesh()
        placed = camera.base_from_camera(world.joints)
        self._eye = placed[:, 3]
        self._pixel_from_base = _pixel_from_base(camera, placed)
        self._points, self._normals, centres = self._mesh.posed(world)
        self._projected = self._points @ self._pixel_from_base.T

        starts = self._mesh.starts
        self._to_eye = self._eye - self._points[starts]
        self._facing = np.einsum("ij,ij->i", self._normals, self._to_eye)
        u, v, z = self._projected.T
        beyond = np.c_[u < -z, v < -z, u > WIDTH * z, v > HEIGHT * z]
        outside = np.logical_and.reduceat(beyond, starts).any(axis=1)
        too_near = np.minimum.reduceat(z, starts) < _NEAR_M
        seen = np.flatnonzero((self._facing > 0) & ~outside & ~too_near)
        distance = np.linalg.norm(centres - self._eye, axis=1)[self._mesh.solid]
        distance[self._mesh.underneath] = np.inf
        self._faces = seen[np.argsort(-distance[seen], kind="stable")]

    def colour(self, seed: int = 0, supersample: int = SUPERSAMPLE) -> np.ndarray:
        """BGR, with sensor noise that depends only on the seed and the instant."""
        if self._camera.on_tool:
            image = _backdrop(self._pixel_from_base, 1)
        else:
            image = _fixed_backdrop(self._camera)
        image = cv2.multiply(image, self._daylight(), scale=1 / 255)
        image = cv2.resize(
            image, None, fx=supersample, fy=supersample, interpolation=cv2.INTER_NEAREST
        )
        vertices, spans = _fixed_point(self._projected, supersample), self._mesh.spans
        for face, colour in zip(self._faces.tolist(), self._shades().tolist(), strict=True):
            cv2.fillConvexPoly(image, vertices[spans[face]], colour, cv2.LINE_AA, _SHIFT)
        image = cv2.resize(image, _SIZE, interpolation=cv2.INTER_AREA)
        row, column = np.random.default_rng([seed, self._at_ns]).integers(_NOISE_ROWS, size=2)
        return cv2.add(image, _noise()[row : row + HEIGHT, column : column + WIDTH])

    def depth(self) -> np.ndarray:
        """Millimetres along the optical axis, 16-bit, aligned with `colour`."""
        # On a plane, 1/z is linear in the pixel: paint each face with its three coefficients.
        ray_from_pixel = np.linalg.inv(self._pixel_from_base[:, :3])
        faces = self._faces
        slopes = -self._normals[faces, :3] @ ray_from_pixel / self._facing[faces, None]
        if self._camera.on_tool:
            planes = _backdrop_planes(self._pixel_from_base)
        else:
            planes = _fixed_planes(self._camera).copy()
        vertices, spans = _fixed_point(self._projected, 1), self._mesh.spans
        for face, slope in zip(faces.tolist(), slopes.tolist(), strict=True):
            cv2.fillConvexPoly(planes, vertices[spans[face]], slope, cv2.LINE_8, _SHIFT)
        per_mm = cv2.transform(cv2.multiply(planes, _pixels(1)), np.full((1, 3), 1e-3))
        return cv2.divide(np.ones_like(per_mm), per_mm, dtype=cv2.CV_16U)

    def jpeg(self, seed: int, supersample: int = SUPERSAMPLE) -> bytes:
        pixels = self.colour(seed, supersample)
        return cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()

    def depth_png(self) -> bytes:
        return cv2.imencode(".png", self.depth())[1].tobytes()

    def _shades(self) -> Array:
        normals, to_eye = self._normals[self._faces, :3], self._to_eye[self._faces, :3]
        to_eye = to_eye / np.linalg.norm(to_eye, axis=1, keepdims=True)
        halfway = to_eye + LIGHT
        halfway /= np.linalg.norm(halfway, axis=1, keepdims=True)
        lit = 0.42 + 0.42 * np.maximum(normals @ LIGHT, 0) + 0.2 * (normals * to_eye).sum(axis=1)
        gloss = 26 * np.maximum((normals * halfway).sum(axis=1), 0) ** 12
        return self._mesh.colours[self._faces] * lit[:, None] * 0.93 + gloss[:, None]

    def _daylight(self) -> np.ndarray:
        """255 where the lamp reaches the table, and less in the shadows."""
        flat = self._points @ (self._pixel_from_base @ _ONTO_TABLE).T
        vertices = _fixed_point(flat, _SHADOW_SCALE)
        light = np.full((int(HEIGHT * _SHADOW_SCALE), int(WIDTH * _SHADOW_SCALE)), 255, np.uint8)
        for span in self._mesh.casters:
            cv2.fillConvexPoly(light, cv2.convexHull(vertices[span]), (165,), cv2.LINE_AA, _SHIFT)
        soft = cv2.GaussianBlur(light, (9, 9) if self._camera.on_tool else (5, 5), 0)
        return cv2.cvtColor(cv2.resize(soft, _SIZE), cv2.COLOR_GRAY2BGR)


def _pixel_from_base(camera: Pinhole, base_from_camera: Array) -> Array:
    return camera.matrix @ np.linalg.inv(base_from_camera)[:3]


def _zoom(scale: float) -> Array:
    """Pixel coordinates in an image `scale` times the size."""
    shift = (scale - 1) / 2
    return np.array([[scale, 0, shift], [0, scale, shift], [0, 0, 1]])


def _fixed_point(projected: Array, scale: float) -> np.ndarray:
    pixels = projected[:, :2] / np.maximum(projected[:, 2:], _NEAR_M) * scale + (scale - 1) / 2
    return np.rint(pixels.clip(-20_000, 20_000) * (1 << _SHIFT)).astype(np.int32)


@cache
def _pixels(scale: int) -> np.ndarray:
    rows, columns = np.mgrid[: HEIGHT * scale, : WIDTH * scale]
    return np.dstack([columns, rows, np.ones_like(rows)]).astype(np.float32)


@cache
def _noise() -> np.ndarray:
    shape = (HEIGHT + _NOISE_ROWS, WIDTH + _NOISE_ROWS)
    grey = np.random.default_rng(0).integers(5, size=shape, dtype=np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def _inverse_depth(pixel_from_base: Array, surface: Surface) -> Array:
    """The (a, b, c) for which 1/z = a·u + b·v + c."""
    return np.linalg.inv(pixel_from_base @ surface.base_from_texel)[2]


def _wall_mask(pixel_from_base: Array, scale: int) -> np.ndarray | None:
    """Where the wall is nearer than the table, if anywhere."""
    table, wall = (_inverse_depth(pixel_from_base, each) for each in surfaces())
    nearer = wall - table
    corners = _pixels(scale)[[0, 0, -1, -1], [0, -1, 0, -1]]
    if (corners @ nearer).max() <= 0:
        return None
    return (cv2.transform(_pixels(scale), nearer[None]) > 0).view(np.uint8)


def _backdrop(pixel_from_base: Array, scale: int) -> np.ndarray:
    zoomed = _zoom(scale) @ pixel_from_base

    def warp(surface: Surface) -> np.ndarray:
        size = (WIDTH * scale, HEIGHT * scale)
        homography = zoomed @ surface.base_from_texel
        return cv2.warpPerspective(surface.texture, homography, size, borderMode=cv2.BORDER_REFLECT)

    table, wall = surfaces()
    image = warp(table)
    if (mask := _wall_mask(zoomed, scale)) is not None:
        cv2.copyTo(warp(wall), mask, image)
    return image


def _backdrop_planes(pixel_from_base: Array) -> np.ndarray:
    table, wall = (_inverse_depth(pixel_from_base, each) for each in surfaces())
    planes = np.full((HEIGHT, WIDTH, 3), table, np.float32)
    if (mask := _wall_mask(pixel_from_base, 1)) is not None:
        planes[mask > 0] = wall
    return planes


@cache
def _fixed_backdrop(camera: Pinhole) -> np.ndarray:
    fine = _backdrop(_pixel_from_base(camera, camera.parent_from_camera), 3)
    return cv2.resize(fine, _SIZE, interpolation=cv2.INTER_AREA)


@cache
def _fixed_planes(camera: Pinhole) -> np.ndarray:
    return _backdrop_planes(_pixel_from_base(camera, camera.parent_from_camera))
