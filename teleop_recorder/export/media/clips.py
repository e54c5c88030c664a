"""A clip: one camera's images for one episode of the dataset, in a file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.bags.frames import Frames
from teleop_recorder.bags.images import Picture

SAMPLE_EVERY = 100
"""Image statistics come from one frame in so many."""
DEPTH_STEP_MM, DEPTH_LEVELS = 8, 2048


@dataclass(frozen=True)
class Target:
    """What a sink is to write."""

    path: Path
    shared: Path
    """A file that all of this episode's cameras may write to instead."""
    camera: str
    count: int
    fps: float


class Sink(Protocol):
    path: Path
    layout: str
    """Clips can share a file only if this is the same."""

    def add(self, picture: Picture) -> None: ...

    def __enter__(self) -> "Sink": ...

    def __exit__(self, error: object, *_: object) -> None: ...


@dataclass(frozen=True)
class Storage:
    """One way to store images."""

    name: str
    open: Callable[[Target], Sink]
    cached: bool = True
    copies_jpeg: bool = False
    """Copying a recorded JPEG again is as quick as the cache, so only other images are cached."""
    shares_file: bool = False
    """It writes to `Target.shared`, so its clips are written one after another."""


@dataclass
class Clip:
    path: Path
    height: int
    width: int
    dtype: str
    layout: str
    histogram: NDArray[np.float32]
    """(channels, levels), RGB or depth, scaled so that each line sums to the clip's length."""

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def note(self) -> dict[str, Any]:
        note = vars(self) | {"histogram": self.histogram.tolist()}
        return {name: value for name, value in note.items() if name != "path"}

    @classmethod
    def from_note(cls, note: dict[str, Any], path: Path) -> "Clip":
        histogram = np.array(note.pop("histogram"), np.float32)
        return cls(path, histogram=histogram, **note)


def total_histogram(clips: Iterable[Clip]) -> NDArray[np.float64]:
    return sum((clip.histogram.astype(np.float64) for clip in clips), np.zeros(1))


def write_clip(frames: Frames, storage: Storage, target: Target, *, depth: bool) -> Clip:
    histogram = np.zeros((1, DEPTH_LEVELS) if depth else (3, 256))
    sampled = min(SAMPLE_EVERY, len(frames)) // 2
    with storage.open(target) as sink:
        for row, picture in enumerate(frames):
            try:
                if picture.format.problem:
                    raise TeleopError(picture.format.problem)
                sink.add(picture)
                if row % SAMPLE_EVERY == sampled:
                    histogram += _depth_levels(picture) if depth else _colour_levels(picture)
            except TeleopError as error:
                raise TeleopError(f"{frames.name}: frame {frames.index[row]}: {error}") from None
    histogram *= len(frames) / histogram.sum(axis=1, keepdims=True)
    dtype = frames.formats[0].dtype.name if depth else "uint8"
    return Clip(sink.path, frames.height, frames.width, dtype, sink.layout, histogram.astype("f4"))


def _colour_levels(picture: Picture) -> NDArray[Any]:
    pixels = np.ascontiguousarray(picture.rgb()[::4])
    return np.array([cv2.calcHist([pixels], [n], None, [256], [0, 256]).ravel() for n in range(3)])


def _depth_levels(picture: Picture) -> NDArray[Any]:
    depth = np.nan_to_num(picture.pixels()[::4], posinf=0, neginf=0)
    levels = depth * ((1000 if depth.dtype.kind == "f" else 1) / DEPTH_STEP_MM) + 0.5
    levels = np.clip(levels, 0, DEPTH_LEVELS - 1).astype(int)
    return np.bincount(levels.ravel(), minlength=DEPTH_LEVELS)


class Stills:
    """Separately encoded images, each after its length."""

    layout = "stills"

    def __init__(self, encode: Callable[[Picture], bytes], target: Target) -> None:
        self.path, self._encode = target.path, encode
        self._file = self.path.open("wb")

    def add(self, picture: Picture) -> None:
        data = self._encode(picture)
        self._file.write(len(data).to_bytes(4, "little"))
        self._file.write(data)

    def __enter__(self) -> "Stills":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._file.close()


def stills(encode: Callable[[Picture], bytes], *, copies_jpeg: bool = False) -> Storage:
    return Storage(encode.__name__, lambda target: Stills(encode, target), copies_jpeg=copies_jpeg)


def read_stills(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while length := file.read(4):
            yield file.read(int.from_bytes(length, "little"))


def still_sizes(path: Path) -> list[int]:
    sizes = []
    with path.open("rb", buffering=0) as file:
        while length := file.read(4):
            sizes.append(int.from_bytes(length, "little"))
            file.seek(sizes[-1], 1)
    return sizes
