"""Read an episode's messages as arrays, a window at a time, with every chunk's checksum checked."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from mcap.opcode import Opcode
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Channel
from teleop_recorder.bags.mcap_records import (
    ENTRY,
    MESSAGE,
    Block,
    Entries,
    McapLayout,
    damage_named,
    load_block,
)
from teleop_recorder.bags.repair import mcap_files

Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]

WINDOW_BYTES = 16 << 20
_HEAD = np.dtype(
    [
        ("opcode", "u1"),
        ("length", "<i8"),
        ("channel", "<u2"),
        ("sequence", "<u4"),
        ("log_ns", "<i8"),
        ("sent_ns", "<i8"),
    ]
)


def gather(data: Bytes, starts: Ints, size: int) -> Bytes:
    """Shape (starts, size): the bytes at each start."""
    return as_strided(data, (max(len(data) - size + 1, 0), size), (1, 1))[starts]


@dataclass
class Shelf:
    """The blocks that a scan has checked, from which pieces can be read again."""

    files: list[tuple[Path, int, int]] = field(default_factory=list)
    """Path, size and modification time."""
    blocks: list[tuple[int, Block]] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)

    def read(self, places: Ints) -> Iterator[bytes]:
        """The bytes at each (block, offset, size)."""
        opened: dict[int, BinaryIO] = {}
        unpacked = -1, b""
        with ExitStack() as stack:
            for number, offset, size in places.tolist():
                which, block = self.blocks[number]
                path = self.files[which][0]
                if which not in opened:
                    opened[which] = stack.enter_context(path.open("rb", buffering=0))
                    if _identity(path, opened[which]) != self.files[which]:
                        raise TeleopError(f"{path} has changed since it was checked")
                if not block.compression:
                    yield os.pread(opened[which].fileno(), size, block.start + offset)
                    continue
                if unpacked[0] != number:
                    with damage_named(path):
                        unpacked = number, load_block(opened[which], block)[0]
                yield unpacked[1][offset : offset + size]


def _identity(path: Path, file: BinaryIO) -> tuple[Path, int, int]:
    status = os.fstat(file.fileno())
    return path.absolute(), status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Batch:
    """Consecutive messages of one topic. `data` is overwritten by the next window."""

    channel: Channel
    data: Bytes
    starts: Ints
    sizes: Ints
    log_ns: Ints
    blocks: Ints
    offsets: Ints
    """With `blocks`: where each payload is on the shelf."""

    def payload(self, number: int) -> bytes:
        start = self.starts[number]
        return self.data[start : start + self.sizes[number]].tobytes()

    def stamps_ns(self) -> Ints:
        """Of messages that begin with a Header. One too short to hold a stamp gives 0."""
        whole = self.sizes >= 12
        heads = gather(self.data, self.starts * whole, 12)
        words = np.where(heads[:, 1:2] & 1, heads.view("<i4"), heads.view(">i4")).astype(np.int64)
        return (words[:, 1] * 10**9 + (words[:, 2] & 0xFFFFFFFF)) * whole


def scan(folder: Path, topics: Collection[str], shelf: Shelf) -> Iterator[Batch]:
    """In the order of writing. The blocks that were read are added to `shelf`."""
    data = np.empty(WINDOW_BYTES, np.uint8)
    for path in mcap_files(folder):
        with path.open("rb") as file, damage_named(path):
            shelf.files.append(_identity(path, file))
            layout = McapLayout(file)
            window: list[tuple[int, int, Entries]] = []
            used = 0
            for block, entries in layout.blocks(topics):
                if used + block.size > len(data):
                    yield from _batches(layout, data[:used], window)
                    window, used = [], 0
                    if block.size > len(data):
                        data = np.empty(block.size, np.uint8)
                _, checksum = load_block(file, block, data[used : used + block.size].data)
                window.append((len(shelf.blocks), used, entries))
                shelf.blocks.append((len(shelf.files) - 1, block))
                shelf.checksums.append(checksum)
                used += block.size
            yield from _batches(layout, data[:used], window)


def scan_sound(folder: Path, topics: Collection[str], shelf: Shelf) -> Iterator[Batch]:
    """As `scan`, but a chunk at a time, so that a bad one costs no other."""
    for path in mcap_files(folder):
        with path.open("rb") as file, damage_named(path):
            shelf.files.append(_identity(path, file))
            layout = McapLayout(file)
            for block, entries in layout.blocks(topics):
                with suppress(ValueError):
                    content, checksum = load_block(file, block)
                    window = [(len(shelf.blocks), 0, entries)]
                    shelf.blocks.append((len(shelf.files) - 1, block))
                    shelf.checksums.append(checksum)
                    yield from _batches(layout, np.frombuffer(content, np.uint8), window)


def _batches(
    layout: McapLayout, data: Bytes, window: list[tuple[int, int, Entries]]
) -> Iterator[Batch]:
    # One topic can have several channels, one for each publisher.
    by_topic: dict[tuple[str, int], list[tuple[int, int, int, bytes]]] = {}
    for number, base, entries in window:
        for key, index in entries.items():
            channel = layout.channels[key]
            parts = by_topic.setdefault((channel.topic, channel.schema_id), [])
            parts.append((number, base, key, index))
    for (topic, schema_id), parts in by_topic.items():
        counts = [len(part[3]) // ENTRY.size for part in parts]
        listed: Any = np.frombuffer(b"".join([part[3] for part in parts]), "<i8").reshape(-1, 2)
        table = np.column_stack([np.repeat([part[:3] for part in parts], counts, axis=0), listed])
        table = table[np.argsort(table[:, 1] + table[:, 4], kind="stable")]
        blocks, bases, keys, log_ns, offsets = table.T
        heads = gather(data, bases + offsets, MESSAGE.size).view(_HEAD)[:, 0]
        starts, sizes = bases + offsets + MESSAGE.size, heads["length"] - (MESSAGE.size - 9)
        # No checksum covers an index, so it must agree with the records that it points to.
        right = (heads["opcode"] == Opcode.MESSAGE) & (heads["channel"] == keys) & (offsets >= 0)
        right &= (heads["log_ns"] == log_ns) & (sizes >= 0)
        if not (right & (sizes <= np.append(starts[1:], len(data)) - starts)).all():
            raise ValueError(f"its index of {topic} is wrong")
        schema = layout.schemas.get(schema_id)
        definition = (schema.encoding, schema.data.decode()) if schema else None
        described = Channel(topic, schema.name if schema else "", definition=definition)
        yield Batch(described, data, starts, sizes, log_ns.copy(), blocks, offsets + MESSAGE.size)
