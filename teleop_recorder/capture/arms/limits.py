"""Each led joint's limits, with the defaults worked out."""

import math
from dataclasses import dataclass
from statistics import median_high

from teleop_recorder.config.arm import Arm
from teleop_recorder.config.leader import JointMap, Leader, for_joint

# In radians and seconds; `_radian` scales them for arms that use other units.
APPROACH_SPEED = 0.5
JUMP = 0.5
HAND_SPEED = 5.0
NEAR = 0.25
_WIDEST_IN_RADIANS = 15


@dataclass(frozen=True)
class Joint:
    """In the follower's units."""

    name: str
    source: str
    gain: float
    offset: float
    low: float
    high: float
    max_speed: float
    approach_speed: float
    max_jump: float
    """Between two samples, on top of what `hand_speed` explains."""
    hand_speed: float
    max_error: float
    near: float
    gripper: bool

    @property
    def leash(self) -> float:
        """How far a command may lead a follower that does not move. A grip is such a lead."""
        return math.inf if self.gripper else 2 * self.near

    def clamp(self, value: float) -> float:
        return min(max(value, self.low), self.high)


def joints_of(arm: Arm, leader: Leader) -> list[Joint]:
    radian = _radian(arm, leader)
    return [_joint(name, arm, leader, radian) for name in arm.led_joints]


def _radian(arm: Arm, leader: Leader) -> float:
    """About how many of the arm's units make a radian: they may be degrees, percent or ticks."""
    bounds = [leader.limits[name] for name in arm.led_joints if not arm.is_gripper(name)]
    span = median_high([high - low for low, high in bounds] or [0])
    return 1 if span <= _WIDEST_IN_RADIANS else max(math.degrees(1), span / math.tau)


def _joint(name: str, arm: Arm, leader: Leader, radian: float) -> Joint:
    def given(key: str, default: float) -> float:
        return for_joint(getattr(leader, key), name, arm.joints) or default

    low, high = leader.limits[name]
    mapped = leader.map.get(name, JointMap())
    gripper = arm.is_gripper(name)
    max_speed = given("max_speed", 0)
    approach_speed = given("approach_speed", high - low if gripper else APPROACH_SPEED * radian)
    return Joint(
        name=name,
        source=leader.name_of(name),
        gain=mapped.sign * mapped.scale,
        offset=mapped.offset,
        low=low,
        high=high,
        max_speed=max_speed,
        approach_speed=min(approach_speed, max_speed),
        # A trigger goes from end to end between two samples.
        max_jump=given("max_jump", math.inf if gripper else JUMP * radian),
        hand_speed=HAND_SPEED * radian,
        max_error=given("max_error", math.inf),
        near=NEAR * (high - low if gripper else radian),
        gripper=gripper,
    )
