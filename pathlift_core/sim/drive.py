"""The closed loop without ROS."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from pathlift_core.arrays import Array
from pathlift_core.control.plan import Status
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.pilot import Step
from pathlift_core.priors.context import Context
from pathlift_core.priors.navigator import Navigator
from pathlift_core.priors.prior import Guidance
from pathlift_core.priors.route import RoutePrior
from pathlift_core.priors.wander import WanderPrior
from pathlift_core.sim.recording import Recording
from pathlift_core.sim.simulation import Outcome, Simulation

Guide = Callable[[], Guidance]


class Driver(Protocol):
    """A Pilot, or one of the benchmark's baselines."""

    def step(self, prior: Guidance, frame: DepthFrame, pose: Pose, *, prior_pose: Pose) -> Step: ...


def route_guide(simulation: Simulation) -> Guide:
    """The privileged prior, which is handed the true pose."""
    prior = RoutePrior(simulation.scenario.route, np.random.default_rng(simulation.seed))
    return lambda: prior.guide(simulation.base.true_pose)


def image_guide(simulation: Simulation, navigator: Navigator, explore: bool = False) -> Guide:
    """A prior that is handed only images, as in the prior node."""
    taught, rig = [] if explore else simulation.teach(), simulation.rig
    mission = navigator.mission(
        None if explore else taught[-1], taught, (rig.colour_camera, rig.mount)
    )
    context: Context[Array] = Context(navigator.settings.period, navigator.frame_count)

    def guide() -> Guidance:
        context.add(simulation.time, simulation.image())
        return mission.guide(context.frames())

    return guide


def wander_guide(simulation: Simulation) -> Guide:
    prior = WanderPrior(np.random.default_rng(simulation.seed))
    return lambda: prior.guide(simulation.base.odometry)


def drive(
    simulation: Simulation,
    guide: Guide,
    pilot: Driver,
    recording: Recording | None = None,
) -> Outcome:
    """Ask `guide` for a prior at each colour frame, and the pilot at each depth frame."""
    base, arrived = simulation.base, False
    while (outcome := simulation.verdict(arrived)) is None:
        if simulation.image_due:
            guidance, prior_pose = guide(), base.odometry
        if simulation.depth_due:
            frame = simulation.depth()
            step = pilot.step(guidance, frame, base.odometry, prior_pose=prior_pose)
            base.command(step.linear, step.angular)
            arrived = step.status == Status.ARRIVED
            if recording is not None:
                recording.add(frame, guidance, step.path, step.status)
        simulation.tick()
    return outcome
