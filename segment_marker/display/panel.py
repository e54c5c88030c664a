"""The one large prompt, at the foot of the terminal. Logs go on scrolling above it."""

import re
import textwrap
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from segment_marker.display.letters import large
from segment_marker.errors import printable
from segment_marker.messages import Guidance, Quota, Status
from segment_marker.prompts import listed

Line = tuple[str, str]
"""An SGR style, and text."""

_BANDS = {
    "waiting": "97;100",
    "ready": "30;42",
    "recording": "97;41",
    "recovering": "30;43",
    "awaiting_cause": "97;44",
}
_VERDICTS = {"pass": "32", "warn": "33", "fail": "1;97;41"}
_HEIGHT = 21
_UNBROKEN = "\0"
"""A space at which a line is not wrapped."""


@dataclass
class View:
    status: Status | None = None
    note: str = ""
    """The last thing that happened."""
    typing: str | None = None
    pedals: tuple[str, ...] = ()
    """The bindings that have a tap and a hold on some device."""
    keys: Mapping[str, str] = field(default_factory=dict)
    guidance: Guidance | None = None


def _centred(text: str, columns: int) -> str:
    kept, width = "", 0
    for letter in printable(text.replace(_UNBROKEN, " ")):
        wide = unicodedata.east_asian_width(letter) in "WF"
        cells = 0 if unicodedata.combining(letter) else 1 + wide
        if width + cells > columns:
            break
        kept, width = kept + letter, width + cells
    left = (columns - width) // 2
    return " " * left + kept + " " * (columns - width - left)


def _wrapped(style: str, text: str, columns: int, most: int) -> list[Line]:
    wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in text[:2000])
    width = max(8, columns // 2 if wide else columns - 2)
    parts = textwrap.wrap(text[:2000], width, max_lines=most, placeholder="…")
    return [(style, part) for part in parts]


def _headline(status: Status) -> str:
    if status.intervening:
        return "you drive"
    if status.suggestion:
        return "stage?" if status.suggestion.staged else "set up"
    match status.state:
        case "recording":
            return status.segment or "recording"
        case "recovering":
            return "recover"
        case "awaiting_cause":
            return f"{status.shown_cause or 'cause'}?"
        case "waiting" if status.task is None and not status.waiting_for:
            return status.arms or "idle"
    return "wait" if status.state == "waiting" else status.state


def _facts(status: Status) -> str:
    running = status.step and f"● REC {status.step[0]}/{status.step[1]}"
    facts = (
        running,
        status.staged and "STAGED FAILURE",
        status.task,
        status.operator,
        status.outcome and f"last: {status.outcome}",
        status.arms and f"arms: {status.arms}",
        status.disk_minutes is not None and f"disk: {status.disk_minutes:.0f} min",
    )
    return "   ".join(fact for fact in facts if fact)


def briefing_lines(status: Status) -> list[str]:
    labels = {"reset": "Reset", "start_state": "Start", "success": "Success"}
    texts = status.briefing.model_dump() if status.briefing else {}
    return [f"{label}: {texts[key]}" for key, label in labels.items() if texts.get(key)]


def _quota(quota: Quota) -> str:
    if quota.unit == "hours":
        return f"{quota.label} {quota.done:.2f}/{quota.target:g} h"
    return f"{quota.label} {quota.done:.0f}/{quota.target:.0f}"


def _guidance(view: View, status: Status, columns: int) -> list[Line]:
    """The most needed first, since a small window drops the rest."""
    guidance, lines = view.guidance or Guidance(), []
    if status.suggestion and (others := [w for w in status.waiting_for if "suggestion" not in w]):
        lines += _wrapped("", f"Waiting for {'; '.join(others)}", columns, 1)
    if verdict := guidance.verdict:
        which = "Last" if verdict.episode == status.episode and not status.step else "Earlier"
        text = "; ".join([f"{which} episode: {verdict.verdict.upper()}", *verdict.findings])
        lines += _wrapped(
            _VERDICTS[verdict.verdict], text, columns, 1 + (verdict.verdict == "fail")
        )
    if status.step:
        following = [f"Next: {status.next_instruction}"] if status.next_instruction else []
        texts = following or [line for line in briefing_lines(status) if line.startswith("Success")]
        return [line for text in texts for line in _wrapped("", text, columns, 1)] + lines
    if status.conditions:
        lines += _wrapped("1", f"Now: {listed(status.conditions)}", columns, 2)
    lines += [line for text in briefing_lines(status) for line in _wrapped("", text, columns, 2)]
    if guidance.task == status.task:
        progress = [_quota(quota) for quota in guidance.progress]
        if guidance.failure_share is not None and (band := guidance.failure_band):
            progress.insert(
                1, f"failures {guidance.failure_share:.0%} ({band[0]:.0%}-{band[1]:.0%})"
            )
        unbroken = (each.replace(" ", _UNBROKEN) for each in progress)
        lines += _wrapped("2", "   ".join(unbroken), columns, 2)
    return lines


def _help(view: View, status: Status, columns: int) -> list[Line]:
    lines: list[Line] = []
    if view.pedals:
        cell = min(26, (columns - 6) // len(view.pedals))
        does = [status.buttons.get(binding, ("", "")) for binding in view.pedals]
        for style, label, cells in (
            ("2", "", view.pedals),
            ("1", "tap", [tap or "-" for tap, _ in does]),
            ("", "hold", [hold or "-" for _, hold in does]),
        ):
            lines.append((style, f"{label:6}" + "".join(each.center(cell) for each in cells)))
    if view.typing is not None:
        return [*lines, ("1;7", f"Say (Enter sends, Esc cancels): {view.typing[32 - columns :]}_")]
    key_of = {binding: key for key, binding in reversed(list(view.keys.items()))}
    names = {" ": "space", "\n": "enter", "\t": "tab"}
    does_now = {binding: tap for binding, (tap, _) in status.buttons.items() if binding != "solo"}
    offered = {hold for _, hold in status.buttons.values()}
    does_now |= {"discard": "discard" if offered & {"discard", "discard last"} else ""}
    if status.step:
        does_now["skip"] = status.buttons.get("advance", ("", ""))[1]
        does_now |= {"abort": "give up", "intervene": "intervene", "type": "say"}
    elif status.arms:
        does_now["engage"] = "engage"
    if status.step or status.arms:
        does_now["stop"] = "stop"
    keys = [
        f"[{names.get(key_of[binding], key_of[binding])}] {text}".replace(" ", _UNBROKEN)
        for binding, text in does_now.items()
        if text and binding in key_of
    ]
    return lines + [("2", line) for line in textwrap.wrap("  ".join(keys), max(8, columns - 2))[:2]]


def layout(view: View, columns: int, height: int) -> list[Line]:
    """Exactly `height` lines. In a small window the letters shrink first; alerts always stay."""
    status = view.status or Status(state="waiting", prompt="Starting")
    band = _BANDS[status.state]
    body = _wrapped(f"1;{band}", status.prompt, columns, 2)
    if status.state == "awaiting_cause":
        causes = (
            f"{n} {f'[{cause}]' if cause == status.shown_cause else cause}"
            for n, cause in enumerate(status.causes, 1)
        )
        body += _wrapped(band, "   ".join(causes), columns, 2)
    alerts = [line for each in status.alerts for line in _wrapped("1;97;45", each, columns, 2)]
    if len(alerts) > 4:
        alerts[3:] = [("1;97;45", f"and more: {len(status.alerts)} alerts in all, in the log")]
    foot = [*alerts, ("", _facts(status)), ("1", view.note), *_help(view, status, columns)]
    foot[len(alerts) : len(alerts)] = _guidance(view, status, columns)[
        : max(0, height - len(body) - len(foot) - 1)
    ]
    room = height - len(body) - len(foot)
    headline = _headline(status)
    first_word = re.sub(r"[ _-][^?]*", "", headline)
    letters = (
        large(headline, columns - 2, room - 1)
        or large(first_word, columns - 2, room - 1)
        or [headline.upper()]
    )
    spare = max(0, room - len(letters))
    gap = [(band, "")]
    head = gap * ((spare + 2) // 3) + [(band, row) for row in letters] + gap * ((spare + 1) // 3)
    return [*head, *body, *gap * (spare // 3), *foot][:height]


class Panel:
    """Gives what to write to the terminal: nothing when nothing changed."""

    def __init__(self) -> None:
        self._size: tuple[int, int] | None = None
        self._frame = ""

    def draw(self, view: View, columns: int, rows: int) -> str:
        height = max(1, min(_HEIGHT, rows - 3))
        top = rows - height
        frame = "".join(
            f"\x1b[{top + n};1H\x1b[0;{style or 0}m{_centred(text, columns)}"
            for n, (style, text) in enumerate(layout(view, columns, height), 1)
        )
        if (frame, (columns, rows)) == (self._frame, self._size):
            return ""
        room = ""
        if (columns, rows) != self._size:
            # Scroll the log up to make room, and keep its scrolling above the panel.
            room = "\x1b7\x1b[r\x1b8\x1b[J" + "\n" * height + f"\x1b[{height}A"
            room += f"\x1b7\x1b[1;{max(2, top)}r\x1b8\x1b[?25l"
        self._size, self._frame = (columns, rows), frame
        return f"{room}\x1b7\x1b[?7l{frame}\x1b[0m\x1b[?7h\x1b8"
