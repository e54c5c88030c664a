"""What the pages are shown. Each gets the newest of everything, so none can build a backlog."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from segment_marker.actions import IN_EPISODE
from segment_marker.messages import Notice, Status
from segment_marker.wire import Message

SILENT_NS = 3_000_000_000
"""The operator node and the recorder each speak at least once a second."""


class Viewer:
    """What one page has yet to be sent, frames apart."""

    def __init__(self, news: dict[str, Any]) -> None:
        self.wake = asyncio.Event()
        self._news = dict(news)
        self._notices: deque[dict[str, Any]] = deque(maxlen=4)

    def show(self, kind: str, news: Any) -> None:
        self._news[kind] = news
        self.wake.set()

    def notify(self, notice: Notice) -> None:
        self._notices.append({"sound": notice.sound, "text": notice.text})
        self.wake.set()

    def take(self) -> dict[str, Any]:
        news = self._news | ({"notices": list(self._notices)} if self._notices else {})
        self._news = {}
        self._notices.clear()
        self.wake.clear()
        return news


class Watcher:
    """One page's cameras. A camera's next frame waits until its last has been drawn."""

    def __init__(self, cameras: int) -> None:
        self.ready = set(range(cameras))
        self.frames: asyncio.Queue[tuple[int, bytes | str]] = asyncio.Queue(max(cameras, 1))


class Hub:
    """Lives in the server's event loop. Other threads only call `tell`."""

    def __init__(self) -> None:
        self.viewers: set[Viewer] = set()
        self.watchers: set[Watcher] = set()
        self.want: Callable[[frozenset[int] | None], None] = lambda _: None
        self.news: dict[str, Any] = {}
        self._status: Status | None = None
        self._heard_ns: dict[str, int] = {}
        self._began_ns: int | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._inbox: deque[tuple[str, Any, int]] = deque(maxlen=256)

    def tell(self, kind: str, news: Any) -> None:
        self._inbox.append((kind, news, time.monotonic_ns()))
        if self._loop:
            with suppress(RuntimeError):  # the server has stopped
                self._loop.call_soon_threadsafe(self._read)

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._read()

    def status(self) -> Status | None:
        return self._status if self._is_heard("status") else None

    def pulse(self) -> dict[str, Any]:
        """What changes with no message to say so."""
        began_ns = self._began_ns
        return {
            "operator": self._is_heard("status"),
            "recorder": self._is_heard("streams"),
            "elapsed_s": None if began_ns is None else (time.monotonic_ns() - began_ns) / 1e9,
        }

    def ask_for_frames(self) -> None:
        ready = frozenset(number for each in self.watchers for number in each.ready)
        self.want(ready if self.watchers else None)

    def _is_heard(self, kind: str) -> bool:
        return kind in self._heard_ns and time.monotonic_ns() - self._heard_ns[kind] < SILENT_NS

    def _read(self) -> None:
        while self._inbox:
            kind, news, self._heard_ns[kind] = self._inbox.popleft()
            if kind == "frame":
                self._offer(*news)
            elif kind == "notice":
                for viewer in self.viewers:
                    viewer.notify(news)
            else:
                if kind == "status":
                    self._follow(news)
                self._show(kind, news.model_dump() if isinstance(news, Message) else news)

    def _follow(self, status: Status) -> None:
        before, self._status = self._status, status
        if status.state not in IN_EPISODE:
            self._began_ns = None
        elif before and before.episode != status.episode:
            self._began_ns = self._heard_ns["status"]

    def _show(self, kind: str, news: Any) -> None:
        if self.news.get(kind) != news:
            self.news[kind] = news
            for viewer in self.viewers:
                viewer.show(kind, news)

    def _offer(self, number: int, frame: bytes | str) -> None:
        for watcher in self.watchers:
            if number in watcher.ready and not watcher.frames.full():
                watcher.ready.remove(number)
                watcher.frames.put_nowait((number, frame))
        self.ask_for_frames()
