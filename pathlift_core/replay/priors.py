"""Which way a recorded robot is asked to go."""

from collections.abc import Callable, Iterator

from pathlift_core.common.arrays import Array
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.navigator import PriorLoop
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.replay.bag import Bag, stamp_of
from pathlift_core.replay.incident import Incident
from pathlift_core.replay.odometry import BagOdometry
from pathlift_core.replay.sensors import BagSensors
from pathlift_core.types import PriorOutput

# From a depth frame and its pose, to a prior and the pose that it was made at.
ReplayPrior = Callable[[DepthFrame, Pose], tuple[PriorOutput, Pose]]


def heading(angle: float) -> ReplayPrior:
    return lambda frame, pose: (PriorOutput(unit_vector(angle)[None, None]), pose)


def hindsight(odometry: BagOdometry) -> ReplayPrior:
    def guide(frame: DepthFrame, pose: Pose) -> tuple[PriorOutput, Pose]:
        way = pose.to_body(odometry.way_on(frame.stamp))
        if not len(way):
            return PriorOutput(reason="the drive ends here"), pose
        return PriorOutput(way[None]), pose

    return guide


def as_recorded(incident: Incident) -> ReplayPrior:
    def guide(frame: DepthFrame, pose: Pose) -> tuple[PriorOutput, Pose]:
        decision = incident.at(frame.stamp)
        return decision.prior(), Pose(*decision.prior_pose)

    return guide


def by_prior(sensors: BagSensors, loop: PriorLoop) -> ReplayPrior:
    return lambda frame, pose: loop.step(sensors.observe(frame, pose))


def taught_by(bag: Bag, topic: str, new_odometry: Callable[[], BagOdometry]) -> Iterator[Array]:
    """The topomap that the recorder would have made of this drive."""
    odometry = new_odometry()
    spacing = KeyframeSpacing()
    last = None
    for message in bag.messages(topic):
        try:
            pose = odometry.pose_at(stamp_of(message))
        except ValueError:  # Odometry seldom covers a bag's first and last images.
            continue
        if spacing.is_due(last, pose):
            last = pose
            yield rgb_from(message)
