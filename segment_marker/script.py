"""A task as the operator meets it: its words, its segments and the ways through them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from segment_marker.messages import Briefing


@dataclass(frozen=True)
class Step:
    name: str
    instruction: str
    optional: bool = False
    again: int | None = None
    """The step that begins another round after this one, until the operator moves on."""


@dataclass(frozen=True)
class Script:
    """One task under one set of conditions. Counted repeats are written out in `steps`."""

    task: str
    instruction: str
    steps: tuple[Step, ...]
    causes: tuple[str, ...] = ()
    conditions: Mapping[str, str] = field(default_factory=dict)
    briefing: Briefing | None = None
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each placeholder that is still unfilled, and the values that it can take."""
    protocol: dict[str, Any] | None = None
    """What it was made from. The start mark carries it to the recorder."""

    def ways(self, position: int) -> list[int | None]:
        """The steps that may follow one, in the order that they are offered. None is the end."""
        ways: list[int | None] = []
        for index in range(position, len(self.steps)):
            step = self.steps[index]
            if index > position:
                ways.append(index)
                if not step.optional:
                    break
            for earlier in range(index + 1 if step.again is None else step.again, index + 1):
                ways.append(earlier)
                if not self.steps[earlier].optional:
                    break
        else:
            ways.append(None)
        # Passing over an optional segment passes over its further rounds too.
        first: dict[Step | None, int | None] = {}
        for way in ways[:-1]:
            first.setdefault(None if way is None else self.steps[way], way)
        return [*first.values(), ways[-1]]
