"""A test on one field of a message, such as `button_upper`, `axes.5<-0.5` or `data==start`."""

import math
import re
from dataclasses import dataclass
from typing import Any

from segment_marker.errors import TeleopError, suggest

ANY_MESSAGE = "*"
_PATTERN = re.compile(r"([A-Za-z_]\w*(?:\.\w+)*)\s*(?:(<|>|==)\s*(.+))?", re.ASCII)
_HYSTERESIS = 0.1
"""The share of a threshold by which a value must fall back, so that a trigger cannot chatter."""


@dataclass(frozen=True)
class FieldTest:
    path: tuple[str, ...]
    """Empty when every message is a press."""
    operator: str = ""
    value: str = ""

    @classmethod
    def parse(cls, text: str) -> "FieldTest":
        text = text.strip()
        if text == ANY_MESSAGE:
            return cls(())
        if re.fullmatch(r"\d{1,4}", text, re.ASCII):
            return cls(("buttons", str(int(text))))
        found = len(text) <= 200 and _PATTERN.fullmatch(re.sub(r"\[(\d+)\]", r".\1", text))
        if not found:
            raise ValueError(
                f"{text[:80]!r} is not a button: write a number, a field such as button_upper, "
                "or a test such as axes.5<-0.5 or data==start"
            )
        test = cls(tuple(found[1].split(".")), found[2] or "", found[3] or "")
        if test.operator in ("<", ">") and not math.isfinite(_number(test.value)):
            raise ValueError(f"{test.value!r} is not a number")
        return test

    def __str__(self) -> str:
        return ".".join(self.path) + self.operator + self.value or ANY_MESSAGE

    def read(self, message: Any) -> Any:
        """The field's value; None when an array is too short for it."""
        value = message
        for part in self.path:
            if hasattr(value, "get_fields_and_field_types"):
                fields = value.get_fields_and_field_types()
                if part not in fields:
                    kind = type(value).__name__
                    raise TeleopError(f"{kind} has no field {part!r}; {suggest(part, fields)}")
                value = getattr(value, part)
            elif part.isdigit() and hasattr(value, "__len__") and not isinstance(value, str):
                if int(part) >= len(value):
                    return None
                value = value[int(part)]
            else:
                raise TeleopError(f"{self} leads nowhere at {part!r}")
        return value[0] if isinstance(value, bytes) and len(value) == 1 else value

    def holds(self, value: Any, was_down: bool) -> bool:
        if not self.path or value is None:
            return not self.path
        if isinstance(value, str) and self.operator == "==":
            return value.strip() == self.value
        if isinstance(value, str):
            raise TeleopError(f"{self} is text: compare it, as in {'.'.join(self.path)}==start")
        if not math.isfinite(number := _number(value, strict=self)):
            return was_down
        if self.operator == "==":
            return number == _number({"true": 1, "false": 0}.get(self.value.lower(), self.value))
        limit = _number(self.value) if self.operator else 0.5
        excess = limit - number if self.operator == "<" else number - limit
        return excess > (-abs(limit) * _HYSTERESIS if was_down else 0)


def _number(value: Any, strict: FieldTest | None = None) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        if strict:
            raise TeleopError(f"{strict} is not a single number or flag") from None
        return math.nan
