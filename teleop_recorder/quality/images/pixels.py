"""What one frame looks like, in a few numbers, at little cost."""

import re
import zlib
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from segment_marker.errors import TeleopError
from teleop_recorder.align.latency.reduced import Grey, reduced_grey
from teleop_recorder.bags.images import Picture

WIDEST = 400
"""Pictures are halved until they are narrower, which is still more than a policy sees."""
WHITE = 245
LEAST_CONTRAST = 12
_WIDE = np.ones((13, 13), np.uint8)
_NARROW = np.ones((3, 3), np.uint8)
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")


class Look(NamedTuple):
    level: float
    """Of its brightest hundredth, from 0 to 255."""
    white: float
    """The share that is saturated."""
    contrast: float
    """From the darkest to the brightest part of its thumbnail, in which noise is averaged out."""
    width: float
    """Of its sharpest edges, in pixels: about 3 in focus, and never over 12."""
    steep: float
    """The grey levels that those edges span in 3 pixels."""
    torn: float
    """1 if its data runs out part way down."""


def grey(picture: Picture) -> Grey:
    """Reduced to less than `WIDEST`. Raises TeleopError if it cannot be decoded."""
    form, factor = picture.format, 1
    while form.width >= WIDEST * factor and form.height >= 16 * factor:
        factor *= 2
    if form.is_plain_jpeg:
        if (small := reduced_grey(picture.data, min(factor, 8))) is None:
            raise TeleopError("its jpeg data cannot be decoded")
        factor //= min(factor, 8)
    else:
        # Grey hardly depends on which way round red and blue are, and swapping them costs.
        plain = form._replace(encoding="bgr8") if form.encoding == "rgb8" else form
        small = Picture(plain, picture.data).pixels()
        if small.ndim == 3:
            small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY if plain != form else cv2.COLOR_BGR2GRAY)
        elif small.dtype == np.uint16:
            small = (small >> 8).astype(np.uint8)
    return shrunk(small, factor)


def shrunk(pixels: Grey, factor: int) -> Grey:
    """By a power of two. OpenCV is quick at halving only."""
    while factor > 1 and min(pixels.shape) >= 2:
        height, width = (each // 2 for each in pixels.shape)
        whole = pixels[: height * 2, : width * 2]
        pixels = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
        factor //= 2
    return pixels


def look(picture: Picture, pixels: Grey, thumbnail: Grey) -> Look:
    counts = _cumulative(pixels[::2, ::2])
    # Across a sharp edge, 3 pixels span as many grey levels as 13 do.
    steep, rise = (
        _quantile(_cumulative(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, kernel)[::2]), 0.997)
        for kernel in (_NARROW, _WIDE)
    )
    # OpenCV fills in what is missing with a grey that a scene can have too.
    torn = picture.format.codec == "jpeg" and pixels[-1, -1] == 128 and _runs_out(picture.data)
    width = 2 * rise / steep if rise >= LEAST_CONTRAST and steep else np.nan
    contrast = float(np.ptp(thumbnail))
    return Look(_quantile(counts, 0.99), 1 - counts[WHITE - 1], contrast, width, steep, torn)


def _runs_out(jpeg: bytes) -> bool:
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode"}
    try:
        decoder.decode(av.Packet(jpeg))
    except av.FFmpegError as error:
        return isinstance(error, av.InvalidDataError)
    return False


def _cumulative(pixels: Grey) -> NDArray[Any]:
    counts = cv2.calcHist([pixels], [0], None, [256], [0, 256]).ravel().cumsum()
    return np.asarray(counts / counts[-1])


def _quantile(cumulative: NDArray[Any], share: float) -> float:
    level = int(cumulative.searchsorted(share))
    below = cumulative[level - 1] if level else 0
    return max(float(level - 1 + (share - below) / (cumulative[level] - below)), 0)


def depth_share(picture: Picture) -> float:
    """The share of pixels that hold a distance."""
    some = picture.pixels()[::4, ::4]
    return float(np.mean((some > 0) & (some < 65535)))


def is_corrupt(picture: Picture) -> bool:
    """From its bytes alone: a JPEG with a stray marker, or a PNG that fails a checksum."""
    codec, data = picture.format.codec, picture.data
    if codec == "jpeg":
        return _has_stray_marker(data)
    return codec != "raw" and _fails_checksum(data, data.find(b"\x89PNG") + 8)


def _has_stray_marker(data: bytes) -> bool:
    at, progressive = 2, False
    while at + 4 <= len(data) and data[at] == 0xFF:
        kind = data[at + 1]
        at += 1 if kind == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        progressive |= kind == 0xC2
        if kind == 0xDA:
            # Coded data escapes every 0xFF, so the next marker is the end, or another scan's.
            found = _MARKER.search(data, at)
            allowed = b"\xd9\xda\xc4\xdd" if progressive else b"\xd9\xda\xc4"
            return not found or found[0][1] not in allowed
    return True


def _fails_checksum(data: bytes, at: int) -> bool:
    view = memoryview(data)
    while at + 12 <= len(data):
        end = at + 8 + int.from_bytes(view[at : at + 4], "big")
        if zlib.crc32(view[at + 4 : end]).to_bytes(4, "big") != view[end : end + 4]:
            return True
        if view[at + 4 : at + 8] == b"IEND":
            return False
        at = end + 4
    return True
