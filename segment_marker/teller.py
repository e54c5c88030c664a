"""When the status goes out, and which of its changes get a sound."""

from collections.abc import Callable

from segment_marker.messages import Status
from segment_marker.prompts import Cue

STATUS_PERIOD_NS = 900_000_000
"""It is repeated, so that a screen can tell a quiet node from a dead one."""


class Teller:
    def __init__(self, send: Callable[[Status | Cue], None], session: str) -> None:
        self.status: Status | None = None
        self.deadline_ns: int | None = None
        self._send, self._session = send, session
        self._shown: object = None

    def tell(self, shown: object, describe: Callable[[], Status], now_ns: int) -> None:
        """`shown` is whatever the status depends on."""
        before = status = self.status
        if status is None or shown != self._shown:
            status = describe().model_copy(update={"session": self._session})
        self._shown, self.status = shown, status
        if status != before or now_ns >= (self.deadline_ns or 0):
            self.deadline_ns = now_ns + STATUS_PERIOD_NS
            self._send(status)
        for alert in status.alerts:
            if before is None or _gist(alert) not in map(_gist, before.alerts):
                self._send(Cue("alert", alert))
        if status.suggestion and _topic(status) != (before and _topic(before)):
            self._send(Cue("question"))
        if before and (before.state, status.state) == ("waiting", "ready"):
            self._send(Cue("ready"))


def _topic(status: Status) -> list[str] | None:
    """Another value for the same placeholder is the same question."""
    return list(status.suggestion.conditions) if status.suggestion else None


def _gist(alert: str) -> str:
    """An alert whose figures change is still the same alert."""
    return "".join(character for character in alert if character.isalpha())
