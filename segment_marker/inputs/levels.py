"""Messages that say which buttons are down, such as Joy, become edges. Pure."""

from collections.abc import Mapping
from typing import Any

from segment_marker.gestures import Edge, Moment
from segment_marker.inputs.fields import FieldTest

SILENT_NS = 1_000_000_000
"""A publisher that repeats itself and then says nothing for this long has died."""
PULSE_GAP_NS = 200_000_000
"""Pulses closer than this are one press, from a bridge that repeats while a button is held."""
STAMP_LIMIT_NS = 5_000_000_000
_REPEATS_OF_A_STREAM = 10


def press_time(stamp_ns: int, received: Moment, sim_time: bool) -> tuple[Moment, str | None]:
    """The moment that a header's stamp names, or else the receive time and the reason."""
    if stamp_ns == 0:
        return received, "has no stamps"
    if abs(stamp_ns - received.ros_ns) > STAMP_LIMIT_NS or stamp_ns < 0:
        return received, "is stamped over 5 s off this machine's clock"
    return Moment(stamp_ns, received.wall_ns if sim_time else stamp_ns, received.steady_ns), None


class Levels:
    def __init__(self, source: str, buttons: Mapping[str, str], pulse: bool = False) -> None:
        self._source = source
        self._bindings = dict(buttons)
        self._tests = {button: FieldTest.parse(button) for button in buttons}
        self._pulse = pulse
        self._pulsed_ns: dict[str, int] = {}
        self._known = False
        self._doubtful: set[str] = set()
        self._stuck: set[str] = set()
        self._repeats = 0
        self._streamed = False
        self._heard_ns = 0
        self._suspicious = False
        self.down: set[str] = set()
        self.pulses = False

    @property
    def deadline_ns(self) -> int | None:
        return self._heard_ns + SILENT_NS if self._streamed and self.down else None

    def note(self, repeat: bool, steady_ns: int) -> None:
        """Call for every message. Only a stream sends the very same content again and again."""
        gap_ns, self._heard_ns = steady_ns - self._heard_ns, steady_ns
        if self._streamed and gap_ns >= SILENT_NS and not self.down:
            # It may be a new publisher, with a button down all along.
            self._known = self._streamed = False
        self._repeats = self._repeats + 1 if repeat and gap_ns < SILENT_NS // 3 else 0
        self._streamed |= self._repeats >= _REPEATS_OF_A_STREAM

    def expect_newcomer(self) -> None:
        """A publisher appeared, so the next message may be a device's first."""
        self._known = self._known and bool(self.down)
        # It may replace one that died mid-press, and its first "up" is then no release.
        self._doubtful |= self.down

    def needs(self, repeat: bool) -> bool:
        """Whether the message just noted is worth reading."""
        return not repeat or bool(self.down) or self.pulses or not self._known

    def read(self, message: Any, at: Moment, just_started: bool, resumed: bool) -> list[Edge]:
        """`just_started` and `resumed` describe the node; the last one may have seen the press."""
        edges: list[Edge] = []
        down = set()
        for button, test in self._tests.items():
            value = test.read(message)
            pressed = test.holds(value, button in self.down)
            if self._pulse or not test.path or isinstance(value, str):
                self.pulses = True
                edges += self._pulse_of(button, at, just_started) if pressed else []
            elif pressed:
                down.add(button)
        if not self._known:
            self._known, self._suspicious = True, just_started
            self._doubtful = down - self._stuck
            if len(down) > 1:
                self._stuck |= down
        elif self._suspicious and resumed:
            # Still down in a second message, straight after a restart: it has had its mark.
            spent = self._doubtful & down - self._stuck
            edges += [self._edge(b, "lost", at) for b in sorted(spent) if not self._stops(b)]
            self._stuck |= spent
        edges += [self._edge(button, "up", at) for button in sorted(self.down - down)]
        edges += [
            self._edge(button, "down", at)
            for button in sorted(down, key=lambda button: (not self._stops(button), button))
            if button not in self._stuck or self._stops(button)
        ]
        # Whoever publishes now says that it is still held, so their "up" will be a release.
        self._doubtful -= {each for each in self.down if self._bindings[each] == "intervene"}
        self.down = down
        self._stuck &= down
        self._doubtful &= down
        return edges

    def lose(self, at: Moment) -> list[Edge]:
        """The publisher is gone. What is down now counts again only after it has been up."""
        edges = [self._edge(button, "lost", at) for button in sorted(self.down)]
        self._stuck |= self.down if self._streamed else set()
        self.down, self._known, self._streamed, self._repeats = set(), False, False, 0
        return edges

    def _stops(self, button: str) -> bool:
        return self._bindings[button] == "stop"

    def _pulse_of(self, button: str, at: Moment, just_started: bool) -> list[Edge]:
        last_ns, self._pulsed_ns[button] = self._pulsed_ns.get(button), at.steady_ns
        repeated = last_ns is not None and at.steady_ns - last_ns < PULSE_GAP_NS
        moves = self._bindings[button] in ("engage", "intervene")
        if not self._stops(button) and (repeated or (moves and just_started)):
            return []
        return [self._edge(button, "pulse", at)]

    def _edge(self, button: str, change: Any, at: Moment) -> Edge:
        binding, doubtful = self._bindings[button], button in self._doubtful
        return Edge(
            self._source, button, binding, change, at, self._streamed, doubtful, remote=True
        )
