"""Build a dataset beside its final place, so that it appears whole or not at all."""

import fcntl
import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.bags import durable

_PREFIX = ".teleop-export-"
_LINKS = Path(".cache", "staging")
"""In the campaign: a link to each folder that is being built, so that erasing can find it."""


def refuse_existing(out: Path) -> None:
    if os.path.lexists(out):
        raise TeleopError(f"{out} exists, and is never overwritten: name a new folder")


def remove_abandoned(campaign_root: Path) -> list[Path]:
    """Remove what this campaign's killed exports left anywhere. Gives what it may not remove."""
    kept = []
    for link in (campaign_root / _LINKS).glob("*"):
        folder = link.resolve()
        try:
            if folder.name.startswith(_PREFIX) and (folder / "lock").is_file():
                with (folder / "lock").open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
            link.unlink(missing_ok=True)
        except BlockingIOError:
            pass  # A running export stops if one of its operators withdraws.
        except OSError:
            kept.append(folder)
    return kept


class Staging:
    """`root` becomes `out`; `scratch` is thrown away. What a killed export left is removed."""

    def __init__(self, out: Path, campaign_root: Path | None = None) -> None:
        self._out = out
        self._folder = out.with_name(_PREFIX + _tag(out.name))
        self._link = campaign_root and campaign_root / _LINKS / _tag(out)
        self.root, self.scratch = self._folder / "root", self._folder / "scratch"

    def __enter__(self) -> "Staging":
        self._lock = self._acquire()
        for folder in (self.root, self.scratch):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        with suppress(OSError):  # a read-only campaign cannot be erased from either
            if self._link:
                self._link.parent.mkdir(parents=True, exist_ok=True)
                self._link.symlink_to(self._folder)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            if self._link:
                self._link.unlink()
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


def _tag(path: Path | str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
