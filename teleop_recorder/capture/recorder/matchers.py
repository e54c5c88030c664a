"""The live matching seam: message_filters where it imports, else the exporter's matcher."""

from bisect import bisect_left
from importlib.util import find_spec
from types import SimpleNamespace
from typing import ClassVar, Protocol

import numpy as np

from teleop_recorder.align.matching import nearest

Match = list[int] | None
"""For each stream, the index of its stamp in the set; None if they lie too far apart."""


class Matcher(Protocol):
    NAME: ClassVar[str]

    def __init__(self, streams: int) -> None: ...

    def match(self, frames_ns: list[int], windows: list[list[int]], slop_ns: int) -> list[Match]:
        """Match each frame to sorted, non-empty windows, of which the first holds the frames."""


class FilterMatcher:
    NAME: ClassVar[str] = "message_filters"

    def __init__(self, streams: int) -> None:
        from message_filters import ApproximateTimeSynchronizer, SimpleFilter

        self._inputs = [SimpleFilter() for _ in range(streams)]
        self._synchronizer = ApproximateTimeSynchronizer(self._inputs, queue_size=1, slop=0)
        self._synchronizer.registerCallback(self._found)
        self._match: Match = None

    def match(self, frames_ns: list[int], windows: list[list[int]], slop_ns: int) -> list[Match]:
        from rclpy.duration import Duration
        from rclpy.time import Time

        self._synchronizer.slop = Duration(nanoseconds=slop_ns)
        matches: list[Match] = []
        for frame_ns in frames_ns:
            self._match = None
            # The synchroniser takes the first set inside the slop and not the best, so it is given
            # only the nearest stamps. With the reference last, it searches once for each frame.
            for source, window in zip(reversed(self._inputs), reversed(windows), strict=True):
                index = min(bisect_left(window, frame_ns), len(window) - 1)
                if index and frame_ns - window[index - 1] <= window[index] - frame_ns:
                    index -= 1
                header = SimpleNamespace(stamp=Time(nanoseconds=max(window[index], 0)))
                source.signalMessage(SimpleNamespace(header=header, index=index))
            if self._match is None:
                # Left in place, these would block newer stamps after a jump back in time.
                for queue in self._synchronizer.queues:
                    queue.clear()
            matches.append(self._match)
        return matches

    def _found(self, *members: SimpleNamespace) -> None:
        self._match = [member.index for member in members]


class WindowMatcher:
    NAME: ClassVar[str] = "nearest stamps"

    def __init__(self, streams: int) -> None:
        pass

    def match(self, frames_ns: list[int], windows: list[list[int]], slop_ns: int) -> list[Match]:
        frames, columns = np.array(frames_ns), []
        for window in windows:
            start = max(bisect_left(window, frames_ns[0]) - 1, 0)
            columns.append((nearest(window[start:], frames) + start).tolist())
        matches: list[Match] = []
        for indices in zip(*columns, strict=True):
            times = [window[index] for window, index in zip(windows, indices, strict=True)]
            matches.append(list(indices) if max(times) - min(times) < slop_ns else None)
        return matches


def choose_matcher() -> type[Matcher]:
    return FilterMatcher if find_spec("message_filters") else WindowMatcher
