"""Make an episode's header from the files that it is recorded or imported with."""

import os
import platform
from functools import cache
from importlib import metadata
from typing import Any

from segment_marker.machine import Script
from teleop_recorder.campaign.header import EpisodeHeader, StreamRecord
from teleop_recorder.config.protocol import Protocol
from teleop_recorder.config.rig import Rig


@cache
def software_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in ("teleop_recorder", "rclpy", "rosbag2_py", "message_filters", "mcap"):
        if found := next(iter(metadata.distributions(name=package)), None):
            versions[package] = found.version
    if distro := os.environ.get("ROS_DISTRO"):
        versions["ros"] = distro
    return versions


def stored_rig(rig: Rig) -> dict[str, Any]:
    # A device's address or a driver's parameters can hold a password, and bags are shared.
    private = {"cameras": {"__all__": {"device", "driver"}}}
    return rig.model_dump(mode="json", exclude_none=True, by_alias=True, exclude=private)


def describe_episode(
    episode_id: str,
    rig: Rig,
    protocol: Protocol,
    script: Script,
    operator: str,
    streams: dict[str, StreamRecord],
    seams: dict[str, str],
) -> EpisodeHeader:
    # What steers the campaign as a whole says nothing of this episode.
    left_out: dict[str, Any] = dict.fromkeys(("quotas", "reviewers", "quality"), True)
    left_out["tasks"] = protocol.tasks.keys() - {script.task}
    return EpisodeHeader(
        id=episode_id,
        campaign=protocol.name,
        task=script.task,
        instruction=script.instruction,
        operator=operator,
        conditions=dict(script.conditions),
        source=rig.source,
        embodiment=rig.embodiment or rig.name,
        actions=rig.actions,
        clock="simulation" if rig.use_sim_time else "system",
        protocol=protocol.model_dump(mode="json", exclude_none=True, exclude=left_out),
        rig=stored_rig(rig),
        calibration={
            name: camera.calibration.model_dump(mode="json")
            for name, camera in rig.cameras.items()
            if camera.calibration
        },
        streams=streams,
        software=software_versions(),
        seams=seams,
    )
