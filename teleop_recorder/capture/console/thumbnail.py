"""A camera's message as a JPEG for a browser."""

from typing import Any

import cv2
import numpy as np
from rosbags.serde import SerdeError

from segment_marker.errors import TeleopError
from teleop_recorder.bags.images import Picture
from teleop_recorder.bags.types import standard_types

LONGEST_SIDE = 640
_QUALITY = 75

cv2.setNumThreads(1)


def thumbnail(payload: bytes, type_name: str) -> bytes:
    """A JPEG is passed on as it is. Anything else is shrunk and encoded."""
    try:
        picture = Picture.of(standard_types().deserialize_cdr(payload, type_name))
    except SerdeError:
        raise TeleopError(f"its messages are not valid {type_name}") from None
    if picture.format.is_plain_jpeg and not picture.format.problem:
        return picture.data
    pixels: Any = picture.pixels()
    if (scale := LONGEST_SIDE / max(pixels.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (float(pixels.max()) or 1))
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
