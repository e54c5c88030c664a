"""The real arms node between real publishers."""

import sys
import threading
import time
import uuid

import yaml
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from segment_marker.messages import Drive
from tests.support.process import wait_until


class Bench:
    """Publishes each of `sources` (topic: function giving a message or None) at 100 Hz."""

    def __init__(self, graph, spawn, folder):
        self.graph, self._spawn, self._folder = graph, spawn, folder
        self.namespace = f"/cell_{uuid.uuid4().hex[:8]}"
        self.leader = {"shoulder": 0.0, "elbow": 0.0, "gripper": 0.0}
        self.follower = dict(self.leader)
        self.sources = {
            "leader": lambda: joint_state(self.leader),
            "state": lambda: joint_state(self.follower),
            "teleop/drive": self._drive,
        }
        self.engagement, self.intervening, self._pressed_ns = None, False, 0
        self.states = graph.collect_json(self.topic("teleop/arms"))
        self.rounds = 0
        self._publishers = {}
        self._lock = threading.Lock()

    def topic(self, name):
        return name if name.startswith("/") else f"{self.namespace}/{name}"

    def listen(self, kind, topic="commands", to_values=None):
        """Collect commands. With `to_values`, the follower obeys them."""

        def obey(message):
            if to_values:
                self.follower = self.follower | to_values(message)
            return message

        return self.graph.collect(kind, self.topic(topic), convert=obey)

    def start(self, arm, **rig):
        path = self._folder / "rig.yaml"
        path.write_text(yaml.safe_dump({"name": "bench", "arms": {"main": arm}, **rig}))
        self.graph.in_background(self._publish)
        self.process = self._spawn(
            *(sys.executable, "-m", "teleop_recorder.capture.arms", "--ros-args"),
            *("-p", f"rig:={path}", "-p", "session:=ours", "-r", f"__ns:={self.namespace}"),
        )
        wait_until(lambda: self.states and self.rounds, lambda: self.process.output)
        wait_until(lambda: all(p.get_subscription_count() for p in self._publishers.values()))

    def press(self):
        """Engage once, and give the node's answer."""
        with self._lock:
            self.engagement, self._pressed_ns = uuid.uuid4().hex, time.monotonic_ns()
        return self.until(lambda state: state.get("engagement") == self.engagement)

    def engage(self):
        """Press, as an operator would, until the node has all that it needs."""
        wait_until(lambda: self.press()["state"] != "holding", lambda: self.states[-1])

    def refused(self, words):
        wait_until(lambda: words in self.press().get("reason", ""), lambda: self.states[-1])
        assert self.states[-1]["state"] == "holding"

    def until(self, condition):
        return wait_until(
            lambda: condition(state := self.states[-1]) and state, lambda: self.states[-1]
        )

    def reaches(self, name):
        return self.until(lambda state: state["state"] == name)

    def let_pass(self):
        """Wait for two more reports, so that whatever was sent before has arrived."""
        count = len(self.states)
        wait_until(lambda: len(self.states) >= count + 2)

    def _drive(self):
        with self._lock:
            age_ns = time.monotonic_ns() - self._pressed_ns
            drive = Drive(
                session="ours",
                engagement=self.engagement,
                engagement_age_ns=age_ns,
                intervening=self.intervening,
            )
        return String(data=drive.to_json())

    def _publish(self):
        while not self.graph.closing.wait(0.01):
            for name, source in list(self.sources.items()):
                if (message := source()) is None:
                    continue
                if name not in self._publishers:
                    qos = 10 if name == "teleop/drive" else qos_profile_sensor_data
                    created = self.graph.node.create_publisher(type(message), self.topic(name), qos)
                    self._publishers = {**self._publishers, name: created}
                self._publishers[name].publish(message)
            self.rounds += 1


def joint_state(values):
    return JointState(name=list(values), position=[float(each) for each in values.values()])


def by_name(message):
    return dict(zip(message.name, message.position, strict=True))


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9
