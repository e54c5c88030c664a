"""The one expected error, and the wording that helps to fix it."""

from collections.abc import Iterable
from difflib import get_close_matches


class TeleopError(Exception):
    """Bad input or an unmet requirement. Commands print the message and exit with 2."""


def suggest(value: str, choices: Iterable[str]) -> str:
    """The end of a message about a wrong `value`: the nearest choice, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(value.casefold()[:200], by_folded, n=1)
    if close:
        return f"did you mean {by_folded[close[0]]!r}?"
    return f"choose from {', '.join(by_folded.values())}" if by_folded else "there are none"


def printable(line: str) -> str:
    """Text from bags, files, devices and other nodes must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
