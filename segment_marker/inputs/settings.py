"""The `inputs` section of a rig file."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, model_validator

from segment_marker.actions import read_binding
from segment_marker.inputs.fields import ANY_MESSAGE, FieldTest
from segment_marker.inputs.keycodes import key_code, key_name
from segment_marker.settings import AnyCase, Problem, Settings, Text, Topic, beside_file, reject

JOY_TYPE = "sensor_msgs/msg/Joy"
DEFAULT_BINDINGS = {
    "pedal": {"A": "advance", "B": "fail", "C": "undo"},
    "joy": {"buttons.0": "advance", "buttons.1": "fail", "buttons.2": "undo"},
    # a, b and c are what a pedal types when it could not be grabbed.
    "keyboard": {
        **{" ": "advance", "f": "fail", "u": "undo", "a": "advance", "b": "fail", "c": "undo"},
        **{"X": "abort", "D": "discard", "E": "engage", "s": "stop", "S": "stop", "i": "intervene"},
        "n": "skip",
    },
}
TYPE_KEY = "t"
_KEYS_OF = {
    "pedal": ("name", "usb_id", "path"),
    "joy": ("topic",),
    "topic": ("topic", "message_type", "action", "pulse"),
    "keyboard": (),
}


def _usb_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{4}:[0-9a-fA-F]{4}", text):
        raise ValueError(f"{text[:80]!r} is not a USB id, such as 3553:b001 from lsusb")
    return text.lower()


def _message_type(text: str) -> str:
    if not (found := re.fullmatch(r"([a-z]\w*)/(?:msg/)?([A-Z]\w*)", text, re.ASCII)):
        raise ValueError(f"{text[:80]!r} is not a message type, such as std_msgs/msg/Bool")
    return f"{found[1]}/msg/{found[2]}"


def _terminal_key(text: str) -> str:
    key = {"space": " ", "enter": "\n", "tab": "\t"}.get(text.lower(), text)
    if len(key) != 1 or not (key.isascii() and (key.isprintable() or key.isspace())):
        raise ValueError(f"{text[:80]!r} is not a key: write one character, space, enter or tab")
    if key == TYPE_KEY:
        raise ValueError("this key begins a typed interjection")
    return key


_BUTTON_OF: dict[str, Callable[[str], str]] = {
    "pedal": lambda text: key_name(key_code(text)),
    "joy": lambda text: str(FieldTest.parse(text)),
    "topic": lambda text: str(FieldTest.parse(text)),
    "keyboard": _terminal_key,
}
Binding = Annotated[str, AfterValidator(read_binding)]


class Input(Settings):
    type: Annotated[Literal["pedal", "joy", "topic", "keyboard"], AnyCase]
    enabled: bool = True
    bindings: dict[Annotated[str, BeforeValidator(str)], Binding] = {}
    name: Text | None = None
    usb_id: Annotated[str, AfterValidator(_usb_id)] | None = None
    path: Annotated[str, AfterValidator(beside_file)] | None = None
    topic: Topic | None = None
    message_type: Annotated[str, AfterValidator(_message_type)] | None = None
    action: Binding | None = None
    """For a topic that is one button, such as a Bool or an Empty."""
    pulse: bool = False
    """Each matching message is a tap, for a publisher that reports no release."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Any:
        foreign = {key for keys in _KEYS_OF.values() for key in keys} - set(_KEYS_OF[self.type])
        problems: list[Problem] = [
            ((key,), f"does not apply to a {self.type} input")
            for key in sorted(foreign)
            if getattr(self, key)
        ]
        if self.type == "topic" and not self.topic:
            problems.append((("topic",), "is required"))
        if self.type == "topic" and bool(self.action) == bool(self.bindings):
            problems.append(((), "give either action, for a Bool or Empty topic, or bindings"))
        seen: dict[str, str] = {}
        for key in self.bindings:
            try:
                button = _BUTTON_OF[self.type](key)
                if self.type == "joy" and not re.match(r"(buttons|axes)\.\d+($|[<>=])", button):
                    raise ValueError("is not on a Joy: write a number, or a test like axes.5<-0.5")
                if seen.setdefault(button, key) != key:
                    raise ValueError(f"is the same button as {seen[button]!r}")
            except ValueError as error:
                problems.append((("bindings", key), str(error)))
        reject(problems)
        return self

    @property
    def buttons(self) -> dict[str, str]:
        """Each button in its one spelling, and its binding. A keyboard keeps its default keys."""
        if self.action:
            return {ANY_MESSAGE: self.action}
        own = {_BUTTON_OF[self.type](key): action for key, action in self.bindings.items()}
        defaults = DEFAULT_BINDINGS.get(self.type, {})
        return defaults | own if self.type == "keyboard" or not own else own

    @property
    def topics(self) -> tuple[str, ...]:
        """What it listens to; these are recorded too."""
        listens = self.enabled and self.type in ("joy", "topic")
        return (self.topic or "/joy",) if listens else ()

    @property
    def causes(self) -> set[str]:
        """The NAME of each `cause:NAME` that is bound."""
        actions = (action.partition(":") for action in self.buttons.values())
        return {name for action, _, name in actions if action == "cause"}
