"""Read a value out of any message by a dotted path, such as `twist.linear.x` or `buttons.4`."""

import re
from typing import Any

from segment_marker.errors import TeleopError


def read_field(message: Any, path: str) -> Any:
    """An index may be written `axes.2` or `axes[2]`."""
    value = message
    for step in re.sub(r"\[(\d+)\]", r".\1", path).split("."):
        try:
            if step.startswith("_"):
                raise AttributeError(step)
            value = value[int(step)] if step.isdecimal() else getattr(value, step)
        except (AttributeError, LookupError, TypeError):
            raise TeleopError(f"{type(message).__name__} has no field {path!r}") from None
    return value
