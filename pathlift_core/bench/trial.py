"""One trial at the benchmark's fixed difficulty. Every method meets the same world and noise."""

import math
from dataclasses import dataclass
from functools import cache

from pydantic import Field

from pathlift_core.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import canonicalise
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import Lifter, LifterSettings
from pathlift_core.pilot import Pilot
from pathlift_core.planner import PathLifter
from pathlift_core.sim.drive import drive, route_guide
from pathlift_core.sim.scenario import Split
from pathlift_core.sim.simulation import Outcome, Rig, Simulation
from pathlift_core.sim.world_source import WorldSource

ROBOT = Robot(radius=0.3, height=1.1, max_speed=0.4, max_turn_rate=1.0)
CAMERA_HEIGHTS = (0.25, 1.0)  # m
DEPTH_CAMERA = PinholeCamera.from_fov(112, 112, math.pi / 2)
FIXED_SCALES = (0.3, 0.5, 0.8, 1.2, 1.8, 3.0)  # m
LIFT = "lift"


class BenchSettings(WorldSource, LifterSettings):
    trials: int = Field(default=200, ge=1, le=100_000, description="Trials of each method")
    seed: int = Field(default=0, ge=0, description="Chooses the worlds, routes and noise")
    tuning: bool = Field(
        default=False, description="Drive in the tuning worlds, to keep the benchmark's unseen"
    )


@dataclass(frozen=True)
class FixedScale:
    """The baseline: every prior is stretched to the same length."""

    metres: float

    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        return self.metres * canonicalise(prior)


@dataclass(frozen=True)
class Result:
    trial: int
    method: str
    outcome: Outcome
    route_length: float  # m
    distance_driven: float  # m
    time: float  # s


@cache
def methods(weights: str, device: str) -> dict[str, PathLifter]:
    baselines = {f"fixed scale {metres:g} m": FixedScale(metres) for metres in FIXED_SCALES}
    return {LIFT: Lifter.load(weights, device), **baselines}


def run_trial(settings: BenchSettings, trial: int) -> list[Result]:
    rng = (Split.TUNING if settings.tuning else Split.BENCHMARK).rng(settings.seed, trial)
    scenario = settings.scenario(rng, ROBOT)
    rig = Rig(ROBOT, Mount(z=rng.uniform(*CAMERA_HEIGHTS)), DEPTH_CAMERA)
    noise_seed = int(rng.integers(2**63))
    results = []
    for name, lifter in methods(settings.weights, settings.device).items():
        simulation = Simulation(scenario, rig, noise_seed)
        outcome = drive(simulation, route_guide(simulation), Pilot(ROBOT, lifter))
        driven = simulation.base.distance_driven
        results.append(Result(trial, name, outcome, scenario.length, driven, simulation.time))
    return results
