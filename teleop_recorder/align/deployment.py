"""deployment.json: what a live policy must know to see, and to act, as in its training data."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from segment_marker.errors import TeleopError
from segment_marker.wire import Message
from teleop_recorder.align.result import Rows, Signal
from teleop_recorder.config.cartesian import POSE_JOINTS
from teleop_recorder.config.streams import Part, Stream

FILE_NAME = "deployment.json"
_POSE_UNITS = dict(zip(POSE_JOINTS, ["m"] * 3 + ["1"] * 4, strict=True))
_BY_CONVENTION = ("sensor_msgs/msg/JointState", "trajectory_msgs/msg/JointTrajectory")


class Vector(BaseModel):
    names: list[str] = Field(description="In the order of the feature's numbers.")
    units: list[str | None] = Field(
        description="The rig's `units`; else `rad or m` by ROS's convention; else null."
    )
    arms: dict[str, tuple[int, int]] = Field(description="Each arm's numbers, as [from, to).")


class Feed(BaseModel):
    topic: str
    type: str
    role: str
    clock: str = Field(description="`stamp`, `receive` or `mapped`, as in training.")
    latency_ns: int = Field(description="What was taken off its times.")
    rate_hz: float
    names: list[str] = Field(default=[], description="Of a sensor's numbers.")
    width: int | None = None
    height: int | None = None


class Command(BaseModel):
    """One topic to publish on. A number is sent as (action - offset) / scale."""

    arm: str
    topic: str
    type: str
    joints: list[str] = Field(description="In the order of an array's numbers.")
    columns: list[int] = Field(description="Where each of `joints` is in `action`.")
    field: str | None = None
    scale: float = 1
    offset: float = 0


class Deployment(Message):
    TOPIC = FILE_NAME

    embodiment: str
    fps: float
    causal: bool = Field(description="Rows use only what had arrived; nothing is interpolated.")
    reference: str | None = Field(
        default=None, description="The camera whose frames time the rows."
    )
    state: Vector | None = None
    action: Vector | None = None
    action_space: Literal["joint_position", "pose", "mixed"] | None = None
    commands: list[Command] = []
    streams: dict[str, Feed] = Field(description="What an observation is made of.")
    rig: dict[str, Any] = Field(description="The rig's cameras, arms and sensors.")

    @classmethod
    def load(cls, path: Path | str) -> "Deployment":
        """From the file, or from the dataset that holds it."""
        path = Path(path).expanduser()
        for each in (path, path / FILE_NAME, path / "meta" / FILE_NAME):
            if each.is_file():
                return cls.from_json(each.read_bytes())
        raise TeleopError(f"{path} is not a {FILE_NAME}, and holds none")


def deployment_of(rows: Rows) -> Deployment:
    streams = [each for each in rows.rig.streams() if each.name in rows.timing]
    commands, state_units, action_units = [], {}, {}
    for name, arm in rows.rig.arms.items():
        own = {(each.role, each.topic): rows.timing.get(each.name) for each in arm.streams(name)}
        units: dict[str, str | None] = {} if arm.state else dict(_POSE_UNITS)
        for part, joints in arm.state_layout:
            timing = own["state", part.topic]
            units |= dict.fromkeys(joints, arm.units or _unit(part, timing.type if timing else ""))
        state_units[name] = [units[joint] for joint in (arm.joints if arm.state else POSE_JOINTS)]
        for part, joints in arm.action_layout:
            if not (timing := own["action", part.topic]) or not rows.action or not joints:
                continue
            first = rows.action.arms[name].start
            if tuple(joints) == POSE_JOINTS:
                units |= _POSE_UNITS
            elif part.field:
                units |= dict.fromkeys(joints, arm.units)
            commands.append(
                Command(
                    arm=name,
                    topic=timing.topic,
                    type=timing.type,
                    joints=list(joints),
                    columns=[first + arm.action_names.index(joint) for joint in joints],
                    **part.model_dump(include={"field", "scale", "offset"}),
                )
            )
        action_units[name] = [units.get(joint) for joint in arm.action_names]
    poses = {"qw" in each.joints for each in commands}
    cameras = (each.name for each in streams if each.role == "camera" and each.required)
    return Deployment(
        embodiment=rows.header.embodiment,
        fps=rows.fps,
        causal=rows.causal,
        reference=next(cameras, None),
        state=_vector(rows.state, state_units),
        action=_vector(rows.action, action_units),
        action_space=("mixed" if len(poses) > 1 else "pose" if True in poses else "joint_position")
        if poses
        else None,
        commands=commands,
        streams={each.name: _feed(rows, each) for each in streams if each.role != "action"},
        rig={key: value for key, value in rows.header.rig.items() if key != "inputs"},
    )


def _unit(part: Part, type_name: str) -> str | None:
    plain = not part.field and part.scale == 1 and type_name in _BY_CONVENTION
    return "rad or m" if plain else None


def _vector(signal: Signal | None, units: dict[str, list[str | None]]) -> Vector | None:
    if signal is None:
        return None
    stated = [unit for arm in signal.arms for unit in units[arm]]
    # Many drivers put degrees or percent in a JointState, and then the convention says nothing.
    if abs(signal.values[:, [unit == "rad or m" for unit in stated]]).max(initial=0) > 13:
        stated = [None if unit == "rad or m" else unit for unit in stated]
    arms = {arm: (columns.start, columns.stop) for arm, columns in signal.arms.items()}
    return Vector(names=list(signal.names), units=stated, arms=arms)


def _feed(rows: Rows, stream: Stream) -> Feed:
    timing, details = rows.timing[stream.name], dict[str, Any]()
    if stream.role in ("camera", "depth"):
        owner = rows.cameras if stream.role == "camera" else rows.depths
        frames = owner[stream.name if stream.role == "camera" else stream.name[: -len(".depth")]]
        details = {"width": frames.width, "height": frames.height}
    elif stream.role == "sensor":
        details = {"names": list(rows.sensors[stream.name].names)}
    return Feed(
        topic=timing.topic,
        type=timing.type,
        role=stream.role,
        clock=timing.clock,
        latency_ns=timing.latency_ns,
        rate_hz=round(timing.rate_hz, 1),
        **details,
    )
