"""Room on the campaign's disk."""

import os
import tempfile
from pathlib import Path
from typing import IO

START_SECONDS = 30
"""An episode starts only with room for this much."""

LOW_MINUTES = 10
_MEGABYTE = 1 << 20


class Disk:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ballast: IO[bytes] | None = None

    def free_bytes(self) -> int:
        """What may be used, which leaves a margin for closing a bag."""
        stats = os.statvfs(self._folder)
        return stats.f_bavail * stats.f_frsize - _MEGABYTE

    def has_room_to_start(self, bytes_per_second: float) -> bool:
        return self.free_bytes() > START_SECONDS * bytes_per_second + 2 * _MEGABYTE

    def reserve(self, bytes_per_second: float) -> None:
        """Hold back room for a bag's index, in case something else fills the disk."""
        if self._ballast is None:
            self._ballast = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            size = min(_MEGABYTE + int(bytes_per_second), 32 * _MEGABYTE)
            os.posix_fallocate(self._ballast.fileno(), 0, size)

    def release(self) -> None:
        if self._ballast:
            self._ballast.close()
            self._ballast = None
