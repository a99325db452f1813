"""What a benchmark run drives in. Its fixed difficulty is here and in `sim`."""

import math
from typing import Literal

from pydantic import Field

from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.sim.barn_world import BARN_RADIUS
from pathlift_core.sim.scenario import Split
from pathlift_core.sim.simulation import Rig, Simulation
from pathlift_core.sim.world_source import WorldSource, is_barn

ROBOT = Robot(radius=0.3, height=1.1, max_speed=0.4, max_turn_rate=1.0)
CAMERA_HEIGHTS = (0.25, 1.0)  # m
DEPTH_CAMERA = PinholeCamera.from_fov(112, 112, math.pi / 2)


class BenchSettings(WorldSource, LifterSettings):
    prior: Literal["route", "features", "wander"] = Field(
        default="route", description="route (privileged), features, or wander to explore"
    )
    seed: int = Field(default=0, ge=0, description="Chooses the worlds, routes and noise")
    tuning: bool = Field(
        default=False, description="Drive in the tuning worlds, to keep the benchmark's unseen"
    )

    def simulation(self, trial: int) -> Simulation:
        rng = (Split.TUNING if self.tuning else Split.BENCHMARK).rng(self.seed, trial)
        is_small = is_barn(self.file(trial))
        robot = ROBOT.model_copy(update={"radius": BARN_RADIUS}) if is_small else ROBOT
        scenario = self.scenario(rng, robot, trial)
        rig = Rig(robot, Mount(z=rng.uniform(*CAMERA_HEIGHTS)), DEPTH_CAMERA)
        return Simulation(scenario, rig, int(rng.integers(2**63)), self.people)
