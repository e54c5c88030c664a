"""Camera calibration files, as camera_calibration writes them, and where a camera sits."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, ConfigDict, Field, PositiveInt, model_validator

from segment_marker.settings import Settings, Text, reject
from teleop_recorder.config.files import parse, read

_OPENCV_LINE = re.compile(rb"\A(\xef\xbb\xbf)?%YAML:")


def _data(matrix: Any) -> Any:
    return matrix.get("data") if isinstance(matrix, dict) else matrix


_Data = BeforeValidator(_data)
Matrix3x3 = Annotated[tuple[float, ...], Field(min_length=9, max_length=9), _Data]
Matrix3x4 = Annotated[tuple[float, ...], Field(min_length=12, max_length=12), _Data]


class Calibration(Settings):
    """Matrices are flat and row-major, as in sensor_msgs/CameraInfo."""

    model_config = ConfigDict(extra="ignore")

    image_width: PositiveInt
    image_height: PositiveInt
    camera_matrix: Matrix3x3
    distortion_model: str = "plumb_bob"
    distortion_coefficients: Annotated[tuple[float, ...], _Data] = ()
    rectification_matrix: Matrix3x3 = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
    projection_matrix: Matrix3x4

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        """OpenCV's files, and older ones of ROS, leave out the model or the projection."""
        if not isinstance(values, dict):
            return values
        implied: dict[str, Any] = {}
        k, d = (_data(values.get(key)) for key in ("camera_matrix", "distortion_coefficients"))
        if isinstance(k, list | tuple) and len(k) == 9:
            implied["projection_matrix"] = [*k[:3], 0, *k[3:6], 0, *k[6:], 0]
        if values.get("fisheye_model") == "1" or values.get("camera_model") == "equidistant":
            implied["distortion_model"] = "equidistant"
        elif isinstance(d, list | tuple) and len(d) > 5:
            implied["distortion_model"] = "rational_polynomial"
        return implied | values

    @model_validator(mode="after")
    def _is_calibrated(self) -> Any:
        if min(self.camera_matrix[0], self.camera_matrix[4]) <= 0:
            reject([(("camera_matrix",), "its focal lengths should be above zero")])
        return self

    def mismatch(self, width: int, height: int) -> str | None:
        if (width, height) == (self.image_width, self.image_height):
            return None
        calibrated = f"{self.image_width}x{self.image_height}"
        return f"the images are {width}x{height}, but the calibration is for {calibrated}"

    def as_file(self, camera_name: str) -> str:
        """The YAML that camera_info_manager reads."""
        values: dict[str, Any] = {"camera_name": camera_name, **self.model_dump()}
        for key, data in values.items():
            if isinstance(data, tuple):
                rows = 1 if key == "distortion_coefficients" else 3
                values[key] = {"rows": rows, "cols": len(data) // rows, "data": list(data)}
        return yaml.safe_dump(values, default_flow_style=None)


def load_calibration(path: Path) -> Calibration:
    """A file of camera_calibration, or of OpenCV's FileStorage, whose first line is not YAML."""
    return parse(_OPENCV_LINE.sub(rb"\1#", read(path)), path, Calibration)


class Extrinsics(Settings):
    """The pose of a camera's optical frame (z forward, y down) in `parent`: metres, radians."""

    parent: Text
    xyz: tuple[float, float, float] = (0, 0, 0)
    rpy: tuple[float, float, float] | None = None
    quaternion: tuple[float, float, float, float] | None = None

    @model_validator(mode="after")
    def _one_rotation(self) -> Any:
        if self.rpy and self.quaternion:
            raise ValueError("give rpy or quaternion, not both")
        if self.quaternion and abs(math.hypot(*self.quaternion) - 1) > 0.01:
            raise ValueError("quaternion (x, y, z, w) must have length 1")
        return self
