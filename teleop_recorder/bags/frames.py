"""A camera's frames, left in the bag until they are asked for."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.bags.images import ImageFormat, Picture
from teleop_recorder.bags.scan import Shelf


@dataclass(frozen=True)
class Frames:
    """A sequence of pictures. A slice, or an array of positions, gives another `Frames`."""

    name: str
    shelf: Shelf
    known_formats: tuple[ImageFormat, ...]
    index: NDArray[np.int64]
    """Each frame's number in its stream."""
    format_ids: NDArray[np.int64]
    places: NDArray[np.int64]
    """Shape (frames, 3): the block, offset and size of each frame's image data."""

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, which: slice | NDArray[Any]) -> "Frames":
        index, format_ids, places = self.index[which], self.format_ids[which], self.places[which]
        return replace(self, index=index, format_ids=format_ids, places=places)

    def __iter__(self) -> Iterator[Picture]:
        formats = map(self.known_formats.__getitem__, self.format_ids.tolist())
        return map(Picture, formats, self.payloads())

    @property
    def formats(self) -> list[ImageFormat]:
        """Those in use. A recorder that compresses may have stored some frames raw."""
        return [self.known_formats[each] for each in np.unique(self.format_ids)]

    @property
    def width(self) -> int:
        return self.known_formats[self.format_ids[0]].width

    @property
    def height(self) -> int:
        return self.known_formats[self.format_ids[0]].height

    @property
    def digest(self) -> str:
        """Changes if the chosen frames, their order or their bytes do; not if the bag is moved."""
        blocks, positions = np.unique(self.places[:, 0], return_inverse=True)
        checksums = np.array([self.shelf.checksums[each] for each in blocks], np.int64)
        table = np.column_stack([checksums[positions], self.places[:, 1:], self.index])
        return hashlib.sha256(table.astype("<i8").tobytes()).hexdigest()

    def payloads(self) -> Iterator[bytes]:
        """Each message's `data`: a JPEG file, say, or raw rows."""
        return self.shelf.read(self.places)

    def pixels(self) -> Iterator[NDArray[Any]]:
        """As `Picture.pixels` gives them: BGR, grey or depth."""
        return self._decoded(Picture.pixels)

    def rgb(self) -> Iterator[NDArray[np.uint8]]:
        return self._decoded(Picture.rgb)

    def _decoded(self, decode: Any) -> Iterator[NDArray[Any]]:
        for number, picture in zip(self.index.tolist(), self, strict=True):
            try:
                yield decode(picture)
            except TeleopError as error:
                raise TeleopError(f"{self.name}: frame {number}: {error}") from None
