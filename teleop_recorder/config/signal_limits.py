"""Limits for the quality gate's image and motion checks."""

from typing import Annotated

from pydantic import Field

from segment_marker.settings import Settings, Text
from teleop_recorder.config.leader import Bounds

_Amount = Annotated[float, Field(gt=0, le=1e9)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Level = Annotated[float, Field(ge=0, le=255)]
_Ratio = Annotated[float, Field(gt=1, le=1e9)]


class ImageLimits(Settings):
    fail_after_s: _Amount = 0.2
    """A camera that shows nothing true for longer than this fails; a shorter fault warns."""
    repeat_share: _Share = 0.2
    black_level: _Level = 20
    dark_level: _Level = 40
    blown_share: _Share = 0.5
    blur_width: _Amount = 4.5
    """Of the sharpest edges, in pixels, with the picture halved until it is under 400 wide."""
    blur_ratio: _Ratio = 1.25
    depth_share: _Share = 0.05
    moved_share: _Amount = 0.005
    """Of the picture's width."""


class MotionLimits(Settings):
    """Radians are scaled for an arm in other units; in a pose, 0.4 m counts as one."""

    joint_limits: dict[Text, Bounds] = {}
    """By `JOINT` or `ARM.JOINT`, in the joint's units. They replace those of the rig's leader."""
    jump_rad: _Amount = 0.06
    jump_fail_rad: _Amount = 0.3
    shake_rad: _Amount = 0.01
    idle_s: _Amount = 3
    idle_ends_s: _Amount = 5
    force_n: _Amount = 10
    torque_nm: _Amount = 2
    spike_ratio: _Ratio = 5
    tracking_rad: _Amount = 0.25
    lag_s: _Amount = 0.25
    stuck_s: _Amount = 0.2
    min_peers: int = Field(default=4, ge=2)
    peer_ratio: _Ratio = 2
