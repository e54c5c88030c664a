"""The follower and the cube, as a pure function of the commands sent and of time."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field, replace

import numpy as np

from teleop_recorder.sim.kinematics import (
    GRIPPER,
    HOME,
    LOWER,
    OPENING_PER_RAD,
    UPPER,
    Array,
    base_from_tool,
    pose,
)

TICK_NS = 10_000_000
"""The follower takes its newest command, and the joint streams are sampled, this often."""

SERVO_RAD_S = 40.0
FOLLOWER_LAG_NS = round(2e9 / SERVO_RAD_S)
"""How far the critically damped servo trails a smooth command."""

GRAVITY = 9.81
CUBE_SIZE = 0.03
CUBE_MASS = 0.05
BOWL_XY = np.array([0.24, 0.13])
BOWL_RADIUS, BOWL_FLOOR_RADIUS, BOWL_HEIGHT, BOWL_FLOOR = 0.068, 0.044, 0.04, 0.004

TOUCHING = CUBE_SIZE / OPENING_PER_RAD
"""The gripper's angle when both pads touch the cube."""
GRIP_N_PER_RAD = 40.0
FRICTION = 0.5
_PAD_REACH = 0.02
_BOUNCE = 0.3


@dataclass(frozen=True, eq=False)
class Cube:
    xyz: Array
    yaw: float = 0.0
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    in_tool: Array | None = None
    """Where it is between the pads, while it is held."""
    sliding: float = 0.0
    """Its speed along the pads."""
    lost_ns: int | None = None
    """When it last left the pads."""

    @property
    def held(self) -> bool:
        return self.in_tool is not None

    @property
    def in_bowl(self) -> bool:
        return not self.held and _over_bowl(self.xyz) and self.xyz[2] < BOWL_HEIGHT


def cube_on_table(x: float, y: float, yaw: float) -> Cube:
    return Cube(np.array([x, y, CUBE_SIZE / 2]), yaw)


@dataclass(frozen=True, eq=False)
class World:
    at_ns: int
    joints: Array = field(default_factory=HOME.copy)
    velocity: Array = field(default_factory=lambda: np.zeros(len(HOME)))
    command: Array = field(default_factory=HOME.copy)
    """In force from `at_ns` on."""
    cube: Cube = field(default_factory=lambda: cube_on_table(0.25, -0.1, 0.3))

    @property
    def acceleration(self) -> Array:
        return SERVO_RAD_S**2 * (self.command - self.joints) - 2 * SERVO_RAD_S * self.velocity

    @property
    def grip_n(self) -> float:
        squeeze = TOUCHING - float(self.command[GRIPPER])
        return GRIP_N_PER_RAD * max(squeeze, 0) if self.cube.held else 0.0

    def base_from_cube(self) -> Array:
        if self.cube.in_tool is None:
            return pose(self.cube.xyz, yaw=self.cube.yaw)
        return base_from_tool(self.joints) @ pose(self.cube.in_tool)

    def commanded(self, command: Array) -> "World":
        return replace(self, command=np.clip(command, LOWER, UPPER))


def advance(world: World, to_ns: int) -> World:
    """The world at `to_ns`, if no new command comes."""
    while world.at_ns < to_ns:
        world = _step(world, min(to_ns, world.at_ns + TICK_NS))
    return world


class History:
    """The world at each tick, which gives it exactly at every instant in between."""

    def __init__(self, first: World, keep: int | None = None) -> None:
        self.ticks = [first]
        self._keep = keep

    @property
    def latest(self) -> World:
        return self.ticks[-1]

    def add(self, world: World) -> None:
        self.ticks.append(world)
        if self._keep and len(self.ticks) > self._keep:
            del self.ticks[0]

    def at(self, at_ns: int) -> World:
        index = bisect_right(self.ticks, at_ns, key=lambda world: world.at_ns) - 1
        return advance(self.ticks[max(index, 0)], at_ns)


def _step(world: World, to_ns: int) -> World:
    dt = (to_ns - world.at_ns) / 1e9
    # The servo's closed form, so that the result does not depend on the step.
    error = world.joints - world.command
    slope = world.velocity + SERVO_RAD_S * error
    decay = math.exp(-SERVO_RAD_S * dt)
    joints = world.command + (error + slope * dt) * decay
    velocity = (world.velocity - SERVO_RAD_S * slope * dt) * decay

    cube, tool = world.cube, base_from_tool(joints)
    if not cube.held and joints[GRIPPER] < TOUCHING <= world.joints[GRIPPER]:
        cube = _grasp(cube, tool)
    if cube.held and joints[GRIPPER] > TOUCHING:
        cube = replace(cube, in_tool=None, lost_ns=to_ns)
    if cube.in_tool is None:
        cube = _fall(cube, dt)
    else:
        joints[GRIPPER], velocity[GRIPPER] = TOUCHING, 0
        cube = _carry(cube, cube.in_tool, tool, replace(world, cube=cube).grip_n, dt)
        if not cube.held:
            cube = replace(cube, lost_ns=to_ns)
            joints[GRIPPER] = np.nextafter(TOUCHING, 0)
    return World(to_ns, joints, velocity, world.command, cube)


def _yaw(tool: Array) -> float:
    return math.atan2(-tool[0, 1], tool[1, 1])


def _grasp(cube: Cube, tool: Array) -> Cube:
    in_tool = (cube.xyz - tool[:3, 3]) @ tool[:3, :3]
    square = abs(math.remainder(cube.yaw - _yaw(tool), math.pi / 2)) < 0.4
    if not square or np.abs(in_tool).max() > CUBE_SIZE / 2:
        return cube
    in_tool[1] = 0
    return replace(cube, in_tool=in_tool, sliding=0.0)


def _carry(cube: Cube, in_tool: Array, tool: Array, grip_n: float, dt: float) -> Cube:
    """The cube goes with the pads, and slides down them when friction is less than its weight."""
    pull = -GRAVITY * tool[2, 2] - 2 * FRICTION * grip_n / CUBE_MASS
    supported = cube.xyz[2] <= _rest_height(cube.xyz)
    sliding = 0.0 if supported else max(0.0, cube.sliding + pull * dt)
    in_tool = in_tool + np.array([0, 0, sliding * dt])
    xyz = tool[:3, :3] @ in_tool + tool[:3, 3]
    held = in_tool if in_tool[2] < _PAD_REACH else None
    return Cube(xyz, _yaw(tool), (xyz - cube.xyz) / dt, held, sliding, cube.lost_ns)


def _fall(cube: Cube, dt: float) -> Cube:
    if not cube.velocity.any() and cube.xyz[2] == _rest_height(cube.xyz):
        return cube
    velocity = cube.velocity - np.array([0, 0, GRAVITY * dt])
    xyz = cube.xyz + (cube.velocity + velocity) / 2 * dt
    if cube.in_bowl:
        # The sloping wall leads it to the floor.
        depth = 1 - (xyz[2] - CUBE_SIZE / 2) / BOWL_HEIGHT
        room = BOWL_RADIUS + (BOWL_FLOOR_RADIUS - BOWL_RADIUS) * depth - CUBE_SIZE * 0.7
        off = xyz[:2] - BOWL_XY
        xyz[:2] = BOWL_XY + off * room / max(room, math.hypot(*off))
    if xyz[2] <= (floor := _rest_height(xyz)):
        xyz[2] = floor
        velocity *= (_BOUNCE, _BOUNCE, -_BOUNCE) if velocity[2] < -0.3 else 0
    return replace(cube, xyz=xyz, velocity=velocity)


def _over_bowl(xyz: Array) -> bool:
    return math.hypot(*(xyz[:2] - BOWL_XY)) < BOWL_RADIUS


def _rest_height(xyz: Array) -> float:
    return CUBE_SIZE / 2 + (BOWL_FLOOR if _over_bowl(xyz) else 0)
