"""What can be bound to a button, and what a tap and a hold of it mean in each state."""

from segment_marker.errors import suggest
from segment_marker.messages import State
from segment_marker.settings import clean_text

ACTIONS = ("advance", "fail", "abort", "undo", "discard", "intervene", "engage", "stop", "skip")
SOLO = "solo"
IN_EPISODE: tuple[State, ...] = ("recording", "recovering")


def read_binding(text: str) -> str:
    """An action, `solo` or `cause:NAME`, in its proper spelling."""
    word, colon, cause = (part.strip() for part in text.partition(":"))
    if word.lower() == "cause" and cause:
        return f"cause:{clean_text(cause)}"
    if word.lower() in (*ACTIONS, SOLO) and not colon:
        return word.lower()
    choices = (*ACTIONS, SOLO, "cause:NAME")
    raise ValueError(f"{text[:80]!r} is not an action; {suggest(text, choices)}")


def meaning(binding: str, state: State, choice: bool = False) -> tuple[str, str | None]:
    """The action of a tap, and that of a hold if there is one.

    With `choice` there is a segment to skip or, between episodes, an offer to decline.
    """
    running = state in IN_EPISODE
    match binding:
        case "advance" if running:
            return binding, "skip" if choice else None
        case "advance":
            return binding, "engage"
        case "fail":
            return binding, "abort" if running else "stop"
        case "undo":
            return binding, "discard"
        case "solo":
            return "advance", "fail" if running or choice or state == "awaiting_cause" else "engage"
    return binding, None
