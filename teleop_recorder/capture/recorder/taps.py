"""Subscriptions that no executor serves: their DDS queues are emptied in batches.

That costs a fraction of a callback for each message, and a deep queue keeps filling while Python
is held up by the disk.
"""

from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from segment_marker.errors import TeleopError
from segment_marker.node.raw import NeverRun, is_stamped, message_class, take_all
from teleop_recorder.bags.channel import Burst, Channel, Qos, qos
from teleop_recorder.capture.recorder.sequences import LossCounter

_LARGE_TYPES = ("Image", "PointCloud2")
_LARGE_DEPTH, _SMALL_DEPTH = 300, 20_000
_OVERLAP_POLLS = 8


class Tap:
    """Follows one topic, with the type and QoS that its publishers offer."""

    def __init__(self, node: Node, topic: str) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.channel: Channel | None = None
        self.publishers = 0
        self.stamped = False
        self.received = False
        self.unusable: str | None = None
        """Why it cannot be recorded although it is published."""
        self._node = node
        self._losses = LossCounter()
        self._subscription: Any = None
        self._outgoing: Any = None
        self._seen: set[tuple[int, int]] | None = None
        self._overlap_left = 0

    def poll_graph(self) -> None:
        """Subscribe once there is a publisher, and again if a new one needs another QoS."""
        if self._seen is not None:
            self._end_overlap()
            return
        count = self._node.count_publishers(self.topic)
        matched = self._subscription.get_publisher_count() if self._subscription else 0
        if count == self.publishers and count <= matched:
            return
        offers = self._node.get_publishers_info_by_topic(self.topic)
        self.publishers = len(offers)
        self.unusable = None
        if not offers:
            return
        type_name = self.channel.type if self.channel else offers[0].topic_type
        if not (offers := [each for each in offers if each.topic_type == type_name]):
            self.unusable = f"{self.topic} is no longer a {type_name}; start recording again"
            return
        try:
            kind = message_class(type_name)
        except TeleopError as error:
            self.unusable = f"{self.topic} cannot be read: {error}"
            return
        self._follow(kind, offers)

    def drain(self) -> tuple[Burst, int] | None:
        """All that has arrived, and how many messages were lost on the way."""
        if self.channel is None:
            return None
        taken = take_all(self._subscription, _SMALL_DEPTH)
        if self._seen is not None:
            taken = self._merge(taken, self._seen)
        if not taken:
            return None
        self.received = True
        payloads, details = zip(*taken, strict=True)
        burst = Burst(
            self.channel,
            list(payloads),
            [each["received_timestamp"] for each in details],
            [each["source_timestamp"] for each in details],
        )
        numbers = [each["publication_sequence_number"] for each in details]
        return burst, self._losses.add(numbers, self.publishers)

    def _follow(self, kind: Any, offers: list[Any]) -> None:
        offered = [_describe(each.qos_profile) for each in offers]
        type_hash = str(offers[0].topic_type_hash).replace("INVALID", "")
        channel = Channel(self.topic, offers[0].topic_type, offered, type_hash)
        reliable = all(each["reliability"] == "reliable" for each in offered)
        wanted = QoSProfile(
            depth=_LARGE_DEPTH if channel.type.endswith(_LARGE_TYPES) else _SMALL_DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=(
                DurabilityPolicy.TRANSIENT_LOCAL if channel.latched else DurabilityPolicy.VOLATILE
            ),
        )
        self.channel = channel
        if old := self._subscription:
            now = old.qos_profile
            if (now.reliability, now.durability) == (wanted.reliability, wanted.durability):
                return
            # Both run until the new one has surely found the old publishers.
            self._outgoing, self._seen, self._overlap_left = old, set(), _OVERLAP_POLLS
        self.stamped = is_stamped(kind)
        self._subscription = self._node.create_subscription(
            kind,
            self.topic,
            lambda _: None,
            wanted,
            raw=True,
            callback_group=NeverRun(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def _merge(self, taken: list[Any], seen: set[tuple[int, int]]) -> list[Any]:
        if self._outgoing:
            taken = take_all(self._outgoing, _SMALL_DEPTH) + taken
            if self._overlap_left < _OVERLAP_POLLS // 2:
                self._node.destroy_subscription(self._outgoing)
                self._outgoing = None
        fresh = []
        for item in sorted(taken, key=lambda item: item[1]["received_timestamp"]):
            key = item[1]["source_timestamp"], item[1]["publication_sequence_number"]
            if key not in seen:
                seen.add(key)
                fresh.append(item)
        return fresh

    def _end_overlap(self) -> None:
        self._overlap_left -= 1
        if self._overlap_left <= 0 and not self._outgoing:
            self._seen = None


def _describe(profile: QoSProfile) -> Qos:
    offered = qos(
        reliable=profile.reliability == ReliabilityPolicy.RELIABLE,
        latched=profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        # Discovery does not carry the depth.
        depth=profile.depth or 10,
    )
    if profile.liveliness.short_key == "manual_by_topic":
        offered["liveliness"] = "manual_by_topic"
    for policy in ("deadline", "lifespan", "liveliness_lease_duration"):
        seconds, nanoseconds = divmod(getattr(profile, policy).nanoseconds, 10**9)
        offered[policy] = {"sec": seconds, "nsec": nanoseconds}
    return offered
