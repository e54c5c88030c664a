"""An episode's latencies. They depend on its bag alone, whatever calibration is saved."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

from segment_marker.errors import TeleopError
from teleop_recorder.align.latency.arms import arm_lag
from teleop_recorder.align.latency.cameras import FULL, Effort, camera_lag
from teleop_recorder.align.latency.estimate import Estimate, unknown
from teleop_recorder.align.latency.motion import Curve, Motion, motion_of, scaled
from teleop_recorder.align.latency.stretches import STILL
from teleop_recorder.align.recording import Recording, load_recording
from teleop_recorder.align.result import AlignmentError, Times
from teleop_recorder.align.sampling import Floats
from teleop_recorder.align.series import Series, split
from teleop_recorder.align.track import Track
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.campaign.header import EpisodeHeader

RANGE_MS = 500.0
_PLACING_JOINTS = 3
"""With fewer, as in a hand-held gripper, the joints do not say where it is."""
_PLAN_PERIOD_NS = 20_000_000


class Meter:
    def __init__(self, recording: Recording, range_ms: float = RANGE_MS) -> None:
        self._recording, self._range_s = recording, range_ms / 1e3
        firsts = (int(each.received_ns[0]) for each in recording.tracks.values())
        self._origin_ns = min(firsts, default=0)
        try:
            self._motions, self._problem = self._find_motions(), ""
        except AlignmentError as error:
            self._motions, self._problem = [], str(error)

    def camera(self, name: str, effort: Effort = FULL) -> Estimate:
        """Its whole latency, searched for around the one that the rig states."""
        if not (track := self._recording.tracks.get(name)) or track.frames is None:
            return unknown("it has no frames")
        if not self._motions:
            return unknown(self._problem or STILL)
        try:
            (series,) = _series(track)
        except AlignmentError as error:
            return unknown(str(error))
        stated_ms = self._recording.rig.cameras[name].latency_ms
        times_s = self._seconds(series.ticks.times_ns + track.stream.latency_ns) - stated_ms / 1e3
        times_s, first = np.unique(times_s, return_index=True)
        frames = track.frames[series.messages[first]]
        with _one_thread():
            found = camera_lag(times_s, frames, self._motions, effort, self._range_s)
        return found.moved(stated_ms)

    def arm(self, name: str) -> Estimate:
        try:
            states, actions = self._of(name, "state"), self._of(name, "action")
        except AlignmentError as error:
            return unknown(str(error))
        if not states or not actions:
            return unknown(f"it has no {'commands' if states else 'joint states'}")
        # A gripper with topics of its own has a lag of its own, and is left out.
        pairs = [(s, a, [n for n in s.names if n in a.names]) for s in states for a in actions]
        state, action, joints = max(pairs, key=lambda each: len(each[2]))
        if not joints:
            return unknown("its commands are not positions of its joints")
        both = (self._curve(s).only([*map(s.names.index, joints)]) for s in (state, action))
        return arm_lag(next(both), next(both), self._range_s)

    def _find_motions(self) -> list[Motion]:
        rig = self._recording.rig
        groups, placed = [], False
        for name, arm in rig.arms.items():
            jointed = len(arm.joints) >= _PLACING_JOINTS
            states = self._of(name, "state")
            groups.append(states + ([] if jointed and states else self._of(name, "pose")))
            placed |= (jointed and bool(states)) or f"{name}.pose" in self._recording.tracks
        if not placed:
            groups += [self._of(name, "pose") for name in rig.cameras]
        if not any(groups):
            raise AlignmentError("there are no joints or poses to measure it against")
        motions = (motion_of(scaled(self._curve(s), s.names) for s in group) for group in groups)
        return [each for each in motions if each]

    def _of(self, owner: str, role: str) -> list[Series]:
        return [
            series
            for name, track in self._recording.tracks.items()
            if track.stream.role == role and name.partition(".")[0] == owner
            for series in _series(track)
        ]

    def _curve(self, series: Series) -> Curve:
        numbers, times_ns = series.track.numbers, series.ticks.times_ns
        assert numbers
        if numbers.plans:
            period_ns = max(_PLAN_PERIOD_NS, int(np.ptp(times_ns)) // 200_000)
            times_ns = np.arange(times_ns[0], times_ns[-1] + 1, period_ns)
            return Curve.of(self._seconds(times_ns), series.values(series.pick(times_ns, None)))
        # Faster samples add only time and memory.
        kept = slice(None, None, max(4_000_000 // max(series.ticks.period_ns, 1), 1))
        values = numbers.values[series.messages[kept]][:, series.columns]
        return Curve.of(self._seconds(times_ns[kept]), values)

    def _seconds(self, times_ns: Times) -> Floats:
        return (times_ns - self._origin_ns) / 1e9


_libraries = cache(ThreadpoolController)


def _one_thread() -> AbstractContextManager[Any]:
    """On small matrices BLAS's threads only wait for each other: on a busy machine, for long."""
    return _libraries().limit(limits=1)


def _series(track: Track) -> list[Series]:
    return split(track, (int(track.received_ns.min()), int(track.received_ns.max()) + 1))


@dataclass(frozen=True)
class Measurement:
    header: EpisodeHeader
    seconds: float
    cameras: dict[str, Estimate]
    arms: dict[str, Estimate]
    """Those that are commanded."""
    applied_ms: dict[str, float]
    """What alignment takes off each camera's times now."""
    clock_drift_ppm: dict[str, float]
    """What it takes out too, having seen it in the stamps."""

    def clock(self, camera: str) -> Literal["stamp", "receive"]:
        return self.header.streams[camera].clock

    def summary(self) -> dict[str, Any]:
        cameras = {
            name: each.summary("latency_ms")
            | {
                "applied_ms": self.applied_ms[name],
                "clock_drift_ppm": self.clock_drift_ppm.get(name),
            }
            for name, each in self.cameras.items()
        }
        arms = {name: each.summary("lag_ms") for name, each in self.arms.items()}
        return {"id": self.header.id, "cameras": cameras, "arms": arms}


def measure(episode: Episode, range_ms: float = RANGE_MS) -> Measurement:
    """Raises TeleopError if the bag is damaged or has no header."""
    try:
        recording = load_recording(episode, ("camera", "state", "action", "pose"))
    except AlignmentError as error:
        raise TeleopError(f"episode {episode.id}: {error}") from None
    meter, rig, tracks = Meter(recording, range_ms), recording.rig, recording.tracks
    return Measurement(
        recording.header,
        max((float(np.ptp(each.received_ns)) / 1e9 for each in tracks.values()), default=0),
        {name: meter.camera(name) for name in rig.cameras},
        {name: meter.arm(name) for name, arm in rig.arms.items() if arm.action},
        {name: recording.streams[name].latency_ns / 1e6 for name in rig.cameras},
        {name: round(each.drift_ppm) for name, each in tracks.items() if each.drift_ppm},
    )
