"""Listen to a topic for presses, for `teleop bind`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from segment_marker.errors import TeleopError
from segment_marker.inputs.learning import Learner
from segment_marker.node.raw import message_class
from segment_marker.node.topics import published_type


@contextmanager
def topic_presses(topic: str, wait_s: float) -> Iterator[tuple[str, Callable[[float], str | None]]]:
    """The topic's type, and a function that waits some seconds for the next press."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("teleop_bind")
    learner = Learner()
    presses: list[str | None] = []

    def next_press(seconds: float) -> str | None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.1)
            if presses and (press := presses.pop()):
                return press
        return None

    try:
        deadline = time.monotonic() + wait_s
        while not (type_name := published_type(node, topic)):
            if time.monotonic() > deadline:
                raise TeleopError(f"nothing publishes {topic}; start the controller's driver")
            next_press(0.1)
        node.create_subscription(
            message_class(type_name),
            topic,
            lambda message: presses.append(learner.feed(message)),
            QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT),
        )
        yield type_name, next_press
    finally:
        node.destroy_node()
        rclpy.shutdown()
