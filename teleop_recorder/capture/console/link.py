"""All that the console hears from the other nodes, and all that it can tell them."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String

from segment_marker.errors import TeleopError
from segment_marker.messages import Guidance, Notice, Request, Status
from segment_marker.node.channels import publisher, subscribe
from segment_marker.node.loop import Loop
from segment_marker.wire import Message

SAFE_ACTIONS = ("advance", "skip", "fail", "abort", "undo", "discard", "stop", "cause")
"""Not `engage`, nor `intervene`, which hands an arm from a policy to its leader and back."""

_PREFIX = "teleop_recorder: "
_LEVELS = {DiagnosticStatus.OK: "good", DiagnosticStatus.WARN: "warn"}
_WAKE_NS = 250_000_000

Tell = Callable[[str, Any], None]


class Link:
    def __init__(self, node: Node, session: str, rig_name: str, tell: Tell) -> None:
        """`tell(kind, news)` is called in the thread of `run`, and must not wait."""
        self._session, self._rig_name, self._tell = session, rig_name, tell
        self._request = publisher(node, Request)
        self._interject = node.create_publisher(String, "teleop/interject", 10)
        kinds: list[Any] = [Status, Guidance, Notice]
        for kind in kinds:
            subscribe(node, kind, partial(self._hear, kind.__name__.lower()), session)
        node.create_subscription(
            DiagnosticArray, "/diagnostics", self._diagnose, qos_profile_sensor_data
        )
        self._loop = Loop(node)
        # This fixes what the loop serves. Later subscriptions belong to the previews' thread.
        self._loop.once(0)

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._loop.once(time.monotonic_ns() + _WAKE_NS)

    def request(self, request: Request) -> None:
        if request.action is not None and request.action.partition(":")[0] not in SAFE_ACTIONS:
            raise TeleopError("The console never moves an arm: use the robot's own buttons")
        self._request(request.model_copy(update={"session": self._session}))

    def interject(self, text: str) -> None:
        self._interject.publish(String(data=text))

    def _hear(self, kind: str, message: Message) -> None:
        self._tell(kind, message)

    def _diagnose(self, message: DiagnosticArray) -> None:
        streams = [
            _stream(each)
            for each in message.status
            if each.hardware_id == self._rig_name and each.name.startswith(_PREFIX)
        ]
        # The recorder's own totals have no rate.
        if streams := [each for each in streams if "rate_hz" in each]:
            self._tell("streams", streams)


def _stream(status: DiagnosticStatus) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for pair in status.values:
        with suppress(ValueError):
            if math.isfinite(value := float(pair.value)):
                found[pair.key] = value
    name, level = status.name.removeprefix(_PREFIX), _LEVELS.get(status.level, "bad")
    return found | {"name": name, "level": level, "message": status.message}
