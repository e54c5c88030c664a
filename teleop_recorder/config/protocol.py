"""campaign.yaml: the tasks, their language, failure causes and conditions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from segment_marker.errors import TeleopError, suggest
from segment_marker.messages import Briefing
from segment_marker.script import Script, Step
from segment_marker.settings import (
    Choices,
    Name,
    Problem,
    Settings,
    Text,
    clean_text,
    reject,
    shorthand,
)
from teleop_recorder.config.quality import Quality
from teleop_recorder.config.quotas import Quotas, Reviewers, Share
from teleop_recorder.config.require import Required

_PLACEHOLDER = re.compile(r"\{\s*([^{}]*?)\s*\}")
MAX_STEPS = 1000


def _rounds(value: Any) -> Any:
    text = str(value).strip().lower()
    if text != "any" and not (re.fullmatch(r"[0-9]{1,4}", text) and 1 <= int(text) <= MAX_STEPS):
        raise ValueError(f"should be a count from 1 to {MAX_STEPS}, or any, not {text[:80]!r}")
    return text if text == "any" else int(text)


class SegmentPlan(Settings):
    name: Text
    instruction: Text
    optional: bool = False
    repeat: Annotated[int | Literal["any"], BeforeValidator(_rounds)] = 1
    """How many rounds in all; with `any`, until the operator moves on."""
    repeat_from: Text | None = None
    """The earlier segment that each round begins with."""


class Target(Settings):
    episodes: int | None = Field(default=None, gt=0)
    hours: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _one_unit(self) -> Any:
        if (self.episodes is None) == (self.hours is None):
            raise ValueError("give either episodes or hours")
        return self


class Task(Settings):
    instruction: Text
    start_state: Text | None = None
    success: Text | None = None
    reset: Text | None = None
    target: Annotated[Target, shorthand("episodes")] | None = None
    segments: Annotated[tuple[SegmentPlan, ...], Field(max_length=MAX_STEPS)] = ()

    @field_validator("segments")
    @classmethod
    def _can_be_followed(cls, plans: tuple[SegmentPlan, ...]) -> tuple[SegmentPlan, ...]:
        _steps(plans)
        return plans

    def texts(self) -> dict[tuple[str | int, ...], str]:
        """All that can hold a placeholder, by its keys."""
        own = {key: getattr(self, key) for key in ("instruction", *Briefing.model_fields)}
        texts: dict[tuple[str | int, ...], str] = {(k,): text for k, text in own.items() if text}
        for number, plan in enumerate(self.segments):
            texts["segments", number, "instruction"] = plan.instruction
        return texts


def _steps(plans: Sequence[SegmentPlan]) -> list[Step]:
    steps: list[Step] = []
    problems: list[Problem] = []
    unrepeated: dict[str, int] = {}
    for number, plan in enumerate(plans):
        unrepeated[plan.name] = len(steps)
        steps.append(Step(plan.name, plan.instruction, plan.optional))
        if plan.optional and not number:
            problems.append(((0, "optional"), "the first segment starts every episode"))
        if plan.repeat == 1:
            if plan.repeat_from:
                problems.append(((number, "repeat_from"), "needs repeat: a count over 1, or any"))
            continue
        first = unrepeated.get(plan.repeat_from or plan.name)
        if first is None:
            hint = suggest(str(plan.repeat_from), unrepeated)
            text = f"should name an earlier segment that is in no other repeat; {hint}"
            problems.append(((number, "repeat_from"), text))
        elif plan.repeat == "any":
            steps[-1] = replace(steps[-1], again=first)
        else:
            steps += steps[first:] * (plan.repeat - 1)
        if len(steps) > MAX_STEPS:
            problems.append(((number, "repeat"), f"makes over the limit of {MAX_STEPS} segments"))
            break
        unrepeated = {}
    reject(problems)
    return steps


class Eval(Settings):
    share: Annotated[Share, Field(lt=1)]
    by: Text = "episode"


class Protocol(Settings):
    name: Text
    conditions: dict[Name, Annotated[Choices, Field(min_length=1)]] = {}
    tasks: Annotated[dict[Name, Task], Field(min_length=1)]
    failure_causes: Choices = ()
    eval: Eval | None = None
    quotas: Quotas = Field(default_factory=Quotas)
    reviewers: Reviewers = {}
    quality: Quality = Field(default_factory=Quality)
    require: Required = ()

    @field_validator("tasks")
    @classmethod
    def _placeholders_exist(cls, tasks: dict[str, Task], info: ValidationInfo) -> dict[str, Task]:
        if (conditions := info.data.get("conditions")) is None:
            return tasks
        problems: list[Problem] = []
        for name, task in tasks.items():
            problems += [
                ((name, *keys), f"{{{key}}} is not a condition; {suggest(key, conditions)}")
                for keys, text in task.texts().items()
                for key in _PLACEHOLDER.findall(text)
                if key not in conditions
            ]
        reject(problems)
        return tasks

    @field_validator("quotas")
    @classmethod
    def _quotas_name_what_exists(cls, quotas: Quotas, info: ValidationInfo) -> Quotas:
        if {"conditions", "tasks"} <= info.data.keys():
            reject(list(quotas.problems(info.data["conditions"], info.data["tasks"])))
        return quotas

    @field_validator("eval")
    @classmethod
    def _group_exists(cls, split: Eval | None, info: ValidationInfo) -> Eval | None:
        if split is None or "conditions" not in info.data:
            return split
        groups = ["episode", "operator", "day", *info.data["conditions"]]
        try:
            if groups.count(by := choose("group", split.by, groups)) > 1:
                raise TeleopError(f"{by} is also the name of a condition: rename that")
        except TeleopError as error:
            reject([(("by",), str(error))])
        return split.model_copy(update={"by": by})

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
        script = self.draft(task_name, conditions)
        # A bag that is imported was not made from the briefing, so that may stay unfilled.
        said = [script.instruction, *(step.instruction for step in script.steps)]
        for key, values in script.missing.items():
            if any(key in _PLACEHOLDER.findall(text) for text in said):
                raise TeleopError(
                    f"task {script.task} needs the condition {{{key}}}: give {key}=VALUE, "
                    f"one of {', '.join(values)}"
                )
        return script

    def draft(self, task_name: str, conditions: Mapping[str, str]) -> Script:
        """As `script`, but an unfilled placeholder stays as it is, and is listed as missing."""
        name = choose("task", task_name, self.tasks)
        task = self.tasks[name]

        def filled(text: str) -> str:
            return _PLACEHOLDER.sub(lambda found: conditions.get(found[1], found[0]), text)

        plans = task.segments or (SegmentPlan(name=name, instruction=task.instruction),)
        briefing = {k: filled(text) for k in Briefing.model_fields if (text := getattr(task, k))}
        keys = [key for text in task.texts().values() for key in _PLACEHOLDER.findall(text)]
        others = {"tasks": self.tasks.keys() - {name}}
        return Script(
            name,
            filled(task.instruction),
            tuple(replace(step, instruction=filled(step.instruction)) for step in _steps(plans)),
            self.failure_causes,
            dict(conditions),
            Briefing(**briefing) if briefing else None,
            {key: self.conditions[key] for key in keys if key not in conditions},
            self.model_dump(mode="json", exclude_none=True, exclude=others),
        )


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
