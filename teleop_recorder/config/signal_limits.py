"""Limits for the quality gate's image and motion checks."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from segment_marker.settings import Settings

_Share = Annotated[float, Field(gt=0, le=1)]
_Level = Annotated[float, Field(ge=0, le=255)]
_Ratio = Annotated[float, Field(gt=1)]


class ImageLimits(Settings):
    fail_after_s: PositiveFloat = 0.2
    """A camera that shows nothing true for longer than this fails; a shorter fault warns."""
    black_level: _Level = 16
    blown_share: _Share = 0.5


class MotionLimits(Settings):
    idle_s: PositiveFloat = 3
    peer_ratio: _Ratio = 3
