"""A short-lived node that only listens."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions

from segment_marker.errors import TeleopError
from segment_marker.node.raw import message_class
from teleop_recorder.capture.bringup.transport import transport_environment

PATIENCE_S = 8.0


@contextmanager
def listener(name: str, use_sim_time: bool = False, namespace: str = "") -> Iterator[Node]:
    os.environ.update(transport_environment())
    try:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        clock = Parameter("use_sim_time", value=use_sim_time)
        node = Node(name, namespace=namespace, parameter_overrides=[clock])
    except Exception as error:  # rclpy's errors share no base.
        raise TeleopError(f"ROS 2 does not start: {error}") from None
    try:
        _wait_for_discovery(node)
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def listen(node: Node, step: Callable[[], bool], least_s: float) -> None:
    """Call `step` for `least_s`, and on until it returns True or patience runs out."""
    start = time.monotonic()
    while True:
        done, elapsed = step(), time.monotonic() - start
        if elapsed > PATIENCE_S or (done and elapsed > least_s):
            return
        rclpy.spin_once(node, timeout_sec=0.02)


def decode(payload: bytes, type_name: str) -> Any:
    """None for a message that is not what its type says."""
    try:
        return deserialize_message(payload, message_class(type_name))
    except (RuntimeError, UnicodeDecodeError, TeleopError):
        return None


def _wait_for_discovery(node: Node) -> None:
    """DDS never says that it has found everything, so wait until nothing new appears."""
    known, changed = 0, time.monotonic()

    def settled() -> bool:
        nonlocal known, changed
        if (count := len(node.get_topic_names_and_types())) != known:
            known, changed = count, time.monotonic()
        return time.monotonic() - changed > 1

    listen(node, settled, least_s=1.5)
