"""The controlling terminal. `ros2 launch` forwards no standard input, so this is /dev/tty."""

import asyncio
import contextlib
import os
import signal
import subprocess
import termios
from typing import Any

_ENTER = "\x1b[?2004h"
_LEAVE = "\x1b7\x1b[r\x1b8\x1b[J\x1b[0m\x1b[?7h\x1b[?25h\x1b[?2004l"
# Outlives the node, so the terminal comes back even after a crash or SIGKILL.
_GUARDIAN = """trap '' INT TERM HUP QUIT TTOU; saved=$(stty -g </dev/tty); echo
read -r _ || { stty "$saved" </dev/tty; printf %s "$1" >/dev/tty; }"""


class Terminal:
    """Writing never blocks, so a stalled SSH link cannot hold up a pedal."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._loop = asyncio.get_running_loop()
        self._unsent = b""
        self._saved = termios.tcgetattr(descriptor)
        self._guardian = subprocess.Popen(
            ["/bin/sh", "-c", _GUARDIAN, "restore-terminal", _LEAVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        if self._guardian.stdout:
            self._guardian.stdout.readline()
        # Suspended, the node could not stop anything.
        for number in (signal.SIGTTIN, signal.SIGTTOU):
            signal.signal(number, signal.SIG_IGN)
        mode = termios.tcgetattr(descriptor)
        mode[0] &= ~termios.IXON
        mode[3] &= ~(termios.ICANON | termios.ECHO)
        mode[6][termios.VMIN], mode[6][termios.VTIME], mode[6][termios.VSUSP] = 1, 0, b"\0"
        self._set(mode)
        self.write(_ENTER)

    @classmethod
    def open(cls) -> "Terminal | None":
        """None without a terminal, or in its background."""
        try:
            descriptor = os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            return None
        with contextlib.suppress(OSError, termios.error):
            if os.tcgetpgrp(descriptor) == os.getpgrp():
                return cls(descriptor)
        os.close(descriptor)
        return None

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        with contextlib.suppress(OSError):
            columns, rows = os.get_terminal_size(self.descriptor)
            return columns or 80, rows or 24
        return 80, 24

    def read(self) -> bytes | None:
        """None once the terminal is gone."""
        try:
            return os.read(self.descriptor, 4096) or None
        except BlockingIOError:
            return b""
        except OSError:
            return None

    def write(self, text: str = "") -> None:
        # Past the limit the oldest is dropped; each frame is drawn whole, so the last is right.
        self._unsent = (self._unsent + text.encode(errors="replace"))[-(1 << 16) :]
        try:
            self._unsent = self._unsent[os.write(self.descriptor, self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent = b""
        if self._unsent:
            self._loop.add_writer(self.descriptor, self.write)
        else:
            self._loop.remove_writer(self.descriptor)

    def close(self) -> None:
        self.write(_LEAVE)
        self._loop.remove_writer(self.descriptor)
        self._loop.remove_reader(self.descriptor)
        self._set(self._saved)
        os.close(self.descriptor)
        self._guardian.communicate(b"\n")

    def _set(self, mode: list[Any]) -> None:
        """Keys typed before the change are not for whoever reads after it."""
        with contextlib.suppress(termios.error):
            termios.tcsetattr(self.descriptor, termios.TCSANOW, mode)
            termios.tcflush(self.descriptor, termios.TCIFLUSH)
