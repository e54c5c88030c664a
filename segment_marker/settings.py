"""The base of everything users configure: frozen, strict about keys, helpful about typos."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from segment_marker.errors import suggest

Problem = tuple[tuple[str | int, ...], str]
"""The keys that lead to a value, and what is wrong with it."""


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
                keys = [field.alias or name for name, field in cls.model_fields.items()]
                return f"unknown key; {suggest(str(error['loc'][-1]), keys)}"
            case "missing":
                return "is required"
            case "literal_error":
                choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
                return f"{given!r} is not a choice; {suggest(str(given), choices)}"
            case "value_error":
                return str(error["ctx"]["error"])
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


def clean_text(text: str) -> str:
    """One line, with accents in one form, so that text that looks the same is the same."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if not text:
        raise ValueError("must not be empty")
    if len(text) > 2000:
        raise ValueError("is longer than the limit of 2000 characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise ValueError("must not contain control characters")
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", text):
        raise ValueError(f"{text!r} is not a name: use up to 64 letters, digits, '_' and '-'")
    return text


def is_ros_name(text: str) -> bool:
    return len(text) <= 240 and bool(re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", text, re.A))


def _topic(text: str) -> str:
    if not is_ros_name(text):
        raise ValueError(f"{text!r} is not a ROS topic name, such as /wrist/image_raw")
    return text


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
"""For a Literal whose choices are all lower case."""

Text = Annotated[str, AfterValidator(clean_text)]
Name = Annotated[Text, AfterValidator(_name)]
Topic = Annotated[str, AfterValidator(str.strip), AfterValidator(_topic)]
