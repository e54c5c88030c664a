"""A distinct sound for each event: tones where a player works, else the terminal's bell."""

import array
import asyncio
import contextlib
import io
import math
import os
import shutil
import subprocess
import wave
from collections import deque
from collections.abc import Callable
from functools import cache

RATE = 22050
SOUNDS: dict[str, tuple[tuple[tuple[int, int], ...], str]] = {
    # Notes as (Hz, ms), and the bell's rhythm with one character for each tenth of a second.
    "ready": (((784, 60), (0, 40), (784, 60)), "x......x"),
    "start": (((523, 80), (784, 140)), "x.x"),
    "segment": (((880, 80),), "x"),
    "done": (((523, 80), (659, 80), (784, 80), (1047, 180)), "x.x.x"),
    "failure": (((220, 280),), "x...x"),
    "recovered": (((330, 80), (440, 80), (660, 120)), "x...x.x"),
    "ended": (((440, 130), (330, 130), (220, 240)), "x...x...x"),
    "undo": (((784, 70), (523, 110)), "x.x...x"),
    "discard": (((330, 90), (0, 40), (165, 260)), "x.x...x.x"),
    "hold": (((1319, 60),), "x"),
    "engage": (((392, 120), (523, 120), (392, 120), (523, 200)), "x...x.x.x"),
    "stop": (((196, 500),), "x.x.x...x"),
    "take_over": (((988, 50), (1319, 90)), "x"),
    "hand_back": (((1319, 50), (988, 90)), "x"),
    "pick": (((660, 40),), "x"),
    "noted": (((1047, 50), (0, 30), (1047, 50)), "x"),
    "refused": (((147, 70), (0, 40), (147, 70)), "x.x.x.x"),
    "question": (((587, 90), (0, 30), (587, 60), (880, 160)), "x.x.....x"),
    "rejected": (((622, 160), (587, 160), (554, 160), (523, 380)), "x...x...x...x"),
    "alert": (((1568, 120), (1175, 120)) * 3, "x.x.x.x.x.x"),
}
_PLAYERS = (("pw-play",), ("paplay",), ("aplay", "-q"))


@cache
def tone(name: str) -> bytes:
    """The sound as a WAV file."""
    samples = array.array("h")
    for hertz, milliseconds in SOUNDS[name][0]:
        count, step = RATE * milliseconds // 1000, 2 * math.pi * hertz / RATE
        # The overtone carries low notes on a small speaker; the ramps prevent clicks.
        samples.extend(
            round(
                min(1, n / 100, (count - n) / 200)
                * (12000 * math.sin(step * n) + 4000 * math.sin(3 * step * n))
            )
            for n in range(count)
        )
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return content.getvalue()


class Sounds:
    """Plays one sound after another from an asyncio loop, and drops the oldest when behind."""

    def __init__(self, bell: Callable[[], None] | None) -> None:
        self._bell = bell
        self._players = [argv for argv in _PLAYERS if shutil.which(argv[0])]
        # Over SSH this machine's speaker may be in another room.
        self._remote = "SSH_CONNECTION" in os.environ
        self._queue: deque[str] = deque(maxlen=3)
        self._task: asyncio.Task[None] | None = None

    def play(self, name: str) -> None:
        """A cue with no sound, such as a good verdict, is only shown."""
        if name in SOUNDS and name not in self._queue:
            self._queue.append(name)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        while self._queue:
            name = self._queue.popleft()
            if self._remote:
                await asyncio.gather(self._sound(name), self._ring(name))
            elif not await self._sound(name):
                await self._ring(name)

    async def _sound(self, name: str) -> bool:
        while self._players:
            with contextlib.suppress(OSError, asyncio.TimeoutError):
                if await _run(self._players[0], tone(name)) == 0:
                    return True
            # Installed, but with no server or card behind it.
            del self._players[0]
        return False

    async def _ring(self, name: str) -> None:
        for beat in SOUNDS[name][1] + ".." if self._bell else "":
            if beat == "x" and self._bell:
                self._bell()
            await asyncio.sleep(0.1)


async def _run(argv: tuple[str, ...], content: bytes) -> int:
    """The sound is a file in memory, so nothing is left behind."""
    with os.fdopen(os.memfd_create("tone"), "wb", buffering=0) as file:
        file.write(content)
        player = await asyncio.create_subprocess_exec(
            *argv,
            f"/proc/self/fd/{file.fileno()}",
            pass_fds=[file.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    try:
        return await asyncio.wait_for(player.wait(), 5)
    finally:
        if player.returncode is None:
            player.kill()
            await player.wait()
