"""A ROS occupancy map: a YAML file and the image that it names. Nav2's masks are such maps."""

from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from PIL import Image
from pydantic import ConfigDict, Field, ValidationError

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings, explain
from pathlift_core.io.files import read_picture, read_yaml, write_durably, write_image

UNKNOWN = -1  # as in an OccupancyGrid, where 0 is free and 100 occupied
UNKNOWN_GREY = 205  # what map savers write for space that was never seen


class RosMap(Settings):
    model_config = ConfigDict(extra="ignore")

    image: str
    resolution: float = Field(gt=0, le=1)
    origin: tuple[float, float, float]  # the pose of the image's lower left corner
    free_thresh: float = Field(ge=0, le=1)
    occupied_thresh: float = Field(default=0.65, ge=0, le=1)
    negate: bool = False
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @classmethod
    def read(cls, path: Path) -> "RosMap":
        try:
            return cls.model_validate(read_yaml(path))
        except ValidationError as error:
            raise ValueError(f"{path} is not a ROS map: {explain(error)}") from error

    def occupancy(self, folder: Path) -> Array:
        """As Nav2's map server reads it, with the image's top row first."""
        pixels = read_picture(folder / self.image, "RGBA")
        grey = pixels[..., :3].mean(axis=-1, dtype=np.float32)
        if self.mode == "raw":
            return np.where(grey <= 100, grey.round(), UNKNOWN).astype(np.int8)
        share = grey / 255 if self.negate else 1 - grey / 255
        span = max(self.occupied_thresh - self.free_thresh, 1e-9)
        between = np.rint(100 * (share - self.free_thresh) / span)
        values = np.select(
            [pixels[..., 3] < 255, share >= self.occupied_thresh, share <= self.free_thresh],
            [UNKNOWN, 100, 0],
            between if self.mode == "scale" else UNKNOWN,
        )
        return values.astype(np.int8)


def write_ros_map(path: Path, occupancy: Array, cell: float, corner: tuple[float, float]) -> None:
    """The top row comes first, and `corner` is the lower left one. The image goes beside `path`."""
    image = path.with_suffix(".pgm")
    greys = np.select([occupancy == UNKNOWN, occupancy == 0], [UNKNOWN_GREY, 254], 0)
    write_image(image, Image.fromarray(greys.astype(np.uint8)))
    # Any higher free_thresh would make the unknown grey free.
    about = RosMap(image=image.name, resolution=cell, origin=(*corner, 0), free_thresh=0.196)
    values = about.model_dump(mode="json") | {"negate": 0}
    write_durably(path, yaml.safe_dump(values, default_flow_style=None).encode())
