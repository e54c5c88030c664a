"""Record marked, synchronised robot teleoperation episodes as standard rosbags."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segment_marker.errors import TeleopError
    from teleop_recorder.align.deployment import Deployment
    from teleop_recorder.align.rows import AlignmentError, Rows
    from teleop_recorder.api.data import CampaignData, Clip, EpisodeData, open_campaign
    from teleop_recorder.api.live import NotReady, Observation, Observer

__all__ = [
    "AlignmentError",
    "CampaignData",
    "Clip",
    "Deployment",
    "EpisodeData",
    "NotReady",
    "Observation",
    "Observer",
    "Rows",
    "TeleopError",
    "open_campaign",
]


def __getattr__(name: str) -> Any:
    # On first use, so that commands and nodes start without numpy and OpenCV.
    for home in ("align.rows", "api.data", "api.live") if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
