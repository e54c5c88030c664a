"""The messages that the recorder adds to every bag."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from segment_marker.marks import EpisodeId
from segment_marker.wire import Message
from teleop_recorder.config.rig import Actions, Source


class StreamRecord(BaseModel):
    topic: str = Field(description="As resolved when it was recorded.")
    role: str
    type: str | None = Field(default=None, description="Absent if nothing published it yet.")
    required: bool = False
    clock: Literal["stamp", "receive"] = Field(
        description="What times the stream: its header stamps, or the bag's log times."
    )
    latency_ns: int = Field(default=0, description="How much too late those times are.")
    compressed_topic: str | None = Field(
        default=None,
        description="Where the recorder put the images that it compressed. Any that it could not "
        "are on `topic`, so read both.",
    )


class EpisodeHeader(Message):
    """Once in each bag: all that is needed to understand it with no other file."""

    TOPIC = "teleop/episode"

    id: EpisodeId
    campaign: str
    task: str
    instruction: str = Field(description="The task's instruction, with the conditions filled in.")
    operator: str
    conditions: dict[str, str] = {}
    source: Source
    embodiment: str
    actions: Actions = Field(description="Whether commands cover all joints, some or none.")
    clock: Literal["system", "simulation"] = Field(
        default="system",
        description="The clock of stamps and marks. Log times are always on the system clock, "
        "and under simulation time /clock ties the two.",
    )
    marked: bool = Field(
        default=True,
        description="False for an imported bag that had no marks: its start and end are the bag's.",
    )
    protocol: dict[str, Any] = Field(description="campaign.yaml as it was, with this task only.")
    rig: dict[str, Any] = Field(description="The rig file, without what it starts.")
    calibration: dict[str, dict[str, Any]] = Field(
        default={}, description="The contents of each camera's calibration file."
    )
    streams: dict[str, StreamRecord]
    software: dict[str, str] = Field(description="Versions, by package.")
    seams: dict[str, str] = Field(default={}, description="What did each of the four jobs.")


class SyncSet(Message):
    """The messages that belong with one frame of the reference stream."""

    TOPIC = "teleop/sync"

    reference: str
    stamp_ns: int = Field(description="The reference frame's time, less its latency.")
    stamps: dict[str, int] = Field(
        description="Each stream's own stamp: the nearest for cameras, states and leaders, and "
        "the latest so far for commands and sensors."
    )
    skew_ns: int = Field(description="The spread of the nearest ones, less their latencies.")
