"""An arm's `policy`: commands that drive it until the operator takes over."""

from typing import Annotated, Literal

from pydantic import Field

from segment_marker.settings import AnyCase
from teleop_recorder.config.leader import Source


class Policy(Source):
    """Its messages are read as the arm's `action` is, and pass through the same limits."""

    takeover: Annotated[Literal["relative", "absolute"], AnyCase] = "relative"
    """On `intervene` the arm follows the leader's motion, or goes to the leader's position."""
    timeout: Annotated[float, Field(ge=0.01, le=60)] = 2.0
