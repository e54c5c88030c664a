"""Which clock a stream's stamps are on, and how it runs against ours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

SECOND_NS = 10**9
SAME_CLOCK_NS = SECOND_NS
"""Transport and exposure explain an offset up to this; beyond it, the clock is another."""

_YEAR_2000_NS = 946_684_800 * SECOND_NS


def other_clock(stamp_ns: int, offset_ns: int, uptime_ns: int | None = None) -> str | None:
    """Name the clock of a stamp that arrived `offset_ns` after it says; None if it is ours."""
    if abs(offset_ns) <= SAME_CLOCK_NS:
        return None
    if uptime_ns is not None and abs(stamp_ns - uptime_ns) < 10 * SECOND_NS:
        return "count from this machine's boot"
    if stamp_ns < _YEAR_2000_NS:
        return "are simulation time, or count from a device's boot"
    if stamp_ns + offset_ns < _YEAR_2000_NS:
        return "are system time, not simulation time"
    return (
        f"are {abs(offset_ns) / 1e9:.0f} s {'behind' if offset_ns > 0 else 'ahead of'} this clock"
    )


@dataclass(frozen=True)
class ClockFit:
    origin_ns: int
    offset_ns: int
    """Receive time less stamp, for the quickest messages at `origin_ns`."""
    drift_ppm: float
    """Positive when the stamps' clock runs fast."""

    def without_drift(self, stamps_ns: ArrayLike) -> NDArray[np.int64]:
        """The stamps as they would be, had their clock kept our pace since `origin_ns`."""
        stamps = np.asarray(stamps_ns, np.int64)
        return stamps - np.rint((stamps - self.origin_ns) * self.drift_ppm / 1e6).astype(np.int64)


def fit_clock(stamps_ns: ArrayLike, received_ns: ArrayLike, spans: int = 16) -> ClockFit:
    """Fit a line to the quickest message of each span, since delay only ever adds."""
    stamps = np.asarray(stamps_ns, np.int64)
    offsets = np.asarray(received_ns, np.int64) - stamps
    origin_ns, base_ns = int(stamps[0]), int(offsets.min())
    parts = np.array_split(np.arange(len(stamps)), min(spans, len(stamps)))
    quickest = [part[offsets[part].argmin()] for part in parts]
    x, y = (stamps[quickest] - origin_ns).astype(float), (offsets[quickest] - base_ns).astype(float)
    # The median of all pairs' slopes ignores a span in which every message was late.
    dx, dy = x[:, None] - x, y[:, None] - y
    slope = float(np.median(dy[dx > 0] / dx[dx > 0])) if (dx > 0).any() else 0.0
    return ClockFit(origin_ns, base_ns + round(float(np.median(y - slope * x))), -slope * 1e6)
