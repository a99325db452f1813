"""The closed loop without ROS."""

from collections.abc import Callable

from pathlift_core.control.plan import Status
from pathlift_core.pilot import Pilot
from pathlift_core.priors.prior import Guidance
from pathlift_core.sim.recording import Recording
from pathlift_core.sim.simulation import Outcome, Simulation


def drive(
    simulation: Simulation,
    guide: Callable[[], Guidance],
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
