"""YAML from anywhere, refused before it is built if it would be too deep or too large."""

from collections.abc import Iterator
from typing import Any

import yaml

MAX_DEPTH = 32
_TOO_DEEP = f"it is nested past the limit of {MAX_DEPTH} levels"

# libyaml is ten times as fast, and takes a tab for a space wherever YAML allows one.
Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class PastLimit(yaml.YAMLError):
    pass


def check_limits(content: bytes | str, most_values: int) -> None:
    """An alias counts as all that it stands for. Too deep a file would crash libyaml's builder."""
    values = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in _events(content):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            # An alias inside its own anchor has no end.
            values, sizes[event.anchor] = values + 1, most_values
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.NodeEvent):
            values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(unclosed) > MAX_DEPTH:
            raise PastLimit(_TOO_DEEP)
        if values > most_values:
            raise PastLimit(f"it has over the limit of {most_values} keys and values")


def _events(content: bytes | str) -> Iterator[yaml.Event]:
    try:
        yield from yaml.parse(content, Loader)
    except yaml.MarkedYAMLError as error:
        # Newer builds of libyaml read ahead to a limit of their own.
        if "nesting depth" in str(error.problem):
            raise PastLimit(_TOO_DEEP) from None
        raise


def read_yaml(content: bytes | str, most_values: int) -> Any:
    """For what programs write. Raises YAMLError."""
    check_limits(content, most_values)
    return yaml.load(content, Loader)
