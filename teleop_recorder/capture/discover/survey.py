"""Listen to the live graph for a few seconds. Nothing is published to the robot."""

import time
from typing import Any

import rclpy
from rclpy.node import Node

from teleop_recorder.align.clocks import SECOND_NS
from teleop_recorder.capture.discover.controller import Controller, node_name
from teleop_recorder.capture.discover.draft import COMMAND_KINDS, SENSOR_KINDS
from teleop_recorder.capture.discover.facts import Seen
from teleop_recorder.capture.discover.listening import decode, listen, listener
from teleop_recorder.capture.recorder.streams import LiveStreams
from teleop_recorder.config.streams import Stream

_IMAGES = ("Image", "CompressedImage")
_STEADY = (*_IMAGES, "JointState")
_PATIENCE_S = 5


def survey() -> list[Seen]:
    with listener("teleop_discover") as node:
        found = {
            topic: Seen(topic, types[0], _names(node.get_publishers_info_by_topic(topic)))
            for topic, types in sorted(node.get_topic_names_and_types())
            if not topic.startswith(("/teleop/", "/replay/"))
        }
        sampled = [each for each in found.values() if _worth_sampling(each, found)]
        _sample(node, {each.topic: each for each in sampled})
        for each in found.values():
            if each.kind == "Float64MultiArray":
                each.joints = controller_joints(node, each.topic)
        return list(found.values())


def controller_joints(node: Node, topic: str) -> tuple[str, ...]:
    """The `joints` parameter of the ros2_control controller that listens on NAME/commands."""
    controller = node.resolve_topic_name(topic).rpartition("/")[0]
    service = f"{controller}/get_parameters"
    if not controller or service not in dict(node.get_service_names_and_types()):
        return ()
    asked, deadline_s = Controller(node, controller), time.monotonic() + _PATIENCE_S
    while not asked.poll() and time.monotonic() < deadline_s:
        rclpy.spin_once(node, timeout_sec=0.05)
    return asked.joints


def learn(seen: Seen, message: Any) -> None:
    """Add what one message says. An arm and its gripper may take turns on a topic."""
    names = getattr(message, "joint_names", None) or getattr(message, "name", ())
    seen.joints = tuple(dict.fromkeys([*seen.joints, *([names] if type(names) is str else names)]))
    if seen.kind in ("Float64MultiArray", "JointGroupCommand"):
        seen.length = len(message.cmd if hasattr(message, "cmd") else message.data)
    seen.encoding = getattr(message, "encoding", "") or getattr(message, "format", "")


def _names(endpoints: list[Any]) -> tuple[str, ...]:
    return tuple(map(node_name, endpoints))


def _worth_sampling(seen: Seen, found: dict[str, Seen]) -> bool:
    # Drivers compute what is subscribed to, so the heavy extras are left alone.
    if seen.kind == "CompressedImage" and seen.named("depth"):
        return seen.topic.removesuffix("/compressedDepth") not in found and seen.named("Depth$")
    light = (kind for kind in SENSOR_KINDS if kind != "PointCloud2")
    return bool(seen.publishers) and seen.kind in (*_STEADY, *COMMAND_KINDS, *light)


def _sample(node: Node, topics: dict[str, Seen]) -> None:
    live = LiveStreams(node, [Stream(topic, topic, "sensor") for topic in topics])

    def step() -> bool:
        live.poll_graph()
        for burst in live.drain(time.monotonic_ns()):
            seen = topics[burst.channel.topic]
            wanted = seen.kind in COMMAND_KINDS or (seen.kind in _IMAGES and not seen.heard)
            for payload in burst.payloads[-4:] if wanted else ():
                if message := decode(payload, seen.type):
                    learn(seen, message)
            seen.heard = True
        return all(m.count > 10 for m in live.monitors if topics[m.stream.name].kind in _STEADY)

    listen(node, step, least_s=2)
    live.review(time.monotonic_ns())
    for monitor, tap in live.members:
        seen = topics[monitor.stream.name]
        seen.installed = tap.unusable is None
        seen.rate = SECOND_NS / monitor.period_ns if monitor.period_ns else None
        seen.wrong_clock = monitor.wrong_clock
