"""What the arm, the cube and the bowl look like: convex solids made of flat faces."""

import math
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np

from teleop_recorder.sim import world as scene
from teleop_recorder.sim.kinematics import (
    GRIPPER,
    LINK_LENGTH,
    OPENING_PER_RAD,
    SHOULDER_HEIGHT,
    Array,
    base_from_links,
    pose,
)

LIGHT = np.array([-0.25, -0.42, 0.87])
"""Towards the lamp."""

Colour = tuple[int, int, int]
Point = tuple[float, float, float]

# Blue, green, red.
_SHELL, _ORANGE, _DARK, _STEEL = (236, 234, 232), (30, 130, 245), (62, 58, 56), (186, 180, 174)
_RUBBER, _RED, _GLAZE = (34, 32, 32), (44, 44, 222), (214, 150, 76)
_BASE, _TURRET, _UPPER, _FORE, _WRIST, _TOOL, _LEFT, _RIGHT, _CUBE = range(9)


def base_from_bodies(world: scene.World) -> Array:
    """9×4×4, in the order that `Solid.body` counts."""
    links = base_from_links(world.joints)
    half = world.joints[GRIPPER] * OPENING_PER_RAD / 2
    fingers = [links[-1] @ pose(yaw=yaw) @ pose((0, half, 0)) for yaw in (0, math.pi)]
    return np.array([np.eye(4), *links, *fingers, world.base_from_cube()])


@dataclass(eq=False)
class Solid:
    """Drawn as a whole, the farthest first. Faces wind anticlockwise, seen from outside."""

    body: int
    faces: list[tuple[Array, Colour]] = field(default_factory=list)
    casts_shadow: bool = True
    underneath: bool = False
    """Drawn before all else, as the inside of the bowl must be."""

    def decal(self, face: int, u: tuple[float, float], v: tuple[float, float], ink: Colour) -> None:
        """Paint a patch on a four-sided face, given as shares of its two sides."""
        a, b, c, d = self.faces[face][0]
        corners = ((u[0], v[0]), (u[1], v[0]), (u[1], v[1]), (u[0], v[1]))
        patch = [(a + (b - a) * s) * (1 - t) + (d + (c - d) * s) * t for s, t in corners]
        self.faces.append((np.array(patch), ink))


def _band(lower: Array, upper: Array) -> list[Array]:
    following = np.roll(np.arange(len(lower)), -1)
    return [np.array([lower[i], lower[j], upper[j], upper[i]]) for i, j in enumerate(following)]


def _loft(body: int, start: Array, end: Array, colour: Colour) -> Solid:
    """The sides come first, then the two caps."""
    if np.cross(start[1] - start[0], start[2] - start[1]) @ (end[0] - start[0]) < 0:
        start, end = start[::-1], end[::-1]
    return Solid(body, [(face, colour) for face in (*_band(start, end), start[::-1], end)])


def _ring(centre: Point, radius: float, axis: int = 2, sides: int = 14) -> Array:
    angles = np.arange(sides) * 2 * math.pi / sides
    flat = radius * np.c_[np.cos(angles), np.sin(angles), np.zeros(sides)]
    return np.roll(flat, axis + 1, axis=1) + centre


def _rectangle(centre: Point, width: float, height: float, axis: int = 2) -> Array:
    flat = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * (width / 2, height / 2, 0)
    return np.roll(flat, axis + 1, axis=1) + centre


def _box(body: int, centre: Point, size: Point, colour: Colour) -> Solid:
    outline, half = _rectangle(centre, *size[:2]), np.array([0, 0, size[2] / 2])
    return _loft(body, outline - half, outline + half, colour)


def _drum(body: int, start: Point, end: Point, radius: float, colour: Colour) -> Solid:
    axis = int(np.abs(np.subtract(end, start)).argmax())
    return _loft(body, _ring(start, radius, axis), _ring(end, radius, axis), colour)


def _motor(body: int, radius: float, half_width: float) -> Solid:
    """A joint's housing, with a hub and three bolts at each end."""
    solid = _drum(body, (0, -half_width, 0), (0, half_width, 0), radius, _DARK)
    for cap, _ in solid.faces[-2:]:
        centre = cap.mean(axis=0)
        spokes = cap - centre
        solid.faces += [(centre + spokes * 0.8, _ORANGE), (centre + spokes * 0.3, _DARK)]
        solid.faces += [(centre + s * 0.56 + spokes[::2] * 0.11, _SHELL) for s in spokes[::5]]
    return solid


def _link(body: int, span: tuple[float, float], width: float, end_width: float) -> Solid:
    start = _rectangle((span[0], 0, 0), width, width, axis=0)
    solid = _loft(body, start, _rectangle((span[1], 0, 0), end_width, end_width, axis=0), _SHELL)
    for side in range(4):
        solid.decal(side, (0, 1), (0.12, 0.2), _ORANGE)
        for at in (0.32, 0.47, 0.7):
            solid.decal(side, (0.32, 0.68), (at, at + at / 4), _DARK)
    return solid


def _arm() -> list[Solid]:
    plate = _box(_BASE, (0, 0, 0.004), (0.115, 0.115, 0.008), _STEEL)
    for u in (0.05, 0.87):
        for v in (0.05, 0.87):
            plate.decal(5, (u, u + 0.08), (v, v + 0.08), _DARK)
    plate.underneath = True
    neck = SHOULDER_HEIGHT - 0.026
    return [
        plate,
        _drum(_BASE, (0, 0, 0.008), (0, 0, 0.04), 0.046, _DARK),
        _loft(_TURRET, _ring((0, 0, 0.04), 0.042), _ring((0, 0, neck), 0.027), _SHELL),
        _motor(_UPPER, 0.031, 0.031),
        _link(_UPPER, (0.026, LINK_LENGTH - 0.022), 0.04, 0.034),
        _motor(_FORE, 0.026, 0.026),
        _link(_FORE, (0.022, LINK_LENGTH - 0.017), 0.033, 0.027),
        _motor(_WRIST, 0.021, 0.021),
        _drum(_WRIST, (0.018, 0, 0), (0.052, 0, 0), 0.016, _STEEL),
    ]


def _gripper() -> list[Solid]:
    palm = _box(_TOOL, (0, 0, -0.073), (0.03, 0.084, 0.03), _DARK)
    for side in (1, 3):
        palm.decal(side, (0.05, 0.95), (0.72, 0.86), _STEEL)
        palm.decal(side, (0.35, 0.65), (0.2, 0.5), _ORANGE)
    solids = [
        palm,
        _box(_TOOL, (-0.034, 0, -0.094), (0.038, 0.014, 0.005), _STEEL),
        _box(_TOOL, (-0.064, 0, -0.1), (0.022, 0.028, 0.016), _DARK),
    ]
    for body in (_LEFT, _RIGHT):
        knuckle = _rectangle((0, 0.008, -0.058), 0.024, 0.016)
        middle = _rectangle((0, 0.005, -0.014), 0.017, 0.01)
        finger = _loft(body, knuckle, middle, _ORANGE)
        for side in (1, 3):
            for at in (0.3, 0.52, 0.74):
                finger.decal(side, (0.3, 0.7), (at, at + 0.12), _DARK)
        solids += [
            finger,
            _loft(body, middle, _rectangle((0, 0.0025, 0.01), 0.013, 0.005), _RUBBER),
        ]
    return solids


def _cube() -> Solid:
    cube = _box(_CUBE, (0, 0, 0), (scene.CUBE_SIZE,) * 3, _RED)
    for side in range(6):
        cube.decal(side, (0.2, 0.8), (0.2, 0.8), (84, 92, 250))
        cube.decal(side, (0.36, 0.64), (0.36, 0.64), _RED)
    return cube


def _bowl() -> list[Solid]:
    """It is not convex, so each outer facet is a solid. Its shadow is in the table's texture."""
    x, y = scene.BOWL_XY
    floor, rim, top = scene.BOWL_FLOOR_RADIUS, scene.BOWL_RADIUS, scene.BOWL_HEIGHT
    profile = [(floor + 0.004, 0), (rim + 0.004, top), (rim, top), (floor, scene.BOWL_FLOOR)]
    rings = [_ring((x, y, z), radius, sides=24) for radius, z in profile]
    outside, lip, inside = (_band(*pair) for pair in pairwise(rings))
    cream = (226, 238, 244)
    lining = [(face, cream) for face in (*inside, rings[-1])]
    lining += [
        (_ring((x, y, scene.BOWL_FLOOR), radius, sides=24), colour)
        for radius, colour in ((0.033, _GLAZE), (0.029, cream))
    ]
    facets = [
        Solid(_BASE, [(wall, _GLAZE), (edge, _GLAZE)], casts_shadow=False)
        for wall, edge in zip(outside, lip, strict=True)
    ]
    return [Solid(_BASE, lining, casts_shadow=False, underneath=True), *facets]


class Mesh:
    """Every solid in flat arrays, so that a frame takes a few numpy calls. Points are 4-vectors."""

    def __init__(self, solids: list[Solid]) -> None:
        faces = [(n, *face) for n, solid in enumerate(solids) for face in solid.faces]
        sizes = [len(points) for _, points, _ in faces]
        ends = np.cumsum(sizes)
        self.starts = ends - sizes
        self.spans = [
            slice(*each) for each in zip(self.starts.tolist(), ends.tolist(), strict=True)
        ]
        self.solid = np.array([n for n, _, _ in faces])
        self.colours = np.array([colour for _, _, colour in faces], float)
        self.underneath = np.array([solid.underneath for solid in solids])[self.solid]

        points = np.concatenate([points for _, points, _ in faces])
        owner = np.repeat(self.solid, sizes)
        first, second, third = (points[self.starts + n] for n in range(3))
        normals = np.cross(second - first, third - second)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        owned = [np.flatnonzero(owner == n) for n in range(len(solids))]
        centres = np.array([(points[i].min(axis=0) + points[i].max(axis=0)) / 2 for i in owned])
        self.casters = [
            slice(i[0], i[-1] + 1) for i, s in zip(owned, solids, strict=True) if s.casts_shadow
        ]

        body = np.array([solid.body for solid in solids])
        self._cuts = (len(points), len(points) + len(normals))
        vectors = np.concatenate([points, normals, centres])
        is_point = np.ones(len(vectors))
        is_point[slice(*self._cuts)] = 0
        self._vectors = np.c_[vectors, is_point]
        self._body = np.concatenate([body[owner], body[self.solid], body])

    def posed(self, world: scene.World) -> list[Array]:
        """The points, each face's normal and each solid's centre, in the base frame."""
        moved = np.einsum("nij,nj->ni", base_from_bodies(world)[self._body], self._vectors)
        return np.split(moved, self._cuts)


@cache
def mesh() -> Mesh:
    return Mesh([*_arm(), *_gripper(), _cube(), *_bowl()])
