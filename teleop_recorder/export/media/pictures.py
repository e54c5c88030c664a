"""One recorded image as the file that a format wants."""

from struct import Struct
from typing import Any

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.bags.images import Picture

JPEG_QUALITY = 95


def bgr(picture: Picture) -> NDArray[Any]:
    if picture.format.dtype == np.uint8 and (pixels := picture.pixels()).ndim == 3:
        return pixels
    return cv2.cvtColor(picture.rgb(), cv2.COLOR_RGB2BGR)


def jpeg(picture: Picture) -> bytes:
    """A recorded JPEG as it is, and anything else encoded."""
    if picture.format.is_plain_jpeg:
        return picture.data
    return _encode(".jpg", bgr(picture), cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)


def swapped_jpeg(picture: Picture) -> bytes:
    """A JPEG for which cv2.imdecode gives RGB."""
    return _encode(".jpg", picture.rgb(), cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)


def png(picture: Picture) -> bytes:
    """Depth as 16-bit grey, or a float's four bytes as RGBA, in a third of libpng's time."""
    depth = depth_of(picture)
    height, width = depth.shape
    kind, bits, colour = ("<f4", 8, 6) if depth.dtype.kind == "f" else (">u2", 16, 0)
    rows = depth.astype(kind, order="C").view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = 2, rows[0]  # Filter 2: the difference from the row above.
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    chunks = (
        b"IHDR" + Struct(">IIBB3x").pack(width, height, bits, colour),
        b"IDAT" + isal_zlib.compress(filtered.data, 1),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4, "big") + chunk + isal_zlib.crc32(chunk).to_bytes(4, "big")
        for chunk in chunks
    )


def depth_file(picture: Picture) -> bytes:
    """What image libraries open as depth: a 16-bit PNG, or a float TIFF."""
    if picture.format.dtype.kind == "f":
        return _encode(".tiff", picture.pixels(), cv2.IMWRITE_TIFF_COMPRESSION, 8)  # Deflate.
    return png(picture)


def depth_of(picture: Picture) -> NDArray[Any]:
    if picture.format.dtype == np.uint8:
        raise TeleopError(f"{picture.format.encoding} is not depth, which is 16UC1 or 32FC1")
    return picture.pixels()


def _encode(suffix: str, pixels: NDArray[Any], *settings: int) -> bytes:
    done, data = cv2.imencode(suffix, pixels, settings)
    if not done:
        raise TeleopError(f"an image of shape {pixels.shape} cannot be stored as {suffix}")
    return data.tobytes()
