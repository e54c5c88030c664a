"""Camera calibration files, as camera_calibration writes them, and where a camera sits."""

import math
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, ConfigDict, Field, PositiveInt, model_validator

from segment_marker.settings import Settings, Text

_Data = BeforeValidator(lambda value: value.get("data") if isinstance(value, dict) else value)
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
    rectification_matrix: Matrix3x3 = (1, 0, 0, 0, 1, 0, 0, 0, 1)
    projection_matrix: Matrix3x4

    def as_file(self, camera_name: str) -> str:
        """The YAML that camera_info_manager reads."""
        values: dict[str, Any] = {"camera_name": camera_name, **self.model_dump()}
        for key, data in values.items():
            if isinstance(data, tuple):
                rows = 1 if key == "distortion_coefficients" else 3
                values[key] = {"rows": rows, "cols": len(data) // rows, "data": list(data)}
        return yaml.safe_dump(values, default_flow_style=None)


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
