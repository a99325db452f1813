"""What any policy must offer, to be put behind the lift and the guard."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.types import Observation


@dataclass(frozen=True, eq=False)
class Subgoal:
    """Where a policy is to go next.

    `image` is uint8 RGB and upright. `pose` is (x, y, yaw) in the robot's body frame, in metres and
    radians. Only a route map gives one.
    """

    image: Array
    pose: Pose | None = None


class Policy:
    """Override `act`, and whichever attributes differ. It is made with no arguments."""

    frame_count = 1  # observations that `act` is given
    needs_goal_pose = False  # It steers to the subgoal's pose, and not to its image.
    needs_depth = False  # It is not asked while the last observation has none.
    can_explore = False  # `act` takes None for a subgoal.

    def reset(self) -> None:
        """Called before each new goal."""

    def act(self, recent: list[Observation], subgoal: Subgoal | None) -> ArrayLike:
        """Waypoints of any unit, x ahead and y to the left: (N, 2), or (P, N, 2), best first.

        `recent` are a period apart, oldest first, with upright images.
        """
        raise NotImplementedError

    def __str__(self) -> str:
        return type(self).__name__
