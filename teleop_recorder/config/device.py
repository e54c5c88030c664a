"""A camera's `device`: what our own camera node reads."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from segment_marker.settings import AnyCase, Settings, Text, beside_file, reject

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https", "tcp", "udp", "rtp", "rtmp", "srt")


def _source(text: str, info: ValidationInfo) -> str:
    text = text.strip().removeprefix("file://")
    if not text or not text.isprintable():
        raise ValueError("should be a device such as /dev/video0, a URL or a video file")
    if text.isascii() and text.isdigit():
        return f"/dev/video{int(text)}"
    if url := _URL.match(text):
        if (scheme := url[0][:-3].lower()) not in STREAM_SCHEMES:
            raise ValueError(f"{scheme}:// is not read; use {', '.join(STREAM_SCHEMES)}")
        return scheme + text[len(scheme) :]
    return beside_file(text, info)


def _size(value: Any) -> Any:
    return re.split(r"\s*[xX×]\s*", value) if isinstance(value, str) else value


_Pixels = Annotated[int, Field(gt=0, le=16384)]


class Device(Settings):
    source: Annotated[str, AfterValidator(_source), Field(repr=False)]
    size: Annotated[tuple[_Pixels, _Pixels], BeforeValidator(_size)] | None = None
    """V4L2 only: the width and height of the whole image."""
    format: Text | None = None
    """V4L2 only: FFmpeg's name for the pixel format. MJPEG is tried first when it is unset."""
    half: Annotated[Literal["left", "right"], AnyCase] | None = None
    options: dict[Text, str] = Field(default={}, repr=False)
    """Passed to FFmpeg as they stand."""

    @model_validator(mode="after")
    def _fits_the_source(self) -> Any:
        if self.kind != "v4l2":
            text = f"only a V4L2 device can be asked for this, not a {self.kind}"
            reject([((key,), text) for key in ("size", "format") if getattr(self, key)])
        return self

    @property
    def kind(self) -> Literal["v4l2", "stream", "file"]:
        if _URL.match(self.source):
            return "stream"
        in_dev = self.source.startswith("/dev/") and not self.source.startswith("/dev/shm/")
        return "v4l2" if in_dev else "file"

    @property
    def label(self) -> str:
        """The source, safe to log: a URL's user, path and query may each hold a secret."""
        if self.kind != "stream":
            return self.source
        scheme, _, rest = self.source.partition("://")
        authority = re.split(r"[/?#]", rest)[0]
        # A later @ is either in the path or ends a password that holds a slash: no host is sure.
        host = "…" if "@" in rest[len(authority) :] else authority.rpartition("@")[2]
        return f"{scheme}://{host}"
