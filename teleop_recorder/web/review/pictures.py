"""Frames in a form that a browser can draw: JPEG, with depth as colours."""

from struct import Struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.bags.frames import Frames
from teleop_recorder.bags.images import Picture

Range = tuple[float, float]
"""The depths at the two ends of the colour scale, in metres."""

_HEAD = Struct("<BI")
_JPEG, _PROBLEM = 0, 1
_QUALITY = 90
_SAMPLES = 5


def depth_range(frames: Frames) -> Range:
    """One range for the whole stream, so that a colour keeps its meaning."""
    seen: list[float] = []
    for picture in frames[np.unique(np.linspace(0, len(frames) - 1, _SAMPLES).astype(int))]:
        try:
            metres = _metres(picture.pixels()[::4, ::4])
        except TeleopError:
            continue
        if len(known := metres[np.isfinite(metres) & (metres > 0)]):
            seen += np.percentile(known, [1, 99]).tolist()
    return (min(seen), max(*seen, min(seen) + 0.01)) if seen else (0.0, 1.0)


def packed(frames: Frames | None, number: int, depths: Range | None) -> bytes:
    """A kind byte, a length, and then a JPEG file or why there is none."""
    try:
        if frames is None or not 0 <= number < len(frames):
            raise TeleopError("no frame")
        [picture] = frames[number : number + 1]
        kind, data = _JPEG, as_jpeg(picture, depths)
    except TeleopError as error:
        kind, data = _PROBLEM, str(error).encode()
    return _HEAD.pack(kind, len(data)) + data


def as_jpeg(picture: Picture, depths: Range | None = None) -> bytes:
    if picture.format.is_plain_jpeg and not picture.format.problem:
        return picture.data
    pixels = picture.pixels()
    if pixels.dtype != np.uint8:
        if depths:
            pixels = _coloured(_metres(pixels), depths)
        else:
            pixels = cv2.cvtColor(picture.rgb(), cv2.COLOR_RGB2BGR)
    done, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])
    if not done:
        raise TeleopError("it is too large to show")
    return data.tobytes()


def _metres(pixels: NDArray[Any]) -> NDArray[Any]:
    return pixels if pixels.dtype == np.float32 else pixels * np.float32(1e-3)


def _coloured(metres: NDArray[Any], depths: Range) -> NDArray[Any]:
    """Near is red, far is blue, and no reading is black."""
    near, far = depths
    known = np.isfinite(metres) & (metres > 0)
    closeness = far - np.clip(np.where(known, metres, far), near, far)
    # The scale's own ends are almost black.
    levels = cv2.convertScaleAbs(closeness, alpha=215 / (far - near), beta=20)
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)
    return cv2.bitwise_and(colours, colours, mask=known.view(np.uint8))
