"""Decode many CDR messages of any type at once.

Messages with the same strings and lengths have their numbers at the same offsets. One of them is
walked to find those offsets, and numpy does the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from struct import error as StructError
from struct import unpack_from
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Nodetype

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Channel
from teleop_recorder.bags.scan import Batch, Ints, gather
from teleop_recorder.bags.types import types_of

MAX_NUMBERS = 200_000
MAX_TEXT_BYTES = 1 << 20
_KINDS = {"bool": "u1", "byte": "u1", "octet": "u1", "char": "u1"}
_MAX_DEPTH = 32
_REMEMBERED = 8


@lru_cache(256)
def _shape_class(type_name: str) -> type:
    """Named as the message is, for errors."""
    return type(type_name.rpartition("/")[2], (SimpleNamespace,), {})


class Layout:
    """Where one message's numbers are.

    `shape` looks like the message, with its strings, but each number is replaced by its column.
    With `until`, the walk ends at that top-level array, and its column is the array's length.
    """

    def __init__(self, channel: Channel, payload: bytes | memoryview, until: str = "") -> None:
        self.names: list[str] = []
        self.kinds: list[np.dtype[Any]] = []
        self.offsets: list[int] = []
        self.size = 4
        self._types, self._payload, self._until = types_of(channel), payload, until
        self._fixed = [0, 1]
        if len(payload) < 4 or payload[0] or payload[1] > 1:
            raise TeleopError(f"a message is not plain CDR, as {channel.type} should be")
        self._order = "<" if payload[1] else ">"
        try:
            self.shape: Any = self._message(channel.type, "", 0)
        except StructError:
            raise TeleopError(f"a message is too short for {channel.type}") from None
        except KeyError as error:
            raise TeleopError(f"the bag has no definition of {error.args[0]}") from None
        self.fixed = np.array(self._fixed)
        self.signature = np.frombuffer(payload, np.uint8)[self.fixed]
        del self._payload

    def _message(self, name: str, path: str, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise TeleopError(f"{name} is nested more than {_MAX_DEPTH} deep")
        message = _shape_class(name)()
        for field, kind in self._types[name][1]:
            if not depth and field == self._until:
                setattr(message, field, self._numbers("uint32", [field])[0])
                break
            setattr(message, field, self._value(kind, path + field, depth))
        return message

    def _value(self, kind: Any, path: str, depth: int) -> Any:
        node, detail = kind
        if node == Nodetype.NAME:
            return self._message(detail, f"{path}.", depth + 1)
        if node == Nodetype.BASE:
            return self._string() if detail[0] == "string" else self._numbers(detail[0], [path])[0]
        inner, count = detail
        if node == Nodetype.SEQUENCE:
            count = self._length()
        if count + len(self.names) > MAX_NUMBERS:
            raise TeleopError(f"a message holds more than {MAX_NUMBERS} numbers")
        paths = [f"{path}.{number}" for number in range(count)]
        if inner[0] == Nodetype.BASE and inner[1][0] != "string":
            return self._numbers(inner[1][0], paths) if count else []
        return [self._value(inner, each, depth) for each in paths]

    def _take(self, size: int, alignment: int = 1) -> int:
        start = self.size + -(self.size - 4) % alignment
        self.size = start + size
        if self.size > len(self._payload):
            raise StructError
        return start

    def _length(self) -> int:
        start = self._take(4, 4)
        self._fixed += range(start, self.size)
        (length,) = unpack_from(f"{self._order}I", self._payload, start)
        if length > len(self._payload):
            raise StructError
        return int(length)

    def _string(self) -> str:
        start = self._take(self._length())
        if len(self._fixed) + self.size - start > MAX_TEXT_BYTES:
            raise TeleopError(f"a message holds more than {MAX_TEXT_BYTES >> 20} MiB of text")
        self._fixed += range(start, self.size)
        return bytes(self._payload[start : self.size]).rstrip(b"\0").decode(errors="replace")

    def _numbers(self, base: str, paths: list[str]) -> list[int]:
        try:
            kind = np.dtype(_KINDS.get(base, base)).newbyteorder(self._order)  # type: ignore[arg-type]
        except TypeError:
            raise TeleopError(f"{paths[0]} is a {base}, which is not supported") from None
        start, first = self._take(kind.itemsize * len(paths), kind.itemsize), len(self.names)
        self.names += paths
        self.kinds += [kind] * len(paths)
        self.offsets += range(start, self.size, kind.itemsize)
        return list(range(first, len(self.names)))


@dataclass(frozen=True)
class Group:
    """The messages of a batch that share a layout, or that cannot be read for one reason."""

    members: Ints
    layout: Layout | None
    rows: NDArray[np.uint8]
    problem: str = ""

    def numbers(self, columns: list[int]) -> NDArray[np.float64]:
        """Shape (members, columns)."""
        assert self.layout
        values = np.empty((len(self.members), len(columns)))
        with np.errstate(invalid="ignore"):
            for place, column in enumerate(columns):
                kind, start = self.layout.kinds[column], self.layout.offsets[column]
                values[:, place] = self.rows[:, start : start + kind.itemsize].view(kind)[:, 0]
        return values


class Decoder:
    """For the batches of one topic; it remembers the last few layouts."""

    def __init__(self, until: str = "") -> None:
        self._until = until
        self._known: list[tuple[str, Layout]] = []

    def groups(self, batch: Batch) -> Iterator[Group]:
        queue = [np.arange(len(batch.starts))]
        while queue:
            members = queue.pop()
            try:
                layout = self._layout(batch, members[0])
            except TeleopError as error:
                yield Group(members[:1], None, np.empty((1, 0), np.uint8), str(error))
                queue += [members[1:]] if len(members) > 1 else []
                continue
            fits = batch.sizes[members] >= layout.size
            queue += [] if fits.all() else [members[~fits]]
            members = members[fits]
            rows = gather(batch.data, batch.starts[members], layout.size)
            signatures = rows[:, layout.fixed]
            same = (signatures == layout.signature).all(axis=1)
            if not same.all():
                # Sorting the others out now keeps the work linear when every message differs.
                _, kinds = np.unique(signatures[~same], axis=0, return_inverse=True)
                order = np.argsort(kinds.ravel(), kind="stable")
                edges = np.flatnonzero(np.diff(kinds.ravel()[order])) + 1
                queue += np.split(members[~same][order], edges)
                members, rows = members[same], rows[same]
            yield Group(members, layout, rows)

    def _layout(self, batch: Batch, number: int) -> Layout:
        start = batch.starts[number]
        payload = batch.data[start : start + batch.sizes[number]]
        for name, layout in self._known:
            fits = name == batch.channel.type and layout.size <= len(payload)
            if fits and (payload[layout.fixed] == layout.signature).all():
                return layout
        layout = Layout(batch.channel, payload.data, self._until)
        self._known = [(batch.channel.type, layout), *self._known[: _REMEMBERED - 1]]
        return layout
