"""Describe which messages belong together. It never decides what is recorded."""

from bisect import bisect_right
from dataclasses import dataclass

from teleop_recorder.campaign.header import SyncSet
from teleop_recorder.capture.recorder.health import SILENT_NS, Monitor
from teleop_recorder.capture.recorder.matchers import Matcher


@dataclass(frozen=True, slots=True)
class Matched:
    """A set, and when its members were drained, so that a bag names only messages that it has."""

    set: SyncSet
    first_ns: int
    frame_ns: int
    last_ns: int


class Synchroniser:
    def __init__(self, monitors: list[Monitor], fps: float, matcher: type[Matcher]) -> None:
        self._matched = [each for each in monitors if each.stream.matched]
        self._looked_up = [each for each in monitors if not each.stream.matched]
        self.reference = self._matched[0] if self._matched else None
        self.frames = self.sets = 0
        self.skews_ns: dict[str, int] = {}
        """Each matched stream's distance from the reference in the last set."""
        self._frame_period_ns = round(1e9 / fps)
        self._matcher = matcher(len(self._matched))
        self._done_ns = -(2**63)
        self._jumps = 0

    def step(self, now_ns: int) -> list[Matched]:
        """Sets for the frames that every stream has passed, or that have waited long enough."""
        if (reference := self.reference) is None:
            return []
        if reference.jumps != self._jumps:
            self._jumps, self._done_ns = reference.jumps, -(2**63)
        windows = [each.times for each in self._matched]
        start = bisect_right(reference.times, self._done_ns)
        stop = bisect_right(reference.batches, now_ns - SILENT_NS)
        if all(windows):
            stop = max(stop, bisect_right(reference.times, min(each[-1] for each in windows)))
        if not (frames := self._frames(reference, start, stop)):
            return []
        self.frames += len(frames)
        if not all(windows):
            return []
        # Free-running streams are up to half a period either side of the frame.
        slowest_ns = max(self._frame_period_ns, *(each.period_ns for each in self._matched))
        matches = self._matcher.match(frames, windows, slowest_ns * 5 // 4)
        found = [self._describe(match) for match in matches if match]
        self.sets += len(found)
        return found

    def _frames(self, reference: Monitor, start: int, stop: int) -> list[int]:
        frames = reference.times[start:stop]
        if reference.stream.role == "camera":
            self._done_ns = frames[-1] if frames else self._done_ns
            return frames
        # With no camera, a 1 kHz state is the reference, and is thinned to the rig's rate.
        thinned = []
        for frame_ns in frames:
            if frame_ns // self._frame_period_ns > self._done_ns // self._frame_period_ns:
                thinned.append(frame_ns)
            self._done_ns = frame_ns
        return thinned

    def _describe(self, match: list[int]) -> Matched:
        stamps, times, batches = {}, [], []
        for monitor, index in zip(self._matched, match, strict=True):
            times.append(time_ns := monitor.times[index])
            batches.append(monitor.batches[index])
            stamps[monitor.stream.name] = time_ns - monitor.shift_ns
            self.skews_ns[monitor.stream.name] = time_ns - times[0]
        for monitor in self._looked_up:
            if index := bisect_right(monitor.times, times[0]):
                stamps[monitor.stream.name] = monitor.times[index - 1] - monitor.shift_ns
        described = SyncSet(
            reference=self._matched[0].stream.name,
            stamp_ns=times[0],
            stamps=stamps,
            skew_ns=max(times) - min(times),
        )
        return Matched(described, min(batches), batches[0], max(batches))
