"""Fill in the chunk checksums of an MCAP file while it is being written.

rosbag2 would spend an eighth of the recorder's CPU on them; this takes a tenth of that.
"""

import os
import threading
from pathlib import Path

from isal.isal_zlib import crc32
from mcap.opcode import Opcode

from teleop_recorder.bags.mcap_records import RECORD

_CRC_AT, _CONTENT_AT = 33, 49
"""From the start of an uncompressed chunk's record."""


class Checksummer:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._at = 8
        self._buffer = memoryview(bytearray(1 << 18))
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        """Do the chunks that have been completed since the last call. Any thread may call it."""
        with self._lock, self._path.open("r+b", buffering=0) as file:
            descriptor, size = file.fileno(), file.seek(0, os.SEEK_END)
            while self._at + RECORD.size <= size:
                opcode, length = RECORD.unpack(os.pread(descriptor, RECORD.size, self._at))
                end = self._at + RECORD.size + length
                if end > size or opcode == Opcode.DATA_END:
                    return
                if opcode == Opcode.CHUNK:
                    crc, at = 0, self._at + _CONTENT_AT
                    while at < end and (
                        count := os.preadv(descriptor, [self._buffer[: end - at]], at)
                    ):
                        crc, at = crc32(self._buffer[:count], crc), at + count
                    os.pwrite(descriptor, crc.to_bytes(4, "little"), self._at + _CRC_AT)
                self._at = end
