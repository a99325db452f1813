"""Which worlds to drive in."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

from numpy.random import Generator
from pydantic import Field, field_validator, model_validator

from pathlift_core.geometry.robot import Robot
from pathlift_core.settings import Settings
from pathlift_core.sim.map_world import load_map
from pathlift_core.sim.mesh_world import MESH_SUFFIXES, load_mesh
from pathlift_core.sim.scenario import ROUTE_LENGTHS, Scenario, make_scenario
from pathlift_core.sim.world import World


class WorldSource(Settings):
    world: str = Field(
        default="",
        description="A ROS map (.yaml) or a mesh (.glb, .ply, .obj); empty generates buildings",
    )
    up: Literal["", "y", "z"] = Field(default="", description="The axis of a mesh that points up")
    min_route: float = Field(
        default=ROUTE_LENGTHS[0], ge=1, le=100, description="Shortest route, m"
    )
    max_route: float = Field(default=ROUTE_LENGTHS[1], ge=1, le=100, description="Longest route, m")

    @field_validator("up", mode="before")
    @classmethod
    def _as_typed(cls, up: object) -> str:
        return "y" if up is True else str(up).lower()  # ROS reads a bare y as "yes".

    @model_validator(mode="after")
    def _lengths_in_order(self) -> "WorldSource":
        if self.min_route >= self.max_route:
            raise ValueError("min_route must be less than max_route")
        return self

    def scenario(self, rng: Generator, robot: Robot) -> Scenario:
        return make_scenario(rng, robot, _load(self), (self.min_route, self.max_route))


@lru_cache(maxsize=1)
def _load(source: WorldSource) -> World | None:
    if not source.world:
        return None
    path = Path(source.world).expanduser()
    if path.suffix.lower() in (".yaml", ".yml"):
        return load_map(path)
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise ValueError(f"{path} is neither a ROS map (.yaml) nor a mesh (.glb, .ply, .obj)")
    if not source.up:
        raise ValueError(f"{path} does not say which axis points up: set up to y or z")
    return load_mesh(path, source.up)
