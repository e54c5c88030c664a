"""Read a bag once, whole, and keep a few bytes about each message."""

import hashlib
from array import array
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from isal.isal_zlib import crc32

from teleop_recorder.bags.channel import Channel
from teleop_recorder.bags.foreign.bag import ForeignBag
from teleop_recorder.bags.mcap_records import DamagedBag
from teleop_recorder.bags.scan import Ints


@dataclass(frozen=True)
class TopicSurvey:
    """Of a topic that has messages, sorted by log time."""

    channel: Channel
    log_ns: Ints
    sizes: Ints
    checksums: Ints
    outer: tuple[bytes, bytes]
    """The first and the last message written."""


@dataclass(frozen=True)
class Survey:
    topics: dict[str, TopicSurvey]
    kept: dict[str, list[tuple[int, bytes]]]
    """Log times and payloads of the topics that were asked for."""

    def digest(self, without: Collection[str] = ()) -> str:
        """The same for the same messages, however they are stored, split or compressed."""
        digest = hashlib.sha256()
        for topic, each in sorted(self.topics.items()):
            if topic not in without:
                digest.update(f"{topic}\0{len(each.log_ns)}\0".encode())
                for column in (each.log_ns, each.sizes, each.checksums):
                    digest.update(column.astype("<i8").tobytes())
        return digest.hexdigest()


def survey(bag: ForeignBag, keep_endings: tuple[str, ...] = ()) -> Survey:
    """Raises if the bag is damaged, or holds less than it declares."""
    tables: dict[str, array[int]] = {}
    firsts: dict[str, bytes] = {}
    lasts: dict[str, bytes] = {}
    kept: dict[str, list[tuple[int, bytes]]] = {}
    for topic, log_ns, _, payload in bag.messages():
        if topic not in tables:
            tables[topic], firsts[topic] = array("q"), payload
            if topic.endswith(keep_endings):
                kept[topic] = []
        if not 0 <= log_ns < 1 << 62:
            raise DamagedBag(f"{bag.path} is damaged: {topic} has the log time {log_ns}")
        tables[topic].extend((log_ns, len(payload), crc32(payload)))
        lasts[topic] = payload
        if topic in kept:
            kept[topic].append((log_ns, payload))
    bag.check_counts({topic: len(table) // 3 for topic, table in tables.items()})
    topics = {}
    for topic in list(tables):
        rows = np.frombuffer(tables.pop(topic), np.int64).reshape(-1, 3).T
        times, sizes, checksums = rows[:, np.lexsort((rows[2], rows[0]))]
        outer = firsts[topic], lasts[topic]
        topics[topic] = TopicSurvey(bag.topics.channels[topic], times, sizes, checksums, outer)
    return Survey(topics, kept)
