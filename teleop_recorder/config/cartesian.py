"""An arm's `cartesian`: a VR controller or a gamepad moves a pose target. Metres and radians."""

from typing import Annotated, Any

from pydantic import Field, PositiveFloat, model_validator

from segment_marker.settings import Settings, Text, Topic, shorthand
from teleop_recorder.config.leader import Bounds, Timeout

POSE_JOINTS = ("x", "y", "z", "qx", "qy", "qz", "qw")
"""The names of a pose's numbers, where a pose is an action."""

DIRECTIONS = ("x", "y", "z", "roll", "pitch", "yaw")


class Clutch(Settings):
    """The target moves only while the value at `field` is above `threshold`."""

    topic: Topic
    field: Text = "data"
    threshold: float = 0.5
    repeats: bool = True
    """It is published all the time, so silence while it is pressed is a fault."""


class Axis(Settings):
    axis: Annotated[int, Field(ge=0, le=255)]
    invert: bool = False


_Axis = Annotated[Axis, shorthand("axis")] | None


class Gamepad(Settings):
    """The sensor_msgs/Joy axis for each direction of the base frame."""

    topic: Topic = "/joy"
    x: _Axis = None
    y: _Axis = None
    z: _Axis = None
    roll: _Axis = None
    pitch: _Axis = None
    yaw: _Axis = None
    deadzone: Annotated[float, Field(ge=0, lt=1)] = 0.1

    @property
    def axes(self) -> dict[str, Axis]:
        return {name: axis for name in DIRECTIONS if (axis := getattr(self, name))}

    @model_validator(mode="after")
    def _moves(self) -> Any:
        if not self.axes:
            raise ValueError(f"give an axis for at least one of {', '.join(DIRECTIONS)}")
        return self


class Workspace(Settings):
    x: Bounds
    y: Bounds
    z: Bounds


class Cartesian(Settings):
    controller: Topic | None = None
    """The pose of a tracked controller."""
    gamepad: Gamepad | None = None
    clutch: Annotated[Clutch, shorthand("topic")]
    workspace: Workspace
    frame: Text | None = None
    """Of the workspace, the arm's pose and the target. By default the rig's `base_frame`."""
    rpy: tuple[float, float, float] = (0, 0, 0)
    """The orientation of the controller's tracking frame in `frame`."""
    scale: Annotated[float, Field(gt=0, le=10)] = 1
    rotate: bool = True
    max_speed: PositiveFloat = 0.25
    max_turn_speed: PositiveFloat = 1.0
    max_error: PositiveFloat | None = None
    """Hold when the arm is further than this from its target."""
    timeout: Timeout = 0.4

    @property
    def topic(self) -> str:
        """What the operator's hand moves."""
        return self.gamepad.topic if self.gamepad else str(self.controller)

    @model_validator(mode="after")
    def _one_device(self) -> Any:
        if (self.controller is None) == (self.gamepad is None):
            raise ValueError("give either `controller` or `gamepad`")
        return self
