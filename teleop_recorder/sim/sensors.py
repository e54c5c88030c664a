"""The force sensor and the IMU. Both sit at the tool and read in its frame."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from teleop_recorder.sim.kinematics import Array, base_from_tool
from teleop_recorder.sim.world import CUBE_MASS, GRAVITY, World

_NOISE = np.array([[0.01], [0.0003], [0.002], [0.02]])
_TABLE_N_PER_M = 2000.0
_STEP_S = 1e-4


@dataclass(frozen=True, eq=False)
class Readings:
    force: Array
    torque: Array
    angular_velocity: Array
    acceleration: Array
    """As an accelerometer gives it: 9.81 m/s² upwards at rest."""


@lru_cache(maxsize=1)
def read_sensors(world: World, seed: int) -> Readings:
    """The same instant always gives the same noise, so a frozen sensor repeats itself."""
    tool = base_from_tool(world.joints)
    middle = world.joints + world.acceleration * _STEP_S**2 / 2
    before, after = (base_from_tool(middle + world.velocity * s) for s in (-_STEP_S, _STEP_S))
    tool_from_base = tool[:3, :3].T
    spin = tool_from_base @ (after - before)[:3, :3] / (2 * _STEP_S)
    felt = (after - 2 * tool + before)[:3, 3] / _STEP_S**2 + (0, 0, GRAVITY)
    felt = tool_from_base @ felt

    force, torque = tool_from_base[:, 2] * _TABLE_N_PER_M * max(0, -tool[2, 3]), np.zeros(3)
    if world.cube.in_tool is not None:
        force = force - CUBE_MASS * felt
        torque = np.cross(world.cube.in_tool, -CUBE_MASS * felt)
    exact = np.array([force, torque, (spin[2, 1], spin[0, 2], spin[1, 0]), felt])
    return Readings(*exact + np.random.default_rng([seed, world.at_ns]).normal(0, _NOISE, (4, 3)))
