"""The drive that `make demo`, `pathlift demo` and the simulator node share."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.robot import Robot
from pathlift_core.navigator import Goal
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import RouteRecorder
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.depth_sources import DepthSourceSettings
from pathlift_core.sim.joystick import steer
from pathlift_core.sim.scenario import Scenario, Split
from pathlift_core.sim.simulation import TICK, Outcome, Rig, Simulation
from pathlift_core.sim.world_source import WorldSource

HOME = "home"  # the name of the route's start
AWAY = "far end"
_TURNING_TIME = 30.0  # s allowed for finding the route, and for facing as a place was taught
DEMO_MOUNT = Mount(z=0.4, pitch=0.1)
_DEPTH_CAMERA = PinholeCamera.from_fov(160, 120, math.pi / 2)


class DemoSettings(WorldSource, DepthSourceSettings):
    seed: int = Field(default=0, ge=0, description="Chooses the building, route and obstacles")
    slow_depth: bool = Field(default=False, description="Depth at 4 Hz, not 20, which runs sooner")
    paper: bool = Field(
        default=False,
        description="The method as published: a goal image, a unitless prior, one lift, no guard",
    )

    def simulation(self, robot: Robot, mount: Mount) -> Simulation:
        scenario = self.scenario(Split.TUNING.rng(self.seed), robot, self.seed)
        depth_period = PRIOR_PERIOD if self.slow_depth else TICK
        rig = self.fitted(Rig(robot, mount, _DEPTH_CAMERA, depth_period=depth_period))
        return Simulation(scenario, rig, self.seed, self.people)


def teaching_drive(simulation: Simulation) -> Iterator[None]:
    """The route by joystick, before obstacles and people come. The caller ticks after each yield.

    Afterwards they are there, and the robot has been carried back to the start.
    """
    scenario = simulation.scenario
    head_count = simulation.head_count
    print(f"Teaching a route of {scenario.length:.1f} m by joystick...", flush=True)
    robot = simulation.rig.robot
    simulation.scenario = Scenario.clear(scenario.taught_world, scenario.route, robot)
    simulation.head_count = 0
    simulation.reset()
    yield from steer(simulation, is_careful=True)
    simulation.scenario = scenario
    simulation.head_count = head_count
    simulation.extra_time = _TURNING_TIME
    simulation.reset()


def teach_route_map(simulation: Simulation, folder: Path) -> None:
    """Record that drive, and name its two ends."""
    with RouteRecorder(folder) as recorder:
        for _ in teaching_drive(simulation):
            if simulation.image_due:
                recorder.add(simulation.observe())
            if simulation.ticks == 0:
                recorder.name(HOME)
            simulation.tick()
        recorder.name(AWAY)


class Tour:
    """The goals of a demo, one after the other, until one is missed."""

    def __init__(self, simulation: Simulation, goals: Sequence[Goal]) -> None:
        """The first goal is at the route's end, and the second at its start."""
        self._simulation = simulation
        self._goals = goals
        self.outcome = Outcome.ARRIVED  # Set it after each drive.

    def __iter__(self) -> Iterator[Goal]:
        for leg, goal in enumerate(self._goals):
            if leg:
                self._simulation.turn_back()
            name = f'"{goal}"' if isinstance(goal, str) else "a goal image"
            print(
                f"Driving to {name}, {self._simulation.scenario.length:.1f} m away...", flush=True
            )
            yield goal
            _report(self._simulation, self.outcome)
            if self.outcome != Outcome.ARRIVED:
                return

    def conclude(self, animation: Animation | None) -> int:
        """Save the animation, and return the exit status."""
        if animation is not None:
            animation.save()
            print(f"Animation: {animation.path}", flush=True)
        return 0 if self.outcome == Outcome.ARRIVED else 1


def _report(simulation: Simulation, outcome: Outcome) -> None:
    scenario = simulation.scenario
    print(
        f"Outcome: {outcome.value}. Drove {simulation.base.distance_driven:.1f} m"
        f" in {simulation.time - simulation.started_at:.0f} s,"
        f" on a {scenario.length:.1f} m route with {len(scenario.obstacles)} obstacles,"
        f" and ended {simulation.goal_distance:.2f} m from the goal.",
        flush=True,
    )
