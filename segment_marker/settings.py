"""The base of everything users configure: frozen, strict about keys, helpful about typos."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from segment_marker.errors import suggest

MAX_TEXT = 2000
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
"""Pasted from web pages, and meaningless in any script."""

Keys = tuple[str | int, ...]
Problem = tuple[Keys, str]
"""The keys that lead to a value, and what is wrong with it."""


class Blank(str):
    """Nothing, `~` or `null` in a file: a setting takes its default, and elsewhere it is text."""


def reject(problems: Sequence[Problem]) -> None:
    """From inside a validator, report every problem at its own key."""
    if problems:
        errors = [
            InitErrorDetails(
                type=PydanticCustomError("setting", "{text}", {"text": text}), loc=keys, input=None
            )
            for keys, text in problems
        ]
        raise ValidationError.from_exception_data("settings", errors)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _in_plain_words(cls, value: Any, handler: Callable[[Any], Any]) -> Any:
        if isinstance(value, dict):
            known = cls.model_fields
            value = {k: v for k, v in value.items() if not (isinstance(v, Blank) and k in known)}
        try:
            return handler(value)
        except ValidationError as error:
            reject([(each["loc"], cls._explain(each)) for each in error.errors()])

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        given = error["input"]
        match error["type"]:
            case "setting":
                return error["msg"]
            case "extra_forbidden":
                return f"unknown key; {suggest(str(error['loc'][-1]), cls.model_fields)}"
            case "missing":
                return "is required"
            case "literal_error":
                choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
                return f"{str(given)[:80]!r} is not a choice; {suggest(str(given), choices)}"
            case "value_error":
                return str(error["ctx"]["error"])
            case _ if isinstance(given, Blank):
                return "has no value"
            case "too_long" | "too_short":
                bound = "at most" if "max_length" in error["ctx"] else "at least"
                count = error["ctx"].get("max_length", error["ctx"].get("min_length"))
                expected = f"should have {bound} {count} {'entry' if count == 1 else 'entries'}"
            case "string_type" if isinstance(given, dict):
                expected = "should be text; quote it if it begins with '{' or holds ': '"
            case "model_type" | "dict_type":
                expected = "should be a mapping of keys to values"
            case "tuple_type":
                expected = "should be a list"
            case _:
                expected = re.sub(r"^\w+ should", "should", error["msg"]).partition(", unable")[0]
        return f"{expected}, not {given[:80]!r}" if isinstance(given, str) else expected


def one_of(*choices: str) -> BeforeValidator:
    """Accept a fixed choice in any letter case, and give its proper spelling."""
    proper = {choice.casefold(): choice for choice in choices}
    return BeforeValidator(lambda v: proper.get(v.casefold(), v) if isinstance(v, str) else v)


def shorthand(key: str) -> BeforeValidator:
    """Let a lone value stand for `{key: value}`."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def beside_file(path: str, info: ValidationInfo) -> str:
    """A path is relative to the file that names it."""
    folder = (info.context or {}).get("folder", Path())
    return str(folder / os.path.expanduser(path))  # noqa: PTH111 (Path's raises on ~nobody)


def clean_text(text: str) -> str:
    """One line, with accents in one form, so that text that looks the same is the same."""
    text = unicodedata.normalize("NFC", " ".join(text.translate(_INVISIBLE).split()))
    if not text:
        raise ValueError("must not be empty")
    if len(text) > MAX_TEXT:
        raise ValueError(f"is longer than the limit of {MAX_TEXT} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise ValueError("must not contain control characters")
    return text


def _name(text: str) -> str:
    # To `re`, the vowel signs of Hindi or Thai are no letters.
    letters = "".join(each for each in text if not unicodedata.category(each).startswith("M"))
    if len(text) > 64 or not re.fullmatch(r"\w[\w-]*", letters):
        raise ValueError(f"{text[:80]!r} is not a name: use up to 64 letters, digits, '_' and '-'")
    return text


def is_ros_name(text: str) -> bool:
    return len(text) <= 240 and bool(re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", text, re.A))


def _topic(text: str) -> str:
    if not is_ros_name(text):
        raise ValueError(f"{text[:80]!r} is not a ROS topic name, such as /wrist/image_raw")
    return text


def _distinct(texts: tuple[str, ...]) -> tuple[str, ...]:
    firsts: dict[str, int] = {}
    for number, text in enumerate(texts):
        if firsts.setdefault(text.casefold(), number) != number:
            raise ValueError(f"{text!r} appears twice")
    return texts


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
"""For a Literal whose choices are all lower case."""

Text = Annotated[str, AfterValidator(clean_text)]
Choices = Annotated[tuple[Text, ...], AfterValidator(_distinct)]
"""Texts to choose from. They are chosen in any letter case, so they must differ by more."""
Name = Annotated[Text, AfterValidator(_name)]
Topic = Annotated[str, AfterValidator(str.strip), AfterValidator(_topic)]
