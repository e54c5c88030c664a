"""The first pass over a bag: its marks, its timing, and a digest of its content."""

import hashlib
from array import array
from collections import defaultdict
from typing import Any

import numpy as np

from segment_marker.errors import TeleopError, suggest
from segment_marker.marks import Mark
from teleop_recorder.align.recording import CLOCK_TOPIC, ROW_ROLES
from teleop_recorder.align.track import Track
from teleop_recorder.bags.cdr import decode_string, stamps_ns
from teleop_recorder.bags.foreign import Bag
from teleop_recorder.bags.types import is_stamped, types_of
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.episode import HEADER, MARKS, Annotation
from teleop_recorder.campaign.header import EpisodeHeader, StreamRecord
from teleop_recorder.config.rig import Rig
from teleop_recorder.config.streams import Stream


def topic_of(stream: Stream) -> str:
    return "/" + stream.topic.lstrip("/")


class Survey:
    def __init__(self, bag: Bag, rig: Rig) -> None:
        self.bag, self.rig = bag, rig
        self.headers: dict[str, EpisodeHeader] = {}
        self.marks: dict[str, list[tuple[Mark, int]]] = defaultdict(list)
        """By episode, with their log times."""
        logs: dict[str, array[int]] = defaultdict(lambda: array("q"))
        stamps = {topic: array("q") for topic in (CLOCK_TOPIC, *map(topic_of, rig.streams()))}
        digests: dict[str, Any] = defaultdict(hashlib.sha256)
        for channel, log_ns, _, payload in bag.messages():
            topic = channel.topic
            if not 0 <= log_ns < 2**63:
                raise TeleopError(f"{bag.path} has a message on {topic} at the time {log_ns} ns")
            # An operator node in a namespace publishes its marks there.
            if topic.endswith(MARKS.topic):
                mark = Mark.from_json(decode_string(payload))
                self.marks[mark.episode].append((mark, log_ns))
            elif topic == HEADER.topic:
                header = EpisodeHeader.from_json(decode_string(payload))
                self.headers[header.id] = header
            else:
                logs[topic].append(log_ns)
                digests[topic].update(payload)
                if topic in stamps:
                    stamps[topic].extend(stamps_ns([payload]))
        if not logs:
            raise TeleopError(f"{bag.path} holds no messages to import")
        self.log_ns = {topic: np.array(each, np.int64) for topic, each in logs.items()}
        self._stamps_ns = {topic: np.array(each, np.int64) for topic, each in stamps.items()}
        whole = hashlib.sha256()
        for topic in sorted(logs):
            whole.update(topic.encode() + digests[topic].digest())
            whole.update(self.log_ns[topic].astype("<i8").tobytes())
        self.digest = whole.hexdigest()
        """The same however the bag is named, split, compressed or stored."""
        folder = bag.path if bag.path.is_dir() else bag.path.parent
        self.annotations = journal.read(folder / Annotation.TOPIC, Annotation)

    @property
    def ticks(self) -> list[tuple[Any, Any]]:
        known = CLOCK_TOPIC in self.log_ns
        return [(self.log_ns[CLOCK_TOPIC], self._stamps_ns[CLOCK_TOPIC])] if known else []

    def tracks(self) -> list[Track]:
        """The timing of the streams that rows are made of; raises if a required one is absent."""
        tracks, problems = [], []
        for stream in self.rig.streams():
            topic = topic_of(stream)
            if stream.role in ROW_ROLES and topic in self.log_ns:
                channel = self.bag.channels[topic]
                if stream.required:
                    types_of(channel)
                stamped = is_stamped(channel)
                stamps = self._stamps_ns[topic] * stamped
                tracks.append(
                    Track(stream, channel.type, stamps, self.log_ns[topic], stamps_run=stamped)
                )
            elif stream.role in ROW_ROLES and stream.required:
                problems.append(f"{stream.name} ({topic}; {suggest(topic, self.log_ns)})")
        if problems:
            raise TeleopError(f"{self.bag.path} has no messages for {', nor for '.join(problems)}")
        return tracks

    def records(self, clocks: dict[str, str]) -> dict[str, StreamRecord]:
        found = {}
        for stream in self.rig.streams():
            channel = self.bag.channels.get(topic_of(stream))
            found[stream.name] = StreamRecord(
                topic=topic_of(stream),
                role=stream.role,
                type=channel.type if channel else None,
                required=stream.required,
                clock="receive" if clocks.get(stream.name, stream.clock) == "receive" else "stamp",
                latency_ns=stream.latency_ns,
            )
        return found
