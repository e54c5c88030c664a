"""Finished work, kept for the next export. Any of it may vanish or be damaged at any time.

An entry is one file, `EPISODE/KEY`: the content, a JSON note, the note's length, and a CRC-32.
"""

import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from isal.isal_zlib import crc32

from teleop_recorder.campaign.code_version import code_version

FOLDER = ".cache/export"
MOTIONS_FILE = ".cache/golden.sqlite"
RESERVE_BYTES = 10 * 10**9
"""The cache shares a disk with the recorder, and never takes the last of it."""

_BLOCK = 1 << 18
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


def key_of(*inputs: object) -> str:
    """`inputs` must have a complete and repeatable repr."""
    return hashlib.sha256(repr((code_version("export", "av"), inputs)).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    folder: Path
    limit_bytes: int
    """Zero turns it off."""

    def get(self, episode_id: str, key: str, target: Path) -> Any:
        """Copy an entry's content to `target` and give its note, or give None."""
        if not self.limit_bytes:
            return None
        path = self.folder / episode_id / key
        with suppress(OSError, ValueError), path.open("rb") as entry:
            end = entry.seek(-8, os.SEEK_END)
            length, crc = (int.from_bytes(entry.read(4), "little") for _ in range(2))
            size = entry.seek(end - length)
            note = entry.read(length)
            entry.seek(0)
            with target.open("wb") as copy:
                whole = crc32(note, _copy(entry, copy, size)) == crc
            if whole:
                with suppress(OSError):
                    os.utime(path)
                return json.loads(note)
        return None

    def put(self, episode_id: str, key: str, source: Path, note: Any) -> int:
        """Keep a copy if there is room and permission. Gives the bytes added."""
        size = source.stat().st_size
        if size >= self.limit_bytes:
            return 0
        path = self.folder / episode_id / key
        draft = path.with_suffix(f".{secrets.token_hex(8)}")
        text = json.dumps(note).encode()
        try:
            self._create(path.parent)
            if shutil.disk_usage(self.folder).free < size + _reserve(self.folder):
                return 0
            with source.open("rb") as content, draft.open("wb") as entry:
                crc = crc32(text, _copy(content, entry, size))
                entry.write(text + len(text).to_bytes(4, "little") + crc.to_bytes(4, "little"))
            draft.replace(path)
        except OSError:
            with suppress(OSError):
                draft.unlink()
            return 0
        return size + len(text)

    def trim(self, began_ns: int) -> None:
        """Come down to the limit, by dropping what was least recently used before `began_ns`.

        Of what the running export has used, the newest goes first. Otherwise a campaign larger
        than the cache would always push out just what its next export asks for.
        """
        if not self.limit_bytes:
            return
        entries = sorted(
            self._entries(), key=lambda e: (e[0] >= began_ns, -e[0] if e[0] >= began_ns else e[0])
        )
        excess = sum(size for _, size, _ in entries) - self.limit_bytes
        for used_ns, size, path in entries:
            abandoned = bool(path.suffix) and used_ns < time.time_ns() - 3600 * 10**9
            if excess > 0 or abandoned:
                excess -= size
                with suppress(OSError):
                    path.unlink()
                    path.parent.rmdir()

    def _entries(self) -> Iterator[tuple[int, int, Path]]:
        for path in self.folder.glob(f"*/{'[0-9a-f]' * 32}*"):
            with suppress(OSError):
                stat = path.stat()
                yield stat.st_mtime_ns, stat.st_size, path

    def _create(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # Backup programs skip a folder that has this file.
        if not (tag := self.folder / "CACHEDIR.TAG").exists():
            tag.write_text(_TAG)


def _reserve(folder: Path) -> int:
    return min(RESERVE_BYTES, shutil.disk_usage(folder).total // 10)


def _copy(source: BinaryIO, target: BinaryIO, size: int) -> int:
    crc = 0
    while size and (block := source.read(min(size, _BLOCK))):
        crc, size = crc32(block, crc), size - len(block)
        target.write(block)
    return crc
