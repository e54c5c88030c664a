"""`quality.latency` in campaign.yaml."""

from typing import Annotated

from pydantic import Field

from segment_marker.settings import Settings

Milliseconds = Annotated[float, Field(ge=1, le=10_000)]


class LatencyLimits(Settings):
    """How far a camera's measured latency may be from the one that export takes off."""

    warn_ms: Milliseconds = 20
    fail_ms: Milliseconds | None = None
    """Against a saved calibration. By default one row, at the rig's `fps`, and at least 30 ms."""
