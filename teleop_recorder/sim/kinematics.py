"""The simulated arm: five revolute joints and a parallel gripper. Metres and radians."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
LOWER = np.array([-1.9, -1.2, -1.5, -0.5, -2.0, 0.0])
UPPER = np.array([1.9, 1.6, 1.4, 2.4, 2.0, 1.0])
GRIPPER = 5
OPENING_PER_RAD = 0.06
"""The gripper is a rack and pinion: 0 is shut, and 1 rad is fully open."""

SHOULDER_HEIGHT = 0.11
LINK_LENGTH = 0.18
HAND_LENGTH = 0.14

# Prefixed, so that they can share /tf with a real robot.
BASE_FRAME = "sim_base"
FRAMES = ("sim_turret", "sim_upper_arm", "sim_forearm", "sim_wrist", "sim_tool")
"""Each is the child of the one before. The tool is between the pads, which close along its y."""


def pose(xyz: Sequence[float] | Array = (0, 0, 0), pitch: float = 0, yaw: float = 0) -> Array:
    """4×4: move by `xyz`, turn about y, then turn about the new z."""
    cp, sp, cy, sy = math.cos(pitch), math.sin(pitch), math.cos(yaw), math.sin(yaw)
    return np.array(
        [
            [cp * cy, -cp * sy, sp, xyz[0]],
            [sy, cy, 0, xyz[1]],
            [-sp * cy, sp * sy, cp, xyz[2]],
            [0, 0, 0, 1],
        ]
    )


def parent_from_links(joints: Array) -> list[Array]:
    pan, lift, elbow, flex, roll = joints[:GRIPPER].tolist()
    return [
        pose(yaw=pan),
        pose((0, 0, SHOULDER_HEIGHT), lift - math.pi / 2),
        pose((LINK_LENGTH, 0, 0), elbow + math.pi / 2),
        pose((LINK_LENGTH, 0, 0), flex),
        pose((HAND_LENGTH, 0, 0), math.pi / 2, roll),
    ]


def base_from_links(joints: Array) -> list[Array]:
    chain = parent_from_links(joints)
    for index in range(1, len(chain)):
        chain[index] = chain[index - 1] @ chain[index]
    return chain


def base_from_tool(joints: Array) -> Array:
    return base_from_links(joints)[-1]


def reach(xyz: Sequence[float] | Array, yaw: float, gripper: float) -> Array:
    """The joints that point the tool straight down at `xyz`, square to a cube turned by `yaw`."""
    pan = math.atan2(xyz[1], xyz[0])
    out, up = math.hypot(xyz[0], xyz[1]), xyz[2] + HAND_LENGTH - SHOULDER_HEIGHT
    half_bend = math.acos(min(1, math.hypot(out, up) / (2 * LINK_LENGTH)))
    lift = math.atan2(out, up) - half_bend
    elbow = 2 * half_bend - math.pi / 2
    roll = math.remainder(pan - yaw, math.pi / 2)
    return np.array([pan, lift, elbow, math.pi / 2 - lift - elbow, roll, gripper])


HOME = reach((0.19, 0.0, 0.14), 0, 0.6)
