"""The steward's ROS side. It has a thread of its own, and stays at normal priority."""

import threading
import time

from rclpy.node import Node

from segment_marker.messages import Guidance, Status
from segment_marker.node.channels import publisher, subscribe
from segment_marker.node.loop import Loop
from teleop_recorder.capture.steward.desk import Desk

_PERIOD_NS = 2_000_000_000
_STUCK_NS = 30_000_000_000
"""After this long in one piece of work it falls silent, and the operator node stops waiting."""


class Link:
    def __init__(self, node: Node, session: str, desk: Desk) -> None:
        self.desk = desk
        self._session, self._publish = session, publisher(node, Guidance)
        self._guidance: Guidance | None = None
        self._told_ns = self._due_ns = 0
        self._open = True
        subscribe(node, Status, self._hear, session)
        self._loop = Loop(node)
        self._thread = threading.Thread(target=self._run, name="link", daemon=True)
        self._thread.start()

    def tell(self, guidance: Guidance) -> None:
        """Also a sign of life, when nothing has changed."""
        self._told_ns = time.monotonic_ns()
        if guidance != self._guidance:
            self._guidance = guidance
            self._loop.post(self._send)

    def close(self) -> None:
        self._loop.post(lambda: setattr(self, "_open", False))
        self._thread.join()

    def _hear(self, status: Status) -> None:
        self.desk = self.desk.after(status)

    def _run(self) -> None:
        while self._open:
            if time.monotonic_ns() >= self._due_ns:
                self._send()
            self._loop.once(self._due_ns)

    def _send(self) -> None:
        now_ns = time.monotonic_ns()
        self._due_ns = now_ns + _PERIOD_NS
        if self._guidance and now_ns - self._told_ns < _STUCK_NS:
            self._publish(self._guidance.model_copy(update={"session": self._session}))
