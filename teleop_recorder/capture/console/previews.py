"""The cameras' newest frames and their skew, taken only while somebody watches.

The subscriptions are best effort, so a publisher never waits for them or sends anything twice.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from segment_marker.errors import TeleopError
from segment_marker.node.raw import NeverRun, take_all
from teleop_recorder.bags.cdr import decode_string
from teleop_recorder.campaign.header import SyncSet
from teleop_recorder.capture.console.link import Tell

FRAMES_A_SECOND = 15
_TOO_OLD_NS = 1_000_000_000
_SYNC_DEPTH = 120
_TYPES = {"sensor_msgs/msg/CompressedImage": CompressedImage, "sensor_msgs/msg/Image": Image}


class Previews:
    """Tells of each `frame` as (camera's number, JPEG or what is wrong), and of the `skew`."""

    def __init__(self, node: Node, topics: list[str], tell: Tell) -> None:
        self._node, self._tell = node, tell
        self._topics = [node.resolve_topic_name(topic) for topic in topics]
        self._cameras: dict[int, tuple[Any, str]] = {}
        self._wanted: frozenset[int] = frozenset()
        self._watched, self._wake = False, threading.Event()
        self._closing = False

    def want(self, cameras: frozenset[int] | None) -> None:
        """From any thread: the cameras whose next frame is awaited, or None with no viewer."""
        self._wanted = cameras or frozenset()
        if self._watched != (cameras is not None):
            self._watched = cameras is not None
            self._wake.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="previews", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._closing = True
            self._wake.set()
            thread.join()

    def _run(self) -> None:
        while not self._closing:
            self._wake.wait()
            self._wake.clear()
            if self._watched:
                self._watch()

    def _watch(self) -> None:
        sync, turn = self._subscribe(String, SyncSet.TOPIC, _SYNC_DEPTH), 0
        while self._watched and not self._closing:
            began = time.monotonic()
            if turn % FRAMES_A_SECOND == 0:
                self._find_cameras()
                self._tell("skew_ms", _worst_skew_ms(sync))
            for number in self._wanted & self._cameras.keys():
                self._take(number)
            turn, spent = turn + 1, time.monotonic() - began
            # Large raw images lower the rate, and never take more than half of a core.
            time.sleep(min(max(1 / FRAMES_A_SECOND - spent, spent), 0.5))
        for subscription in (sync, *(each for each, _ in self._cameras.values())):
            self._node.destroy_subscription(subscription)
        self._cameras.clear()

    def _find_cameras(self) -> None:
        for number, topic in enumerate(self._topics):
            if number in self._cameras:
                continue
            offered = [each.topic_type for each in self._node.get_publishers_info_by_topic(topic)]
            if name := next((each for each in offered if each in _TYPES), None):
                self._cameras[number] = self._subscribe(_TYPES[name], topic, 1), name
            elif offered:
                self._tell("frame", (number, f"{topic} is a {offered[0]}, not an image"))

    def _take(self, number: int) -> None:
        # OpenCV is loaded for the first viewer, and not at the start of every recording.
        from teleop_recorder.capture.console.thumbnail import thumbnail

        subscription, type_name = self._cameras[number]
        for payload, details in take_all(subscription, 1):
            if time.time_ns() - details["received_timestamp"] > _TOO_OLD_NS:
                continue
            try:
                self._tell("frame", (number, thumbnail(payload, type_name)))
            except TeleopError as error:
                self._tell("frame", (number, str(error)))

    def _subscribe(self, kind: Any, topic: str, depth: int) -> Any:
        return self._node.create_subscription(
            kind,
            topic,
            lambda _: None,
            QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT),
            raw=True,
            callback_group=NeverRun(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )


def _worst_skew_ms(subscription: Any) -> float | None:
    skews = []
    for payload, _ in take_all(subscription, _SYNC_DEPTH):
        with suppress(TeleopError):
            skews.append(SyncSet.from_json(decode_string(payload)).skew_ns / 1e6)
    return max(skews, default=None)
