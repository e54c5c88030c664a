"""campaign.yaml's `quotas` and `reviewers`."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from segment_marker.errors import suggest
from segment_marker.settings import AnyCase, Name, Problem, Settings, Text

MAX_CELLS = 10_000
Expertise = Literal["annotator", "task_expert", "engineer"]

_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Names = Annotated[tuple[Name, ...], _OneOrMore]
Reviewers = dict[Text, Annotated[tuple[Annotated[Expertise, AnyCase], ...], _OneOrMore]]


def _percent(value: Any) -> Any:
    found = re.fullmatch(r"([0-9]+(\.[0-9]+)?) ?%", str(value))
    return float(found[1]) / 100 if found else value


Share = Annotated[float, BeforeValidator(_percent), Field(ge=0, le=1)]


class CellTarget(Settings):
    """So many `episodes` of each task in each combination of `over`, under `where`."""

    over: Names = ()
    where: dict[Name, Text] = {}
    episodes: int = Field(ge=1, le=10**6)
    tasks: Names = ()
    """Empty for every task."""

    @model_validator(mode="after")
    def _names_conditions(self) -> "CellTarget":
        keys = [*self.over, *self.where]
        if not keys:
            raise ValueError("needs `over` or `where`; a whole task's count is its own `target`")
        if len(set(keys)) < len(keys):
            raise ValueError("names a condition twice")
        return self


class Quotas(Settings):
    targets: Annotated[tuple[CellTarget, ...], Field(max_length=100)] = ()
    slow: Names | None = None
    """The conditions that take long to change, slowest first."""
    stay: int = Field(default=20, ge=1)
    """Episodes under one value of a slow condition before an emptier cell may end it."""
    failure_band: tuple[Share, Share] = (0.15, 0.25)
    stage_failures: bool = True

    @field_validator("failure_band")
    @classmethod
    def _in_order(cls, band: tuple[float, float]) -> tuple[float, float]:
        if band[0] > band[1]:
            raise ValueError("should be the lowest share, then the highest")
        return band

    def slow_among(self, conditions: Collection[str]) -> Sequence[str]:
        usual = [name for name in ("scene", "layout", "lighting") if name in conditions]
        return usual if self.slow is None else self.slow

    def problems(
        self, conditions: Mapping[str, Sequence[str]], tasks: Collection[str]
    ) -> Iterator[Problem]:
        """The names that the rest of the campaign does not have."""

        def unknown(what: str, names: Collection[str], known: Collection[str]) -> list[str]:
            return [f"unknown {what} {n!r}; {suggest(n, known)}" for n in names if n not in known]

        yield from ((("slow",), text) for text in unknown("condition", self.slow or (), conditions))
        for number, each in enumerate(self.targets):
            texts = unknown("condition", [*each.over, *each.where], conditions)
            if not texts and math.prod(len(conditions[key]) for key in each.over) > MAX_CELLS:
                texts.append(f"has more than the limit of {MAX_CELLS} combinations")
            for key in each.where.keys() & conditions.keys():
                texts += unknown(key, [each.where[key]], conditions[key])
            texts += unknown("task", each.tasks, tasks)
            yield from ((("targets", number), text) for text in texts)
