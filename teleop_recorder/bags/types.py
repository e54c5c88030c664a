"""Message types: from a bag's own definitions, else installed ones, else the standard set."""

import re
from functools import cache, lru_cache
from typing import Any

from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from segment_marker.errors import TeleopError
from teleop_recorder.bags.channel import Channel
from teleop_recorder.bags.definitions import definition_of

Types = dict[str, Any]
"""Each type's constants and fields, as `rosbags` describes them."""

_IDL_PART = re.compile(r"^=+\nIDL: .*\n", re.M)
_TIMES = ("std_msgs/msg/Header", "builtin_interfaces/msg/Time")
_SETTLED = re.compile(r"(std|geometry|trajectory)_msgs/.*|sensor_msgs/msg/(.*Image|JointState)")
"""Unchanged since ROS 2 began, so a bag's definition, slow to parse or damaged, is not needed."""


@cache
def standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def types_of(channel: Channel) -> Types:
    """Holds `channel.type`, or raises."""
    return _types(channel.type, channel.definition)


@lru_cache(256)
def _types(name: str, definition: tuple[str, str] | None) -> Types:
    types: Types = dict(standard_types().fielddefs)
    if name in types and _SETTLED.fullmatch(name):
        return types
    encoding, text = definition if definition and definition[1] else definition_of(name)
    try:
        if encoding == "ros2idl":
            for part in filter(str.strip, _IDL_PART.split(text)):
                types |= get_types_from_idl(re.sub(r"^#include.*$", "", part, flags=re.M))
        elif encoding == "ros2msg":
            types |= get_types_from_msg(text, name)
    except TypesysError as error:
        if name not in types:
            reason = str(error).partition("\n")[0]
            raise TeleopError(f"the definition of {name} cannot be read: {reason}") from None
    if name not in types:
        raise TeleopError(
            f"the bag has no definition of {name}; source the workspace that has it, and try again"
        )
    return types


def is_stamped(channel: Channel) -> bool:
    """Whether its messages begin with a Header or a Time."""
    try:
        fields = types_of(channel)[channel.type][1]
    except TeleopError:
        return False
    return bool(fields) and fields[0][1][1] in _TIMES


def with_definition(channel: Channel) -> tuple[str, str]:
    """A definition to store: old bags have none, and a reader may have no ROS."""
    if channel.definition and channel.definition[1]:
        return channel.definition
    if (installed := definition_of(channel.type))[1]:
        return installed
    if channel.type in standard_types().fielddefs:
        return "ros2msg", standard_types().generate_msgdef(channel.type, ros_version=2)[0]
    return "", ""
