"""One entry of a rig's `arms`."""

from typing import Annotated, Any, Literal

from pydantic import PositiveFloat

from segment_marker.settings import Settings, Text, Topic, one_of
from teleop_recorder.config.streams import Clock, Parts, PoseSource, Rate, Stream, part_streams

CommandType = Annotated[
    Literal["JointState", "JointTrajectory", "Float64MultiArray"],
    one_of("JointState", "JointTrajectory", "Float64MultiArray"),
]


class Leader(Settings):
    topic: Topic
    command_type: CommandType = "JointState"
    max_speed: PositiveFloat = 1.0
    limits: dict[Text, tuple[float, float]]


class Arm(Settings):
    joints: tuple[Text, ...] = ()
    state: Parts = ()
    action: Parts = ()
    action_joints: tuple[Text, ...] | None = None
    leader: Leader | None = None
    pose: PoseSource | None = None
    rate: Rate | None = None
    clock: Clock = "stamp"

    @property
    def driven(self) -> bool:
        """This suite sends its commands."""
        return self.leader is not None

    def streams(self, name: str) -> list[Stream]:
        steady: dict[str, Any] = {
            "required": True,
            "steady": True,
            "matched": True,
            "clock": self.clock,
        }
        found = part_streams(f"{name}.state", self.state, "state", rate=self.rate, **steady)
        found += part_streams(
            f"{name}.action", self.action, "action", required=True, clock=self.clock
        )
        if self.leader:
            found.append(Stream(f"{name}.leader", self.leader.topic, "leader", **steady))
        return found
