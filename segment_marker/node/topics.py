"""Buttons on a topic: Joy, Bool, Empty, or any field of any message."""

from collections.abc import Callable
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from segment_marker.controller import Controller
from segment_marker.errors import TeleopError
from segment_marker.gestures import Edge
from segment_marker.inputs.fields import ANY_MESSAGE
from segment_marker.inputs.levels import Levels, press_time
from segment_marker.inputs.settings import JOY_TYPE, Input
from segment_marker.node.clocks import Clocks
from segment_marker.node.loop import Loop
from segment_marker.node.raw import is_stamped, message_class

_SEARCH_NS = 500_000_000
_START_NS = 3_000_000_000
"""Discovery can take this long, so an earlier message may show a press from before the node."""
_STAMP_END = 12


def published_type(node: Node, topic: str) -> str | None:
    publishers = node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
    return publishers[0].topic_type if publishers else None


class TopicInput:
    """`changed` is called when the controller has heard something, which most messages are not."""

    def __init__(
        self,
        node: Node,
        loop: Loop,
        clocks: Clocks,
        controller: Controller,
        changed: Callable[[], None],
        settings: Input,
        source: str,
    ) -> None:
        self._node, self._loop, self._clocks = node, loop, clocks
        self._controller, self._changed = controller, changed
        self._settings, self._buttons, self._source = settings, settings.buttons, source
        (self._topic,) = settings.topics
        self._levels = Levels(source, self._buttons)
        self._subscription: Any = None
        self._content: bytes | None = None
        self._problem: str | None = None
        self._started_ns = clocks.now().steady_ns
        self._search_ns: int | None = self._started_ns
        if type_name := JOY_TYPE if settings.type == "joy" else settings.message_type:
            self._listen(type_name)

    @property
    def deadline_ns(self) -> int | None:
        return self._search_ns or self._levels.deadline_ns

    def tick(self, steady_ns: int) -> None:
        if self.deadline_ns is None or steady_ns < self.deadline_ns:
            return
        if self._search_ns is None:
            self._lose("went silent")
            return
        self._search_ns = steady_ns + _SEARCH_NS
        if type_name := published_type(self._node, self._topic):
            try:
                self._listen(type_name)
            except TeleopError as error:
                self._search_ns = None
                self._report(f"cannot be read: {error}")

    def _listen(self, type_name: str) -> None:
        self._kind = message_class(type_name)
        fields = self._kind.get_fields_and_field_types()
        self._stamped = is_stamped(self._kind)
        self._stamp_field = next(iter(fields), "")
        buttons = self._buttons
        if self._settings.action and fields:
            if "data" not in fields or fields["data"] == "string":
                raise TeleopError(f"{type_name} is not one button; name its fields in bindings")
            buttons = {"data": buttons[ANY_MESSAGE]}
        self._levels = Levels(self._source, buttons, self._settings.pulse)
        self._search_ns = None
        self._subscribe(ReliabilityPolicy.RELIABLE)

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        """Reliable, so that no press is lost, until a publisher turns up that cannot be.

        Always volatile: a latched message is an old press.
        """
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        events = SubscriptionEventCallbacks(matched=self._matched, use_default_callbacks=False)
        if reliability == ReliabilityPolicy.RELIABLE:
            events.incompatible_qos = lambda _: self._loop.post(
                lambda: self._subscribe(ReliabilityPolicy.BEST_EFFORT)
            )
        qos = QoSProfile(depth=1000, reliability=reliability)
        self._subscription = self._node.create_subscription(
            self._kind, self._topic, self._receive, qos, raw=True, event_callbacks=events
        )
        self._loop.rebuild()

    def _matched(self, event: Any) -> None:
        if event.current_count == 0:
            self._lose("lost its publisher")
        elif event.total_count_change:
            self._levels.expect_newcomer()

    def _lose(self, problem: str) -> None:
        # `ros2 topic pub --once` leaves after each press, and that is no fault.
        if self._levels.down:
            self._report(f"{problem} while a button was down")
        self._content = None
        self._feed(self._levels.lose(self._clocks.now()))

    def _receive(self, raw: bytes, info: dict[str, int]) -> None:
        received = self._clocks.at(info["received_timestamp"])
        content = raw[_STAMP_END:] if self._stamped else raw
        repeat, self._content = content == self._content, content
        self._levels.note(repeat, received.steady_ns)
        if not self._levels.needs(repeat):
            return
        try:
            message, at, problem = deserialize_message(raw, self._kind), received, None
            if self._stamped:
                stamp = getattr(message, self._stamp_field).stamp
                stamp_ns = stamp.sec * 10**9 + stamp.nanosec
                at, problem = press_time(stamp_ns, received, self._clocks.sim_time)
                problem = problem and f"{problem}, so marks take the time of arrival"
            early = received.steady_ns - self._started_ns < _START_NS
            self._feed(self._levels.read(message, at, early, self._controller.resumed))
        except (TeleopError, RuntimeError) as error:
            problem = f"cannot be read: {error}"
        self._report(problem)

    def _feed(self, edges: list[Edge]) -> None:
        for edge in edges:
            self._controller.buttons.feed(edge)
            self._changed()

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._controller.alert(self._source, problem and f"{self._topic} {problem}")
            self._changed()
