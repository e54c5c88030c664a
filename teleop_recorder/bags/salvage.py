"""Read every whole message from an MCAP file that may be cut or damaged anywhere.

The `mcap` library's readers give up on a cut chunk, which holds the newest data.
"""

import mmap
import zlib
from collections import deque
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from struct import Struct
from struct import error as StructError

import yaml
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Burst, Channel
from teleop_recorder.bags.mcap_records import CHUNK, RECORD
from teleop_recorder.bags.metadata import from_yaml

_MESSAGE = Struct("<H4xQQ")


class Salvage:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = False
        """Something other than a cut end had to be skipped."""
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}

    def messages(self) -> Iterator[Burst]:
        if self.path.stat().st_size <= len(MCAP0_MAGIC):
            return
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            if data[:8] == MCAP0_MAGIC:
                yield from self._records(data, 8, in_chunk=False)
            else:
                self.damaged = True

    def _records(self, data: mmap.mmap | bytes, at: int, in_chunk: bool) -> Iterator[Burst]:
        while at + RECORD.size <= len(data):
            opcode, length = RECORD.unpack_from(data, at)
            if opcode == Opcode.DATA_END and length == 4 and not in_chunk:
                return
            start, at = at + RECORD.size, at + RECORD.size + length
            cut = at > len(data)
            # No cut leaves a zero opcode, or a length that no message could have.
            if opcode == 0 or (cut and length > 1 << 31):
                self.damaged = True
                return
            try:
                if opcode == Opcode.CHUNK and not in_chunk:
                    yield from self._chunk(data[start:at], cut)
                elif not cut:
                    yield from self._record(opcode, data[start:at])
            except (StructError, McapError, LookupError, ValueError, yaml.YAMLError):
                self.damaged |= not cut

    def _chunk(self, body: bytes, cut: bool) -> Iterator[Burst]:
        size, crc, name_length = CHUNK.unpack_from(body)
        if name_length and not cut and body[CHUNK.size :].startswith((b"zstd", b"lz4")):
            raise TeleopError(f"{self.path}: compressed, so not recorded here; use `mcap recover`")
        content = body[CHUNK.size + 8 :][:size]
        if len(content) == size and crc and zlib.crc32(content) != crc:
            self.damaged = True
            # Its messages are in doubt, but later ones need the channels that it declares.
            deque(self._records(content, 0, in_chunk=True), maxlen=0)
            return
        # A length that reaches past the end although the content is whole was corrupted.
        self.damaged |= cut and len(content) == size
        yield from self._records(content, 0, in_chunk=True)

    def _record(self, opcode: int, body: bytes) -> Iterator[Burst]:
        if opcode == Opcode.MESSAGE:
            channel_id, received_ns, sent_ns = _MESSAGE.unpack_from(body)
            if received_ns >> 63:
                raise ValueError("no clock gives such a time")
            payload = body[_MESSAGE.size :]
            yield Burst(self._channels[channel_id], [payload], [received_ns], [sent_ns])
        elif opcode == Opcode.SCHEMA:
            schema = records.Schema.read(ReadDataStream(BytesIO(body)))
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(ReadDataStream(BytesIO(body)))
            schema = self._schemas[channel.schema_id]
            self._channels[channel.id] = Channel(
                channel.topic,
                schema.name,
                from_yaml(channel.metadata.get("offered_qos_profiles", "")) or [],
                channel.metadata.get("topic_type_hash", ""),
                (schema.encoding, schema.data.decode()),
            )
