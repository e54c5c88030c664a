"""Buttons going down and up become taps and holds. Pure: every time is given."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Literal

from segment_marker.actions import meaning
from segment_marker.messages import State

HOLD_NS = 1_000_000_000
BOUNCE_NS = 30_000_000
"""A contact that closes again this soon after it opened never really opened."""
UNHEARD_NS = 5_000_000_000
"""After this long with no word of a button, its release may be a late one, and cannot engage."""


@dataclass(frozen=True)
class Moment:
    """One instant on three clocks. `steady_ns` is when this machine learned of it."""

    ros_ns: int
    wall_ns: int
    steady_ns: int


@dataclass(frozen=True)
class Edge:
    """News of one button. A `down` for a button that is down says that it still is."""

    source: str
    button: str
    binding: str
    change: Literal["down", "up", "lost", "pulse"]
    """A `pulse` is a press from a device that reports no release."""
    at: Moment
    streamed: bool = False
    """The device repeats its state, so a hold waits for its word and not for a timer."""
    doubtful: bool = False
    """Down in the device's first message: a press, or a button that was down all along."""
    remote: bool = False
    """The device can die unnoticed, so only its own word completes a hold into `engage`."""


@dataclass(frozen=True)
class Gesture:
    """`at` is the time of the press.

    Besides the actions there are `release`, `dropped` and `toggle`, for `intervene`; `doubted`,
    for a press that might have moved an arm had it been certain; `thwarted`, when that press was
    `intervene`; and `tone`, for a hold that acts only on release.
    """

    action: str
    at: Moment
    button: tuple[str, str]
    held: bool = False
    context: Hashable = None


@dataclass
class _Press:
    edge: Edge
    tap: str | None
    hold: str | None
    context: Hashable
    heard_ns: int
    up: Moment | None = None
    doubted: bool = False
    sounded: bool = False

    def gesture(self, action: str, held: bool = False) -> Gesture:
        return Gesture(action, self.edge.at, _key(self.edge), held, self.context)

    def long_by(self, at: Moment) -> bool:
        """A late message must not stretch a tap into a hold, so both clocks have to agree."""
        by_device_ns = at.wall_ns - self.edge.at.wall_ns
        return at.steady_ns - self.edge.at.steady_ns >= HOLD_NS and not 0 < by_device_ns < HOLD_NS

    @property
    def deadline_ns(self) -> int | None:
        if self.up:
            return self.up.steady_ns + BOUNCE_NS
        timed = self.hold and not self.edge.streamed and not self.sounded
        return self.edge.at.steady_ns + HOLD_NS if timed else None

    def hear(self, edge: Edge) -> None:
        unheard = edge.remote and edge.at.steady_ns - self.heard_ns > UNHEARD_NS
        self.heard_ns = edge.at.steady_ns
        if self.hold == "engage" and (edge.doubtful or unheard):
            self.hold, self.doubted = None, True


def _key(edge: Edge) -> tuple[str, str]:
    return edge.source, edge.button


class Recogniser:
    """A press means what it meant when the button went down, and gives at most one action.

    `situation` gives the state, and a context that comes back with the press's gesture.
    `choice` tells whether there is something to skip or decline.
    """

    def __init__(
        self,
        situation: Callable[[], tuple[State, Hashable]],
        emit: Callable[[Gesture], None],
        choice: Callable[[], bool] = bool,
    ) -> None:
        self._situation = situation
        self._emit, self._choice = emit, choice
        self._presses: dict[tuple[str, str], _Press] = {}

    @property
    def deadline_ns(self) -> int | None:
        deadlines = (press.deadline_ns for press in self._presses.values())
        return min((each for each in deadlines if each is not None), default=None)

    def is_down(self, binding: str) -> bool:
        return any(p.edge.binding == binding and not p.up for p in self._presses.values())

    def feed(self, edge: Edge) -> None:
        at = edge.at
        for other in list(self._presses.values()):
            # An earlier tap acts before this press takes its meaning.
            if other.up and edge.change in ("down", "pulse"):
                open_ns = max(at.steady_ns - other.up.steady_ns, at.wall_ns - other.up.wall_ns)
                if open_ns >= BOUNCE_NS:
                    self._finish(other, other.up)
        press = self._presses.get(_key(edge))
        if press and edge.change != "lost":
            press.hear(edge)
        if edge.change == "pulse":
            state, context = self._situation()
            action = meaning(edge.binding, state)[0]
            action = "toggle" if action == "intervene" else action
            self._emit(Gesture(action, at, _key(edge), context=context))
        elif press is None:
            if edge.change == "down":
                self._begin(edge)
        elif edge.change == "down":
            if press.up and edge.binding == "stop":
                # Probably a bounce, but a second stop does no harm and a missed one may.
                self._emit(Gesture("stop", at, _key(edge)))
            press.up = None
            if press.long_by(at):
                self._hold(press)
        elif edge.change == "up" and not (edge.doubtful and edge.binding == "intervene"):
            # A doubtful one may be a new publisher's first word, and so no release.
            press.up = press.up or at
        else:
            if not press.up:
                press.tap = press.hold = None
                if press.edge.binding == "intervene":
                    self._emit(Gesture("dropped", at, _key(edge)))
            self._finish(press, press.up or at)

    def tick(self, steady_ns: int) -> None:
        due = [(p.deadline_ns, p) for p in self._presses.values() if p.deadline_ns is not None]
        for deadline_ns, press in sorted(due, key=lambda pair: pair[0]):
            if deadline_ns > steady_ns:
                break
            if press.up:
                self._finish(press, press.up)
            elif press.edge.remote and press.hold == "engage":
                press.tap, press.sounded = None, True
                self._emit(press.gesture("tone", held=True))
            else:
                self._hold(press)

    def _begin(self, edge: Edge) -> None:
        state, context = self._situation()
        tap, hold = meaning(edge.binding, state, self._choice())
        press = self._presses[_key(edge)] = _Press(edge, tap, hold, context, edge.at.steady_ns)
        if edge.doubtful and tap == "intervene":
            press.tap = press.hold = None
            self._emit(press.gesture("thwarted"))
        elif edge.doubtful and tap != "stop":
            # Only a prompt release shows that it was a press, and it never moves an arm.
            press.hold = hold if hold == "stop" else None
            press.tap = None if tap == "engage" else tap
            press.doubted = press.tap is None or hold == "engage"
        elif hold is None:
            press.tap = None
            self._emit(press.gesture(tap))

    def _hold(self, press: _Press) -> None:
        action, press.tap, press.hold = press.hold, None, None
        if action:
            self._emit(press.gesture(action, held=not press.sounded))

    def _finish(self, press: _Press, up: Moment) -> None:
        del self._presses[_key(press.edge)]
        if press.doubted and (press.tap is None or press.long_by(up)):
            self._emit(press.gesture("doubted"))
        elif press.edge.binding == "intervene":
            self._emit(Gesture("release", up, _key(press.edge)))
        elif press.long_by(up):
            self._hold(press)
        elif press.tap:
            self._emit(press.gesture(press.tap))
