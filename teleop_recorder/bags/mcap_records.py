"""The blocks of an MCAP file and where their messages are, with no object made for a message."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from struct import Struct
from struct import error as StructError
from typing import BinaryIO, NamedTuple

from isal.isal_zlib import crc32
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from segment_marker.errors import TeleopError

MESSAGE = Struct("<BQHIQQ")
"""Opcode, length, channel, sequence, log time, publish time. The payload follows."""
ENTRY = Struct("<QQ")
"""Of a message index: log time, and offset in the block."""
RECORD = Struct("<BQ")
"""Opcode and length."""
CHUNK = Struct("<16xQII")
"""Unpacked size, checksum, and the length of the compression's name."""
MAX_UNPACKED_BYTES = 512 << 20
"""Of one compressed chunk or message."""

_CHUNK_INDEX = Struct("<16xQQI")
_CHANNEL_OFFSET = Struct("<HQ")
_FOOTER = Struct("<BQQQI8s")
_LOOSE_BYTES = 1 << 20
_DEFINITIONS = (Opcode.SCHEMA, Opcode.CHANNEL)


class DamagedBag(TeleopError):
    pass


class Block(NamedTuple):
    """A chunk's records, or a run of messages that are in no chunk."""

    start: int
    stored_size: int
    size: int
    compression: str = ""
    crc: int = 0


Entries = dict[int, bytes]
"""A block's message index, by channel id."""


@contextmanager
def damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except (McapError, StructError, ValueError, LookupError, OverflowError, EOFError) as error:
        raise DamagedBag(f"{path} is damaged: {error}") from None


def check_unpacked_size(size: int, what: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(f"{what} unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MiB")


def is_finished(path: Path) -> bool:
    """Whether the file ends with a footer."""
    with path.open("rb") as file:
        return _footer(file).startswith(bytes([Opcode.FOOTER]))


def _footer(file: BinaryIO) -> bytes:
    """Empty if there is none."""
    size = os.fstat(file.fileno()).st_size
    footer = os.pread(file.fileno(), _FOOTER.size, max(size - _FOOTER.size, 0))
    return footer if len(footer) == _FOOTER.size and footer.endswith(MCAP0_MAGIC) else b""


def load_block(file: BinaryIO, block: Block, into: memoryview | None = None) -> tuple[bytes, int]:
    """The block's records, checked, and their checksum. With `into` they are put there."""
    content: bytes | memoryview
    if into is not None and not block.compression:
        content = into[: os.preadv(file.fileno(), [into], block.start)]
    else:
        content = _decompress(os.pread(file.fileno(), block.stored_size, block.start), block)
    checksum = crc32(content)
    if len(content) != block.size or block.crc not in (0, checksum):
        raise ValueError(f"the chunk at byte {block.start} fails its checksum")
    if into is not None and block.compression:
        into[:] = content
    return content if isinstance(content, bytes) else b"", checksum


def _decompress(stored: bytes, block: Block) -> bytes:
    if not block.compression:
        return stored
    import lz4.frame  # type: ignore[import-untyped]
    import zstandard

    try:
        if block.compression == "zstd":
            reader = zstandard.ZstdDecompressor().stream_reader(stored, read_across_frames=True)
            return reader.read(block.size + 1)
        if block.compression == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(stored, block.size + 1))
    except (zstandard.ZstdError, RuntimeError) as error:
        raise ValueError(f"the chunk at byte {block.start} does not unpack: {error}") from None
    raise ValueError(f"its compression {block.compression!r} is unknown")


def _records(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Opcode, and the start and end of the body."""
    end = 0
    while end < len(content):
        opcode, length = RECORD.unpack_from(content, end)
        start, end = end + RECORD.size, end + RECORD.size + length
        if end > len(content) or not opcode:
            raise ValueError("a record is cut short")
        yield opcode, start, end


class McapLayout:
    """Use it inside `damage_named`. Without a summary, `channels` grows as blocks are read."""

    def __init__(self, file: BinaryIO) -> None:
        self.schemas: dict[int, records.Schema] = {}
        self.channels: dict[int, records.Channel] = {}
        self._file = file
        self._declared: records.Statistics | None = None
        self._chunks: list[bytes] = []
        size = os.fstat(file.fileno()).st_size
        if os.pread(file.fileno(), 8, 0) != MCAP0_MAGIC:
            raise ValueError("it does not begin as an MCAP file does")
        if not (footer := _footer(file)):
            raise ValueError("its end is missing, as when a recorder is killed or a copy is cut")
        _, _, summary_start, _, crc, _ = _FOOTER.unpack(footer)
        self._end = summary_start or size - _FOOTER.size
        if self._end > size - _FOOTER.size:
            raise ValueError("its footer points past its end")
        summary = os.pread(file.fileno(), size - _FOOTER.size - self._end, self._end)
        if crc and summary_start and crc != crc32(footer[:25], crc32(summary)):
            raise ValueError("its summary fails its checksum")
        for opcode, start, end in _records(summary):
            if opcode == Opcode.CHUNK_INDEX:
                self._chunks.append(summary[start:end])
            else:
                self._learn(opcode, summary[start:end])
        self._listed = bool(self.channels) and all(
            each.schema_id in self.schemas or not each.schema_id for each in self.channels.values()
        )

    def blocks(self, topics: Collection[str] | None = None) -> Iterator[tuple[Block, Entries]]:
        """Those with any of `topics`, in file order. At the end, counts are checked."""
        counts = Counter[int]()

        def wanted(channel: int) -> bool:
            return topics is None or self.channels[channel].topic in topics

        for start, end in self._spans(topics):
            for block, entries in self._walk(start, end):
                if chosen := {key: index for key, index in entries.items() if wanted(key)}:
                    for key, index in chosen.items():
                        counts[key] += len(index) // ENTRY.size
                    yield block, chosen
        if not self._declared:
            return
        for key, count in self._declared.channel_message_counts.items():
            if count and wanted(key) and counts[key] < count:
                topic = self.channels[key].topic
                raise ValueError(f"it declares {count} messages on {topic} but holds {counts[key]}")
        if topics is None and counts.total() < (count := self._declared.message_count):
            raise ValueError(f"it declares {count} messages but holds {counts.total()}")

    def _spans(self, topics: Collection[str] | None) -> list[tuple[int, int]]:
        everything = [(len(MCAP0_MAGIC), self._end)]
        if topics is None or not self._listed or not self._chunks:
            return everything
        wanted = {key for key, channel in self.channels.items() if channel.topic in topics}
        spans: list[tuple[int, int]] = []
        for body in self._chunks:
            start, length, map_size = _CHUNK_INDEX.unpack_from(body)
            if not map_size:
                return everything
            after = _CHUNK_INDEX.size + map_size
            listed = _CHANNEL_OFFSET.iter_unpack(body[_CHUNK_INDEX.size : after])
            if any(key in wanted for key, _ in listed):
                index_size = int.from_bytes(body[after : after + 8], "little")
                if (end := start + length + index_size) > self._end:
                    raise ValueError("its index of chunks points past its end")
                spans.append((start, end))
        return sorted(spans)

    def _walk(self, at: int, end: int) -> Iterator[tuple[Block, Entries]]:
        file = self._file
        block: Block | None = None
        entries: Entries = {}
        loose = False
        while at < end:
            file.seek(at)
            opcode, length = RECORD.unpack(file.read(RECORD.size))
            start, at = at, at + RECORD.size + length
            if at > end or not opcode:
                raise ValueError(f"the record at byte {start} is cut short")
            if opcode == Opcode.MESSAGE_INDEX:
                body = file.read(length)
                if (length - 6) % ENTRY.size:
                    raise ValueError(f"the message index at byte {start} is cut short")
                if length > 6 and self._listed:
                    entries[body[0] | body[1] << 8] = body[6:]
                continue
            if block and loose and opcode == Opcode.MESSAGE and block.size < _LOOSE_BYTES:
                block = Block(block.start, at - block.start, at - block.start)
                continue
            if block:
                yield block, entries or self._index(block)
                file.seek(start + RECORD.size)
            block, entries, loose = None, {}, opcode == Opcode.MESSAGE
            if loose:
                block = Block(start, at - start, at - start)
            elif opcode == Opcode.CHUNK:
                block = self._chunk(at)
            elif opcode in _DEFINITIONS:
                self._learn(opcode, file.read(length))
        if block:
            yield block, entries or self._index(block)

    def _chunk(self, end: int) -> Block:
        size, crc, name_size = CHUNK.unpack(self._file.read(CHUNK.size))
        compression = self._file.read(min(name_size, 16)).decode()
        stored_size = int.from_bytes(self._file.read(8), "little")
        start = self._file.tell()
        if start + stored_size > end or (size > stored_size and not compression):
            raise ValueError(f"the chunk at byte {start} states an impossible size")
        if compression:
            check_unpacked_size(size, f"the chunk at byte {start}")
        return Block(start, stored_size, size, compression, crc)

    def _index(self, block: Block) -> Entries:
        """Make the index that the file lacks."""
        content, _ = load_block(self._file, block)
        found: dict[int, list[bytes]] = {}
        for opcode, start, end in _records(content):
            if opcode == Opcode.MESSAGE:
                _, _, channel, _, log_ns, _ = MESSAGE.unpack_from(content, start - RECORD.size)
                found.setdefault(channel, []).append(ENTRY.pack(log_ns, start - RECORD.size))
            else:
                self._learn(opcode, content[start:end])
        return {channel: b"".join(index) for channel, index in found.items()}

    def _learn(self, opcode: int, body: bytes) -> None:
        stream = ReadDataStream(BytesIO(body))
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(stream)
            self.schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(stream)
            self.channels[channel.id] = channel
        elif opcode == Opcode.STATISTICS:
            self._declared = records.Statistics.read(stream)

    def messages(
        self, topics: Collection[str] | None = None
    ) -> Iterator[tuple[int, int, int, bytes]]:
        """Channel id, log time, publish time and payload, in file order."""
        for block, entries in self.blocks(topics):
            content, _ = load_block(self._file, block)
            places = [
                (offset, key)
                for key, index in entries.items()
                for _, offset in ENTRY.iter_unpack(index)
            ]
            last = -1
            for offset, key in sorted(places):
                opcode, length, channel, _, log_ns, sent_ns = MESSAGE.unpack_from(content, offset)
                end = offset + RECORD.size + length
                if (opcode, channel) != (Opcode.MESSAGE, key) or offset < last or end > block.size:
                    raise ValueError(f"the index of the chunk at byte {block.start} is wrong")
                last = end
                yield channel, log_ns, sent_ns, content[offset + MESSAGE.size : end]
