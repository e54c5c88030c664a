"""A camera's `driver`: someone else's program that publishes its images."""

import shlex
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, field_validator, model_validator

from segment_marker.settings import Problem, Settings, Text, Topic, reject
from teleop_recorder.config.files import FreeForm

Known = Literal["usb_cam", "v4l2_camera", "realsense2_camera", "zed"]
_ALIASES = {"realsense": "realsense2_camera", "zed_wrapper": "zed"}
# RealSense declares these as strings; YAML would read 012345 as an octal number.
_ALWAYS_TEXT = ("serial_no", "usb_port_id", "device_type")


def _known(value: Any) -> Any:
    if isinstance(value, str) and "/" in value:  # Not echoed: a URL may hold a password.
        raise ValueError("a path or URL goes under `device`")
    return _ALIASES.get(value.lower(), value.lower()) if isinstance(value, str) else value


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= _dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = str(value) if key in _ALWAYS_TEXT else value
    return flat


class Driver(Settings):
    """Exactly one of `type`, `executable`, `launch` and `command` says what runs."""

    type: Annotated[Known, BeforeValidator(_known)] | None = None
    package: Text | None = None
    executable: Text | None = None
    launch: Text | None = None
    command: Annotated[tuple[str, ...], BeforeValidator(_words)] = ()
    parameters: FreeForm = {}
    """A node's parameters, or a launch file's arguments."""
    name: Topic | None = None
    namespace: Topic | None = None
    remappings: dict[Text, Text] = {}

    @field_validator("parameters", mode="before")
    @classmethod
    def _flatten(cls, values: Any) -> Any:
        return _dotted(values) if isinstance(values, Mapping) else values

    @model_validator(mode="after")
    def _says_what_runs(self) -> Any:
        allowed = {
            "type": ("parameters",),
            "executable": ("package", "parameters", "name", "namespace", "remappings"),
            "launch": ("package", "parameters"),
            "command": (),
        }
        given = [key for key, value in self if value]
        kinds = [key for key in allowed if key in given]
        if len(kinds) != 1:
            raise ValueError("give exactly one of type, executable, launch and command")
        problems: list[Problem] = [
            ((key,), f"does not go with {kinds[0]}")
            for key in given
            if key not in (*kinds, *allowed[kinds[0]])
        ]
        if self.executable and not self.package:
            problems.append((("package",), "is required with executable"))
        if self.name and "/" in self.name:
            problems.append((("name",), "must not hold '/'; use namespace"))
        if self.type == "zed" and "camera_model" not in self.parameters:
            problems.append((("parameters",), "ZED needs camera_model, such as zed2i or zedm"))
        reject(problems)
        return self
