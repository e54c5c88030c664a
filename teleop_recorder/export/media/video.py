"""MP4 files in which frame N is shown at exactly N / fps."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter

from segment_marker.errors import TeleopError
from teleop_recorder.bags.images import Picture
from teleop_recorder.export.media import pictures
from teleop_recorder.export.media.clips import Storage, Target
from teleop_recorder.export.reruns import move

_BT601 = 6


@dataclass(frozen=True)
class Codec:
    name: str
    library: str
    preset: str = ""
    crf: int | None = None


CODECS = {
    "h264": Codec("h264", "libx264", "ultrafast", 24),
    "av1": Codec("av1", "libsvtav1", "12", 30),
    "copy": Codec("mjpeg", "mjpeg"),
}
GOP = 2
"""Training reads frames at random, and each read decodes from the last key frame."""


class VideoFile:
    """The first picture sets the size. `layout` is the pixel format from then on."""

    def __init__(self, codec: Codec, target: Target) -> None:
        self.path, self._codec = target.path, codec
        self._rate = Fraction(target.fps).limit_denominator(1001)
        self._tick = 1 / self._rate
        self._file = _open(self.path)
        self._stream: Any = None
        self._count = 0
        self._decoder: Any = av.CodecContext.create("mjpeg", "r")
        self._decoder.thread_count = 1
        self._decoder.options = {"err_detect": "explode"}
        self._reformatter = VideoReformatter()
        self.layout = ""

    def add(self, picture: Picture) -> None:
        try:
            if self._codec.name == "mjpeg":
                self._copy(pictures.jpeg(picture))
            else:
                self._encode(picture)
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            what = f"it cannot be decoded, or stored as {self._codec.name}"
            raise TeleopError(f"{what}: {error.strerror}") from None
        self._count += 1

    def __enter__(self) -> "VideoFile":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._file:
            if self._count and not error and self._codec.name != "mjpeg":
                self._file.mux(self._stream.encode())

    def _copy(self, jpeg: bytes) -> None:
        if not self._stream:
            first = self._decode(jpeg)
            self._start(first.height, first.width, "yuvj420p", {})
            self.layout = first.format.name
        packet = av.Packet(jpeg)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, self._tick, True
        packet.pts = packet.dts = self._count
        packet.duration = 1
        self._file.mux_one(packet)

    def _encode(self, picture: Picture) -> None:
        if not self._stream:
            self._start_encoder(picture.format.height, picture.format.width)
        is_jpeg = picture.format.is_plain_jpeg
        frame = self._decode(picture.data) if is_jpeg else _from_bgr(pictures.bgr(picture))
        # The usual JPEG is already what x264 takes, and goes in untouched.
        if frame.format.name != self.layout:
            frame = self._reformatter.reformat(
                frame,
                format=self.layout,
                interpolation="AREA",
                src_color_range=ColorRange.JPEG,
                dst_color_range=self._stream.codec_context.color_range,
            )
        frame.pts, frame.time_base, frame.pict_type = self._count, self._tick, PictureType.NONE
        self._file.mux(self._stream.encode(frame))

    def _decode(self, jpeg: bytes) -> av.VideoFrame:
        # FFmpeg's decoders read a little past the end, which only its own buffers allow.
        packet = av.Packet(len(jpeg))
        packet.update(jpeg)
        for frame in self._decoder.decode(packet):
            return frame
        raise TeleopError("its JPEG data holds no image")

    def _start_encoder(self, height: int, width: int) -> None:
        codec, odd = self._codec, height % 2 or width % 2
        options = {"preset": codec.preset, "crf": str(codec.crf), "g": str(GOP)}
        if codec.name == "h264":
            # H.264 can halve the chroma of even sizes only.
            self._start(height, width, "yuvj444p" if odd else "yuvj420p", options)
        else:
            os.environ.setdefault("SVT_LOG", "0")
            options["svtav1-params"] = "lp=1"
            self._start(height, width, "yuv420p", options)

    def _start(self, height: int, width: int, pix_fmt: str, options: dict[str, str]) -> None:
        if self._codec.library not in av.codecs_available:
            raise OSError(f"this build of PyAV has no {self._codec.library}: try another --video")
        self._stream = self._file.add_stream(self._codec.library, self._rate, options)
        context = self._stream.codec_context
        context.height, context.width, context.pix_fmt = height, width, pix_fmt
        # The bytes depend on the number of threads, and a release must not depend on the machine.
        context.thread_count = 1
        # Untagged, large videos are taken for BT.709, and all for limited range.
        context.colorspace = _BT601
        context.color_range = ColorRange.JPEG if "yuvj" in pix_fmt else ColorRange.MPEG
        self.layout = pix_fmt


def video(choice: str) -> Storage:
    codec = CODECS[choice]
    return Storage(repr(codec), partial(VideoFile, codec), copies_jpeg=codec.name == "mjpeg")


def join(clips: Sequence[Path], target: Path) -> None:
    """Put clips of the same settings end to end, without decoding them."""
    if len(clips) == 1:
        move(clips[0], target)
        return
    with _open(target) as file:
        stream, end = None, 0
        for path in clips:
            # The header says all that is needed; probing would decode frames.
            with av.open(str(path), format="mp4", options={"fpsprobesize": "0"}) as clip:
                source = clip.streams.video[0]
                stream = stream or file.add_stream_from_template(source, opaque=True)
                end += _append(clip.demux(source), file, stream, end)


def _append(packets: Iterable[Any], file: Any, stream: Any, start: int) -> int:
    length = 0
    for packet in packets:
        if packet.size:
            length += packet.duration
            packet.stream, packet.pts, packet.dts = stream, packet.pts + start, packet.dts + start
            file.mux_one(packet)
    return length


def _open(path: Path) -> Any:
    return av.open(str(path), "w", format="mp4", options={"fflags": "+bitexact"})


def _from_bgr(pixels: Any) -> av.VideoFrame:
    """As full-range BT.601 where the size allows: OpenCV takes half of swscale's time."""
    height, width = pixels.shape[:2]
    if height % 2 or width % 2:
        return av.VideoFrame.from_ndarray(pixels, "bgr24")
    half = cv2.resize(pixels, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    _, red, blue = cv2.split(cv2.cvtColor(half, cv2.COLOR_BGR2YCrCb))
    planes = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).ravel(), blue.ravel(), red.ravel()
    frame = av.VideoFrame.from_ndarray(np.concatenate(planes).reshape(-1, width), "yuvj420p")
    frame.color_range = ColorRange.JPEG
    return frame
