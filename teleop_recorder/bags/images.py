"""Pixels from sensor_msgs/Image, and sensor_msgs/CompressedImage from pixels."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from segment_marker.errors import TeleopError

RAW = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"

# For each encoding: the type of a value, values per pixel, and the conversion to BGR.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "bgr8": ("u1", 3, None),
    "8uc3": ("u1", 3, None),
    "rgb8": ("u1", 3, cv2.COLOR_RGB2BGR),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2BGR),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2BGR),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGRBG2BGR),
    "mono8": ("u1", 1, None),
    "8uc1": ("u1", 1, None),
    "mono16": ("u2", 1, None),
    "16uc1": ("u2", 1, None),
    "32fc1": ("f4", 1, None),
}


@cache
def standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def raw_pixels(image: Any) -> NDArray[Any]:
    """An Image as (height, width, 3) BGR, or as (height, width) grey or depth."""
    if image.encoding.lower() not in _ENCODINGS:
        raise TeleopError(f"the image encoding {image.encoding!r} is not supported")
    value, channels, conversion = _ENCODINGS[image.encoding.lower()]
    kind = np.dtype(value).newbyteorder(">" if image.is_bigendian else "<")
    height, width, step = image.height, image.width, image.step
    row_bytes, data = width * channels * kind.itemsize, np.frombuffer(image.data, np.uint8)
    if not height or not width or step < row_bytes or len(data) < height * step:
        raise TeleopError(
            f"a {width}x{height} {image.encoding} image with step {step} "
            f"cannot be made of {len(data)} bytes"
        )
    rows = data[: height * step].reshape(height, step)[:, :row_bytes]
    pixels = np.ascontiguousarray(rows).view(kind).astype(value, copy=False)
    pixels = pixels.reshape((height, width, channels) if channels > 1 else (height, width))
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise TeleopError(f"a {image.encoding} image cannot be {width}x{height}") from None


def compress(payload: bytes, jpeg_quality: int) -> bytes:
    """A serialised Image as image_transport would send it: JPEG, or lossless PNG for depth."""
    types = standard_types()
    try:
        image: Any = types.deserialize_cdr(payload, RAW)
    except SerdeError as error:
        raise TeleopError(f"not an Image: {error}") from None
    pixels = raw_pixels(image)
    if pixels.dtype == np.uint8:
        stored = "bgr8" if pixels.ndim == 3 else "mono8"
        label = f"{stored}; jpeg compressed {stored}"
        done, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])
    elif pixels.dtype == np.uint16:
        label = "16UC1; compressedDepth png"
        done, data = cv2.imencode(".png", pixels)
        # compressedDepth starts with 12 bytes that only float depth uses.
        data = np.concatenate([np.zeros(12, np.uint8), data])
    else:
        raise TeleopError("compressedDepth would round float depth")
    if not done:
        raise TeleopError(f"a {image.width}x{image.height} image cannot be compressed")
    return bytes(
        types.serialize_cdr(types.types[COMPRESSED](image.header, label, data), COMPRESSED)
    )
