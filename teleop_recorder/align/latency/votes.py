"""Each stretch's own best lag. Their scatter gives the uncertainty, and their slope the drift."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from teleop_recorder.align.latency.estimate import Estimate, unknown, with_error
from teleop_recorder.align.sampling import Floats

_PRIOR_DEGREES = 3
"""The width of the peaks counts for as much as the scatter of this many stretches."""
_LEAST_DRIFT_S = 0.004


@dataclass(frozen=True)
class Votes:
    times_s: Floats
    lags_s: Floats
    widths_s: Floats
    overlap: float
    """How many times, on average, each instant is counted."""

    @property
    def count(self) -> float:
        return len(self.times_s) / self.overlap

    def drift(self) -> float:
        """The slope of the lags against time, or 0 if chance could have made it."""
        if (degrees := self.count - 2) < 3:
            return 0
        weights = 1 / (self.widths_s**2 + self.lags_s.var())
        for _ in range(8):
            times = self.times_s - np.average(self.times_s, weights=weights)
            slope = (weights * times * self.lags_s).sum() / (weights * times**2).sum()
            misses = self.lags_s - np.average(self.lags_s, weights=weights) - slope * times
            weights = 1 / (self.widths_s**2 + np.median(misses**2) + misses**2 / 4)
        error = np.sqrt((weights * misses**2).sum() / degrees / (weights * times**2).sum())
        least = max(stdtrit(degrees, 0.9999) * error, _LEAST_DRIFT_S / np.ptp(times))
        return float(slope) if abs(slope) > least else 0

    def without_drift(self, slope: float, middle_s: float) -> "Votes":
        return replace(self, lags_s=self.lags_s - slope * (self.times_s - middle_s))

    def judge(self, lag_s: float) -> Estimate:
        if self.count < 1.4:
            return unknown("too little of it shows the arm changing speed")
        misses = np.abs(self.lags_s - lag_s)
        if self.count >= 8:
            # Among so many, a few wild ones do not move the common peak.
            misses = np.minimum(misses, np.quantile(misses, 0.85))
        weights = 1 / (self.widths_s**2 + np.median(misses**2))
        weights /= weights.sum()
        degrees = max(min(1 / (weights**2).sum(), self.count) - 1, 0.4)
        by_scatter = ((weights * misses) ** 2).sum() * self.overlap * (1 + 1 / degrees)
        by_width = self.overlap / (self.widths_s**-2.0).sum()
        pooled = (degrees * by_scatter + _PRIOR_DEGREES * by_width) / (degrees + _PRIOR_DEGREES)
        return with_error(lag_s, np.sqrt(max(pooled, by_scatter)), degrees + _PRIOR_DEGREES)
