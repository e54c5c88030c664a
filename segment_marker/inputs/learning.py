"""Work out which button was pressed, from messages of any type. Pure."""

from collections.abc import Iterator
from typing import Any

from segment_marker.inputs.fields import ANY_MESSAGE

# A hand that presses a button also moves.
_NOT_BUTTONS = ("std_msgs/Header", "builtin_interfaces/", "geometry_msgs/")
_MAX_VALUES = 256


def _values(value: Any, path: str = "") -> Iterator[tuple[str, float | str]]:
    if hasattr(value, "get_fields_and_field_types"):
        for name, kind in value.get_fields_and_field_types().items():
            if not any(each in kind for each in _NOT_BUTTONS):
                yield from _values(getattr(value, name), f"{path}{name}.")
    elif isinstance(value, str):
        yield path[:-1], value.strip()
    elif hasattr(value, "__len__"):
        for index, each in enumerate(value[:_MAX_VALUES]):
            yield from _values(each, f"{path}{index}.")
    else:
        yield path[:-1], float(value)


class Learner:
    """A button is a field that leaves its resting value and comes back."""

    def __init__(self) -> None:
        self._rest: dict[str, float] = {}
        self._peak: dict[str, float] = {}

    def feed(self, message: Any) -> str | None:
        """The button, as a key of `bindings`, when this message completes a press."""
        values = dict(_values(message))
        if not values:
            return None if message.get_fields_and_field_types() else ANY_MESSAGE
        for path, value in values.items():
            if isinstance(value, str):
                if len(values) == 1 and value:
                    return f"{path}=={value}"
                continue
            # A publisher that sends only changes begins with the press itself.
            flag = path.startswith("buttons.") or len(values) == 1
            rest = self._rest.setdefault(path, 0.0 if flag else value)
            peak = self._peak.get(path, rest)
            if abs(value - rest) > max(0.6, abs(peak - rest)):
                self._peak[path] = value
        back = [p for p in self._peak if abs(float(values.get(p, 9)) - self._rest[p]) < 0.2]
        if not back:
            return None
        # A trigger often has both a button and an axis.
        path = min(self._peak, key=lambda each: (not each.startswith("buttons."), each not in back))
        if path not in back:
            return None
        rest, peak, self._peak = self._rest[path], self._peak[path], {}
        if (rest, peak) == (0, 1) and not path.startswith("axes."):
            return path.removeprefix("buttons.")
        # A gamepad's trigger reads 0 until first touched and 1 after, so 0 is no threshold.
        limit = round((rest + peak) / 2, 2)
        limit = peak / 2 if abs(limit) < 0.25 else limit
        return f"{path}{'>' if peak > rest else '<'}{limit:.2g}"
