"""Publish and receive the JSON messages, each with its one QoS."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from segment_marker.errors import TeleopError
from segment_marker.marks import Mark
from segment_marker.messages import ArmsState, Guidance, RecorderState, Status
from segment_marker.wire import M, Message, SessionMessage

# Marks are kept so that a recorder that starts late or again still gets them all.
_LATCHED_DEPTH: dict[type[Message], int] = {Mark: 1000} | dict.fromkeys(
    (Status, RecorderState, ArmsState, Guidance), 1
)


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
        if message := _read(node, kind, raw, session):
            callback(message)

    qos = qos_of(kind)
    # With a depth of one, another session's message could push ours out.
    qos.depth = max(qos.depth, 10)
    node.create_subscription(String, kind.TOPIC, receive, qos)


def subscribe_timed(
    node: Node, kind: type[M], callback: Callable[[M, int], None], session: str = ""
) -> None:
    """As `subscribe`, with the time on the system clock at which DDS received each one."""

    def receive(raw: bytes, info: dict[str, int]) -> None:
        if message := _read(node, kind, deserialize_message(raw, String), session):
            callback(message, info["received_timestamp"])

    node.create_subscription(String, kind.TOPIC, receive, qos_of(kind), raw=True)


def _read(node: Node, kind: type[M], raw: String, session: str) -> M | None:
    try:
        message = kind.from_json(raw.data)
    except TeleopError as error:
        node.get_logger().error(str(error), throttle_duration_sec=5.0)
        return None
    return message if not isinstance(message, SessionMessage) or message.is_for(session) else None
