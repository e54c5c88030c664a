"""What an episode has to show, under the topic names of its replay."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from teleop_recorder.align.recording import parts_of, rig_of
from teleop_recorder.bags.reader import read_topics
from teleop_recorder.bags.types import standard_types
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.header import StreamRecord
from teleop_recorder.capture.bringup.replay import PREFIX
from teleop_recorder.config.streams import Part

Curves = list[tuple[str, str]]
"""Each one's label, and its topic and field as in /topic.position[0]."""

_NAMED = {
    "sensor_msgs/msg/JointState": ("name", "position"),
    "trajectory_msgs/msg/JointTrajectory": ("joint_names", "points[0].positions"),
}
_WRENCH = "geometry_msgs/msg/WrenchStamped"
_POSE = "geometry_msgs/msg/PoseStamped"


@dataclass(frozen=True)
class Scene:
    frame: str
    cameras: dict[str, str]
    depths: dict[str, str]
    poses: dict[str, str]
    wrenches: dict[str, str]
    plots: dict[str, Curves]


def scene_of(episode: Episode) -> Scene:
    header, rig = rig_of(episode)
    records = {name: each for name, each in header.streams.items() if each.type}

    def topics(role: str, type_name: str | None = None) -> dict[str, str]:
        return {
            name: PREFIX + (each.compressed_topic or each.topic)
            for name, each in records.items()
            if each.role == role and type_name in (None, each.type)
        }

    plots = {}
    for stream in rig.streams():
        if stream.role in ("state", "action") and (record := records.get(stream.name)):
            plots[stream.name] = [
                (label, f"{PREFIX}{record.topic}.{field}")
                for part, joints in parts_of(rig, stream)
                for label, field in _fields(episode, record, part, joints)
            ]
    wrenches = topics("sensor", _WRENCH)
    for name, topic in wrenches.items():
        plots[name] = [(f"force {axis}", f"{topic}.wrench.force.{axis}") for axis in "xyz"]
    plots = {name: curves for name, curves in plots.items() if curves}
    poses = topics("pose", _POSE)
    return Scene(rig.base_frame, topics("camera"), topics("depth"), poses, wrenches, plots)


def _fields(episode: Episode, record: StreamRecord, part: Part, joints: tuple[str, ...]) -> Curves:
    if record.type == _POSE:
        return [(axis, f"pose.position.{axis}") for axis in "xyz"]
    if not part.field and record.type in _NAMED:
        return _by_name(episode, record, joints)
    field = re.sub(r"\.(\d+)", r"[\1]", part.field or "data")
    if part.field and len(joints) == 1:
        return [(joints[0], field)]
    return [(joint, f"{field}[{index}]") for index, joint in enumerate(joints)]


def _by_name(episode: Episode, record: StreamRecord, joints: tuple[str, ...]) -> Curves:
    """A viewer plots by position in the message, which need not be the rig's order."""
    names, values = _NAMED[str(record.type)]
    orders = set()
    for _, _, payload in islice(read_topics(episode.folder, [record.topic]), 50):
        message: Any = standard_types().deserialize_cdr(payload, str(record.type))
        orders.add(tuple(getattr(message, names)) or joints)
    if len(orders) > 1:
        # No position holds one joint, so no curve may carry a joint's name.
        fields = (f"{values}[{index}]" for index in range(max(map(len, orders))))
        return [(field, field) for field in fields]
    order = next(iter(orders), ())
    return [(joint, f"{values}[{order.index(joint)}]") for joint in joints if joint in order]
