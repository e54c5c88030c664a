"""Several episodes of one rig as one measurement, and as a calibration to save."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segment_marker.errors import TeleopError
from teleop_recorder.align.latency.estimate import Estimate, unknown, with_error
from teleop_recorder.align.latency.measure import Measurement
from teleop_recorder.campaign.latency import LatencyCalibration, SavedCamera
from teleop_recorder.config.rig import Rig

_SLACK_MS = 4
"""A steady camera's latency still moves this much with its exposure."""
_MOST_DRIFT_MS = 10
_DISAGREE = "the episodes disagree"
_DEGREES = 8
_SHARED_S = 0.0005


class NotSaved(TeleopError):
    """The episodes were read, but give no calibration."""


def combine(estimates: Sequence[Estimate]) -> Estimate:
    if len(estimates) == 1:
        return estimates[0]
    known = [(e.lag_ms, e.uncertainty_ms) for e in estimates if e.lag_ms is not None]
    if not known:
        return unknown(Counter(str(each.why) for each in estimates).most_common(1)[0][0])
    if len(known) == 1:
        return next(each for each in estimates if each.lag_ms is not None)
    lags, margins = np.array(known).T
    if (lags - margins).max() - (lags + margins).min() > _SLACK_MS:
        return unknown(f"{_DISAGREE}, from {lags.min():.0f} to {lags.max():.0f} ms")
    weights = margins**-2 / (margins**-2).sum()
    lag_ms = float(weights @ lags)
    by_margins = np.linalg.norm(weights * margins) / 2.3
    by_scatter = np.sqrt(weights @ (lags - lag_ms) ** 2 / (len(lags) - 1))
    # Episodes of one task share their errors in part, so many of them are not much better.
    error_s = np.hypot(max(by_margins, by_scatter) / 1e3, _SHARED_S)
    drifts = [each.drift_ppm for each in estimates if each.drift_ppm]
    drift_ppm = float(np.median(drifts)) if 2 * len(drifts) > len(known) else None
    return replace(with_error(lag_ms / 1e3, error_s, _DEGREES), drift_ppm=drift_ppm)


@dataclass(frozen=True)
class Pooled:
    episodes: Sequence[Measurement]
    """Oldest first, and never empty."""

    def __post_init__(self) -> None:
        if len(rigs := sorted({each.header.rig["name"] for each in self.episodes})) > 1:
            raise TeleopError(f"measure one rig at a time; these are of {', '.join(rigs)}")

    @property
    def rig(self) -> str:
        return str(self.episodes[0].header.rig["name"])

    @property
    def cameras(self) -> dict[str, Estimate]:
        return _by_name([each.cameras for each in self.episodes])

    @property
    def arms(self) -> dict[str, Estimate]:
        return _by_name([each.arms for each in self.episodes])

    def summary(self) -> dict[str, Any]:
        """What `teleop latency --json` prints. What is applied is as in the newest episode."""
        episodes = [each.summary() for each in self.episodes]
        newest = {name: facts for each in episodes for name, facts in each["cameras"].items()}
        cameras = {name: newest[name] | e.summary("latency_ms") for name, e in self.cameras.items()}
        arms = {name: each.summary("lag_ms") for name, each in self.arms.items()}
        return {"rig": self.rig, "cameras": cameras, "arms": arms, "episodes": episodes}

    def calibration(self, since: str | None = None) -> LatencyCalibration:
        """Of the cameras that are known. Raises NotSaved if one is unsteady, or none is known."""
        cameras, shared = {}, self._stereo()
        for name, pooled in self.cameras.items():
            having = [each for each in self.episodes if name in each.cameras]
            clocks = {each.clock(name) for each in having}
            if len(clocks) > 1 or (pooled.reason or "").startswith(_DISAGREE):
                why = pooled.reason if len(clocks) == 1 else "its `clock` changes between episodes"
                advice = "if the rig changed, save those before and those after separately"
                raise NotSaved(f"{name}: {why}; {advice}")
            for each in having:
                if (drift_ms := each.cameras[name].drift_ms(each.seconds)) > _MOST_DRIFT_MS:
                    text = f"its latency drifts by {drift_ms:.0f} ms in {each.header.id}"
                    raise NotSaved(f"{name}: {text}, so no one number is right")
            pooled = shared.get(name, pooled)
            if pooled.lag_ms is not None and pooled.uncertainty_ms is not None:
                cameras[name] = SavedCamera(
                    latency_ns=round(pooled.lag_ms * 10) * 100_000,
                    uncertainty_ns=round(pooled.uncertainty_ms * 10) * 100_000,
                    clock=clocks.pop(),
                )
        if not cameras:
            raise NotSaved("no camera's latency is known; use episodes with brisk, varied motion")
        ids = [each.header.id for each in self.episodes]
        return LatencyCalibration(
            rig=self.rig, at_ns=time.time_ns(), episodes=ids, since=since, cameras=cameras
        )

    def _stereo(self) -> dict[str, Estimate]:
        """One latency for both of a pair, lest their frames part, unless they surely differ."""
        cameras, shared = self.cameras, {}
        for name, camera in Rig.model_validate(self.episodes[-1].header.rig).cameras.items():
            mate = camera.stereo_with
            if mate and (both := combine([cameras[name], cameras[mate]])).lag_ms is not None:
                shared[name] = shared[mate] = both
        return shared


def _by_name(episodes: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    names = dict.fromkeys(name for each in episodes for name in each)
    return {name: combine([each[name] for each in episodes if name in each]) for name in names}
