"""The health of one stream, from batches of stamps. Pure, and cheap for each message."""

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from segment_marker.marks import FaultKind
from teleop_recorder.align.clocks import SECOND_NS, fit_clock, other_clock
from teleop_recorder.config.streams import Stream

SILENT_NS = SECOND_NS // 2
_JUMP_NS = SECOND_NS // 10
"""Two publishers on one topic can be this far out of order without any clock having jumped."""
_JITTER_NS = 25_000_000
_WINDOW_NS = 2 * SECOND_NS


@dataclass(frozen=True)
class StreamFault:
    kind: FaultKind
    stream: str
    text: str
    count: int | None = None


class Monitor:
    """`now_ns` is always steady time, and names the batch that a message came in."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.times: list[int] = []
        """The last seconds' stamps, sorted, each plus `shift_ns`."""
        self.batches: list[int] = []
        """For each of `times`, when it was drained."""
        self.shift_ns = -stream.latency_ns
        self.count = self.lost = self.missed = self.jumps = 0
        self.period_ns = round(SECOND_NS / stream.rate) if stream.rate else 0
        self.steady = stream.steady
        self.heard_ns: int | None = None
        self.flowing_since_ns: int | None = None
        self.clock = stream.clock
        self.zero_stamps = False
        self.offset_ns: int | None = None
        """Receive time less stamp, for the quickest recent message."""
        self.wrong_clock: str | None = None
        self._quickest: tuple[int, int] | None = None
        self._offsets: deque[tuple[int, int]] = deque(maxlen=600)
        self._true_offset_ns = 0
        self._owed_ns = self._gap_ns = self._last_received_ns = 0
        self._faults: list[StreamFault] = []
        self._reported = 0, 0

    def observe(
        self, now_ns: int, stamps: list[int] | None, received: list[int], lost: int
    ) -> None:
        """`stamps` is None for a type with no header. `received` is on the stamps' own clock."""
        self.count += len(received)
        self.lost += lost
        if self.flowing_since_ns is None:
            self.flowing_since_ns = now_ns
            if self.heard_ns is not None:
                self._fault("resumed", "is back")
        self.heard_ns = now_ns
        if stamps is None or self.stream.clock == "receive":
            self.clock, stamps = "receive", received
        elif 0 in stamps:
            self.clock, self.zero_stamps = "receive", True
            stamps = [stamp or arrival for stamp, arrival in zip(stamps, received, strict=True)]
        else:
            self.clock, self.zero_stamps = "stamp", False
            offset_ns = received[-1] - stamps[-1]
            if self._quickest is None or offset_ns < self._quickest[1]:
                self._quickest = stamps[-1], offset_ns

        shift_ns, window = self.shift_ns, self.times
        times = [stamp + shift_ns for stamp in stamps] if shift_ns else stamps
        last_ns = window[-1] if window else times[0] - self.period_ns
        excess_ns = times[-1] - last_ns - (len(times) + lost) * self.period_ns
        on_time = excess_ns < self._gap_limit_ns() or not self.steady
        if on_time and last_ns <= times[0] and times == sorted(times):
            window += times
            self.batches += [now_ns] * len(times)
            if self._owed_ns and excess_ns < 0:
                # It was late and has caught up, so nothing is missing.
                self._owed_ns = max(self._owed_ns + excess_ns, 0)
        else:
            self._observe_each(now_ns, stamps, received, lost)
        self._last_received_ns = received[-1]

    def check(self, now_ns: int) -> list[StreamFault]:
        """Call it a few times a second. Gives what has happened since, apart from losses."""
        limit_ns = max(SILENT_NS, 3 * self.period_ns)
        flowing = self.steady and self.flowing_since_ns is not None
        if flowing and self.heard_ns is not None and now_ns - self.heard_ns > limit_ns:
            self.flowing_since_ns = None
            self._fault("silent", "has gone silent")
        if self._owed_ns and now_ns - self._gap_ns > 2 * _JUMP_NS:
            self.missed += round(self._owed_ns / self.period_ns)
            self._owed_ns = 0
        faults, self._faults = self._faults, []
        return faults

    def review(self, now_ns: int, uptime_ns: int | None = None) -> None:
        """Call it about once a second: learns the period, judges the clock, forgets the past."""
        # A slow stream keeps a few, for its period; a held command keeps its last.
        old = min(bisect_left(self.batches, now_ns - _WINDOW_NS), len(self.times) - 4)
        if old > 0:
            del self.times[:old], self.batches[:old]
        if len(self.times) >= 4 and not self.stream.rate:
            self.period_ns = _period_ns(self.times[-48:]) or self.period_ns
        if self.stream.role == "sensor" and len(self.times) >= 20 and old > 0:
            self.steady = True  # it has run at 10 Hz or more for seconds, so it should go on
        if self._quickest:
            stamp_ns, self.offset_ns = self._quickest
            self._offsets.append(self._quickest)
            self._quickest = None
            self.wrong_clock = other_clock(stamp_ns, self.offset_ns, uptime_ns)
            if self.shift_ns == -self.stream.latency_ns:
                self._true_offset_ns = self.offset_ns

    def losses(self) -> list[StreamFault]:
        """What was lost since the last call."""
        lost, missed = self.lost - self._reported[0], self.missed - self._reported[1]
        self._reported = self.lost, self.missed
        name, faults = self.stream.name, []
        if lost:
            faults.append(StreamFault("lost", name, f"{name}: messages lost in transport", lost))
        if missed:
            faults.append(StreamFault("gap", name, f"{name}: messages never published", missed))
        return faults

    def drift_ppm(self) -> float | None:
        """Known after half a minute."""
        if len(self._offsets) < 30:
            return None
        stamps = [stamp for stamp, _ in self._offsets]
        return fit_clock(stamps, [stamp + offset for stamp, offset in self._offsets]).drift_ppm

    def _gap_limit_ns(self) -> int:
        return max(self.period_ns * 3 // 4, _JITTER_NS) if self.period_ns else SECOND_NS

    def _observe_each(self, now_ns: int, stamps: list[int], received: list[int], lost: int) -> None:
        """The slow way, for a batch with a gap, a jump or stamps out of order."""
        owed_ns = -lost * self.period_ns
        arrivals = pairwise([self._last_received_ns, *received])
        for stamp, (before_ns, arrival_ns) in zip(stamps, arrivals, strict=True):
            step_ns = stamp + self.shift_ns - self.times[-1] if self.times else 0
            if step_ns < -_JUMP_NS or step_ns > 2 * (arrival_ns - before_ns) + 10 * SILENT_NS:
                self._jump(step_ns, arrival_ns - stamp)
            elif self.steady and self.period_ns:
                excess_ns = step_ns - self.period_ns
                if excess_ns >= self._gap_limit_ns() or (excess_ns < 0 < owed_ns):
                    owed_ns += excess_ns
            at = bisect_left(self.times, stamp + self.shift_ns)
            self.times.insert(at, stamp + self.shift_ns)
            self.batches.append(now_ns)
        if owed_ns > 0:
            if not self._owed_ns:
                self._gap_ns = now_ns
            self._owed_ns += owed_ns

    def _jump(self, step_ns: int, offset_ns: int) -> None:
        """Shift the stamps to where they would have been, so that matching goes on."""
        self.jumps += 1
        way = "back" if step_ns < 0 else "forward"
        self._fault("time_jump", f"stamps jumped {way} by {abs(step_ns) / 1e9:.3f} s")
        error_ns = offset_ns - self._true_offset_ns
        self.shift_ns = (error_ns if abs(error_ns) > _JUMP_NS else 0) - self.stream.latency_ns
        self.times.clear()
        self.batches.clear()
        self._offsets.clear()
        self._quickest = None

    def _fault(self, kind: FaultKind, what: str) -> None:
        # A stream that jumps with every message is named once for each check.
        if all(fault.kind != kind for fault in self._faults):
            self._faults.append(StreamFault(kind, self.stream.name, f"{self.stream.name} {what}"))


def _period_ns(times: list[int]) -> int:
    steps = [late - early for early, late in pairwise(times)]
    typical = median(steps)
    regular = [step for step in steps if abs(step - typical) < typical / 2]
    # Publishers that take turns on a topic have no typical step, only an average.
    counted = regular if len(regular) > 0.6 * len(steps) else steps
    return sum(counted) // len(counted)
