"""What every node of ours shares: parameters, and a life that ends cleanly."""

import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from segment_marker.errors import TeleopError
from teleop_recorder.capture.bringup.transport import remove_dead_segments
from teleop_recorder.capture.lifetime import STOP_SIGNALS, end_with_parent
from teleop_recorder.config.rig import Rig, load_rig

T = TypeVar("T")


def parameter(node: Node, name: str, default: T, description: str) -> T:
    descriptor = ParameterDescriptor(description=description, read_only=True)
    return node.declare_parameter(name, default, descriptor).value


def rig_parameter(node: Node) -> Rig:
    return load_rig(Path(parameter(node, "rig", "", "Path of the rig file.")))


def session_parameter(node: Node) -> str:
    return parameter(node, "session", "", "Pairs the nodes of one launch; empty pairs with any.")


def memory_parameter(node: Node) -> str:
    return parameter(node, "memory", "", "The launch's copy of campaign.yaml, and its choices.")


def run_node(name: str, body: Callable[[Node, threading.Event], None]) -> None:
    """Run `body(node, stopping)`, which returns soon after `stopping` is set.

    A signal only sets the event, so the body can finish its work with ROS still up.
    """
    stopping = threading.Event()
    for number in STOP_SIGNALS:
        # From another thread, because the interrupted code may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    end_with_parent()
    remove_dead_segments()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name)
    try:
        body(node, stopping)
    except TeleopError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        node.destroy_node()
        rclpy.shutdown()


def spin(node: Node, stopping: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stopping.is_set():
        executor.spin_once(timeout_sec=0.25)
