"""What the page needs to play one episode, as the bytes that are sent to it."""

import json
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.align.recording import ROW_ROLES, Recording, load_recording
from teleop_recorder.align.result import AlignmentError
from teleop_recorder.align.timebase import Span
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.config.rig import Rig
from teleop_recorder.config.streams import Stream
from teleop_recorder.web.review.episodes import Found
from teleop_recorder.web.review.film import NO_FRAME, Film, loose_film, make_film, pictured
from teleop_recorder.web.review.opening import read_opening, read_until
from teleop_recorder.web.review.pictures import depth_range, packed
from teleop_recorder.web.review.plots import make_plots

_MOST_PLOT_POINTS = 8_000_000
_BLOCK_BYTES = 300
"""What a shelf keeps for each block."""


def screens(rig: Rig) -> list[Stream]:
    return [stream for stream in rig.streams() if stream.role in ("camera", "depth")]


class Reel:
    """It holds the numbers and where the frames are; pixels stay in the bag."""

    def __init__(self, recording: Recording, damage: str = "") -> None:
        self._recording, self._damage = recording, damage
        self._names = [stream.name for stream in screens(recording.rig)]
        self._frames = pictured(recording)
        self._depths = {
            name: depth_range(frames)
            for name, frames in self._frames.items()
            if recording.streams[name].role == "depth"
        }
        self._lock = threading.Lock()
        self._sent: tuple[object, bytes] = None, b""

    @classmethod
    def load(cls, episode: Episode) -> "Reel":
        try:
            return cls(load_recording(episode))
        except TeleopError as error:
            damage = str(error).replace(f"{episode.folder}/", "")
            return cls(read_until(episode, ROW_ROLES), damage)

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        tracks = self._recording.tracks.values()
        held = [each for track in tracks for each in (track, track.numbers, track.frames) if each]
        arrays = [v for each in held for v in vars(each).values() if isinstance(v, np.ndarray)]
        blocks = max((len(each.shelf.blocks) for each in self._frames.values()), default=0)
        return sum(each.nbytes for each in arrays) + blocks * _BLOCK_BYTES + len(self._sent[1])

    def pictures(self, numbers: Sequence[int]) -> bytes:
        """One frame of each of the rig's `screens`, by its number in that stream."""
        if len(numbers) != len(self._names):
            raise TeleopError(f"give {len(self._names)} frame numbers, one for each camera")
        wanted = zip(self._names, numbers, strict=True)
        return b"".join(
            packed(self._frames.get(n), each, self._depths.get(n)) for n, each in wanted
        )

    def first_pictures(self, episode: Episode) -> bytes:
        start_ns = episode.untrimmed.start_ns
        film = loose_film(self._recording, (start_ns, start_ns + 1) if start_ns else None, None)
        firsts = [film.numbers[n][0] if n in film.numbers else NO_FRAME for n in self._names]
        return self.pictures(firsts)

    def film(self, found: Found) -> bytes:
        """The length of a JSON description, that description, and the arrays that it lists."""
        episode = found.episode
        with self._lock:
            if self._sent[0] != (span := _span(episode, trimmed=True)) or not self._sent[1]:
                whole = _span(episode, trimmed=False)
                if self._damage:
                    film = loose_film(self._recording, whole, AlignmentError(self._damage))
                else:
                    film = make_film(episode.id, self._recording, episode.timeline, whole)
                self._sent = span, self._encoded(film, found.origin_ns)
            return self._sent[1]

    def _encoded(self, film: Film, origin_ns: int) -> bytes:
        arrays: list[bytes] = []

        def put(values: NDArray[Any], kind: str) -> int:
            """Gives where the array begins."""
            with np.errstate(over="ignore"):
                arrays.append(values.astype(kind).tobytes())
            return sum(map(len, arrays[:-1]))

        times = put(film.times_ns - origin_ns, "<f8")
        cameras = {
            name: {
                "numbers": put(film.numbers[name], "<i4"),
                "offsets_ms": put(film.offsets_ns[name] / 1e6, "<f4"),
                "depths": self._depths.get(name),
                "latency_ms": self._recording.streams[name].latency_ns / 1e6,
            }
            for name in film.numbers
        }
        plots = make_plots(self._recording, film)
        lines = sum(len(each.measured) + len(each.commanded) for each in plots)
        stride = lines * len(film.times_ns) // _MOST_PLOT_POINTS + 1
        fault_ns = film.problem.start_ns if film.problem else None
        description = {
            "length": len(film.times_ns),
            "times": times,
            "exported": film.exported and [film.exported.start, film.exported.stop],
            "cameras": cameras,
            "stride": stride,
            "plots": [
                {
                    "title": plot.title,
                    "shown": plot.shown,
                    "measured": [(n, put(v[::stride], "<f4")) for n, v in plot.measured.items()],
                    "commanded": [(n, put(v[::stride], "<f4")) for n, v in plot.commanded.items()],
                }
                for plot in plots
            ],
            "problem": film.problem and str(film.problem),
            "problem_ns": None if fault_ns is None else fault_ns - origin_ns,
            "notes": film.rows.notes if film.rows else (),
        }
        text = json.dumps(description).encode()
        # Typed arrays must begin at a multiple of their element's size.
        text += b" " * (-(len(text) + 4) % 8)
        return b"".join([len(text).to_bytes(4, "little"), text, *arrays])


def opening_pictures(episode: Episode) -> bytes:
    """Every camera at the start mark, without reading the rest of the bag."""
    return Reel(read_opening(episode)).first_pictures(episode)


def _span(episode: Episode, trimmed: bool) -> Span | None:
    timeline = episode.timeline if trimmed else episode.untrimmed
    if timeline.start_ns is None or timeline.end_ns is None:
        return None
    return timeline.start_ns, timeline.end_ns
