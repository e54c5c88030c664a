"""Write messages a burst at a time. The `mcap` library's cost for each was most of an import."""

from collections import Counter
from itertools import accumulate
from pathlib import Path
from struct import Struct
from typing import BinaryIO

from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from teleop_recorder.bags.channel import Burst
from teleop_recorder.bags.mcap_records import ENTRY, MESSAGE, crc32
from teleop_recorder.bags.mcap_writer import McapWriter
from teleop_recorder.bags.metadata import FileSummary, describe, to_yaml

_CHUNK = Struct("<BQQQQIIQ")
"""Opcode, length, first and last time, size, checksum, no compression's name, stored size."""
_INDEX = Struct("<BQHI")
_FOOTER = Struct("<BQQQ")
_RECORD_BYTES = 9


def _encoded(*some: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in some:
        record.write(builder)
    return builder.end()


class _Chunks:
    """As much of `mcap.writer.Writer` as `McapFile` uses, taking bursts for messages."""

    def __init__(self, file: BinaryIO, chunk_bytes: int) -> None:
        self._file, self._chunk_bytes = file, chunk_bytes
        self._schemas: list[records.Schema] = []
        self._channels: list[records.Channel] = []
        self._chunks: list[records.ChunkIndex] = []
        self._counts = Counter[int]()
        self._pieces: list[bytes] = []
        self._entries: dict[int, list[bytes]] = {}
        self._times: list[int] = []
        self._size = 0
        file.write(MCAP0_MAGIC + _encoded(records.Header("ros2", "teleop_recorder")))
        about = _encoded(
            records.Metadata("rosbag2", {"serialized_metadata": to_yaml(describe([]))})
        )
        self._about = records.MetadataIndex(file.tell(), len(about), "rosbag2")
        file.write(about)

    def register_schema(self, name: str, encoding: str, data: bytes) -> int:
        key = len(self._schemas) + 1
        self._schemas.append(records.Schema(id=key, name=name, encoding=encoding, data=data))
        self._file.write(_encoded(self._schemas[-1]))
        return key

    def register_channel(
        self, topic: str, encoding: str, schema: int, about: dict[str, str]
    ) -> int:
        key = len(self._channels) + 1
        self._channels.append(
            records.Channel(
                id=key, topic=topic, message_encoding=encoding, schema_id=schema, metadata=about
            )
        )
        self._file.write(_encoded(self._channels[-1]))
        return key

    def add(self, key: int, burst: Burst) -> None:
        sizes = [len(payload) + MESSAGE.size for payload in burst.payloads]
        pieces, pack, opcode = [b""] * (2 * len(sizes)), MESSAGE.pack, int(Opcode.MESSAGE)
        pieces[::2] = [
            pack(opcode, size - _RECORD_BYTES, key, 0, log_ns, sent_ns)
            for size, log_ns, sent_ns in zip(sizes, burst.received_ns, burst.sent_ns, strict=True)
        ]
        pieces[1::2] = burst.payloads
        self._pieces += pieces
        offsets = accumulate(sizes, initial=self._size)
        self._entries.setdefault(key, []).extend(map(ENTRY.pack, burst.received_ns, offsets))
        self._times += min(burst.received_ns), max(burst.received_ns)
        self._counts[key] += len(sizes)
        self._size += sum(sizes)
        if self._size >= self._chunk_bytes:
            self.flush()

    def flush(self) -> None:
        if not self._pieces:
            return
        file, size, content = self._file, self._size, b"".join(self._pieces)
        start, first_ns, last_ns = file.tell(), min(self._times), max(self._times)
        length = _CHUNK.size - _RECORD_BYTES + size
        file.write(
            _CHUNK.pack(Opcode.CHUNK, length, first_ns, last_ns, size, crc32(content), 0, size)
        )
        file.write(content)
        end, offsets = file.tell(), {}
        for key, entries in self._entries.items():
            offsets[key], index = file.tell(), b"".join(entries)
            file.write(_INDEX.pack(Opcode.MESSAGE_INDEX, len(index) + 6, key, len(index)) + index)
        self._chunks.append(
            records.ChunkIndex(
                chunk_start_offset=start,
                chunk_length=end - start,
                compression="",
                compressed_size=size,
                uncompressed_size=size,
                message_start_time=first_ns,
                message_end_time=last_ns,
                message_index_offsets=offsets,
                message_index_length=file.tell() - end,
            )
        )
        self._pieces, self._entries, self._times, self._size = [], {}, [], 0

    def finish(self) -> None:
        self.flush()
        self._file.write(_encoded(records.DataEnd(0)))
        statistics = records.Statistics(
            attachment_count=0,
            metadata_count=1,
            schema_count=len(self._schemas),
            channel_count=len(self._channels),
            chunk_count=len(self._chunks),
            channel_message_counts=dict(self._counts),
            message_count=self._counts.total(),
            message_start_time=min((each.message_start_time for each in self._chunks), default=0),
            message_end_time=max((each.message_end_time for each in self._chunks), default=0),
        )
        groups = {
            Opcode.SCHEMA: _encoded(*self._schemas),
            Opcode.CHANNEL: _encoded(*self._channels),
            Opcode.STATISTICS: _encoded(statistics),
            Opcode.CHUNK_INDEX: _encoded(*self._chunks),
            Opcode.METADATA_INDEX: _encoded(self._about),
        }
        starts = list(accumulate(map(len, groups.values()), initial=self._file.tell()))
        offsets = map(records.SummaryOffset, groups, starts, map(len, groups.values()))
        summary = b"".join(groups.values()) + _encoded(*offsets)
        summary += _FOOTER.pack(Opcode.FOOTER, 20, starts[0], starts[-1])
        self._file.write(summary + crc32(summary).to_bytes(4, "little") + MCAP0_MAGIC)


class BulkWriter(McapWriter):
    """Makes the same folder as `McapWriter`. A burst is never split between chunks."""

    def __init__(self, folder: Path, chunk_bytes: int = 1 << 20) -> None:
        folder.mkdir(parents=True)
        self.path = folder / f"{folder.name}_0.mcap"
        self.summary = FileSummary(self.path.name)
        self._file = self.path.open("xb")
        self._writer = self._chunks = _Chunks(self._file, chunk_bytes)  # type: ignore[assignment]
        self._schema_ids, self._channel_ids = {}, {}

    def write(self, burst: Burst) -> None:
        topic, summary = burst.channel.topic, self.summary
        self._chunks.add(self._channel_ids.get(topic) or self._register(burst.channel), burst)
        summary.counts[topic] += len(burst.payloads)
        summary.first_ns = min(summary.first_ns, *burst.received_ns)
        summary.last_ns = max(summary.last_ns, *burst.received_ns)
