"""What the operator, recorder and arms nodes tell each other and the operator's screens."""

from typing import Literal

from pydantic import BaseModel, Field

from segment_marker.marks import Mark
from segment_marker.wire import SessionMessage

State = Literal["waiting", "ready", "recording", "recovering", "awaiting_cause"]


class Briefing(BaseModel):
    start_state: str | None = None
    success: str | None = None
    reset: str | None = None


class Suggestion(BaseModel):
    """What to set up for the next episode."""

    conditions: dict[str, str] = {}
    staged: bool = Field(default=False, description="Fail on purpose, and recover.")
    cause: str | None = Field(default=None, description="The kind of failure to stage.")


class Status(SessionMessage):
    """From the operator node, latched, on every change and once a second: all a screen needs."""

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
    operator: str | None = None
    instruction: str | None = Field(default=None, description="The whole task's.")
    next_instruction: str | None = Field(default=None, description="The following segment's.")
    briefing: Briefing | None = None
    conditions: dict[str, str] = Field(default={}, description="As the operator confirmed them.")
    suggestion: Suggestion | None = Field(
        default=None, description="Only what would change. `advance` confirms, `fail` declines."
    )
    staged: bool = Field(default=False, description="This episode, or the next, is to fail.")


class Request(SessionMessage):
    """From a screen to the operator node: a press, or a change between episodes."""

    TOPIC = "teleop/request"

    action: str | None = Field(default=None, description="None that could move an arm is obeyed.")
    age_ns: int = Field(default=0, ge=0, description="From the press until this was sent.")
    task: str | None = None
    operator: str | None = None
    conditions: dict[str, str] | None = Field(
        default=None, description="Those left out stay as they are; an empty value unsets one."
    )


class Notice(SessionMessage):
    """From the operator node: something to sound or show once, such as a refusal."""

    TOPIC = "teleop/notice"

    sound: str
    text: str = ""


class Verdict(BaseModel):
    episode: str
    verdict: Literal["pass", "warn", "fail"]
    findings: list[str] = Field(default=[], description="The worst few, in words.")


class Quota(BaseModel):
    label: str
    done: float
    target: float
    unit: Literal["episodes", "hours"] = "episodes"


class Guidance(SessionMessage):
    """From the steward, latched: what the campaign so far means for the next episode."""

    TOPIC = "teleop/guidance"

    task: str | None = None
    after: str | None = Field(default=None, description="The newest episode taken into account.")
    verdict: Verdict | None = None
    suggestion: Suggestion | None = None
    progress: list[Quota] = []
    failure_share: float | None = None
    failure_band: tuple[float, float] | None = None
    waiting_for: list[str] = Field(default=[], description="Why recording must not go on.")
    episodes_left: int | None = Field(
        default=None, description="How many may start after `after` until the trial passes."
    )
    trial_problems: list[str] = Field(default=[], description="Empty while it has not failed.")
    alerts: list[str] = []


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
