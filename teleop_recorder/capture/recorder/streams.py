"""The rig's streams on the live graph: their messages, and what is wrong with them."""

import time
from difflib import get_close_matches

from rclpy.node import Node

from teleop_recorder.align.clocks import SECOND_NS
from teleop_recorder.bags.cdr import stamps_ns
from teleop_recorder.bags.channel import Burst
from teleop_recorder.campaign.header import StreamRecord
from teleop_recorder.capture.recorder.health import Monitor, StreamFault
from teleop_recorder.capture.recorder.taps import Tap
from teleop_recorder.config.streams import Stream

_EXTRAS = ("info", "tf", "input")
"""Recorded if they are there, and never matched or missed."""

_MAX_LAG_NS = 2 * SECOND_NS


class LiveStreams:
    def __init__(self, node: Node, streams: list[Stream]) -> None:
        self._node = node
        self._simulated: bool = node.get_parameter("use_sim_time").value
        by_topic: dict[str, tuple[Tap, list[Monitor]]] = {}
        self.members: list[tuple[Monitor, Tap]] = []
        for stream in streams:
            topic = node.resolve_topic_name(stream.topic)
            tap, monitors = by_topic.setdefault(topic, (Tap(node, topic), []))
            monitors.append(Monitor(stream))
            self.members.append((monitors[-1], tap))
        self._taps = list(by_topic.values())
        self._watched = [each for each in self.members if each[0].stream.role not in _EXTRAS]
        self.monitors = [monitor for monitor, _ in self._watched]

    def poll_graph(self) -> None:
        for tap, _ in self._taps:
            tap.poll_graph()

    def drain(self, now_ns: int) -> list[Burst]:
        to_ros_ns = self.ros_ns() - time.time_ns() if self._simulated else 0
        bursts = []
        for tap, monitors in self._taps:
            if not (drained := tap.drain()):
                continue
            burst, lost = drained
            bursts.append(burst)
            for monitor in monitors:
                if monitor.stream.role in _EXTRAS:
                    monitor.count += len(burst.payloads)
                    monitor.lost += lost
                    continue
                stamps = stamps_ns(burst.payloads) if tap.stamped else None
                received = burst.received_ns
                if to_ros_ns:
                    received = [each + to_ros_ns for each in received]
                monitor.observe(now_ns, stamps, received, lost)
        return bursts

    def ros_ns(self) -> int:
        return self._node.get_clock().now().nanoseconds if self._simulated else time.time_ns()

    def lag_ns(self) -> int:
        """The age of the newest message of the matched stream that is furthest behind."""
        now_ns = self.ros_ns()
        ages = [
            now_ns - each.times[-1] for each in self.monitors if each.stream.matched and each.times
        ]
        return min(max([0, *ages]), _MAX_LAG_NS)

    def check(self, now_ns: int) -> list[StreamFault]:
        return [fault for monitor in self.monitors for fault in monitor.check(now_ns)]

    def review(self, now_ns: int) -> None:
        for monitor in self.monitors:
            monitor.review(now_ns, time.monotonic_ns())

    def losses(self) -> list[StreamFault]:
        return [fault for monitor, _ in self.members for fault in monitor.losses()]

    def problems(self) -> dict[Stream, str]:
        """What stops each stream from being recorded well, in words that say what to do."""
        found = {}
        for monitor, tap in self._watched:
            if text := self._problem(monitor, tap):
                found[monitor.stream] = f"{monitor.stream.name}: {text}"
        return found

    def as_faults(self, problems: dict[Stream, str]) -> list[StreamFault]:
        wrong = {
            each.stream for each in self.monitors if each.wrong_clock and each.flowing_since_ns
        }
        return [
            StreamFault("wrong_clock" if stream in wrong else "silent", stream.name, text)
            for stream, text in problems.items()
        ]

    def warm(self, now_ns: int, pre_roll_ns: int) -> bool:
        """Whether each stream that an episode needs has flowed for a whole pre-roll."""
        return all(
            monitor.flowing_since_ns is not None
            and now_ns - monitor.flowing_since_ns >= pre_roll_ns
            for monitor in self.monitors
            if monitor.stream.required and monitor.stream.steady
        )

    def records(self) -> dict[str, StreamRecord]:
        return {
            monitor.stream.name: StreamRecord(
                topic=tap.topic,
                role=monitor.stream.role,
                type=tap.channel.type if tap.channel else None,
                required=monitor.stream.required,
                clock=monitor.clock if tap.stamped or not tap.channel else "receive",
                latency_ns=monitor.stream.latency_ns,
            )
            for monitor, tap in self.members
        }

    def _problem(self, monitor: Monitor, tap: Tap) -> str | None:
        if tap.unusable:
            return tap.unusable
        absent = monitor.flowing_since_ns is None
        if not monitor.steady:
            # Commands may pause, but not for want of a publisher.
            absent = monitor.heard_ns is None or monitor.stream.required
        if absent and not tap.publishers:
            return f"no publisher on {tap.topic}{self._suggestion(tap)}"
        if absent and monitor.steady:
            return f"{tap.topic} " + (
                "has gone silent" if monitor.count else "has sent nothing yet"
            )
        # A latched message can be old with nothing amiss.
        stale_by_design = not monitor.steady and tap.channel and tap.channel.latched
        if monitor.wrong_clock and monitor.clock == "stamp" and not stale_by_design:
            mend = "synchronise the clocks, or give it `clock: receive` in the rig file"
            if not self._simulated and self._node.count_publishers("/clock"):
                mend = "for a simulator, set `use_sim_time: true` in the rig file"
            if self._simulated and self.ros_ns() < SECOND_NS // 1000:
                mend = "nothing is published on /clock"
            return f"on another clock: its stamps {monitor.wrong_clock}; {mend}"
        return None

    def _suggestion(self, missing: Tap) -> str:
        ours = {tap.topic for tap, _ in self._taps}
        topics = [name for name, _ in self._node.get_topic_names_and_types() if name not in ours]
        kin = [
            t
            for t in topics
            if t == f"{missing.topic}/compressed" or missing.topic.startswith(f"{t}/")
        ]
        for topic in kin + get_close_matches(missing.topic, topics):
            if self._node.count_publishers(topic):
                return f"; did you mean {topic}?"
        return ""
