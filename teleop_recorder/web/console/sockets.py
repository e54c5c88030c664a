"""A page's two WebSockets. Frames have their own, so that they never delay a press or a status."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError

from segment_marker.actions import read_binding
from segment_marker.errors import TeleopError
from segment_marker.messages import Notice, Request
from segment_marker.settings import clean_text
from teleop_recorder.web.console.hub import Hub, Viewer, Watcher
from teleop_recorder.web.console.presses import Change, Presses

if TYPE_CHECKING:
    from teleop_recorder.capture.console.link import Link

MAX_PAGES = 16
MAX_MESSAGES_A_SECOND = 1000
BEAT_S = 0.5
GONE_S = 10
"""A page that has said nothing for this long has crashed or lost its network."""

PageMs = Annotated[float, Field(ge=0, lt=1e13)]


class Echo(BaseModel):
    kind: Literal["echo"]
    at: PageMs


class Press(BaseModel):
    kind: Literal["press"]
    button: str = Field(max_length=40)
    binding: Annotated[str, AfterValidator(read_binding)]
    change: Change
    at: PageMs


class Setup(BaseModel):
    kind: Literal["setup"]
    task: str | None = None
    operator: str | None = None
    conditions: dict[str, str] | None = None


class Interjection(BaseModel):
    kind: Literal["interject"]
    text: Annotated[str, AfterValidator(clean_text)]


_SAID: TypeAdapter[Any] = TypeAdapter(
    Annotated[Echo | Press | Setup | Interjection, Field(discriminator="kind")]
)


class Control:
    """Statuses out, and presses in."""

    def __init__(self, socket: WebSocket, hub: Hub, link: "Link") -> None:
        self._socket, self._hub, self._link = socket, hub, link
        self._viewer = Viewer(hub.news)
        self._presses = Presses(hub.status, self._send)
        self._beat_ns: int | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        if len(self._hub.viewers) >= MAX_PAGES:
            return await self._socket.close(1013)
        self._hub.viewers.add(self._viewer)
        try:
            await _converse(self._socket, self._speak(), self._listen())
        finally:
            self._hub.viewers.discard(self._viewer)

    async def _speak(self) -> None:
        while True:
            news = self._viewer.take() | {"pulse": self._hub.pulse()}
            # One at a time, so that an echo needs no number and a stall spoils only one.
            if self._beat_ns is None:
                self._beat_ns, news["beat"] = time.monotonic_ns(), True
            await self._socket.send_json(news)
            timer = asyncio.get_running_loop().call_later(BEAT_S, self._viewer.wake.set)
            await self._viewer.wake.wait()
            timer.cancel()

    async def _listen(self) -> None:
        async for text in _texts(self._socket):
            try:
                self._hear(_SAID.validate_json(text), time.monotonic_ns())
            except ValidationError as error:
                first = error.errors()[0]
                why = first["msg"].removeprefix("Value error, ")[:200]
                self._refuse(f"Ignored: {first['loc'][-1] if first['loc'] else 'message'}: {why}")

    def _hear(self, said: Echo | Press | Setup | Interjection, now_ns: int) -> None:
        match said:
            case Echo() if self._beat_ns is not None:
                self._presses.clock.learn(self._beat_ns, round(said.at * 1e6), now_ns)
                self._beat_ns = None
            case Press():
                page_ns = round(said.at * 1e6)
                self._presses.feed(said.button, said.binding, said.change, page_ns, now_ns)
                self._tick()
            case Setup() | Interjection() if self._hub.status() is None:
                self._refuse("The operator node is not answering")
            case Setup():
                self._send(Request(**said.model_dump(exclude={"kind"})))
            case Interjection():
                self._link.interject(said.text)

    def _tick(self) -> None:
        self._presses.tick(now_ns := time.monotonic_ns())
        if self._timer:
            self._timer.cancel()
        if (deadline_ns := self._presses.deadline_ns) is not None:
            wait_s = (deadline_ns - now_ns) / 1e9
            self._timer = asyncio.get_running_loop().call_later(wait_s, self._tick)

    def _send(self, message: Request | Notice) -> None:
        if isinstance(message, Notice):
            return self._viewer.notify(message)
        try:
            self._link.request(message)
        except TeleopError as error:
            self._refuse(str(error))

    def _refuse(self, why: str) -> None:
        self._viewer.notify(Notice(sound="refused", text=why))


async def send_frames(socket: WebSocket, hub: Hub, cameras: int) -> None:
    """Each is a byte with the camera's number and a JPEG. The page answers with the number."""
    if len(hub.watchers) >= MAX_PAGES:
        return await socket.close(1013)
    watcher, numbers = Watcher(cameras), {str(number): number for number in range(cameras)}

    async def speak() -> None:
        while True:
            number, frame = await watcher.frames.get()
            if isinstance(frame, str):
                await socket.send_json({"camera": number, "problem": frame})
            else:
                await socket.send_bytes(bytes([number]) + frame)

    async def listen() -> None:
        async for text in _texts(socket):
            # Anything else only says that the page is still there.
            if (number := numbers.get(text)) is not None:
                watcher.ready.add(number)
                hub.ask_for_frames()

    hub.watchers.add(watcher)
    hub.ask_for_frames()
    try:
        await _converse(socket, speak(), listen())
    finally:
        hub.watchers.discard(watcher)
        hub.ask_for_frames()


async def _texts(socket: WebSocket) -> AsyncIterator[str]:
    """Ends when the page goes away, falls silent or floods."""
    arrivals = deque[float](maxlen=MAX_MESSAGES_A_SECOND + 1)
    while (text := (await asyncio.wait_for(socket.receive(), GONE_S)).get("text")) is not None:
        arrivals.append(time.monotonic())
        if len(arrivals) == arrivals.maxlen and arrivals[-1] - arrivals[0] < 1:
            await socket.close(1008)
            return
        yield text


async def _converse(socket: WebSocket, *sides: Coroutine[Any, Any, None]) -> None:
    """Run both directions until either ends."""
    await socket.accept()
    tasks = [asyncio.create_task(side) for side in sides]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            # Sending on a socket that has just closed is a RuntimeError.
            with suppress(WebSocketDisconnect, asyncio.TimeoutError, RuntimeError):
                task.result()
    finally:
        for task in tasks:
            task.cancel()
