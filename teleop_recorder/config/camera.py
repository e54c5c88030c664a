"""One entry of a rig's `cameras`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from segment_marker.errors import TeleopError
from segment_marker.settings import (
    AnyCase,
    Name,
    Settings,
    Text,
    Topic,
    beside_file,
    reject,
    shorthand,
)
from teleop_recorder.config.calibration import Calibration, Extrinsics, load_calibration
from teleop_recorder.config.device import Device
from teleop_recorder.config.driver import Driver
from teleop_recorder.config.packages import package_prefix
from teleop_recorder.config.streams import Clock, PoseSource, Rate

ZED_TOPIC = re.compile(r"(/?\w+(?:/\w+)+?)/(?:left|right|rgb|stereo)(?:_raw|_gray|_raw_gray)?/")
"""Its group is the ZED node's full name."""


def _read_calibration(value: Any, info: ValidationInfo) -> Any:
    """The rig holds the numbers and not the path, so an episode's header stands alone."""
    if not isinstance(value, str) or not info.context:
        return value
    path = Path(beside_file(value.removeprefix("file://"), info))
    if value.startswith("package://"):
        package, _, rest = value.removeprefix("package://").partition("/")
        if (prefix := package_prefix(package)) is None:
            raise ValueError(f"package {package!r} is not installed, or its workspace not sourced")
        path = prefix / "share" / package / rest
    try:
        return load_calibration(path)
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
    driver: Annotated[Driver, shorthand("type")] | None = None
    device: Annotated[Device, shorthand("source")] | None = None

    @model_validator(mode="after")
    def _can_be_started(self) -> Any:
        if self.driver and self.device:
            text = "give driver or device, not both; a driver takes its device in its parameters"
            reject([(("device",), text)])
        if self.driver and self.driver.type == "zed" and not ZED_TOPIC.match(self.topic):
            text = "ZED's launch file cannot remap: use /NAME/zed_node/left/color/rect/image"
            reject([(("topic",), text)])
        return self

    @property
    def camera_info(self) -> str:
        return self.info_topic or info_topic_of(self.topic)

    def optical_frame(self, name: str) -> str:
        return self.frame or f"{name}_optical_frame"


def info_topic_of(image_topic: str) -> str:
    """image_transport's rule: camera_info sits beside the base topic."""
    folder, slash, _ = base_topic(image_topic).rpartition("/")
    return f"{folder}{slash}camera_info"


def base_topic(image_topic: str) -> str:
    """The topic without image_transport's suffix."""
    return re.sub(r"/(compressed|compressedDepth)$", "", image_topic)
