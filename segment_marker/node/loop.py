"""One thread's wait for a node's messages, requests and events, and for work from other threads.

rclpy's executor builds a new wait set at each wake. This keeps one, using the handles under the
executor, which are not public API.
"""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from segment_marker.node.raw import take_all


class Loop:
    """Serves the node in place of an executor. A raw subscription also gets the receive time."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._guard = node.create_guard_condition(lambda: None)
        self._posted: deque[Callable[[], object]] = deque()
        self._subscriptions: list[Any] = []
        self._wait_set: Any = None

    def post(self, work: Callable[[], object]) -> None:
        """From any thread: run `work` in the loop's own."""
        self._posted.append(work)
        self._guard.trigger()

    def rebuild(self) -> None:
        """Call after adding or removing a subscription or a service."""
        self._wait_set = None

    def once(self, deadline_ns: int | None) -> None:
        """Wait until something comes or the steady clock reaches the deadline, and handle it."""
        if self._wait_set is None:
            self._build()
        wait_set = self._wait_set
        wait_set.clear_entities()
        wait_set.add_guard_condition(self._guard.handle)
        for subscription in self._subscriptions:
            wait_set.add_subscription(subscription.handle)
        for service in self._services:
            wait_set.add_service(service.handle)
        for event in self._events:
            event.add_to_wait_set(wait_set)
        wait_set.wait(-1 if deadline_ns is None else max(0, deadline_ns - time.monotonic_ns()))

        events = [(each, each.take_data()) for each in self._events if each.is_ready(wait_set)]
        # A publisher arrives before its first message, and leaves after its last.
        for event, data in events:
            if getattr(data, "current_count", 0):
                event.callback(data)
        for index, subscription in enumerate(self._subscriptions):
            if wait_set.is_ready("subscription", index):
                _drain(subscription)
        for event, data in events:
            if data is not None and not getattr(data, "current_count", 0):
                event.callback(data)
        while self._posted:
            self._posted.popleft()()
        if ready := wait_set.get_ready_entities("service"):
            for service in self._services:
                if service.handle.pointer in ready:
                    _answer(service)

    def _build(self) -> None:
        node = self._node
        self._subscriptions, self._services = list(node.subscriptions), list(node.services)
        self._events = [e for each in self._subscriptions if each.raw for e in each.event_handlers]
        sizes = len(self._subscriptions), 1, 0, 0, len(self._services), len(self._events)
        self._wait_set = rclpy_implementation.WaitSet(*sizes, node.context.handle)


def _drain(subscription: Any) -> None:
    # Bounded, so that a flood on one topic cannot starve the others.
    for taken in take_all(subscription, 1000):
        subscription.callback(*(taken if subscription.raw else taken[:1]))


def _answer(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        response = service.callback(request, service.srv_type.Response())
        # A client that has gone away must not take the node with it.
        with suppress(rclpy_implementation.RCLError):
            service.send_response(response, header)
