"""Which worlds to drive in."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field, field_validator, model_validator

from pathlift_core.common.settings import Settings
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.barn_world import BARN_SUFFIX, load_barn
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.map_world import MAP_SUFFIXES, load_map
from pathlift_core.sim.mesh_world import MESH_SUFFIXES, load_mesh
from pathlift_core.sim.scenario import ROUTE_LENGTHS, Scenario, make_scenario
from pathlift_core.sim.world import World

_SUFFIXES = (*MAP_SUFFIXES, *MESH_SUFFIXES, BARN_SUFFIX)
_KINDS = "ROS map (.yaml), mesh (.glb, .ply, .obj) or BARN world (.world)"


class WorldSource(Settings):
    world: str = Field(
        default="", description=f"A {_KINDS}, or a folder of them; empty generates buildings"
    )
    up: Literal["", "y", "z"] = Field(default="", description="The axis of a mesh that points up")
    min_route: float = Field(
        default=ROUTE_LENGTHS[0], ge=1, le=100, description="Shortest route, m"
    )
    max_route: float = Field(default=ROUTE_LENGTHS[1], ge=1, le=100, description="Longest route, m")
    people: int = Field(
        default=0, ge=0, le=10, description="People who cross the route or stand on it, at most"
    )

    @field_validator("up", mode="before")
    @classmethod
    def _as_typed(cls, up: object) -> str:
        return "y" if up is True else str(up).lower()  # ROS reads a bare y as "yes".

    @model_validator(mode="after")
    def _lengths_in_order(self) -> "WorldSource":
        if self.min_route >= self.max_route:
            raise ValueError("min_route must be less than max_route")
        return self

    def file(self, index: int) -> Path | None:
        """A folder's worlds take turns."""
        files = self.files()
        return files[index % len(files)] if files else None

    def files(self) -> list[Path]:
        """A folder's subfolders count, but BARN is never mixed in."""
        if not self.world:
            return []
        path = Path(self.world).expanduser()
        if not path.is_dir():
            return [path]
        files = sorted(file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES)
        files = [file for file in files if not is_barn(file)] or files
        if not files:
            raise ValueError(f"{path} holds no {_KINDS}")
        return files

    def scenario(self, rng: Generator, robot: Robot, index: int = 0) -> Scenario:
        lengths = (self.min_route, self.max_route)
        file = self.file(index)
        if file is None:
            return make_scenario(rng, robot, None, lengths)
        if is_barn(file):
            world, route = load_barn(file)
            return Scenario(world, route, np.empty((0, 2)), world, FloorPlan(world, robot))
        world = load_world(file, self.up)
        try:
            return make_scenario(rng, robot, world, lengths)
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from error


def is_barn(file: Path | None) -> bool:
    return file is not None and file.suffix.lower() == BARN_SUFFIX


@lru_cache(maxsize=2)
def load_world(path: Path, up: Literal["", "y", "z"]) -> World:
    if path.suffix.lower() in MAP_SUFFIXES:
        return load_map(path)
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise ValueError(f"{path} is no {_KINDS}")
    if not up:
        raise ValueError(f"{path} does not say which axis points up: set up to y or z")
    return load_mesh(path, up)
