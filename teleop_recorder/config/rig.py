"""The rig file: what there is to record, and what to start."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from segment_marker.errors import suggest
from segment_marker.inputs.settings import Input
from segment_marker.settings import AnyCase, Name, Problem, Settings, Text, Topic, reject, shorthand
from teleop_recorder.config.arm import Arm
from teleop_recorder.config.camera import Camera, info_topic_of
from teleop_recorder.config.files import load
from teleop_recorder.config.streams import TF_PREFIX, AtMost, Clock, Rate, Stream

Source = Literal["teleop", "kinesthetic", "handheld", "egocentric", "simulation", "deployment"]
Actions = Literal["native", "partial", "absent"]


class Sensor(Settings):
    topic: Topic
    rate: Rate | None = None
    clock: Clock = "stamp"
    required: bool = False


class Rig(Settings):
    name: Text
    fps: Annotated[float, Field(ge=0.01, le=1000)] = 30
    source: Annotated[Source, AnyCase] = "teleop"
    embodiment: Text | None = None
    use_sim_time: bool = False
    base_frame: Text = "base_link"
    cameras: Annotated[dict[Name, Annotated[Camera, shorthand("topic")]], AtMost] = {}
    arms: Annotated[dict[Name, Arm], AtMost] = {}
    sensors: Annotated[dict[Name, Annotated[Sensor, shorthand("topic")]], AtMost] = {}
    inputs: tuple[Input, ...] = ()

    @field_validator("cameras")
    @classmethod
    def _cameras_agree(cls, cameras: dict[str, Camera]) -> dict[str, Camera]:
        problems: list[Problem] = []
        owners: dict[str, str] = {}
        for name, camera in cameras.items():
            others = [other for other in cameras if other != name]
            if (mate := camera.stereo_with) and mate not in others:
                text = f"no other camera is called {mate!r}; {suggest(mate, others)}"
                problems.append(((name, "stereo_with"), text))
            if (owner := owners.setdefault(camera.topic, name)) != name:
                problems.append(((name, "topic"), f"camera {owner!r} has the same topic"))
        reject(problems)
        return cameras

    @field_validator("arms")
    @classmethod
    def _one_driver_for_each_topic(cls, arms: dict[str, Arm]) -> dict[str, Arm]:
        problems: list[Problem] = []
        owners: dict[str, str] = {}
        for name, arm in arms.items():
            for part in arm.action if arm.driven else ():
                if (owner := owners.setdefault(part.topic, name)) != name:
                    text = f"it and {owner!r} would both drive {part.topic}; make them one arm"
                    problems.append(((name, "action"), text))
        reject(problems)
        return arms

    @model_validator(mode="after")
    def _has_distinct_streams(self) -> Any:
        if not self.cameras and not self.arms:
            raise ValueError("a rig needs at least one camera or arm")
        taken = {*self.cameras, *self.arms, "tf", "tf_static"}
        reject(
            [(("sensors", name), "this name is taken") for name in self.sensors if name in taken]
            + [
                (("arms", name), "a camera has this name")
                for name in self.arms & self.cameras.keys()
            ]
        )
        return self

    @property
    def driven(self) -> bool:
        return any(arm.driven for arm in self.arms.values())

    @property
    def actions(self) -> Actions:
        """Whether commands are recorded for every joint, for some, or for none."""
        if not any(arm.action for arm in self.arms.values()):
            return "absent"
        for arm in self.arms.values():
            commanded = {
                joint
                for part in arm.action
                for joint in part.joints or arm.action_joints or arm.joints
            }
            if not commanded.issuperset(arm.joints):
                return "partial"
        return "native"

    def tf_poses(self) -> dict[str, str]:
        """The frame to look up for each arm and camera that has a `tf:` pose."""
        poses = {name: each.pose for name, each in self.cameras.items()}
        poses |= {name: each.pose for name, each in self.arms.items()}
        return {
            name: pose.removeprefix(TF_PREFIX)
            for name, pose in poses.items()
            if pose and pose.startswith(TF_PREFIX)
        }

    def streams(self) -> list[Stream]:
        """Everything to record. The first matched stream is the reference."""
        found: list[Stream] = []
        for name, camera in self.cameras.items():
            found += _camera_streams(name, camera)
        for name, arm in self.arms.items():
            found += arm.streams(name) + _pose_streams(name, arm.pose, arm.clock)
        found += [
            Stream(
                name,
                sensor.topic,
                "sensor",
                required=sensor.required,
                steady=sensor.rate is not None,
                clock=sensor.clock,
                rate=sensor.rate,
            )
            for name, sensor in self.sensors.items()
        ]
        buttons = dict.fromkeys(topic for each in self.inputs for topic in each.topics)
        found += [Stream(f"input.{n}", topic, "input") for n, topic in enumerate(buttons, 1)]
        return [*found, Stream("tf", "/tf", "tf"), Stream("tf_static", "/tf_static", "tf")]


def pose_topic(name: str) -> str:
    """Where a `tf:` pose is published."""
    return f"teleop/poses/{ros_name(name)}"


def ros_name(name: str) -> str:
    """A rig's name for something, in the few characters that ROS names allow."""
    safe = "".join(c if c.isascii() and (c.isalnum() or c == "_") else f"x{ord(c):x}" for c in name)
    return f"n{safe}" if safe[0].isdigit() else safe


def _camera_streams(name: str, camera: Camera) -> list[Stream]:
    shared: dict[str, Any] = {
        "required": camera.required,
        "steady": True,
        "matched": camera.required,
        "clock": camera.clock,
        "rate": camera.rate,
        "latency_ns": round(camera.latency_ms * 1e6),
        "jpeg_quality": camera.jpeg_quality if camera.compress else None,
    }
    found = [
        Stream(name, camera.topic, "camera", **shared),
        Stream(f"{name}.info", camera.camera_info, "info"),
    ]
    if camera.depth:
        found.append(Stream(f"{name}.depth", camera.depth, "depth", **shared))
        found.append(Stream(f"{name}.depth.info", info_topic_of(camera.depth), "info"))
    return found + _pose_streams(name, camera.pose, camera.clock)


def _pose_streams(name: str, pose: str | None, clock: str) -> list[Stream]:
    if pose is None:
        return []
    if pose.startswith(TF_PREFIX):
        return [Stream(f"{name}.pose", pose_topic(name), "pose", required=True, steady=True)]
    return [Stream(f"{name}.pose", pose, "pose", required=True, steady=True, clock=clock)]


def load_rig(path: Path) -> Rig:
    return load(path, Rig)
