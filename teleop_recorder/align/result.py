"""An episode as rows at the rig's `fps`: all that any export format needs, as plain arrays.

Times are integer nanoseconds on the episode's clock. Every array has one entry a row.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from segment_marker.timeline import Timeline
from teleop_recorder.bags.frames import Frames
from teleop_recorder.campaign.header import EpisodeHeader
from teleop_recorder.config.rig import Rig

Times = NDArray[np.int64]
Flags = NDArray[np.bool_]


class AlignmentError(TeleopError):
    """The episode cannot give right rows. `stream` is the rig's name; the times bound the fault."""

    def __init__(
        self,
        message: str,
        stream: str | None = None,
        start_ns: int | None = None,
        end_ns: int | None = None,
    ) -> None:
        super().__init__(message)
        self.stream, self.start_ns, self.end_ns = stream, start_ns, end_ns


@dataclass(frozen=True)
class Signal:
    names: tuple[str, ...]
    values: NDArray[np.float64]
    """Shape (rows, names)."""
    arms: dict[str, slice] = field(default_factory=dict)
    """Of a state, velocity or action: each arm's columns."""


@dataclass(frozen=True)
class Timing:
    """How one stream met the rows."""

    topic: str
    type: str
    clock: str
    """What timed it: `stamp`, `receive`, or `mapped` for stamps moved onto the episode's clock."""
    latency_ns: int
    drift_ppm: float
    """The drift that was taken out; 0 if none could be told from jitter."""
    rate_hz: float
    offset_ns: Times
    """The time of the message used (of two interpolated, the nearer) less the row's true time."""
    repeated: Flags
    """A camera's frame that another row has too."""
    held: Flags
    """The row falls in a gap, so its value is an older one."""
    gaps: tuple[tuple[int, int], ...]

    def report(self) -> dict[str, Any]:
        offsets_ms = np.abs(self.offset_ns) / 1e6
        return {
            "topic": self.topic,
            "clock": self.clock,
            "latency_ms": self.latency_ns / 1e6,
            "drift_ppm": round(self.drift_ppm, 1),
            "rate_hz": round(self.rate_hz, 2),
            "repeats": int(self.repeated.sum()),
            "held": int(self.held.sum()),
            "gaps": len(self.gaps),
            "longest_gap_ms": round(max((b - a for a, b in self.gaps), default=0) / 1e6, 3),
            "mean_offset_ms": round(float(offsets_ms.mean()), 3),
            "max_offset_ms": round(float(offsets_ms.max()), 3),
        }


@dataclass(frozen=True)
class Labels:
    """What the marks say about each row, at its true time."""

    segment: NDArray[np.int64]
    """An index into the timeline's `segments`."""
    instruction: list[str]
    """That segment's."""
    failure: Flags
    """The first row at or after each failure."""
    recovering: Flags
    lead_up: Flags
    """Not to be imitated: from the segment's start, or the last recovery, to a failure or abort."""
    cause: list[str]
    """Over a failure's lead-up and recovery; otherwise, or if it was never given, empty."""
    intervention: Flags
    by_policy: Flags
    interjections: list[tuple[int, str]]
    """Row and text."""


@dataclass(frozen=True)
class Rows:
    """It can be pickled, and holds no pixels: `cameras` and `depths` read theirs when asked."""

    id: str
    header: EpisodeHeader
    rig: Rig
    timeline: Timeline
    causal: bool
    grid_ns: Times
    """Evenly spaced at `fps`."""
    true_ns: Times
    """When each row was sampled."""
    state: Signal | None
    """All arms' joints in the rig's order; an arm with no joints gives its pose."""
    velocity: Signal | None
    """Only if every joint of `state` has one throughout."""
    action: Signal | None
    cameras: dict[str, Frames]
    depths: dict[str, Frames]
    """By the camera's name."""
    poses: dict[str, Signal]
    """By arm or camera: x, y, z, qx, qy, qz, qw."""
    sensors: dict[str, Signal]
    labels: Labels
    timing: dict[str, Timing]
    """By stream: `wrist`, `wrist.depth`, `main.state`, `main.action`, `main.pose`, ..."""
    calibration: dict[str, dict[str, Any]]
    """By camera (and `CAMERA.depth`), with the fields of `config.calibration.Calibration`."""
    extrinsics: dict[str, dict[str, Any]]
    """By camera: its optical frame in `parent`, as `xyz` and `quaternion` (x, y, z, w)."""
    notes: tuple[str, ...]
    """What was dropped, left out or put on another clock, and why."""
    cut_short: bool = False
    """A stream of a bag with no marks ended early, so the rows lack the task's end."""

    def __len__(self) -> int:
        return len(self.grid_ns)

    @property
    def fps(self) -> float:
        return self.rig.fps

    @property
    def held(self) -> Flags:
        """Rows in which any stream is in a gap."""
        return np.logical_or.reduce([each.held for each in self.timing.values()])

    def report(self) -> dict[str, dict[str, Any]]:
        return {name: timing.report() for name, timing in self.timing.items()}
