"""One entry of a rig's `cameras`."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo

from segment_marker.errors import TeleopError
from segment_marker.settings import AnyCase, Name, Settings, Text, Topic
from teleop_recorder.config.calibration import Calibration, Extrinsics
from teleop_recorder.config.files import load
from teleop_recorder.config.streams import Clock, PoseSource, Rate


def _read_calibration(value: Any, info: ValidationInfo) -> Any:
    """The rig holds the numbers and not the path, so an episode's header stands alone."""
    if not isinstance(value, str) or not info.context:
        return value
    try:
        return load(info.context["folder"] / value.removeprefix("file://"), Calibration)
    except TeleopError as error:
        raise ValueError(str(error)) from None


class Camera(Settings):
    topic: Topic
    view: Annotated[Literal["wrist", "egocentric", "overhead", "external"], AnyCase] = "external"
    stereo_with: Name | None = None
    depth: Topic | None = None
    info_topic: Topic | None = None
    calibration: Annotated[Calibration, BeforeValidator(_read_calibration)] | None = None
    extrinsics: Extrinsics | None = None
    frame: Text | None = None
    pose: PoseSource | None = None
    latency_ms: float = Field(default=0, ge=-2000, le=2000)
    rate: Rate | None = None
    clock: Clock = "stamp"
    required: bool = True
    compress: bool = False
    jpeg_quality: int = Field(default=95, ge=1, le=100)

    @property
    def camera_info(self) -> str:
        return self.info_topic or info_topic_of(self.topic)

    def optical_frame(self, name: str) -> str:
        return self.frame or f"{name}_optical_frame"


def info_topic_of(image_topic: str) -> str:
    """image_transport's rule: camera_info sits beside the base topic."""
    base = re.sub(r"/(compressed|compressedDepth)$", "", image_topic)
    folder, slash, _ = base.rpartition("/")
    return f"{folder}{slash}camera_info"
