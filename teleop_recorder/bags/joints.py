"""Joint values by name, from any object that has a message's attributes."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

from segment_marker.errors import TeleopError
from teleop_recorder.config.cartesian import POSE_JOINTS
from teleop_recorder.config.streams import Part

Values = dict[str, float]


def read_part(message: Any, part: Part, joints: Sequence[str]) -> Values:
    """Those of `joints` that the message gives; of a trajectory, its last point.

    `part` and `joints` are one entry of an arm's `state_layout` or `action_layout`.
    """
    points = read_points(message, part, joints)
    return points[-1][1] if points else {}


def read_points(message: Any, part: Part, joints: Sequence[str]) -> list[tuple[int, Values]]:
    """Values with their `time_from_start` in nanoseconds. Only a trajectory has several."""
    if part.field:
        return [(0, _named(_numbers(read_field(message, part.field), part), joints, part, joints))]
    if hasattr(message, "points") and hasattr(message, "joint_names"):
        return [
            (
                point.time_from_start.sec * 10**9 + point.time_from_start.nanosec,
                _named(point.positions, message.joint_names, part, joints),
            )
            for point in message.points
            if len(point.positions)
        ]
    if hasattr(message, "name") and hasattr(message, "position"):
        if not len(message.position):
            return []
        return [(0, _named(message.position, message.name or joints, part, joints))]
    if hasattr(message, "data"):
        order = _stated_order(message, joints)
        return [(0, _named(_numbers(message.data, part), order, part, joints))]
    if tuple(joints) == POSE_JOINTS and (pose := read_pose(message)):
        return [(0, pose)]
    raise TeleopError(
        f"{part.topic} is a {type(message).__name__}: say which `field` of it to read"
    )


def read_field(message: Any, path: str) -> Any:
    """By a dotted path, such as `twist.linear.x`. An index may be `axes.2` or `axes[2]`."""
    value = message
    for step in re.sub(r"\[(\d+)\]", r".\1", path).split("."):
        try:
            if step.startswith("_"):
                raise AttributeError(step)
            value = value[int(step)] if step.isdecimal() else getattr(value, step)
        except (AttributeError, LookupError, TypeError):
            raise TeleopError(f"{type(message).__name__} has no field {path!r}") from None
    return value


def read_pose(message: Any) -> Values | None:
    """From a Pose, or whatever wraps one as `pose`, such as PoseStamped or Odometry."""
    while hasattr(message, "pose"):
        message = message.pose
    if not hasattr(message, "orientation") or not hasattr(message, "position"):
        return None
    p, q = message.position, message.orientation
    return dict(zip(POSE_JOINTS, (p.x, p.y, p.z, q.x, q.y, q.z, q.w), strict=True))


def order_label(joints: Sequence[str]) -> str:
    """For an array's first dimension, so that a recorded command states its own order."""
    return ",".join(joints)


def _stated_order(message: Any, joints: Sequence[str]) -> Sequence[str]:
    dimensions = message.layout.dim if hasattr(message, "layout") else ()
    stated = dimensions[0].label.split(",") if dimensions else []
    return stated if sorted(stated) == sorted(joints) else joints


def _numbers(value: Any, part: Part) -> Sequence[float]:
    numbers = value.tolist() if hasattr(value, "tolist") else value
    numbers = numbers if isinstance(numbers, list | tuple) else [numbers]
    if numbers and not isinstance(numbers[0], Real):
        raise TeleopError(f"{part.field or 'data'!r} of {part.topic} is not a number or numbers")
    return numbers


def _named(
    numbers: Sequence[float], names: Sequence[str], part: Part, wanted: Sequence[str]
) -> Values:
    if len(numbers) != len(names):
        raise TeleopError(f"{part.topic} has {len(numbers)} numbers for {len(names)} joints")
    return {
        name: float(number) * part.scale + part.offset
        for name, number in zip(names, numbers, strict=True)
        if name in wanted
    }
