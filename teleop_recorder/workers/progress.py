"""How long work says how far it has got."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Is told the stage, and how much of how much is done."""


def quietly(*_: object) -> None:
    pass
