"""What the operator, recorder and arms nodes tell each other and the operator's screens."""

from typing import Literal

from pydantic import Field

from segment_marker.marks import Mark
from segment_marker.wire import SessionMessage

State = Literal["waiting", "ready", "recording", "recovering", "awaiting_cause"]


class Status(SessionMessage):
    """From the operator node, latched: everything a screen needs."""

    TOPIC = "teleop/status"

    state: State
    prompt: str
    waiting_for: list[str] = Field(default=[], description="Why no episode can start.")
    alerts: list[str] = Field(default=[], description="What is wrong right now.")
    episode: str | None = Field(default=None, description="The running or the last episode.")
    segment: str | None = None
    outcome: str | None = None
    arms: str | None = Field(default=None, description="The state of the driven arms, if any.")
    disk_minutes: float | None = None
    task: str | None = None
    step: tuple[int, int] | None = Field(default=None, description="Segment n, from 1, of m.")
    causes: list[str] = Field(default=[], description="What the picker offers, in order.")
    shown_cause: str | None = Field(default=None, description="What `advance` would confirm.")
    intervening: bool = False
    buttons: dict[str, tuple[str, str]] = Field(
        default={}, description="What a tap and a hold of each binding do now; empty for nothing."
    )


class RecorderState(SessionMessage):
    """From the recorder, latched, on every change and at least once a second."""

    TOPIC = "teleop/recorder"

    instance: str = Field(description="New each time the recorder starts.")
    waiting_for: list[str] = []
    alerts: list[str] = []
    disk_minutes: float | None = None
    marks: list[Mark] = Field(
        default=[],
        description="The newest episode's marks as stored. A restarted operator node goes on "
        "from them, and a `cut` among them means that recording has stopped.",
    )


class Drive(SessionMessage):
    """From the operator node, on every change and five times a second. Never latched.

    It is a level and not an event, so a lost `stop` is repeated and silence stops the arms.
    """

    TOPIC = "teleop/drive"

    engagement: str | None = Field(
        default=None, description="New at each `engage`; absent after `stop` or a hold."
    )
    engagement_age_ns: int = Field(
        default=0, description="Since the press, so that an arms node started later ignores it."
    )
    intervening: bool = Field(default=False, description="`intervene` is held.")


class ArmsState(SessionMessage):
    """From the arms node, latched, on every change and five times a second."""

    TOPIC = "teleop/arms"

    stamp_ns: int = Field(description="When `state` or `control` last changed, in ROS time.")
    state: Literal["idle", "approaching", "tracking", "holding"]
    engagement: str | None = Field(
        default=None, description="The last one that was acted on or refused."
    )
    reason: str | None = Field(default=None, description="Why it holds, refused, or approaches.")
    control: Literal["nobody", "operator", "policy"] = "nobody"
