"""A stream: one recorded topic, under the rig's name for it."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from segment_marker.settings import AnyCase, Settings, Text, Topic

TF_PREFIX = "tf:"

Clock = Annotated[Literal["stamp", "receive"], AnyCase]
"""What times a stream: its header stamps, or when DDS received each message."""

AtMost = Field(max_length=256)
"""Of a rig's cameras, arms or sensors, and of an arm's joints or parts."""

Joints = Annotated[tuple[Text, ...], AtMost]
Rate = Annotated[float, Field(ge=0.001, le=100_000)]
Role = Literal[
    "camera",
    "depth",
    "info",
    "state",
    "action",
    "leader",
    "policy",
    "pose",
    "sensor",
    "input",
    "tf",
]


def _pose_source(text: str) -> str:
    if not text.lower().startswith(TF_PREFIX):
        return TypeAdapter(Topic).validate_python(text)
    if not (frame := text[len(TF_PREFIX) :].strip()):
        raise ValueError("name the frame, as in tf:tool0")
    return TF_PREFIX + frame


PoseSource = Annotated[Text, AfterValidator(_pose_source)]
"""A PoseStamped topic, or `tf:FRAME` to look FRAME up in the rig's `base_frame`."""


class Part(Settings):
    """One topic's share of a state or an action.

    Without `field` the message is a JointState, JointTrajectory or Float64MultiArray. With it,
    the number or array at that dotted path gives `joints`, as value × scale + offset.
    """

    topic: Topic
    field: Text | None = None
    joints: Joints | None = None
    scale: float = 1
    offset: float = 0


def _as_parts(value: Any) -> Any:
    parts = value if isinstance(value, list | tuple) else [value]
    return [{"topic": part} if isinstance(part, str) else part for part in parts]


Parts = Annotated[tuple[Part, ...], AtMost, BeforeValidator(_as_parts)]


@dataclass(frozen=True)
class Stream:
    name: str
    topic: str
    role: Role
    required: bool = False
    """No episode starts without it."""
    steady: bool = False
    """It should never pause. Commands and buttons may."""
    matched: bool = False
    """A synchronised set needs it."""
    clock: str = "stamp"
    rate: float | None = None
    latency_ns: int = 0
    jpeg_quality: int | None = None
    """Set when raw images are to be stored compressed."""


def part_streams(name: str, parts: tuple[Part, ...], role: Role, **options: Any) -> list[Stream]:
    """The first topic has the plain name; further ones are NAME.2, NAME.3 and so on."""
    topics = dict.fromkeys(part.topic for part in parts)
    return [
        Stream(name if number == 1 else f"{name}.{number}", topic, role, **options)
        for number, topic in enumerate(topics, 1)
    ]
