"""The closed loop without ROS."""

from collections.abc import Callable

import numpy as np

from pathlift_core.control.plan import Status
from pathlift_core.pilot import Pilot
from pathlift_core.priors.features import FeaturePrior
from pathlift_core.priors.prior import Guidance
from pathlift_core.priors.route import RoutePrior
from pathlift_core.sim.recording import Recording
from pathlift_core.sim.simulation import Outcome, Simulation

Guide = Callable[[], Guidance]


def route_guide(simulation: Simulation) -> Guide:
    """The privileged prior, which is handed the true pose."""
    prior = RoutePrior(simulation.scenario.route, np.random.default_rng(simulation.seed))
    return lambda: prior.guide(simulation.base.true_pose)


def feature_guide(simulation: Simulation) -> Guide:
    """The `features` prior, which is handed only images."""
    taught, rig = simulation.teach(), simulation.rig
    prior = FeaturePrior(rig.colour_camera, rig.mount, taught[-1], taught)
    return lambda: prior.guide(simulation.image())


def drive(
    simulation: Simulation,
    guide: Guide,
    pilot: Pilot,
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
