"""The drivers of a made-up two-arm robot: python -m tests.consumers.robot FOLDER.

Its leaders move by themselves. A camera is unplugged while FOLDER has a file of its name.
"""

import array
import sys
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import CompressedImage, JointState

from tests.latency.scenes import blob, pan, wander
from tests.support.synthetic import JOINTS

SERVO_S = 0.04


class Arm:
    def __init__(self, node, side, seed):
        self.joints, self._command, self._hand = np.zeros(3), np.zeros(3), wander(seed, 0.6)
        self._random = np.random.default_rng(seed)
        self._publishers = [
            node.create_publisher(JointState, f"/{side}/{which}/joint_states", 10)
            for which in ("leader", "follower")
        ]
        node.create_subscription(JointState, f"/{side}/follower/commands", self._obey, 10)

    def _obey(self, message):
        self._command = np.array(message.position)

    def step(self, now_s, passed_s, stamp):
        self.joints += (self._command - self.joints) * (1 - np.exp(-passed_s / SERVO_S))
        measured = self.joints + self._random.normal(0, 1e-4, 3)
        for publisher, values in zip(self._publishers, (self._hand(now_s), measured), strict=True):
            message = JointState(name=JOINTS, position=values.tolist())
            message.header.stamp = stamp
            publisher.publish(message)


class Robot:
    def __init__(self, node, plugs):
        self._clock, self._plugs, self._at_s = node.get_clock(), plugs, time.monotonic()
        self._stamp = self._clock.now().to_msg()
        self._arms = left, right = Arm(node, "left", 1), Arm(node, "right", 2)
        self._views = {
            "top": lambda: np.hstack([blob(left.joints), blob(right.joints)]),
            "left_wrist": lambda: pan(left.joints),
            "right_wrist": lambda: pan(right.joints),
        }
        self._cameras = {
            name: node.create_publisher(CompressedImage, f"/{name}/image_raw/compressed", 10)
            for name in self._views
        }
        node.create_timer(1 / 100, self._move)
        node.create_timer(1 / 30, self._film)

    def _move(self):
        before_s, self._at_s, self._stamp = self._at_s, time.monotonic(), self._clock.now().to_msg()
        for arm in self._arms:
            arm.step(self._at_s, self._at_s - before_s, self._stamp)

    def _film(self):
        for name, view in self._views.items():
            if not (self._plugs / name).exists():
                data = array.array("B", cv2.imencode(".jpg", view())[1].tobytes())
                message = CompressedImage(format="jpeg", data=data)
                message.header.stamp = self._stamp
                self._cameras[name].publish(message)


if __name__ == "__main__":
    rclpy.init()
    Robot(node := rclpy.create_node("robot"), Path(sys.argv[1]))
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
