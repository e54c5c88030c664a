"""Broadcast the rig's extrinsics, and look its `tf:` poses up at the time of each matched set."""

import threading
from collections import deque

from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from tf2_ros import Buffer, StaticTransformBroadcaster, TransformException, TransformListener

from segment_marker.node.channels import subscribe
from teleop_recorder.campaign.header import SyncSet
from teleop_recorder.capture.node import rig_parameter, run_node, spin
from teleop_recorder.config.calibration import Extrinsics
from teleop_recorder.config.rig import pose_topic

_PATIENCE_SETS = 15
"""How long a lookup waits for /tf to reach its time."""


def static_transform(frame: str, extrinsics: Extrinsics, now: Time) -> TransformStamped:
    message = TransformStamped(child_frame_id=frame)
    message.header.frame_id, message.header.stamp = extrinsics.parent, now.to_msg()
    place, turn = message.transform.translation, message.transform.rotation
    place.x, place.y, place.z = map(float, extrinsics.xyz)
    if extrinsics.quaternion:
        rotation = Rotation.from_quat(extrinsics.quaternion)
    else:
        rotation = Rotation.from_euler("xyz", extrinsics.rpy or (0, 0, 0))
    turn.x, turn.y, turn.z, turn.w = rotation.as_quat().tolist()
    return message


class PoseLookup:
    def __init__(self, node: Node, buffer: Buffer, name: str, base: str, frame: str) -> None:
        self._log, self._buffer = node.get_logger(), buffer
        self._name, self._base, self._frame = name, base, frame
        self._publisher = node.create_publisher(PoseStamped, pose_topic(name), 100)
        self._waiting: deque[int] = deque()

    def add(self, matched: SyncSet) -> None:
        self._waiting.append(matched.stamp_ns)
        while self._waiting:
            at = Time(nanoseconds=self._waiting[0])
            try:
                found = self._buffer.lookup_transform_core(self._base, self._frame, at).transform
            except TransformException as error:
                if len(self._waiting) < _PATIENCE_SETS:
                    return
                self._log.warning(f"{self._name}: no pose: {error}", throttle_duration_sec=10.0)
            else:
                message = PoseStamped()
                message.header.frame_id, message.header.stamp = self._base, at.to_msg()
                place, position = found.translation, message.pose.position
                position.x, position.y, position.z = place.x, place.y, place.z
                message.pose.orientation = found.rotation
                self._publisher.publish(message)
            self._waiting.popleft()


def frames(node: Node, stopping: threading.Event) -> None:
    rig, now = rig_parameter(node), node.get_clock().now()
    transforms = [
        static_transform(camera.optical_frame(name), camera.extrinsics, now)
        for name, camera in rig.cameras.items()
        if camera.extrinsics
    ]
    if transforms:
        StaticTransformBroadcaster(node).sendTransform(transforms)
    if poses := rig.tf_poses():
        buffer = Buffer()
        listener = TransformListener(buffer, node)  # noqa: F841 - it unsubscribes when dropped
        for name, frame in poses.items():
            subscribe(node, SyncSet, PoseLookup(node, buffer, name, rig.base_frame, frame).add)
    spin(node, stopping)


if __name__ == "__main__":
    run_node("frames", frames)
