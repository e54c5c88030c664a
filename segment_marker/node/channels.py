"""Publish and receive the JSON messages, each with its one QoS."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.messages import ArmsState, RecorderState, Status
from segment_marker.wire import M, Message, SessionMessage

# Marks are kept so that a recorder that starts late or again still gets them all.
_LATCHED_DEPTH: dict[type[Message], int] = {Mark: 1000, Status: 1, RecorderState: 1, ArmsState: 1}


def qos_of(kind: type[Message]) -> QoSProfile:
    if kind in _LATCHED_DEPTH:
        return QoSProfile(depth=_LATCHED_DEPTH[kind], durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=100)


def publisher(node: Node, kind: type[M]) -> Callable[[M], None]:
    handle = node.create_publisher(String, kind.TOPIC, qos_of(kind))
    return lambda message: handle.publish(String(data=message.to_json()))


def subscribe(node: Node, kind: type[M], callback: Callable[[M], None], session: str = "") -> None:
    """Call back with each valid message that is meant for `session`."""

    def receive(raw: String) -> None:
        try:
            message = kind.from_json(raw.data)
        except TeleopError as error:
            node.get_logger().error(str(error), throttle_duration_sec=5.0)
            return
        if not isinstance(message, SessionMessage) or message.is_for(session):
            callback(message)

    qos = qos_of(kind)
    # With a depth of one, another session's message could push ours out.
    qos.depth = max(qos.depth, 10)
    node.create_subscription(String, kind.TOPIC, receive, qos)
