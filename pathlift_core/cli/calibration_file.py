"""A ROS calibration file, or a CameraInfo as `ros2 topic echo` prints it."""

from pathlib import Path

import numpy as np
from pydantic import AliasChoices, ConfigDict, Field, ValidationError, field_validator

from pathlift_core.files import read_yaml
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.settings import Settings, explain


class _Calibration(Settings):
    model_config = ConfigDict(extra="ignore")

    width: int = Field(validation_alias=AliasChoices("image_width", "width"))
    height: int = Field(validation_alias=AliasChoices("image_height", "height"))
    k: list[float] = Field(
        validation_alias=AliasChoices("camera_matrix", "k"), min_length=9, max_length=9
    )
    p: list[float] = Field(
        default=[0.0] * 12,
        validation_alias=AliasChoices("projection_matrix", "p"),
        min_length=12,
        max_length=12,
    )

    @field_validator("k", "p", mode="before")
    @classmethod
    def _numbers(cls, matrix: object) -> object:
        if not isinstance(matrix, dict):
            return matrix
        return next((value for key, value in matrix.items() if str(key).lower() == "data"), None)


def read_calibration(path: Path) -> PinholeCamera:
    """The model of the rectified image."""
    try:
        file = _Calibration.model_validate(read_yaml(path))
        return PinholeCamera.from_ros(file.width, file.height, np.array(file.k), np.array(file.p))
    except ValidationError as error:
        raise ValueError(f"{path} is not a ROS camera calibration: {explain(error)}") from error
