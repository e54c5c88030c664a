"""From a rig: the movers, and what to do with each message on each topic."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from segment_marker.errors import TeleopError
from teleop_recorder.bags.joints import read_part, read_points, read_pose
from teleop_recorder.capture.arms.feeds import Feed, Points
from teleop_recorder.capture.arms.joint_mover import JointMover
from teleop_recorder.capture.arms.mover import Mover
from teleop_recorder.config.arm import Arm, Layout
from teleop_recorder.config.cartesian import POSE_JOINTS, Cartesian, Gamepad
from teleop_recorder.config.rig import Rig, pose_topic
from teleop_recorder.config.streams import TF_PREFIX, Part

_MAX_METRES = 1e6


@dataclass(frozen=True)
class Tap:
    """One use of a topic."""

    topic: str
    feed: Feed
    read: Callable[[Any], Points]
    urgent: bool = False
    """Its messages prompt commands, so the node wakes for them."""
    take: Callable[[Points, int], None] | None = None
    """In place of the feed's own."""

    def deliver(self, message: Any, received_ns: int) -> None:
        try:
            points = self.read(message)
        except TeleopError as error:
            self.feed.reject(str(error))
        else:
            (self.take or self.feed.take)(points, received_ns)


def wire(rig: Rig) -> tuple[list[Mover], list[Tap]]:
    if not rig.driven:
        raise TeleopError("no arm of this rig has a `leader` or `cartesian`: nothing to drive")
    movers: list[Mover] = []
    taps: list[Tap] = []
    for name, arm in rig.arms.items():
        commands = arm.command_layout(arm.policy.all_parts) if arm.policy else []
        if arm.cartesian:
            mover, pose_taps = _wire_pose(name, arm, arm.cartesian, frame_of(arm, rig))
            movers.append(mover)
            taps += pose_taps
            commands = commands[1:]
        if arm.leader:
            joints = JointMover(name, arm, arm.leader)
            movers.append(joints)
            taps += _taps(arm.state_layout, joints.follower, urgent=False)
            taps += _taps(arm.leader_layout, joints.leader, urgent=True)
            taps += _taps(commands, joints.policy, urgent=True) if joints.policy else []
    return movers, taps


def frame_of(arm: Arm, rig: Rig) -> str:
    return (arm.cartesian and arm.cartesian.frame) or rig.base_frame


def _taps(parts: Layout, feed: Feed, urgent: bool) -> list[Tap]:
    return [
        Tap(part.topic, feed, partial(read_points, part=part, joints=joints), urgent)
        for part, joints in parts
        if set(joints) & set(feed.names)
    ]


def _wire_pose(name: str, arm: Arm, settings: Cartesian, frame: str) -> tuple[Mover, list[Tap]]:
    # Here, so that a rig without poses does not load scipy.
    from teleop_recorder.capture.arms.pose_mover import PoseMover

    mover = PoseMover(name, arm, settings)
    pose = pose_topic(name) if str(arm.pose).startswith(TF_PREFIX) else str(arm.pose)
    button = Part(topic=settings.clutch.topic, field=settings.clutch.field)
    hand = partial(_axes, settings.gamepad) if settings.gamepad else partial(_pose_in, None)
    taps = [
        Tap(pose, mover.follower, partial(_pose_in, frame)),
        Tap(settings.topic, mover.controller, hand, urgent=True),
        Tap(
            button.topic,
            mover.clutch,
            partial(read_points, part=button, joints=["clutch"]),
            take=lambda points, at_ns: mover.take_clutch(points[0][1]["clutch"], at_ns),
        ),
    ]
    if arm.policy and mover.policy:
        taps.append(Tap(arm.policy.topic, mover.policy, partial(_pose_in, frame), urgent=True))
    return mover, taps


def _pose_in(frame: str | None, message: Any) -> Points:
    """A pose with a unit quaternion, which must be in `frame` if that is given."""
    if (pose := read_pose(message)) is None:
        raise TeleopError(f"a {type(message).__name__} is not a pose")
    stated = message.header.frame_id if hasattr(message, "header") else ""
    if frame and stated and stated != frame:
        raise TeleopError(f"it is in the frame {stated!r}, not {frame!r}")
    numbers = list(pose.values())
    if any(map(math.isnan, numbers)):
        raise TeleopError("it holds NaN")
    if abs((norm := math.hypot(*numbers[3:])) - 1) > 0.1:
        raise TeleopError("its orientation is not a unit quaternion")
    if math.hypot(*numbers[:3]) > _MAX_METRES:
        raise TeleopError("its position is out of all range")
    return [(0, pose | {name: pose[name] / norm for name in POSE_JOINTS[3:]})]


def _axes(gamepad: Gamepad, message: Any) -> Points:
    values: dict[str, float] = {}
    for name, axis in gamepad.axes.items():
        part = Part(topic=gamepad.topic, field=f"axes.{axis.axis}", scale=-1 if axis.invert else 1)
        values |= read_part(message, part, [name])
    return [(0, values)]
