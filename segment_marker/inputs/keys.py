"""A terminal's bytes become actions and typed interjections. Pure.

A terminal reports no release and does not tell a finger from autorepeat or a paste. So a key
counts only once it has turned out to stand alone, and keeps the time at which it was read.
"""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from segment_marker.gestures import HOLD_NS, Moment
from segment_marker.inputs.settings import TYPE_KEY
from segment_marker.settings import MAX_TEXT

ALONE_NS = 25_000_000
REPEAT_NS = 150_000_000
"""Autorepeat is quicker than this once it runs."""
FIRST_REPEAT_NS = 1_100_000_000
"""Its first repeat comes within this, and looks like a second press until the next one."""
STOP_KEY = "\x13"
"""Ctrl-S, which stops even while an interjection is being typed."""
_ESCAPE = "\x1b"
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_SEQUENCE = re.compile(r"\x1b(\[[0-?]{0,32}[ -/]*[@-~]|O[ -~]|[^\[O\x13])")
_UNFINISHED = re.compile(r"\x1b(\[[0-?]{0,32}|O)?\Z")


@dataclass(frozen=True)
class Typed:
    kind: Literal["press", "hold", "text"]
    value: str
    """The binding, or the interjection."""
    at: Moment


class KeyReader:
    def __init__(self, bindings: Mapping[str, str]) -> None:
        self._bindings = {**bindings, TYPE_KEY: "type"}
        self._decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        self._rest = ""
        self._pasting = False
        self._last, self._last_ns = "", -FIRST_REPEAT_NS
        self._run: Moment | None = None
        self._pending: Typed | None = None
        self._began = Moment(0, 0, 0)
        self.deadline_ns: int | None = None
        self.text: str | None = None
        """The interjection so far, while one is being typed."""

    def feed(self, data: bytes, at: Moment) -> list[Typed]:
        out = self.tick(at.steady_ns)
        if at.steady_ns - self._last_ns > FIRST_REPEAT_NS:
            # A paste whose end was lost must not leave the keyboard dead.
            self._pasting, self._rest = False, ""
        chunk, self._rest = self._rest + self._decoder.decode(data), ""
        stops = [self._bindings.get(key) == "stop" for key in chunk]
        # A slow link can deliver a few keys together, and a hurried hand hits more than one.
        few = len(chunk) <= 3
        if chunk and not self._pasting:
            urgent = all(stops) or (few and any(stops) and "\x1bO" not in chunk)
            if STOP_KEY in chunk or (urgent and self.text is None):
                out.append(Typed("press", "stop", at))
        index = 0
        while index < len(chunk):
            if _UNFINISHED.match(chunk, index):
                self._rest, self._last_ns = chunk[index:], at.steady_ns
                self._pending, self.deadline_ns = None, at.steady_ns + REPEAT_NS
                break
            sequence = _SEQUENCE.match(chunk, index)
            key = sequence[0] if sequence else chunk[index]
            index += len(key)
            if key in (_PASTE_START, _PASTE_END):
                self._pasting = key == _PASTE_START
            begins_a_word = few and chunk.isprintable() and key.isalpha() and key != TYPE_KEY
            if (first := self._pending) and first.value == "type" and begins_a_word:
                # Or else the rest of the sentence would be taken for presses.
                self.text, self._began, self._pending = "", first.at, None
            out += self._key(key, at) if self.text is None else self._edit(key)
            self._last, self._last_ns = key, at.steady_ns
        return out

    def tick(self, steady_ns: int) -> list[Typed]:
        if self.deadline_ns is None or steady_ns < self.deadline_ns:
            return []
        pending, self._pending, self.deadline_ns = self._pending, None, None
        if self._rest == _ESCAPE and self.text is not None and not self._pasting:
            self.text, self._rest = None, ""
        if pending and pending.value == "type":
            self.text, self._began = "", pending.at
            return []
        return [pending] if pending else []

    def _key(self, key: str, at: Moment) -> list[Typed]:
        gap_ns, again = at.steady_ns - self._last_ns, key == self._last
        binding = None if self._pasting else self._bindings.get(key)
        # Another key, at a human pace, shows that the last one did not repeat.
        alone = [self._pending] if self._pending and not again and gap_ns >= ALONE_NS else []
        self._pending = self.deadline_ns = None
        return [each for each in alone if each.value != "type"] + self._weigh(binding, again, at)

    def _weigh(self, binding: str | None, again: bool, at: Moment) -> list[Typed]:
        gap_ns = at.steady_ns - self._last_ns
        if not again or gap_ns >= FIRST_REPEAT_NS:
            self._run = at
        if binding is None or binding == "stop" or gap_ns < ALONE_NS / 5:
            return []
        if again and gap_ns < REPEAT_NS:
            if self._run and at.steady_ns - self._run.steady_ns >= HOLD_NS:
                began, self._run = self._run, None
                return [Typed("hold", binding, began)]
        elif gap_ns >= ALONE_NS:
            self._pending = Typed("press", binding, at)
            doubt = again and gap_ns < FIRST_REPEAT_NS
            self.deadline_ns = at.steady_ns + (REPEAT_NS if doubt else ALONE_NS)
        return []

    def _edit(self, key: str) -> list[Typed]:
        text = self.text or ""
        if key in ("\r", "\n") and not self._pasting:
            self.text = None
            return [Typed("text", text, self._began)] if text.strip() else []
        if key in ("\x7f", "\b"):
            self.text = text[:-1]
        elif key == STOP_KEY and not self._pasting:
            self.text = None
        elif len(key) == 1 and len(text) < MAX_TEXT and (key.isprintable() or key.isspace()):
            self.text = text + (" " if key.isspace() else key)
        return []
