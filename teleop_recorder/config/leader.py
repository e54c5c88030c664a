"""An arm's `leader`: what it follows joint by joint, and within which limits."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    TypeAdapter,
)

from segment_marker.settings import Settings, Text, Topic, one_of, shorthand
from teleop_recorder.config.streams import Joints, Part, Parts

CommandType = Annotated[
    Literal["JointState", "JointTrajectory", "Float64MultiArray"],
    one_of("JointState", "JointTrajectory", "Float64MultiArray"),
]

_GRIPPER = re.compile(r"grip|finger|jaw|claw|knuckle|suction|screwdriver|[._]vel$", re.IGNORECASE)


def named_like_gripper(joint: str) -> bool:
    return bool(_GRIPPER.search(joint))


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if not bounds[0] < bounds[1]:
        raise ValueError(f"should be [lowest, highest], not [{bounds[0]:g}, {bounds[1]:g}]")
    return bounds


def _one_shape(value: Any) -> Any:
    """Choose the shape first, so that an error speaks of that shape only."""
    shapes: dict[type, Any] = {dict: dict[Text, PositiveFloat], list: list[PositiveFloat]}
    value = list(value) if isinstance(value, tuple) else value
    shape: Any = shapes.get(type(value), PositiveFloat)
    return TypeAdapter(shape, config=ConfigDict(allow_inf_nan=False)).validate_python(value)


def _sign(value: int) -> int:
    if value not in (1, -1):
        raise ValueError(f"should be 1 or -1, not {value}")
    return value


Bounds = Annotated[tuple[float, float], AfterValidator(_ordered)]
Timeout = Annotated[float, Field(ge=0.01, le=5)]
"""Seconds of silence after which a stream is stale."""

PerJoint = Annotated[float | tuple[float, ...] | dict[str, float], BeforeValidator(_one_shape)]
"""One positive number for all joints, a list in the order of `joints`, or a mapping by name."""


def for_joint(value: PerJoint | None, joint: str, joints: Sequence[str]) -> float | None:
    if isinstance(value, dict):
        return value.get(joint)
    return value[joints.index(joint)] if isinstance(value, tuple) else value


class JointMap(Settings):
    """follower = sign × scale × leader + offset"""

    joint: Text | None = None
    """The leader's name for it, if that differs."""
    sign: Annotated[int, AfterValidator(_sign)] = 1
    scale: PositiveFloat = 1
    offset: float = 0


class Source(Settings):
    """Joint values from one topic, and from further `parts` such as a gripper's own topic."""

    topic: Topic
    field: Text | None = None
    joints: Joints | None = None
    parts: Parts = ()

    @property
    def all_parts(self) -> tuple[Part, ...]:
        return (Part(topic=self.topic, field=self.field, joints=self.joints), *self.parts)


class Leader(Source):
    """Limits, speeds and jumps are in the follower's units; joints go by the follower's names."""

    command_type: CommandType = "JointState"
    limits: dict[Text, Bounds]
    max_speed: PerJoint = 1.0
    approach_speed: PerJoint | None = None
    max_jump: PerJoint | None = None
    max_error: PerJoint | None = None
    """Hold when the follower is further than this from its command."""
    map: dict[Text, Annotated[JointMap, shorthand("joint")]] = {}
    grippers: tuple[Text, ...] | None = None
    """Another place for the arm's `grippers`."""
    timeout: Timeout = 0.4
    time_from_start: Annotated[float, Field(ge=0.001, le=1)] = 0.1
    """Seconds in which a trajectory controller is to reach each command."""

    def name_of(self, joint: str) -> str:
        """The leader's name for a follower's joint."""
        return (self.map[joint].joint or joint) if joint in self.map else joint
