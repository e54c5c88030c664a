"""Run the operator node with its pedals, keyboard, screen and sounds.

Devices and the terminal live in the main thread's asyncio loop, and ROS and the logic in a
second thread, so that neither can hold up the other.
"""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial

from rclpy.node import Node

from segment_marker.actions import SOLO, meaning
from segment_marker.controller import Setup
from segment_marker.display.panel import Panel, View, briefing_lines
from segment_marker.display.sounds import Sounds
from segment_marker.errors import printable
from segment_marker.gestures import Edge
from segment_marker.inputs.keycodes import key_code
from segment_marker.inputs.keys import KeyReader, Typed
from segment_marker.inputs.pedal import KeyEvent, Pedal
from segment_marker.inputs.settings import TYPE_KEY, Input
from segment_marker.inputs.terminal import Terminal
from segment_marker.messages import Guidance, Status
from segment_marker.node.operator import OperatorNode
from segment_marker.prompts import Cue


def run_operator(
    node: Node,
    stopping: threading.Event,
    setup: Setup,
    inputs: Sequence[Input],
    cause_services: dict[str, str],
    screen: bool,
    sounds: bool,
) -> None:
    async def main() -> None:
        with ExitStack() as stack:
            await _Desk(node, setup, inputs, cause_services, screen, sounds, stack).run(stopping)

    asyncio.run(main())


def _keyboard_bindings(inputs: Sequence[Input], causes: Sequence[str]) -> dict[str, str]:
    keyboards = [each for each in inputs if each.type == "keyboard"] or [Input(type="keyboard")]
    if not any(each.enabled for each in keyboards):
        return {}
    digits = {str(n): f"cause:{cause}" for n, cause in enumerate(causes[:9], 1)}
    return digits | {key: b for each in keyboards for key, b in each.buttons.items()}


class _Desk:
    def __init__(
        self,
        node: Node,
        setup: Setup,
        inputs: Sequence[Input],
        cause_services: dict[str, str],
        screen: bool,
        sounds: bool,
        stack: ExitStack,
    ) -> None:
        self._loop, self._log = asyncio.get_running_loop(), node.get_logger()
        self._operator = OperatorNode(node, setup, inputs, cause_services, self._tell)
        self._controller = self._operator.controller
        keys = _keyboard_bindings(inputs, self._controller.machine.causes)
        self._terminal = terminal = Terminal.open() if keys or screen or sounds else None
        self._keys = KeyReader(keys)
        capable = os.environ.get("TERM", "dumb") != "dumb"
        self._panel = Panel() if terminal and screen and capable else None
        bell = partial(terminal.write, "\a") if terminal else None
        self._sounds = Sounds(bell) if sounds else None
        devices = [each for each in inputs if each.enabled and each.type != "keyboard"]
        bound = {binding for each in devices for binding in each.buttons.values()}
        self._view = View(
            pedals=tuple(each for each in ("advance", "fail", "undo", SOLO) if each in bound),
            keys=keys and keys | {TYPE_KEY: "type"},
        )
        if terminal:
            stack.callback(self._close_terminal)
        if terminal and keys:
            self._loop.add_reader(terminal.descriptor, self._read_keys, terminal)
        elif keys:
            self._log.info("No keyboard: not in the foreground of a terminal")
        # Any handler also makes a signal wake this thread, whichever thread receives it.
        self._loop.add_signal_handler(signal.SIGWINCH, self._draw)
        for number, each in enumerate(devices):
            if each.type == "pedal":
                source, buttons = f"pedal {number}", each.buttons
                deliver = partial(self._post, self._pedal_events, source, buttons)
                report = partial(self._post, self._controller.alert, source)
                codes = [key_code(key) for key in buttons]
                stack.enter_context(closing(Pedal(each, codes, deliver, report)))

    async def run(self, stopping: threading.Event) -> None:
        def end_when_asked() -> None:
            stopping.wait()
            self._operator.end()

        watcher = self._loop.run_in_executor(None, end_when_asked)
        try:
            await self._loop.run_in_executor(None, self._operator.run)
        finally:
            stopping.set()
            await watcher

    def _close_terminal(self) -> None:
        terminal, self._terminal, self._sounds = self._terminal, None, None
        if terminal:
            terminal.close()

    def _post(self, function: Callable[..., object], *arguments: object) -> None:
        self._operator.post(partial(function, *arguments))

    def _tell(self, news: Status | Cue | Guidance) -> None:
        self._loop.call_soon_threadsafe(self._show, news)

    def _show(self, news: Status | Cue | Guidance) -> None:
        view = self._view
        if news in (view.status, view.guidance):
            return
        if isinstance(news, Guidance):
            view.guidance = news
        elif isinstance(news, Status):
            if not self._panel and news.briefing != (view.status and view.status.briefing):
                for line in briefing_lines(news):
                    self._log.info(printable(line))
            if not self._panel and (not view.status or view.status.prompt != news.prompt):
                self._log.info(printable(f"{news.state}: {news.prompt}"))
            view.status = news
        else:
            if self._sounds:
                self._sounds.play(news.sound)
            if news.sound in ("alert", "rejected"):
                self._log.warning(printable(news.text))
            elif news.text and not (self._panel and news.sound == "checked"):
                view.note = news.text
                if not self._panel:
                    self._log.info(printable(news.text))
        self._loop.call_soon(self._draw)

    def _draw(self) -> None:
        if self._panel and self._terminal:
            self._view.typing = self._keys.text
            if frame := self._panel.draw(self._view, *self._terminal.size):
                self._terminal.write(frame)

    def _read_keys(self, terminal: Terminal) -> None:
        at = self._operator.clocks.now()
        if (data := terminal.read()) is None:
            self._loop.remove_reader(terminal.descriptor)
            self._post(self._controller.alert, "keyboard", "The keyboard is gone")
        else:
            self._after_keys(self._keys.feed(data, at))

    def _after_keys(self, typed: list[Typed] | None = None) -> None:
        now_ns = time.monotonic_ns()
        for each in self._keys.tick(now_ns) if typed is None else typed:
            self._post(self._key_event, each)
        if self._keys.deadline_ns is not None:
            self._loop.call_later((self._keys.deadline_ns - now_ns) / 1e9, self._after_keys)
        if self._keys.text != self._view.typing:
            self._draw()

    # These two run in the node's thread.

    def _key_event(self, typed: Typed) -> None:
        controller = self._controller
        if typed.kind == "text":
            self._operator.interject(typed.value, typed.at)
        elif typed.kind == "press":
            controller.buttons.feed(Edge("keyboard", typed.value, typed.value, "pulse", typed.at))
        elif meaning(typed.value, controller.machine.state)[1] == "stop":
            # The one hold that autorepeat may stand for, from a pedal that was not grabbed.
            controller.act("stop", typed.at)

    def _pedal_events(self, source: str, buttons: dict[str, str], events: list[KeyEvent]) -> None:
        for key, change, wall_ns in events:
            if key in buttons:
                at = self._operator.clocks.at(wall_ns)
                self._controller.buttons.feed(Edge(source, key, buttons[key], change, at))
        if pressed := [key for key, change, _ in events if change == "down"]:
            stray = not buttons.keys() & pressed
            text = "The pedal sends keys that are not bound; run `teleop bind`"
            self._controller.alert(f"{source} keys", text if stray else None)
