"""Frames from a device, a stream or a file, for as long as they are wanted."""

import threading
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import av
import av.format

from teleop_recorder.capture.camera.frame import Frame
from teleop_recorder.capture.camera.timing import (
    SECOND_NS,
    Playback,
    SenderClock,
    kernel_capture_ns,
)
from teleop_recorder.config.device import Device

TIMEOUT_S = 5.0
RETRY_S = 0.5


def attempts(device: Device, rate: float) -> list[dict[str, str]]:
    """FFmpeg's options for each way to open the device, best first."""
    if device.kind == "file":
        return [dict(device.options)]
    # Frames that were held back while FFmpeg probed the source would be stale.
    options = {"fflags": "nobuffer", "analyzeduration": "500000"}
    if device.kind == "stream":
        if device.source.startswith("rtsp"):
            options["rtsp_flags"] = "prefer_tcp"  # A lost UDP packet smears the picture.
        return [options | device.options]
    options["framerate"] = f"{rate:g}"
    if device.size:
        options["video_size"] = "{}x{}".format(*device.size)
    if device.format:
        return [options | {"input_format": device.format} | device.options]
    return [options | {"input_format": "mjpeg"} | device.options, options | device.options]


class Source:
    def __init__(self, device: Device, rate: float, stopping: threading.Event) -> None:
        self._device = device
        self._rate = rate
        self._stopping = stopping
        self._playback = Playback()
        self.alive_ns = time.monotonic_ns()
        """When FFmpeg last gave control back. A hung V4L2 read cannot be interrupted."""

    def frames(self, report: Callable[[str | None], None]) -> Iterator[Frame]:
        """Reconnects and loops. `report` gets each new problem, and None when it is over."""
        problem: str | None = "not started"
        while not self._stopping.is_set():
            self.alive_ns = time.monotonic_ns()
            try:
                with self._open() as container:
                    recorded = self._device.kind == "file" or bool(container.duration)
                    count = 0
                    for frame in self._read(container, recorded):
                        count += 1
                        if problem:
                            report(problem := None)
                        yield frame
                if (recorded and count) or self._stopping.is_set():
                    continue
                cause = "the stream ended" if count else "it gave no video"
            except av.error.ExitError:
                cause = f"no answer in {TIMEOUT_S:g} s"
            except (av.FFmpegError, OSError) as error:
                cause = error.strerror or type(error).__name__  # The whole error holds the URL.
            if cause != problem:
                report(problem := cause)
            self._stopping.wait(RETRY_S)

    def _open(self) -> Any:
        def open_with(options: dict[str, str]) -> Any:
            return av.open(
                self._device.source,
                format="v4l2" if self._device.kind == "v4l2" else None,
                container_options=options,
                timeout=None if self._device.kind == "file" else TIMEOUT_S,
            )

        *preferred, last = attempts(self._device, self._rate)
        for options in preferred:
            try:
                return open_with(options)
            except ValueError:  # EINVAL: the camera lacks this format.
                continue
        return open_with(last)

    def _read(self, container: Any, recorded: bool) -> Iterator[Frame]:
        if not container.streams.video:
            return
        stream = container.streams.video[0]
        period_ns = round(SECOND_NS / (stream.average_rate or stream.guessed_rate or self._rate))
        # FFmpeg invents times at 25 Hz for formats that carry none, such as MJPEG over HTTP.
        timed = not container.format.flags & av.format.Flags.no_timestamps.value
        timed &= not container.format.name.endswith("_pipe")
        timed |= self._device.kind == "v4l2"
        if not timed:
            period_ns = round(SECOND_NS / self._rate)
        sender = SenderClock()
        for pts, frame in self._pictures(container, stream):
            pts_ns = _nanoseconds(pts, stream.time_base) if timed else None
            now_ns = frame.steady_ns
            if recorded:
                frame.steady_ns = self._playback.due_ns(pts_ns, period_ns, now_ns)
                self._stopping.wait((frame.steady_ns - time.monotonic_ns()) / SECOND_NS)
            elif self._device.kind == "v4l2":
                frame.steady_ns = kernel_capture_ns(pts_ns, time.monotonic_ns(), time.time_ns())
            else:
                frame.steady_ns = sender.capture_ns(pts_ns, now_ns)
            if self._stopping.is_set():
                return
            yield frame

    def _pictures(self, container: Any, stream: Any) -> Iterator[tuple[int | None, Frame]]:
        """Each picture's pts, and the picture with its arrival time."""
        codec = stream.codec_context
        if codec is None:
            return
        for packet in container.demux(stream):
            now_ns = self.alive_ns = time.monotonic_ns()
            if codec.name == "mjpeg":
                if (data := bytes(packet)).startswith(b"\xff\xd8"):
                    yield packet.pts, Frame(now_ns, codec.width, codec.height, jpeg=data)
                continue
            # V4L2 gives an empty packet for a corrupt buffer, which would end the decoder.
            if not packet.size and packet.pts is not None:
                continue
            try:
                pictures = packet.decode()
            except av.error.InvalidDataError:  # As when joining between two key frames.
                continue
            for picture in pictures:
                if not picture.is_corrupt:
                    bgr = picture.to_ndarray(format="bgr24").copy()
                    yield picture.pts, Frame(now_ns, picture.width, picture.height, bgr=bgr)


def _nanoseconds(pts: int | None, time_base: Fraction | None) -> int | None:
    return None if pts is None or time_base is None else int(pts * time_base * SECOND_NS)
