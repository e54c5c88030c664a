"""A measured lag, or why there is none."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

CLOSE_MS = 10
_MOST_UNCERTAIN_MS = 25
_FLOOR_S = 0.0005
"""Errors that all parts of an episode share, and that their scatter cannot show."""


@dataclass(frozen=True)
class Estimate:
    lag_ms: float | None = None
    """Positive for a camera that stamps late, or an arm that trails. At the episode's middle."""
    uncertainty_ms: float | None = None
    """Half of the 95% interval."""
    confidence: float = 0
    """The chance that it is within CLOSE_MS of the truth; 0 when unknown."""
    drift_ppm: float | None = None
    """How fast the lag grows, where that is significant."""
    reason: str | None = None
    """Why it is unknown."""
    guess_ms: float | None = None
    """When it is unknown, the lag that fits best, if one does. It says only where to look."""
    beyond_ms: float | None = None
    """That guess, if it is unknown only for being outside the range."""

    def moved(self, by_ms: float) -> "Estimate":
        lags = self.lag_ms, self.guess_ms, self.beyond_ms
        lag, guess, beyond = (None if each is None else each + by_ms for each in lags)
        return replace(self, lag_ms=lag, guess_ms=guess, beyond_ms=beyond)

    def drift_ms(self, seconds: float) -> float:
        return abs(self.drift_ppm or 0) * seconds / 1e3

    @property
    def why(self) -> str | None:
        hint = "" if self.beyond_ms is None else f", perhaps at {self.beyond_ms:.0f} ms"
        return self.reason and self.reason + hint

    def summary(self, key: str) -> dict[str, Any]:
        def rounded(value: float | None, digits: int = 1) -> float | None:
            return None if value is None else round(value, digits) + 0.0

        return {
            key: rounded(self.lag_ms),
            "confidence": rounded(self.confidence, 3),
            "uncertainty_ms": rounded(self.uncertainty_ms),
            "drift_ppm": rounded(self.drift_ppm, 0),
            "reason": self.why,
        }


def unknown(reason: str) -> Estimate:
    return Estimate(reason=reason)


def with_error(lag_s: float, error_s: float, degrees: float) -> Estimate:
    """From a standard error and its degrees of freedom. Unknown if that is too large."""
    error_ms = float(np.hypot(error_s, _FLOOR_S)) * 1e3
    if (uncertainty_ms := float(stdtrit(degrees, 0.975)) * error_ms) > _MOST_UNCERTAIN_MS:
        reason = f"the motion fixes it only to ±{uncertainty_ms:.0f} ms"
        return Estimate(reason=reason, guess_ms=lag_s * 1e3)
    confidence = min(float(2 * stdtr(degrees, CLOSE_MS / error_ms) - 1), 0.999)
    return Estimate(float(lag_s) * 1e3, uncertainty_ms, confidence)
