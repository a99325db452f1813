"""The drive that `make demo`, `pathlift demo` and the simulator node share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
from pydantic import Field, model_validator
from tqdm import tqdm

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import progress_along
from pathlift_core.geometry.robot import Robot
from pathlift_core.navigator import Goal
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import RouteRecorder
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.depth_sources import DepthSourceSettings
from pathlift_core.sim.joystick import look_round, steer
from pathlift_core.sim.scenario import Scenario, Split, pose_along
from pathlift_core.sim.showroom import ShowroomSimulation, showroom
from pathlift_core.sim.simulation import TICK, Outcome, Rig, Simulation
from pathlift_core.sim.world_source import WorldSource
from pathlift_core.viz.floor_plan import Occupancy

HOME = "home"  # the name of the route's start
AWAY = "far end"
_TURNING_TIME = 30.0  # s allowed for finding the route, and for facing as a place was taught
DEMO_MOUNT = Mount(z=0.4, pitch=0.1)
_DEPTH_CAMERA = PinholeCamera.from_fov(160, 120, math.pi / 2)
_BAR = "{percentage:3.0f}% |{bar:40}| {n:.1f} of {total:.1f} m"


class DemoSettings(WorldSource, DepthSourceSettings):
    seed: int = Field(default=0, ge=0, description="Chooses the building, route and obstacles")
    showroom: bool = Field(
        default=False, description="Drive the showroom's one route, past someone who walks"
    )
    slow_depth: bool = Field(default=False, description="Depth at 4 Hz, not 20, which runs sooner")
    paper: bool = Field(
        default=False,
        description="The method as published: a goal image, a unitless prior, one lift, no guard",
    )

    @model_validator(mode="after")
    def _one_world(self) -> "DemoSettings":
        if self.showroom and self.world:
            raise ValueError("choose the showroom or a world, not both")
        return self

    def simulation(self, robot: Robot, mount: Mount) -> Simulation:
        depth_period = PRIOR_PERIOD if self.slow_depth else TICK
        rig = self.fitted(Rig(robot, mount, _DEPTH_CAMERA, depth_period=depth_period))
        if self.showroom:
            return ShowroomSimulation(showroom(robot), rig, self.seed, self.people)
        scenario = self.scenario(Split.TUNING.rng(self.seed), robot, self.seed)
        return Simulation(scenario, rig, self.seed, self.people)


def teaching_drive(simulation: Simulation, animation: Animation | None = None) -> Iterator[None]:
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
    steps = steer(simulation, is_careful=True)
    if simulation.looks_round:
        steps = chain(look_round(simulation), steps, look_round(simulation))
    if animation:
        animation.begin("Teach it the way, once")
    with _progress(simulation) as show_progress:
        for _ in steps:
            yield
            show_progress()
            if animation:
                animation.add_teaching()
    if animation:
        animation.end("taught")
    simulation.scenario = scenario
    simulation.head_count = head_count
    simulation.extra_time = _TURNING_TIME
    simulation.reset()


def teach_route_map(
    simulation: Simulation, folder: Path, animation: Animation | None = None
) -> None:
    """Record that drive, and name its two ends."""
    with RouteRecorder(folder) as recorder:
        for _ in teaching_drive(simulation, animation):
            if simulation.image_due:
                before = len(recorder.route)
                recorder.add(simulation.observe())
                if animation and len(recorder.route) > before:
                    animation.learn(Occupancy.of(recorder.route))
            if simulation.ticks == 0:
                recorder.name(HOME)
            simulation.tick()
        recorder.name(AWAY)


class Tour:
    """To a photo of the route's end and, with a map, home by name. A miss ends it."""

    def __init__(
        self, simulation: Simulation, animation: Animation | None, photo: Array | None
    ) -> None:
        """Without a map, give the `photo` that ends the taught images."""
        self._simulation = simulation
        self._animation = animation
        scenario = simulation.scenario
        self._home, end = (
            simulation.photo(pose_along(scenario.route, at)) for at in (0, scenario.length)
        )
        self._goals: list[Goal] = [end, HOME] if photo is None else [photo]
        self.show_progress: Callable[[], None] = lambda: None  # Call it at each tick.
        self.outcome = Outcome.ARRIVED  # Set it after each drive.

    def __iter__(self) -> Iterator[Goal]:
        simulation, animation = self._simulation, self._animation
        for leg, goal in enumerate(self._goals):
            if leg:
                simulation.turn_back()
            name = f'"{goal}"' if leg else "a goal image"
            print(f"Driving to {name}, {simulation.scenario.length:.1f} m away...", flush=True)
            if animation:
                shown = goal if isinstance(goal, np.ndarray) else self._home
                animation.begin(f"Send it to {name}", shown)
            with _progress(simulation) as self.show_progress:
                yield goal
            _report(simulation, self.outcome)
            if animation:
                animation.end(self.outcome.value)
            if self.outcome != Outcome.ARRIVED:
                return

    def conclude(self) -> int:
        """Save the animation, and return the exit status."""
        if self._animation:
            self._animation.save()
            print(f"Animation: {self._animation.path}", flush=True)
        return 0 if self.outcome == Outcome.ARRIVED else 1


@contextmanager
def _progress(simulation: Simulation) -> Iterator[Callable[[], None]]:
    """A bar for the way along the route. It shows only in a terminal."""
    scenario = simulation.scenario
    with tqdm(total=scenario.length, bar_format=_BAR, leave=False, disable=None, miniters=0) as bar:

        def show() -> None:
            along = progress_along(scenario.route, simulation.base.true_pose.position)
            bar.update(min(along, 0.999 * scenario.length) - bar.n)

        yield show


def _report(simulation: Simulation, outcome: Outcome) -> None:
    scenario = simulation.scenario
    print(
        f"Outcome: {outcome.value}. Drove {simulation.base.distance_driven:.1f} m"
        f" in {simulation.time - simulation.started_at:.0f} s,"
        f" on a {scenario.length:.1f} m route with {len(scenario.obstacles)} obstacles,"
        f" and ended {simulation.goal_distance:.2f} m from the goal.",
        flush=True,
    )
