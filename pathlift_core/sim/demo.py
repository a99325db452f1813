"""The drive that `make demo`, `pathlift demo` and the simulator node share."""

import math

from pydantic import Field

from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.recording import Recording
from pathlift_core.sim.scenario import Split
from pathlift_core.sim.sensing import Sensing
from pathlift_core.sim.simulation import TICK, Outcome, Rig, Simulation
from pathlift_core.sim.world_source import WorldSource

DEMO_MOUNT = Mount(z=0.4, pitch=0.1)
_DEPTH_CAMERA = PinholeCamera.from_fov(160, 120, math.pi / 2)


class DemoSettings(WorldSource, Sensing):
    seed: int = Field(default=0, ge=0, description="Chooses the building, route and obstacles")

    def simulation(self, robot: Robot, mount: Mount) -> Simulation:
        scenario = self.scenario(Split.TUNING.rng(self.seed), robot, self.seed)
        rig = self.fitted(Rig(robot, mount, _DEPTH_CAMERA, depth_period=TICK))
        return Simulation(scenario, rig, self.seed, self.people)


def conclude(simulation: Simulation, outcome: Outcome, recording: Recording | None) -> int:
    """Print how the drive ended, save its animation, and return the exit status."""
    scenario = simulation.scenario
    print(
        f"Outcome: {outcome.value}. Drove {simulation.base.distance_driven:.1f} m"
        f" in {simulation.time:.0f} s, on a {scenario.length:.1f} m route with"
        f" {len(scenario.obstacles)} obstacles, and ended {simulation.goal_distance:.2f} m"
        " from the goal.",
        flush=True,
    )
    if recording is not None:
        recording.save()
        print(f"Animation: {recording.path}", flush=True)
    return 0 if outcome == Outcome.ARRIVED else 1
