"""The YAML files that say how to call a policy."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError, field_validator, model_validator

from pathlift_core.common.settings import Settings, explain
from pathlift_core.io.files import read_yaml
from pathlift_core.priors.images import DEVIATION, MEAN

_Side = Annotated[int, Field(ge=8, le=2048)]
_Positive = Annotated[float, Field(gt=0)]


class _Contract(Settings):
    version: Literal[1] = Field(default=1, description="Of this format")
    goal: Literal["image", "pose", "none"] = Field(
        default="image", description="What it is told of the subgoal; none only explores"
    )


class OnnxContract(_Contract):
    model: str = Field(description="The ONNX file, relative to this one")
    frames: int = Field(default=1, ge=1, le=64, description="Images that it takes, oldest first")
    size: tuple[_Side, _Side] = Field(description="Their width and height, px")
    crop: bool = Field(default=False, description="Take the middle 4:3 before resizing")
    channels: Literal["rgb", "bgr"] = Field(default="rgb", description="Their order")
    mean: tuple[float, float, float] = Field(
        default=MEAN, description="Taken off pixels of 0 to 1: one number, or red, green and blue"
    )
    deviation: tuple[_Positive, _Positive, _Positive] = Field(
        default=DEVIATION, description="They are then divided by this"
    )
    frames_input: str = Field(default="obs", description="(1, T, 3, H, W) or (1, 3T, H, W)")
    goal_input: str = Field(
        default="goal", description="(1, 3, H, W), or (1, 4): x, y, and the yaw's cosine and sine"
    )
    pose_unit: float = Field(default=1.0, gt=0, description="Of a goal's x and y, m")
    waypoints_output: str = Field(
        default="",
        description="(1, N, K), or (samples, N, K), with x and y first; empty for the first output",
    )
    steps: bool = Field(default=False, description="It gives steps, which are to be summed")
    distance_output: str = Field(
        default="", description="(goals,) in frames. Its goal input must then take many goals"
    )
    noise_input: str = Field(
        default="", description="Filled with Gaussian noise; a free first axis counts the samples"
    )
    explore_input: str = Field(default="", description="(1,): 1 hides the goal, and 0 shows it")

    @field_validator("mean", "deviation", mode="before")
    @classmethod
    def _for_each_channel(cls, value: object) -> object:
        return (value,) * 3 if isinstance(value, int | float | str) else value

    @field_validator("size", mode="before")
    @classmethod
    def _as_people_write_it(cls, value: object) -> object:
        if isinstance(value, str):
            return re.split(r"\s*[xX×,]\s*", value)
        return (value, value) if isinstance(value, int) else value

    @model_validator(mode="after")
    def _distances_are_to_images(self) -> "OnnxContract":
        if self.distance_output and self.goal != "image":
            raise ValueError("distance_output needs goal: image")
        return self


class ServerContract(_Contract):
    server: str = Field(pattern=r"^https?://[^\s/?#@]+(/[^\s?#]*)?$", description="Its URL")
    protocol: Literal["navdp"] = Field(default="navdp", description="What it speaks")
    channels: Literal["rgb", "bgr"] = Field(
        default="rgb", description="The order that is to reach its network"
    )
    stop_threshold: float = Field(default=-3.0, description="NavDP's, on its critic's value")


def read_contract(path: Path) -> OnnxContract | ServerContract:
    content = read_yaml(path)
    if ("model" in content) == ("server" in content):
        raise ValueError(f"{path} must name either an ONNX file as model, or a URL as server")
    try:
        return (OnnxContract if "model" in content else ServerContract)(**content)
    except ValidationError as error:
        raise ValueError(f"{path}: {explain(error)}") from error
