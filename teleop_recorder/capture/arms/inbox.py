"""Subscriptions that the control loop empties itself, so that it knows when each message came."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from segment_marker.errors import TeleopError
from segment_marker.messages import Drive
from segment_marker.node.channels import qos_of
from segment_marker.node.raw import NeverRun, message_class, take_all
from teleop_recorder.capture.arms.wiring import Tap

# It matches every publisher, and is never sent an old position again or a latched one.
_LIVE = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


class Inbox:
    def __init__(self, node: Node, taps: Sequence[Tap], session: str) -> None:
        self._node = node
        self._session = session
        self._group = NeverRun()
        self._awaited: dict[str, list[Tap]] = {}
        for tap in taps:
            self._awaited.setdefault(node.resolve_topic_name(tap.topic), []).append(tap)
        self._open: list[tuple[Any, list[Tap]]] = []
        self._drive = self._subscribe(String, Drive.TOPIC, qos_of(Drive))
        self._urgent = [self._drive]
        self._wait_set = rclpy_implementation.WaitSet(
            len(self._awaited) + 1, 0, 0, 0, 0, 0, node.context.handle
        )

    def discover(self) -> None:
        """Subscribe to each topic once a publisher gives its type."""
        for topic, taps in list(self._awaited.items()):
            if not self._node.count_publishers(topic):
                continue
            for publisher in self._node.get_publishers_info_by_topic(topic)[:1]:
                try:
                    kind = message_class(publisher.topic_type)
                except TeleopError as error:
                    for tap in taps:
                        tap.feed.reject(str(error))
                    continue
                subscription = self._subscribe(kind, topic, _LIVE)
                self._open.append((subscription, self._awaited.pop(topic)))
                if any(tap.urgent for tap in taps):
                    self._urgent.append(subscription)

    def wait(self, timeout_ns: int, engaged: bool) -> None:
        """Until the operator node speaks or, while engaged, a message calls for a command."""
        self._wait_set.clear_entities()
        for subscription in self._urgent if engaged else [self._drive]:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(timeout_ns)

    def deliver(self) -> None:
        for subscription, taps in self._open:
            for message, received_ns in _drain(subscription):
                for tap in taps:
                    tap.deliver(message, received_ns)

    def drives(self) -> Iterator[tuple[Drive, int]]:
        for raw, received_ns in _drain(self._drive):
            try:
                drive = Drive.from_json(raw.data)
            except TeleopError as error:
                self._node.get_logger().error(str(error), throttle_duration_sec=5.0)
                continue
            if drive.is_for(self._session):
                yield drive, received_ns

    def _subscribe(self, kind: Any, topic: str, qos: QoSProfile) -> Any:
        return self._node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=self._group
        )


def _drain(subscription: Any) -> Iterator[tuple[Any, int]]:
    """Waiting messages, each with when DDS received it, on the steady clock."""
    for message, info in take_all(subscription, _LIVE.depth):
        received_ns = info["received_timestamp"]
        age_ns = max(time.time_ns() - received_ns, 0) if received_ns else 0
        yield message, time.monotonic_ns() - age_ns
