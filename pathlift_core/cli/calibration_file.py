"""Calibration files: ROS's, a CameraInfo as `ros2 topic echo` prints it, Kalibr's and Basalt's."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, model_validator
from scipy.spatial.transform import Rotation

from pathlift_core.common.arrays import Array, as_floats
from pathlift_core.common.settings import Settings, explain
from pathlift_core.depth.calibration import DOUBLE_SPHERE, EQUIDISTANT, Calibration
from pathlift_core.depth.stereo_rig import paired
from pathlift_core.geometry.mount import rigid
from pathlift_core.io.files import read_yaml


class Cameras(NamedTuple):
    lenses: list[Calibration]  # one, or a stereo pair
    raw: bool  # Kalibr and Basalt describe only raw images.


def read_calibration(path: Path) -> Cameras:
    content = read_yaml(path)
    kind = "ROS"
    read = _ros
    if "cam0" in content:
        kind = "Kalibr"
        read = _kalibr
    elif "value0" in content:
        kind = "Basalt"
        read = _basalt
    try:
        return read(content)
    except ValueError as error:
        raise ValueError(f"cannot read {path} as a {kind} calibration: {explain(error)}") from error


class _Entry(Settings):
    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _in_lower_case(cls, entry: object) -> object:
        return {str(k).lower(): v for k, v in entry.items()} if isinstance(entry, dict) else entry


class _Matrix(_Entry):
    data: list[float]


_Numbers = Annotated[
    list[float], BeforeValidator(lambda m: _Matrix.model_validate(m).data if type(m) is dict else m)
]


def _either(*names: str, count: int = 0, **options: Any) -> Any:
    lengths: dict[str, Any] = {"min_length": count, "max_length": count} if count else {}
    return Field(validation_alias=AliasChoices(*names), **lengths, **options)


class _Roi(_Entry):
    x_offset: int = 0
    y_offset: int = 0
    width: int = 0
    height: int = 0


class _Ros(_Entry):
    width: int = _either("image_width", "width")
    height: int = _either("image_height", "height")
    k: _Numbers = _either("camera_matrix", "k", count=9)
    d: _Numbers = _either("distortion_coefficients", "d", default=[])
    r: _Numbers = _either("rectification_matrix", "r", count=9, default=[0.0] * 9)
    p: _Numbers = _either("projection_matrix", "p", count=12, default=[0.0] * 12)
    distortion_model: str = _either("distortion_model", "camera_model", default="")
    binning_x: int = 0
    binning_y: int = 0
    roi: _Roi = _Roi()


def _ros(content: dict[str, Any]) -> Cameras:
    info = SimpleNamespace(**dict(_Ros.model_validate(content)))
    return Cameras([Calibration.from_info(info)], raw=False)


class _Kalibr(_Entry):
    camera_model: Literal["pinhole", "ds"]
    distortion_model: Literal["none", "radtan", "equidistant", "equi"] = "none"
    intrinsics: list[float]
    distortion_coeffs: list[float] = Field(default=[])
    resolution: tuple[int, int]
    t_cn_cnm1: list[list[float]] = Field(default=[])  # from the previous camera

    def lens(self) -> Calibration:
        count = 6 if self.camera_model == "ds" else 4
        if len(self.intrinsics) != count:
            raise ValueError(f"intrinsics must hold {count} numbers")
        if self.camera_model == "ds":
            return _lens(self.resolution, self.intrinsics[2:], DOUBLE_SPHERE, self.intrinsics[:2])
        model = EQUIDISTANT if self.distortion_model.startswith("equi") else "plumb_bob"
        return _lens(self.resolution, self.intrinsics, model, self.distortion_coeffs)


class _Chain(_Entry):
    cam0: _Kalibr
    cam1: _Kalibr | None = None


def _kalibr(content: dict[str, Any]) -> Cameras:
    chain = _Chain.model_validate(content)
    if chain.cam1 is None:
        return Cameras([chain.cam0.lens()], raw=True)
    to_right = as_floats(chain.cam1.t_cn_cnm1, "cam1's T_cn_cnm1", (4, 4))
    return Cameras(paired(chain.cam0.lens(), chain.cam1.lens(), to_right), raw=True)


_BASALT_MODELS = {
    "pinhole": ("plumb_bob", ""),
    "pinhole-radtan8": ("rational_polynomial", "k1 k2 p1 p2 k3 k4 k5 k6"),
    "kb4": (EQUIDISTANT, "k1 k2 k3 k4"),
    "ds": (DOUBLE_SPHERE, "xi alpha"),
}


class _BasaltCamera(_Entry):
    camera_type: str
    intrinsics: dict[str, float]

    def lens(self, resolution: tuple[int, int]) -> Calibration:
        if self.camera_type not in _BASALT_MODELS:
            raise ValueError(f"{self.camera_type!r} is not one of {', '.join(_BASALT_MODELS)}")
        model, terms = _BASALT_MODELS[self.camera_type]
        numbers = _named(self.intrinsics, f"fx fy cx cy {terms}")
        return _lens(resolution, numbers[:4], model, numbers[4:])


class _Basalt(_Entry):
    intrinsics: list[_BasaltCamera] = Field(min_length=1)
    resolution: list[tuple[int, int]]
    t_imu_cam: list[dict[str, float]]


def _basalt(content: dict[str, Any]) -> Cameras:
    file = _Basalt.model_validate(content["value0"])
    if not len(file.intrinsics) == len(file.resolution) == len(file.t_imu_cam):
        raise ValueError("intrinsics, resolution and T_imu_cam differ in length")
    lenses = list(map(_BasaltCamera.lens, file.intrinsics[:2], file.resolution))
    if len(lenses) == 2:
        left, right = map(_pose, file.t_imu_cam[:2])
        lenses = paired(lenses[0], lenses[1], np.linalg.inv(right) @ left)
    return Cameras(lenses, raw=True)


def _pose(values: dict[str, float]) -> Array:
    turn = Rotation.from_quat(_named(values, "qx qy qz qw"))
    return rigid(turn.as_matrix(), _named(values, "px py pz"))


def _named(values: dict[str, float], names: str) -> list[float]:
    missing = [name for name in names.split() if name not in values]
    if missing:
        raise ValueError(f"it lacks {', '.join(missing)}")
    return [values[name] for name in names.split()]


def _lens(size: tuple[int, int], focal: list[float], model: str, d: list[float]) -> Calibration:
    fx, fy, cx, cy = focal
    k = (fx, 0, cx, 0, fy, cy, 0, 0, 1)
    return Calibration(width=size[0], height=size[1], k=k, d=tuple(d), distortion_model=model)
