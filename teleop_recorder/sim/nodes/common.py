"""What the simulation's nodes share: their parameters, and the world as a message."""

import math
import struct
from dataclasses import dataclass

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from teleop_recorder.capture.node import parameter
from teleop_recorder.sim.faults import SYNTAX, Fault, parse_faults
from teleop_recorder.sim.hand import MEMORY_NS
from teleop_recorder.sim.optics import RATES
from teleop_recorder.sim.world import TICK_NS, Cube, World

TICK_TOPIC = "sim/world"
KEPT_TICKS = MEMORY_NS // TICK_NS
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_LAYOUT = struct.Struct("<4q29d")


@dataclass(frozen=True)
class Tick:
    """The bytes of a std_msgs/UInt8MultiArray, as floats would round the nanoseconds."""

    world: World
    epoch_ns: int
    episode_ns: int | None

    def pack(self) -> bytes:
        world, cube = self.world, self.world.cube
        in_tool = [math.nan] * 3 if cube.in_tool is None else cube.in_tool
        arrays = world.joints, world.velocity, world.command, cube.xyz, cube.velocity, in_tool
        times = world.at_ns, self.epoch_ns, self.episode_ns or 0, cube.lost_ns or 0
        return _LAYOUT.pack(*times, cube.yaw, cube.sliding, *np.concatenate(arrays).tolist())

    @classmethod
    def unpack(cls, data: bytes) -> "Tick":
        at_ns, epoch_ns, episode_ns, lost_ns, yaw, sliding, *rest = _LAYOUT.unpack(data)
        joints, velocity, command = np.reshape(rest[:18], (3, 6))
        xyz, speed, in_tool = np.reshape(rest[18:], (3, 3))
        held = None if math.isnan(in_tool[0]) else in_tool
        cube = Cube(xyz, yaw, speed, held, sliding, lost_ns or None)
        return cls(World(at_ns, joints, velocity, command, cube), epoch_ns, episode_ns or None)


def seed_and_faults(node: Node) -> tuple[int, list[Fault]]:
    seed = parameter(node, "seed", 0, "Seeds the scenes, the motion, the noise and the drops.")
    faults = parameter(node, "faults", "", f"Faults to inject, separated by commas: {SYNTAX}.")
    return seed, parse_faults(faults)


def slowness(node: Node) -> int:
    """How many times less often than in the shipped rig every stream is published."""
    return RATES[0] // parameter(node, "fps", RATES[0], f"The cameras' rate, one of {RATES}.")


def relative(topic: str | None) -> str:
    """A topic of the rig file, so that it follows the node's namespace."""
    return str(topic).lstrip("/")


def header(stamp_ns: int, frame: str = "") -> Header:
    sec, nanosec = divmod(stamp_ns, 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame)
