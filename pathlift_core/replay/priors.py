"""Which way a recorded robot is asked to go."""

from collections.abc import Callable, Iterator

from pathlift_core.common.arrays import Array
from pathlift_core.depth.decoding import rgb_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.navigator import PriorLoop
from pathlift_core.priors.keyframe_spacing import NodeSpacing
from pathlift_core.priors.prior import Guidance
from pathlift_core.replay.bag import Bag, stamp_of
from pathlift_core.replay.colour_camera import Colour
from pathlift_core.replay.odometry import Motion

# From a depth frame and its pose, to a prior and the pose that it was made at.
Guide = Callable[[DepthFrame, Pose], tuple[Guidance, Pose]]


def heading(angle: float) -> Guide:
    return lambda frame, pose: (Guidance(unit_vector(angle)[None, None]), pose)


def hindsight(motion: Motion) -> Guide:
    def guide(frame: DepthFrame, pose: Pose) -> tuple[Guidance, Pose]:
        way = pose.to_body(motion.way_on(frame.stamp))
        return Guidance(way[None]) if len(way) else Guidance(reason="the drive ends here"), pose

    return guide


def by_prior(colour: Colour, loop: PriorLoop) -> Guide:
    return lambda frame, pose: loop.step(colour.observe(frame, pose))


def taught_by(bag: Bag, topic: str, new_motion: Callable[[], Motion]) -> Iterator[Array]:
    """The topomap that the recorder would have made of this drive."""
    motion, spacing, last = new_motion(), NodeSpacing(), None
    for message in bag.messages(topic):
        try:
            pose = motion.pose_at(stamp_of(message))
        except ValueError:  # Odometry seldom covers a bag's first and last images.
            continue
        if spacing.is_due(last, pose):
            last = pose
            yield rgb_from(message)
