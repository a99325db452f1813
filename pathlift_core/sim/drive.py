"""The closed loop without ROS."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.navigator import Goal, Navigator, PriorLoop
from pathlift_core.pilot import Step
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.oracle_prior import OraclePrior
from pathlift_core.sim.simulation import Outcome, Simulation
from pathlift_core.sim.wander_prior import WanderPrior
from pathlift_core.types import PriorOutput, Status

SimulatedPrior = Callable[[], PriorOutput]


class Driver(Protocol):
    """A Pilot, or one of the benchmark's baselines."""

    def step(
        self, prior: PriorOutput, frame: DepthFrame, pose: Pose, *, prior_pose: Pose
    ) -> Step: ...


def route_guide(simulation: Simulation) -> SimulatedPrior:
    """The privileged prior, which is handed the true pose."""
    prior = OraclePrior(simulation.scenario.route, np.random.default_rng(simulation.seed))
    return lambda: prior.guide(simulation.base.true_pose)


def image_guide(
    simulation: Simulation, navigator: Navigator, explore: bool = False
) -> SimulatedPrior:
    """To the last image of a topomap, which is taught now."""
    taught = [] if explore else simulation.teach()
    navigator.use(taught)
    return goal_guide(simulation, navigator, None if explore else taught[-1])


def goal_guide(
    simulation: Simulation, navigator: Navigator, goal: Goal, start: str | None = None
) -> SimulatedPrior:
    """A prior that is handed what the sensors report, as in the prior node."""
    loop = PriorLoop(navigator)
    loop.go_to(goal, start)
    return lambda: loop.step(simulation.observe())[0]


def wander_guide(simulation: Simulation) -> SimulatedPrior:
    prior = WanderPrior(np.random.default_rng(simulation.seed))
    return lambda: prior.guide(simulation.base.odometry)


def drive(
    simulation: Simulation,
    guide: SimulatedPrior,
    pilot: Driver,
    animation: Animation | None = None,
    patience: float = math.inf,
    time_limit: float = math.inf,
) -> Outcome:
    """Ask `guide` for a prior at each colour frame, and the pilot at each depth frame.

    A robot that stands still for `patience` seconds has timed out, as has one at `time_limit`.
    """
    base = simulation.base
    arrived = False
    prior_output = None
    last_moved = simulation.time
    while (outcome := simulation.verdict(arrived)) is None:
        if any(base.velocity):
            last_moved = simulation.time
        if simulation.time - last_moved > patience or simulation.time > time_limit:
            return Outcome.TIMED_OUT
        if simulation.image_due or prior_output is None:
            prior_output = guide()
            prior_pose = base.odometry
        if simulation.depth_due:
            frame = simulation.depth()
            step = pilot.step(prior_output, frame, base.odometry, prior_pose=prior_pose)
            base.command(step.linear, step.angular)
            arrived = step.code is Status.ARRIVED
            if animation is not None:
                animation.add(frame, prior_output, step.path, step.status)
        simulation.tick()
    return outcome
