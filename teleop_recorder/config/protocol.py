"""campaign.yaml: the tasks, their language, failure causes and conditions."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from segment_marker.errors import TeleopError, suggest
from segment_marker.machine import Script, Step
from segment_marker.settings import Name, Problem, Settings, Text, clean_text, reject

_PLACEHOLDER = re.compile(r"\{\s*([^{}]*?)\s*\}")


class SegmentPlan(Settings):
    name: Text
    instruction: Text


class Task(Settings):
    instruction: Text
    segments: tuple[SegmentPlan, ...] = ()


class Eval(Settings):
    share: float = Field(ge=0, lt=1)
    by: Text = "episode"


class Protocol(Settings):
    name: Text
    conditions: dict[Name, Annotated[tuple[Text, ...], Field(min_length=1)]] = {}
    tasks: Annotated[dict[Name, Task], Field(min_length=1)]
    failure_causes: tuple[Text, ...] = ()
    eval: Eval | None = None

    @field_validator("tasks")
    @classmethod
    def _placeholders_exist(cls, tasks: dict[str, Task], info: ValidationInfo) -> dict[str, Task]:
        if (conditions := info.data.get("conditions")) is None:
            return tasks
        problems: list[Problem] = []
        for name, task in tasks.items():
            texts: dict[tuple[str | int, ...], str] = {(name,): task.instruction}
            texts |= {(name, "segments", n): s.instruction for n, s in enumerate(task.segments)}
            problems += [
                (
                    (*keys, "instruction"),
                    f"{{{key}}} is not a condition; {suggest(key, conditions)}",
                )
                for keys, text in texts.items()
                for key in _PLACEHOLDER.findall(text)
                if key not in conditions
            ]
        reject(problems)
        return tasks

    @field_validator("eval")
    @classmethod
    def _group_exists(cls, split: Eval | None, info: ValidationInfo) -> Eval | None:
        if split is None or "conditions" not in info.data:
            return split
        groups = ["episode", "operator", "day", *info.data["conditions"]]
        try:
            return split.model_copy(update={"by": choose("group", split.by, groups)})
        except TeleopError as error:
            reject([(("by",), str(error))])
        return split

    def read_conditions(self, pairs: Iterable[str]) -> dict[str, str]:
        """Check `key=value` pairs against the campaign, and give them its spelling."""
        chosen: dict[str, str] = {}
        for pair in pairs:
            key, equals, value = pair.partition("=")
            if not equals:
                raise TeleopError(f"condition {pair!r} should look like key=value")
            key = choose("condition", key, self.conditions)
            value = choose(key, value, self.conditions[key])
            if chosen.setdefault(key, value) != value:
                raise TeleopError(f"condition {key} is given as both {chosen[key]!r} and {value!r}")
        return chosen

    def script(self, task_name: str, conditions: Mapping[str, str]) -> Script:
        """The task with its conditions filled in. A task with no segments is one segment."""
        name = choose("task", task_name, self.tasks)
        task = self.tasks[name]

        def value_of(placeholder: re.Match[str]) -> str:
            key = placeholder[1]
            if key not in conditions:
                raise TeleopError(
                    f"task {name} needs the condition {{{key}}}: give {key}=VALUE, "
                    f"one of {', '.join(self.conditions[key])}"
                )
            return conditions[key]

        plans = task.segments or (SegmentPlan(name=name, instruction=task.instruction),)
        steps = tuple(Step(p.name, _PLACEHOLDER.sub(value_of, p.instruction)) for p in plans)
        instruction = _PLACEHOLDER.sub(value_of, task.instruction)
        return Script(name, instruction, steps, self.failure_causes, dict(conditions))


def choose(what: str, given: str, choices: Iterable[str]) -> str:
    """The choice that `given` names, whatever its letter case."""
    choices = list(choices)
    try:
        text = clean_text(given)
    except ValueError as error:
        raise TeleopError(f"{what} {error}") from None
    if text in choices:
        return text
    for choice in choices:
        if choice.casefold() == text.casefold():
            return choice
    raise TeleopError(f"unknown {what} {text!r}; {suggest(text, choices)}")
