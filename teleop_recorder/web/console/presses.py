"""One page's buttons become requests, timed at the press. Pure: every time is given."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Literal

from segment_marker.actions import IN_EPISODE, SOLO
from segment_marker.gestures import BOUNCE_NS, Edge, Gesture, Moment, Recogniser
from segment_marker.messages import Notice, Request, State, Status

LATE_NS = 2_000_000_000
"""A press that took longer to get here was meant for a moment that has passed."""
MAX_DOWN = 16

Change = Literal["down", "up", "lost", "pulse"]


class PageClock:
    """Turns the page's times into ours, by the quickest of the last few round trips."""

    def __init__(self) -> None:
        self._trips: deque[tuple[int, int]] = deque(maxlen=8)

    def learn(self, sent_ns: int, page_ns: int, back_ns: int) -> None:
        self._trips.append((back_ns - sent_ns, (sent_ns + back_ns) // 2 - page_ns))

    def ours(self, page_ns: int, now_ns: int) -> int | None:
        return min(page_ns + min(self._trips)[1], now_ns) if self._trips else None


class Presses:
    """The page repeats that a button is down, so only its own word completes a hold.

    A page that freezes or goes away in the middle of a press therefore does nothing.
    """

    def __init__(
        self, status: Callable[[], Status | None], send: Callable[[Request | Notice], None]
    ) -> None:
        """`status` gives None while the operator node is silent."""
        self.clock = PageClock()
        self._status, self._send = status, send
        self._buttons = Recogniser(self._situation, self._gesture, self._has_choice)
        self._down: set[str] = set()
        self._spoiled: set[str] = set()
        self._now_ns = 0

    @property
    def deadline_ns(self) -> int | None:
        return self._buttons.deadline_ns

    def feed(self, button: str, binding: str, change: Change, page_ns: int, now_ns: int) -> None:
        self._now_ns, at_ns = now_ns, self.clock.ours(page_ns, now_ns)
        if binding == "stop":
            # However late, and whatever else is down.
            if change in ("down", "pulse"):
                self._send(Request(action="stop", age_ns=min(now_ns - (at_ns or now_ns), LATE_NS)))
            return
        if change == "down" and len(self._down | {button}) > MAX_DOWN:
            return self._refuse(f"More than {MAX_DOWN} buttons are down")
        (self._down.add if change == "down" else self._down.discard)(button)
        spoiled = button in self._spoiled
        if at_ns is None or now_ns - at_ns > LATE_NS:
            if not spoiled and change != "lost":
                self._refuse("That press arrived too late, and was ignored")
            spoiled = True
        # The rest of a spoiled press must not look like a new one.
        (self._spoiled.add if spoiled and change == "down" else self._spoiled.discard)(button)
        at = Moment(*[at_ns or now_ns] * 3)
        self._buttons.feed(Edge("page", button, binding, "lost" if spoiled else change, at, True))
        if change == "up" and button.startswith("pointer"):
            # A finger on glass does not bounce.
            self._buttons.tick(at.steady_ns + BOUNCE_NS)

    def tick(self, now_ns: int) -> None:
        self._now_ns = now_ns
        self._buttons.tick(now_ns)

    def _situation(self) -> tuple[State, Hashable]:
        if (status := self._status()) is None:
            return "waiting", None
        running = status.state in IN_EPISODE
        return status.state, (status.episode, running, not running and status.suggestion)

    def _has_choice(self) -> bool:
        """A segment can be skipped, or a suggestion declined."""
        if (status := self._status()) is None:
            return False
        holds = {binding: hold for binding, (_, hold) in status.buttons.items()}
        if status.state in IN_EPISODE:
            return bool(holds.get("advance"))
        return status.suggestion is not None and holds.get(SOLO) != "engage"

    def _gesture(self, gesture: Gesture) -> None:
        context = self._situation()[1]
        if gesture.action != "stop" and context is None:
            return self._refuse("The operator node is not answering")
        if gesture.action != "stop" and context != gesture.context:
            return self._refuse("Things changed during that press, so it was ignored")
        if gesture.held and gesture.action != "engage":
            self._send(Notice(sound="hold"))
        age_ns = max(self._now_ns - gesture.at.steady_ns, 0)
        self._send(Request(action=gesture.action, age_ns=age_ns))

    def _refuse(self, why: str) -> None:
        self._send(Notice(sound="refused", text=why))
