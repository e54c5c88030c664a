"""The physics, and the fast streams: leader, follower, poses, wrench and IMU."""

import threading
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped, WrenchStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String, UInt8MultiArray

from teleop_recorder.capture.node import run_node
from teleop_recorder.capture.seams import frames_library
from teleop_recorder.sim.faults import Injector, Sample
from teleop_recorder.sim.hand import Hand
from teleop_recorder.sim.kinematics import (
    BASE_FRAME,
    FRAMES,
    JOINTS,
    Array,
    base_from_tool,
    parent_from_links,
)
from teleop_recorder.sim.nodes import common
from teleop_recorder.sim.nodes.common import Tick, header, relative
from teleop_recorder.sim.optics import pinholes, sim_rig
from teleop_recorder.sim.sensors import read_sensors
from teleop_recorder.sim.world import TICK_NS, History, World, advance, cube_on_table

_DEPTH = 200
_CATCH_UP_NS = 2 * 10**9
"""After a longer stall, or a jump of the clock, the world goes on from where it stood."""


def _fill(vector: Any, values: Array) -> None:
    for axis, value in zip("xyzw", values.tolist(), strict=False):
        setattr(vector, axis, value)


class Robot:
    def __init__(self, node: Node, epoch_ns: int) -> None:
        self._node = node
        self._seed, faults = common.seed_and_faults(node)
        self._injector = Injector(faults, self._seed, epoch_ns)
        self._history = History(World(epoch_ns), common.KEPT_TICKS)
        self._tick_ns = TICK_NS * common.slowness(node)
        self._hand = Hand()
        self._placed = self._hand.placed
        self._command = self._history.latest.command

        rig = sim_rig()
        topics = {stream.name: relative(stream.topic) for stream in rig.streams()}

        def publisher(kind: type, stream: str) -> Callable[[Any], None]:
            return node.create_publisher(kind, topics[stream], _DEPTH).publish

        self._streams = [
            (stream, publisher(kind, stream), make)
            for stream, kind, make in (
                ("main.leader", JointState, self._leader),
                ("main.state", JointState, self._follower),
                ("wrist_force", WrenchStamped, self._wrench),
                ("wrist_imu", Imu, self._imu),
            )
        ]
        self._poses = [publisher(PoseStamped, stream) for stream in ("main.pose", "wrist.pose")]
        self._ticks = node.create_publisher(UInt8MultiArray, common.TICK_TOPIC, _DEPTH)
        self._broadcaster = None
        if frames_library():
            from tf2_ros import TransformBroadcaster

            self._broadcaster = TransformBroadcaster(node)
        node.create_subscription(JointState, topics["main.action"], self._on_command, 1)
        node.create_subscription(String, Hand.TOPIC, self._on_hand, common.LATCHED)

    def run_to(self, now_ns: int) -> int:
        """Make every tick that is due, and give the time of the next."""
        history = self._history
        if abs(now_ns - history.latest.at_ns) > _CATCH_UP_NS:
            history.ticks = [replace(history.latest, at_ns=now_ns)]
        while (at_ns := history.latest.at_ns + self._tick_ns) <= now_ns:
            world = advance(history.latest, at_ns)
            if (placed := self._hand.placed) and placed != self._placed:
                world, self._placed = replace(world, cube=cube_on_table(*placed[1:])), placed
            # A tick made late must not obey a command that was sent after its time.
            in_time = now_ns - at_ns < self._tick_ns
            history.add(world.commanded(self._command) if in_time else world)
            self._publish(history.latest)
        return at_ns

    def _on_command(self, message: JointState) -> None:
        given = dict(zip(message.name, message.position, strict=False))
        command = np.array([given.get(*pair) for pair in zip(JOINTS, self._command, strict=True)])
        if given.keys() & JOINTS and np.isfinite(command).all():
            self._command = command
        else:
            text = f"ignoring a command: it needs finite positions for some of {', '.join(JOINTS)}"
            self._node.get_logger().warning(text, throttle_duration_sec=5.0)

    def _on_hand(self, message: String) -> None:
        self._hand = Hand.from_json(message.data)

    def _publish(self, world: World) -> None:
        episode_ns = self._hand.episode_ns
        tick = UInt8MultiArray()
        tick.data.frombytes(Tick(world, self._injector.epoch_ns, episode_ns).pack())
        self._ticks.publish(tick)
        for stream, publish, make in self._streams:
            if sample := self._injector.sample(stream, world.at_ns, episode_ns):
                publish(make(sample))

        tool = base_from_tool(world.joints)
        links = parent_from_links(world.joints) if self._broadcaster else []
        placed = np.array([tool, tool @ pinholes()["wrist"].parent_from_camera, *links])
        poses = list(
            zip(placed[:, :3, 3], Rotation.from_matrix(placed[:, :3, :3]).as_quat(), strict=True)
        )
        for publish, (xyz, quaternion) in zip(self._poses, poses, strict=False):
            message = PoseStamped(header=header(world.at_ns, BASE_FRAME))
            _fill(message.pose.position, xyz)
            _fill(message.pose.orientation, quaternion)
            publish(message)
        if self._broadcaster:
            transforms = []
            joined = pairwise((BASE_FRAME, *FRAMES))
            for (parent, child), (xyz, quaternion) in zip(joined, poses[2:], strict=True):
                link = TransformStamped(header=header(world.at_ns, parent), child_frame_id=child)
                _fill(link.transform.translation, xyz)
                _fill(link.transform.rotation, quaternion)
                transforms.append(link)
            self._broadcaster.sendTransform(transforms)

    def _leader(self, sample: Sample) -> JointState:
        position = self._hand.joints(sample.shown_ns).tolist()
        return JointState(header=header(sample.stamp_ns), name=JOINTS, position=position)

    def _follower(self, sample: Sample) -> JointState:
        world = self._history.at(sample.shown_ns)
        return JointState(
            header=header(sample.stamp_ns),
            name=JOINTS,
            position=world.joints.tolist(),
            velocity=world.velocity.tolist(),
        )

    def _wrench(self, sample: Sample) -> WrenchStamped:
        readings = read_sensors(self._history.at(sample.shown_ns), self._seed)
        message = WrenchStamped(header=header(sample.stamp_ns, FRAMES[-1]))
        _fill(message.wrench.force, readings.force)
        _fill(message.wrench.torque, readings.torque)
        return message

    def _imu(self, sample: Sample) -> Imu:
        readings = read_sensors(self._history.at(sample.shown_ns), self._seed)
        message = Imu(header=header(sample.stamp_ns, FRAMES[-1]))
        # REP 145: this says that there is no orientation.
        message.orientation_covariance[0] = -1
        _fill(message.angular_velocity, readings.angular_velocity)
        _fill(message.linear_acceleration, readings.acceleration)
        return message


def body(node: Node, stopping: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    clock = node.get_clock()
    # Simulation time reads zero until its first message.
    while not clock.now().nanoseconds and not stopping.is_set():
        executor.spin_once(timeout_sec=0.1)
    robot = Robot(node, clock.now().nanoseconds)
    while not stopping.is_set():
        next_ns = robot.run_to(clock.now().nanoseconds)
        executor.spin_once(timeout_sec=max(next_ns - clock.now().nanoseconds, 0) / 1e9)


if __name__ == "__main__":
    run_node("sim_robot", body)
