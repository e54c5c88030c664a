"""An evdev pedal: grabbed, read with the kernel's own event times, and found again if unplugged."""

import asyncio
import errno
import fcntl
import os
import stat
import struct
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal

from segment_marker.errors import TeleopError
from segment_marker.inputs.discovery import RULES_FILE, find_pedal
from segment_marker.inputs.keycodes import key_name
from segment_marker.inputs.settings import Input

INPUT_EVENT = struct.Struct("llHHi")
"""Seconds and microseconds on the system clock, type, code and value."""
EV_SYN, EV_KEY = 0, 1
SYN_REPORT, SYN_DROPPED = 0, 3
_EVIOCGRAB = 0x40044590
_INPUT_MAJOR = 13
_SEARCH_S = 0.5

Change = Literal["down", "up", "lost"]
KeyEvent = tuple[str, Change, int]
"""The key's name, what happened, and when on the system clock (0 for now)."""


class EventDecoder:
    """`input_event` bytes, cut anywhere, become key events. Autorepeat is left out."""

    def __init__(self) -> None:
        self._rest = b""
        self._down: set[str] = set()
        self._dropping = False

    def feed(self, data: bytes) -> list[KeyEvent]:
        data = self._rest + data
        whole = len(data) - len(data) % INPUT_EVENT.size
        self._rest = data[whole:]
        events: list[KeyEvent] = []
        for seconds, micros, kind, code, value in INPUT_EVENT.iter_unpack(data[:whole]):
            if kind == EV_SYN and code in (SYN_REPORT, SYN_DROPPED):
                # The kernel's queue overflowed: a release may be among what it threw away.
                self._dropping = code == SYN_DROPPED
                events += self.lose() if self._dropping else []
            elif kind == EV_KEY and value in (0, 1) and not self._dropping:
                key = key_name(code)
                if bool(value) != (key in self._down):
                    self._down ^= {key}
                    events.append((key, "down" if value else "up", seconds * 10**9 + micros * 1000))
        return events

    def lose(self) -> list[KeyEvent]:
        down, self._down = self._down, set()
        return [(key, "lost", 0) for key in sorted(down)]


def open_grabbed(path: Path) -> int:
    """Nothing else gets the node's keys from now on. A FIFO can stand in for a device."""
    descriptor = None
    try:
        info = path.stat()
        device = stat.S_ISCHR(info.st_mode) and os.major(info.st_rdev) == _INPUT_MAJOR
        # Merely opening a serial port can reset the arm behind it.
        if not device and not stat.S_ISFIFO(info.st_mode):
            raise TeleopError(f"Pedal {path} is not an input device")
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        if device:
            fcntl.ioctl(descriptor, _EVIOCGRAB, 1)
        return descriptor
    except OSError as error:
        if descriptor is not None:
            os.close(descriptor)
        causes = {
            errno.ENOENT: "is not plugged in",
            errno.EACCES: f"cannot be read: permission denied; install {RULES_FILE} and replug it",
            errno.EBUSY: "is grabbed by another program",
        }
        cause = causes.get(error.errno or 0, f"cannot be read: {error.strerror}")
        raise TeleopError(f"Pedal {path} {cause}") from None


class Pedal:
    """Lives in an asyncio loop. `report` gets what is wrong, and None when that has passed."""

    def __init__(
        self,
        settings: Input,
        codes: Collection[int],
        deliver: Callable[[list[KeyEvent]], None],
        report: Callable[[str | None], None],
    ) -> None:
        self._settings, self._codes = settings, codes
        self._deliver, self._report = deliver, report
        self._loop = asyncio.get_running_loop()
        self._open: dict[Path, tuple[int, EventDecoder]] = {}
        self._problem: str | None = None
        self._timer = self._loop.call_later(0, self._search)

    def close(self) -> None:
        self._timer.cancel()
        for path in list(self._open):
            self._drop(path)

    def _search(self) -> None:
        problem, known = None, len(self._open)
        try:
            for path in find_pedal(self._settings, self._codes):
                if path not in self._open:
                    self._open[path] = open_grabbed(path), EventDecoder()
                    self._loop.add_reader(self._open[path][0], self._read, path)
        except TeleopError as error:
            problem = str(error)
        self._say(problem)
        # A pedal's nodes appear one by one, so look once more after finding any.
        if problem or len(self._open) > known:
            self._search_soon()

    def _search_soon(self) -> None:
        self._timer.cancel()
        self._timer = self._loop.call_later(_SEARCH_S, self._search)

    def _read(self, path: Path) -> None:
        descriptor, decoder = self._open[path]
        try:
            data = os.read(descriptor, 256 * INPUT_EVENT.size)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if events := decoder.feed(data) if data else decoder.lose():
            self._deliver(events)
        if not data:
            self._drop(path)
            self._say("The pedal was unplugged")
            self._search_soon()

    def _drop(self, path: Path) -> None:
        descriptor, _ = self._open.pop(path)
        self._loop.remove_reader(descriptor)
        os.close(descriptor)

    def _say(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._report(problem)
