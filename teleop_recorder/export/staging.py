"""Build a dataset beside its final place, so that it appears whole or not at all."""

import fcntl
import hashlib
import os
import shutil
import time
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable


def refuse_existing(out: Path) -> None:
    if os.path.lexists(out):
        raise TeleopError(f"{out} exists, and is never overwritten: name a new folder")


class Staging:
    """`root` becomes `out`; `scratch` is thrown away. What a killed export left is removed."""

    def __init__(self, out: Path) -> None:
        self._out = out
        tag = hashlib.sha256(os.fsencode(out.name)).hexdigest()[:12]
        self._folder = out.with_name(f".teleop-export-{tag}")
        self.root, self.scratch = self._folder / "root", self._folder / "scratch"

    def __enter__(self) -> "Staging":
        self._lock = self._acquire()
        for folder in (self.root, self.scratch):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        os.close(self._lock)

    def publish(self) -> None:
        refuse_existing(self._out)
        self.root.rename(self._out)
        durable.sync(self._out.parent)

    def _acquire(self) -> int:
        # The workers of an export that was just killed hold the lock a moment longer.
        deadline = time.monotonic() + 2
        while time.monotonic() < deadline:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = os.open(self._folder / "lock", os.O_RDWR | os.O_CREAT, 0o644)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_nlink:
                    return lock
            except BlockingIOError:
                time.sleep(0.02)
            os.close(lock)
        raise TeleopError(f"another export is writing {self._out}")
