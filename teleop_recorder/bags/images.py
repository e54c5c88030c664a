"""Pixels from sensor_msgs/Image and CompressedImage, and a CompressedImage from an Image."""

from struct import Struct, unpack
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from rosbags.serde import SerdeError

from segment_marker.errors import TeleopError
from teleop_recorder.bags.types import standard_types

RAW = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
MAX_PIXELS = 100_000_000
"""Of a compressed image, where a few bytes can state any size."""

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

_DEPTH_HEADER = Struct("<iff")
"""What compressedDepth puts first: a format, and two numbers that only float depth uses."""
_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG = b"\xff\xd8"
_JPEG_SIZES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_DEEP = ("16uc1", "mono16", "32fc1")


class ImageFormat(NamedTuple):
    codec: str
    """`raw`, `jpeg`, `png` or `compressedDepth`."""
    encoding: str
    """In lower case. Of a compressed image, that of the pixels as `cv2.imdecode` gives them."""
    width: int
    height: int
    step: int = 0
    is_bigendian: bool = False
    problem: str = ""
    """Why its pixels cannot be had."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_ENCODINGS[self.encoding][0])

    @property
    def is_plain_jpeg(self) -> bool:
        """Any JPEG decoder shows it rightly, so its bytes can be passed on as they are."""
        return self.codec == "jpeg" and self.encoding in ("bgr8", "mono8")


class Picture(NamedTuple):
    format: ImageFormat
    data: bytes

    @classmethod
    def of(cls, message: Any) -> "Picture":
        """From an Image or a CompressedImage, of rclpy or of `rosbags`."""
        data = bytes(message.data)
        if hasattr(message, "format"):
            return cls(compressed_format(message.format, data)[0], data)
        shape = message.width, message.height, message.step, bool(message.is_bigendian)
        return cls(raw_format(message.encoding, *shape, len(data)), data)

    def pixels(self) -> NDArray[Any]:
        """(height, width, 3) BGR, or (height, width) grey or depth: uint16, or float32 metres."""
        form = self.format
        if form.problem:
            raise TeleopError(form.problem)
        if form.codec == "raw":
            return _unpack(form, self.data)
        start = _DEPTH_HEADER.size if form.codec == "compressedDepth" else 0
        try:
            pixels = cv2.imdecode(np.frombuffer(self.data, np.uint8)[start:], cv2.IMREAD_UNCHANGED)
        except cv2.error:
            pixels = None
        if pixels is None or pixels.shape[:2] != (form.height, form.width):
            raise TeleopError(f"its {form.codec} data cannot be decoded")
        if form.encoding == "32fc1":
            _, scale, offset = _DEPTH_HEADER.unpack_from(self.data)
            with np.errstate(divide="ignore", invalid="ignore"):
                metres = np.float32(scale) / (pixels.astype(np.float32) - np.float32(offset))
            return np.where(pixels == 0, np.float32("nan"), metres)
        if pixels.ndim == 3 and pixels.shape[2] == 4:
            return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
        return _to_bgr(pixels, form)

    def rgb(self) -> NDArray[np.uint8]:
        """(height, width, 3). Of 16-bit grey, the upper 8 bits."""
        pixels = self.pixels()
        if pixels.dtype == np.float32:
            raise TeleopError("a 32FC1 image has no colours; name it as the camera's `depth`")
        if pixels.dtype == np.uint16:
            pixels = (pixels >> 8).astype(np.uint8)
        conversion = cv2.COLOR_BGR2RGB if pixels.ndim == 3 else cv2.COLOR_GRAY2RGB
        return np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)


def raw_format(
    encoding: str, width: int, height: int, step: int, is_bigendian: bool, size: int
) -> ImageFormat:
    form = ImageFormat("raw", encoding.lower(), width, height, step, is_bigendian)
    if form.encoding not in _ENCODINGS:
        return form._replace(problem=f"the image encoding {encoding!r} is not supported")
    row_bytes = width * _ENCODINGS[form.encoding][1] * form.dtype.itemsize
    if not height or not width or step < row_bytes or size < height * step:
        text = (
            f"a {width}x{height} {encoding} image with step {step} cannot be made of {size} bytes"
        )
        return form._replace(problem=text + (": it is too short" if size < height * step else ""))
    return form


def compressed_format(label: str, data: bytes) -> tuple[ImageFormat, slice]:
    """The format of a CompressedImage, and the bytes of `data` that state its size."""
    source, _, packing = (part.strip() for part in label.lower().partition(";"))
    form, where = ImageFormat("unknown", "bgr8", 0, 0), slice(0, 0)
    start = _DEPTH_HEADER.size if data[_DEPTH_HEADER.size :].startswith(_PNG) else 0
    if data.startswith(_JPEG):
        form, where = _jpeg_format(data)
        if source in _DEEP:
            text = f"{source.upper()} depth was sent as JPEG, which keeps only 8 lossy bits"
            form = form._replace(problem=f"{text}; record the raw or the compressedDepth topic")
    elif data.startswith(_PNG, start) and len(data) >= start + 26:
        where = slice(start + 16, start + 26)
        width, height, bits, colour = unpack(">IIBB", data[where])
        grey = "16uc1" if bits == 16 else "mono8"
        form = ImageFormat("png", "bgr8" if colour else grey, width, height)
        if start:
            form = form._replace(codec="compressedDepth")
            form = form._replace(encoding="32fc1") if source == "32fc1" else form
        if form.encoding == "32fc1" and (colour or bits != 16):
            form = form._replace(problem="its 32FC1 depth is not stored as 16-bit grey")
        elif colour and bits == 16:
            form = form._replace(problem="a PNG with 16-bit colour is not supported")
        if b"IEND" not in data[-64:]:
            form = form._replace(problem="its PNG data is cut short")
    else:
        text = f"its data (format {label[:60]!r}) is not JPEG, PNG or compressedDepth PNG"
        form = form._replace(problem=text)
    if form.width * form.height > MAX_PIXELS:
        text = f"{form.width}x{form.height} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        form = form._replace(problem=text)
    # image_transport stores colour as BGR and says so; its other images are stored as they came.
    if form.encoding == "mono8" and source.startswith("bayer") and source in _ENCODINGS:
        form = form._replace(encoding=source)
    elif form.encoding == "bgr8" and packing.endswith("compressed rgb8"):
        form = form._replace(encoding="rgb8")
    return form, where


def _jpeg_format(data: bytes) -> tuple[ImageFormat, slice]:
    at = 2
    while at + 10 <= len(data) and data[at] == 0xFF:
        if data[at + 1] in _JPEG_SIZES:
            height, width, channels = unpack(">HHB", data[at + 5 : at + 10])
            form = ImageFormat("jpeg", "mono8" if channels == 1 else "bgr8", width, height)
            # Some cameras pad a frame after its end marker.
            if data.rfind(b"\xff\xd9") < at or not width or not height:
                form = form._replace(problem="its JPEG data is cut short")
            return form, slice(at, at + 10)
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return ImageFormat("jpeg", "bgr8", 0, 0, problem="its JPEG header is damaged"), slice(0, 0)


def _unpack(form: ImageFormat, data: bytes) -> NDArray[Any]:
    channels, height, width = _ENCODINGS[form.encoding][1], form.height, form.width
    kind = form.dtype.newbyteorder(">" if form.is_bigendian else "<")
    rows = np.frombuffer(data, np.uint8)[: height * form.step].reshape(height, form.step)
    pixels = np.ascontiguousarray(rows[:, : width * channels * kind.itemsize]).view(kind)
    shape = (height, width, channels) if channels > 1 else (height, width)
    return _to_bgr(pixels.astype(form.dtype, copy=False).reshape(shape), form)


def _to_bgr(pixels: NDArray[Any], form: ImageFormat) -> NDArray[Any]:
    conversion = _ENCODINGS[form.encoding][2]
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise TeleopError(f"a {form.encoding} image cannot be {form.width}x{form.height}") from None


def compress(payload: bytes, jpeg_quality: int) -> bytes:
    """A serialised Image as image_transport would send it: JPEG, or lossless PNG for depth."""
    types = standard_types()
    try:
        image: Any = types.deserialize_cdr(payload, RAW)
    except SerdeError as error:
        raise TeleopError(f"not an Image: {error}") from None
    pixels = Picture.of(image).pixels()
    if pixels.dtype == np.uint8:
        stored = "bgr8" if pixels.ndim == 3 else "mono8"
        label = f"{stored}; jpeg compressed {stored}"
        done, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])
    elif pixels.dtype == np.uint16:
        label = "16UC1; compressedDepth png"
        done, data = cv2.imencode(".png", pixels)
        data = np.concatenate([np.zeros(_DEPTH_HEADER.size, np.uint8), data])
    else:
        raise TeleopError("compressedDepth would round float depth")
    if not done:
        raise TeleopError(f"a {image.width}x{image.height} image cannot be compressed")
    return bytes(
        types.serialize_cdr(types.types[COMPRESSED](image.header, label, data), COMPRESSED)
    )
