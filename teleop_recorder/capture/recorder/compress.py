"""Compress raw images on worker threads, off the receive path."""

import os
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.bags.images import COMPRESSED, RAW, compress
from teleop_recorder.campaign.header import StreamRecord
from teleop_recorder.config.streams import Stream

_PATIENCE_NS = 125_000_000
"""An image that has waited this long is stored raw: nothing is dropped, or held from the disk."""


def _compressed_topic(topic: str, stream: Stream) -> str:
    return f"{topic}/{'compressedDepth' if stream.role == 'depth' else 'compressed'}"


class Compressor:
    def __init__(self, streams: dict[str, Stream]) -> None:
        """`streams` are those to compress, by resolved topic."""
        self._streams = streams
        self._pool = ThreadPoolExecutor(os.cpu_count(), "compress", _give_way)
        self._jobs: deque[tuple[int, Burst, Future[bytes]]] = deque()

    def name_topics(self, records: dict[str, StreamRecord]) -> None:
        """Say in a header's streams where the compressed images are."""
        for topic, stream in self._streams.items():
            if records[stream.name].type == RAW:
                records[stream.name].compressed_topic = _compressed_topic(topic, stream)

    def swap(self, bursts: list[Burst], now_ns: int, finish: bool = False) -> list[Burst]:
        """Take the raw images out of `bursts`, and put in those that are ready."""
        passed = []
        for burst in bursts:
            stream = self._streams.get(burst.channel.topic)
            if stream is None or burst.channel.type != RAW:
                passed.append(burst)
                continue
            for row in zip(burst.payloads, burst.received_ns, burst.sent_ns, strict=True):
                job = self._pool.submit(compress, row[0], stream.jpeg_quality or 95)
                self._jobs.append((now_ns, Burst(burst.channel, [row[0]], [row[1]], [row[2]]), job))
        while self._jobs:
            since_ns, raw, job = self._jobs[0]
            if not (job.done() or finish or now_ns - since_ns > _PATIENCE_NS):
                break
            self._jobs.popleft()
            passed.append(self._result(raw, job))
        return passed

    def _result(self, raw: Burst, job: Future[bytes]) -> Burst:
        if job.cancel() or not job.done() or isinstance(job.exception(), TeleopError):
            return raw
        topic = _compressed_topic(raw.channel.topic, self._streams[raw.channel.topic])
        channel = Channel(topic, COMPRESSED, raw.channel.offered_qos)
        return Burst(channel, [job.result()], raw.received_ns, raw.sent_ns)


def _give_way() -> None:
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), min(os.nice(0) + 5, 19))
