"""When each frame was captured, on the steady clock, for each kind of source."""

from collections import deque

SECOND_NS = 1_000_000_000


def kernel_capture_ns(pts_ns: int | None, steady_ns: int, wall_ns: int) -> int:
    """FFmpeg hands on V4L2's buffer time unchanged: steady in most drivers, wall in a few."""
    if pts_ns is not None:
        for now_ns in (steady_ns, wall_ns):
            if 0 <= (age_ns := now_ns - pts_ns) < 10 * SECOND_NS:
                return steady_ns - age_ns
    return steady_ns


class SenderClock:
    """A stream's own times, moved onto ours by the quickest recent delivery.

    That removes the network's jitter. Its constant delay remains, as the camera's latency.
    """

    WINDOW_NS = 10 * SECOND_NS

    def __init__(self) -> None:
        self._delays: deque[tuple[int, int]] = deque()  # (pts, delay), both increasing

    def capture_ns(self, pts_ns: int | None, arrival_ns: int) -> int:
        if pts_ns is None:
            return arrival_ns
        delays, delay_ns = self._delays, arrival_ns - pts_ns
        if delays and pts_ns <= delays[-1][0]:  # The sender restarted.
            delays.clear()
        while delays and delays[-1][1] >= delay_ns:
            delays.pop()
        delays.append((pts_ns, delay_ns))
        while delays[0][0] < pts_ns - self.WINDOW_NS:
            delays.popleft()
        return pts_ns + delays[0][1]


class Playback:
    """When each frame of a looping file is due."""

    def __init__(self) -> None:
        self._last_pts_ns: int | None = None
        self._due_ns: int | None = None

    def due_ns(self, pts_ns: int | None, period_ns: int, now_ns: int) -> int:
        last_ns, self._last_pts_ns = self._last_pts_ns, pts_ns
        step_ns = pts_ns - last_ns if pts_ns is not None and last_ns is not None else 0
        if self._due_ns is not None:
            self._due_ns += step_ns if step_ns > 0 else period_ns
        # After a long stall, go on from now instead of racing to catch up.
        if self._due_ns is None or self._due_ns < now_ns - SECOND_NS:
            self._due_ns = now_ns
        return self._due_ns
