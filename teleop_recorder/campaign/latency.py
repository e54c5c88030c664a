"""The cameras' measured latencies, by rig, and which of them holds for an episode."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from segment_marker.marks import EpisodeId
from segment_marker.wire import Message
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.header import EpisodeHeader

FILE_NAME = "latency.jsonl"
MAX_LATENCY_NS = 3 * 10**9


class SavedCamera(BaseModel):
    latency_ns: int = Field(
        ge=-MAX_LATENCY_NS,
        le=MAX_LATENCY_NS,
        description="How much too late its times are, in all: it replaces the rig's `latency_ms`.",
    )
    uncertainty_ns: int = Field(default=0, ge=0, description="Half of the 95% interval.")
    clock: Literal["stamp", "receive"] = Field(
        default="stamp", description="What timed the camera. It holds for no other."
    )


class LatencyCalibration(Message):
    """One line of latency.jsonl."""

    TOPIC = FILE_NAME

    rig: str
    at_ns: int = Field(description="When it was saved.")
    episodes: list[EpisodeId] = Field(min_length=1, description="Those it was measured on.")
    since: EpisodeId | None = Field(
        default=None, description="An earlier episode from which it is said to hold."
    )
    cameras: dict[str, SavedCamera]

    @property
    def first(self) -> str:
        return min(filter(None, (self.since, *self.episodes)))

    @property
    def last(self) -> str:
        return max(self.episodes)


def save_calibration(campaign_root: Path, calibration: LatencyCalibration) -> None:
    journal.append(campaign_root / FILE_NAME, [calibration])


def calibrations(campaign_root: Path) -> Sequence[LatencyCalibration]:
    """In the order of saving."""
    path = campaign_root.absolute() / FILE_NAME
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    return _read(path, (stat.st_ino, stat.st_mtime_ns, stat.st_size))


@lru_cache(maxsize=4)
def _read(path: Path, _signature: tuple[int, ...]) -> Sequence[LatencyCalibration]:
    # A line that comes again with another robot's file must not pass for the newest.
    return tuple({each.to_json(): each for each in journal.read(path, LatencyCalibration)}.values())


def in_force(
    saved: Sequence[LatencyCalibration], rig: str, episode_id: str, camera: str, clock: str
) -> SavedCamera | None:
    """One measured around the episode, else the nearest before it, else the nearest after it.

    So calibrating again after a change of hardware leaves the episodes before it as they were.
    From its `since` on, one replaces all that were saved before it; and none reaches back across
    a `since`, which says that the camera was different before.
    """
    # Newest first, as `min` and `max` give the first of equals.
    known = [
        each
        for each in reversed(saved)
        if each.rig == rig and camera in each.cameras and each.cameras[camera].clock == clock
    ]
    for number, each in enumerate(known, 1):
        if each.since and each.since <= episode_id:
            known = known[:number]
            break
    if around := [each for each in known if each.first <= episode_id <= each.last]:
        return around[0].cameras[camera]
    if before := [each for each in known if each.last < episode_id]:
        return max(before, key=lambda each: each.last).cameras[camera]
    earliest = min(known, key=lambda each: each.first, default=None)
    if not earliest or any(each.since == earliest.first for each in known):
        return None
    return earliest.cameras[camera]


def saved_latencies(campaign_root: Path, header: EpisodeHeader) -> dict[str, int]:
    """Nanoseconds by stream, for those that have a calibration. A camera's is its depth's too."""
    saved, found = calibrations(campaign_root), {}
    for name, record in header.streams.items() if saved else ():
        if record.role in ("camera", "depth"):
            camera = name.removesuffix(".depth") if record.role == "depth" else name
            if each := in_force(saved, header.rig.get("name", ""), header.id, camera, record.clock):
                found[name] = each.latency_ns
    return found
