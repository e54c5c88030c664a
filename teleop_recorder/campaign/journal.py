"""Append-only files with one JSON message a line."""

import codecs
import fcntl
import os
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import from_json

from segment_marker.errors import TeleopError
from segment_marker.wire import M, Message
from teleop_recorder.bags import durable


def _whole(content: bytes) -> bytes:
    """Without the half line that a crash during an append leaves. A mistyped one is kept."""
    head, newline, tail = content.rpartition(b"\n")
    try:
        from_json(tail.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        # After a power cut, a file can end in zeros.
        if str(error).startswith("EOF") or b"\0" in tail:
            return head + newline
    return content


def encode(entries: Iterable[Message]) -> bytes:
    return "".join(f"{entry.to_json()}\n" for entry in entries).encode()


def append(path: Path, entries: Iterable[Message]) -> None:
    """`entries` is read under the file's lock, so a generator can decide by what is there."""
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        content = _whole(file.read())
        file.truncate(len(content))
        lines = encode(entries)
        file.write(lines if content.endswith(b"\n") or not content else b"\n" + lines)
        file.flush()
        os.fsync(file.fileno())
    durable.sync(path.parent)


def read(path: Path, kind: type[M]) -> list[M]:
    try:
        content = _whole(path.read_bytes())
    except FileNotFoundError:
        return []
    entries = []
    for number, line in enumerate(content.splitlines(), 1):
        line = line.removeprefix(codecs.BOM_UTF8)  # each of two joined files may have one
        try:
            entries += [kind.from_json(line)] if line.strip() else []
        except TeleopError as error:
            raise TeleopError(f"{path}:{number}: {error}") from None
    return entries
