"""A mark: one thing said about an episode. Marks are only ever added."""

import secrets
from datetime import datetime, timezone
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from segment_marker.wire import SessionMessage

Outcome = Literal["success", "recovered", "failure", "discarded", "interrupted"]
Kind = Literal[
    "start",
    "segment",
    "failure",
    "cause",
    "recovered",
    "intervention_start",
    "intervention_end",
    "interjection",
    "end",
    "retract",
    "discard",
    "restore",
    "withdraw",
    "fault",
    "cut",
]
FaultKind = Literal[
    "lost", "gap", "silent", "resumed", "time_jump", "wrong_clock", "late_start", "damaged"
]

# An id becomes a folder name, so it can hold no separator.
EpisodeId = Annotated[str, Field(pattern=r"^[0-9A-Za-z][0-9A-Za-z_-]{0,99}$")]
Nanoseconds = Annotated[int, Field(ge=0, lt=2**63)]

_NEEDS: dict[str, tuple[str, ...]] = {
    "start": ("segment", "instruction"),
    "segment": ("segment", "instruction"),
    "cause": ("target", "cause"),
    "interjection": ("text",),
    "end": ("outcome",),
    "retract": ("target",),
    "fault": ("fault", "text"),
}


class Mark(SessionMessage):
    """One mark. `episode`, `by` and `seq` identify it, so a repeat changes nothing."""

    TOPIC = "teleop/markers"

    episode: EpisodeId
    by: Literal["operator", "recorder"] = "operator"
    seq: int = Field(ge=0, description="Counts from 0 in each episode, for each `by`.")
    kind: Kind
    stamp_ns: Nanoseconds = Field(description="When the button went down, in ROS time.")
    wall_ns: Nanoseconds | None = Field(
        default=None, description="The same moment on the system clock, under simulation time."
    )
    task: str | None = None
    task_instruction: str | None = Field(default=None, description="On `start`, as it was shown.")
    protocol: dict[str, Any] | None = Field(
        default=None, description="On `start`: campaign.yaml as the operator node has it."
    )
    operator: str | None = None
    conditions: dict[str, str] | None = None
    staged: bool | None = Field(
        default=None, description="On `start`: the operator agreed to fail on purpose."
    )
    segment: str | None = None
    step: int | None = Field(
        default=None,
        ge=0,
        description="The segment's place in its task, from 0, if skips or rounds have moved it.",
    )
    instruction: str | None = None
    cause: str | None = None
    outcome: Outcome | None = None
    target: int | None = Field(default=None, description="The `seq` of the mark this is about.")
    text: str | None = None
    fault: FaultKind | None = None
    stream: str | None = None
    count: int | None = Field(default=None, description="How many messages a fault cost.")

    @model_validator(mode="after")
    def _complete(self) -> "Mark":
        for name in _NEEDS.get(self.kind, ()):
            if getattr(self, name) is None:
                raise ValueError(f"a {self.kind} mark needs {name}")
        return self

    @property
    def key(self) -> tuple[str, int]:
        return self.by, self.seq

    @property
    def log_ns(self) -> int:
        """The mark's place in a bag, whose log times are on the system clock."""
        return self.stamp_ns if self.wall_ns is None else self.wall_ns


def new_episode_id(wall_ns: int) -> str:
    """Sorts by time; the random end keeps robots that share a campaign apart."""
    seconds, rest_ns = divmod(wall_ns, 10**9)
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    return f"{moment:%Y%m%d-%H%M%S}-{rest_ns // 10**6:03d}-{secrets.token_hex(4)}"
