"""RGB arrays, written straight into the HDF5 file that becomes the episode's."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py

from teleop_recorder.bags.images import Picture
from teleop_recorder.export.media.clips import Storage, Target
from teleop_recorder.export.reruns import move


@contextmanager
def opened(path: Path, mode: str) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, mode) as file:
            yield file
    except RuntimeError as error:
        # This is how h5py reports some failed writes, such as on a full disk.
        raise OSError(f"{path}: {error}") from None


class Pixels:
    layout = "rgb"

    def __init__(self, target: Target) -> None:
        self.path, self._target = target.shared, target
        self._stack = ExitStack()
        self._file = self._stack.enter_context(opened(self.path, "a"))
        self._images: Any = None
        self._count = 0

    def add(self, picture: Picture) -> None:
        pixels = picture.rgb()
        if self._images is None:
            name = f"observations/images/{self._target.camera}"
            self._images = self._file.create_dataset(
                name, (self._target.count, *pixels.shape), "u1"
            )
        self._images[self._count] = pixels
        self._count += 1

    def __enter__(self) -> "Pixels":
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)


RGB = Storage("rgb", Pixels, cached=False, shares_file=True)


def take_over(source: Path, target: Path) -> None:
    """Make `target` what `Pixels` wrote to `source`, even if an earlier try has added to it.

    A file that was cut off while being added to is damaged, and a copy would double the writing.
    So all that is not pixels, a few kilobytes, is kept aside and put back.
    """
    kept = source.with_suffix(".kept")
    if not kept.exists():
        draft = source.with_suffix(".keeping")
        draft.write_text(json.dumps([source.stat().st_size, list(_all_but_pixels(source))]))
        draft.replace(kept)
    move(source, target)
    size, pieces = json.loads(kept.read_text())
    with target.open("r+b") as file:
        file.truncate(size)
        for offset, piece in pieces:
            file.seek(offset)
            file.write(bytes.fromhex(piece))


def _all_but_pixels(path: Path) -> Iterator[tuple[int, str]]:
    with opened(path, "r") as file:
        images = file["observations/images"].values()
        extents = sorted((each.id.get_offset(), each.nbytes) for each in images)
    with path.open("rb") as raw:
        for offset, size in [*extents, (path.stat().st_size, 0)]:
            yield (start := raw.tell()), raw.read(offset - start).hex()
            raw.seek(offset + size)
