"""tf.train.Example records, written without TensorFlow and without holding one in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

import google_crc32c
import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**31 - 1
"""Protocol buffers hold no more."""


@dataclass(frozen=True)
class Encoded:
    """Part of a protocol buffer. Its size is known before its pieces are read, which is once."""

    size: int
    pieces: Iterable[bytes]


def byte_list(values: Iterable[bytes], sizes: Sequence[int]) -> Encoded:
    def pieces() -> Iterator[bytes]:
        for value in values:
            yield _head(1, len(value)) + value

    return _field(1, Encoded(sum(len(_head(1, size)) + size for size in sizes), pieces()))


def text_list(texts: Sequence[str]) -> Encoded:
    framed = {text: _head(1, len(text.encode())) + text.encode() for text in set(texts)}
    return _field(1, _whole(b"".join(map(framed.__getitem__, texts))))


def number_list(values: NDArray[Any]) -> Encoded:
    if values.dtype.kind == "f":
        return _field(2, _field(1, _whole(values.astype("<f4").tobytes())))
    if values.dtype.kind == "b":
        return _field(3, _field(1, _whole(values.tobytes())))
    unsigned = values.astype(np.int64).view(np.uint64).ravel().tolist()
    return _field(3, _field(1, _whole(b"".join(map(_varint, unsigned)))))


def write_example(file: BinaryIO, features: Mapping[str, Encoded]) -> None:
    entries = [
        _field(1, _field(1, _whole(name.encode())), _field(2, feature))
        for name, feature in features.items()
    ]
    example = _field(1, *entries)
    length = example.size.to_bytes(8, "little")
    file.write(length + _masked(google_crc32c.value(length)))
    crc = 0
    for piece in example.pieces:
        crc = google_crc32c.extend(crc, piece)
        file.write(piece)
    file.write(_masked(crc))


def _whole(data: bytes) -> Encoded:
    return Encoded(len(data), [data])


def _field(number: int, *contents: Encoded) -> Encoded:
    size = sum(each.size for each in contents)
    head = _head(number, size)
    return Encoded(len(head) + size, chain([head], *(each.pieces for each in contents)))


def _head(number: int, size: int) -> bytes:
    return bytes([number << 3 | 2]) + _varint(size)


def _varint(value: int) -> bytes:
    data = bytearray()
    while value > 0x7F:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    data.append(value)
    return bytes(data)


def _masked(crc: int) -> bytes:
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")
