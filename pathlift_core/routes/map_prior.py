"""A route map as a prior: it takes a goal, and then gives a direction for each observation."""

from pathlift_core.common.arrays import Array
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes.goal_lookup import Target, find_image
from pathlift_core.routes.image_mission import ImageMission
from pathlift_core.routes.localiser import Localiser
from pathlift_core.routes.map_mission import MapMission
from pathlift_core.routes.route_map import RouteMap
from pathlift_core.types import Observation, PriorOutput, Status

_LONGEST_PERIOD = 1.0  # s that a gap in the observations counts as, in any wait


class MapPrior:
    """It stays localised from one goal to the next."""

    def __init__(self, route: RouteMap) -> None:
        self.localiser = Localiser(route)
        self._route = route
        self._has_poses = route.has_poses
        self._mission: MapMission | ImageMission | None = None
        self._stamp = 0.0
        self.has_jumped = False  # At the last observation, odom no longer fitted the one before.

    def go_to(self, goal: str | Array, start: str | None = None) -> None:
        """Raises ValueError for an unknown place, or an image that shows none; the robot stops."""
        route = self._route
        self._mission = None
        target = (
            Target(route.keyframe_of(goal)) if isinstance(goal, str) else find_image(route, goal)
        )
        self.localiser.poses.suggest(None if start is None else route.keyframe_of(start))
        if self._has_poses:
            self._mission = MapMission(route, self.localiser.poses, target)
        else:
            self._mission = ImageMission(route, self.localiser, target.keyframe)

    def guide(self, recent: list[Observation]) -> PriorOutput:
        """Only the last observation counts."""
        seen = recent[-1]
        snapshot = self.localiser.snapshot(seen)
        period = min(seen.stamp - self._stamp, _LONGEST_PERIOD)
        self._stamp = seen.stamp
        mission = self._mission
        if isinstance(mission, ImageMission):
            return mission.guide(snapshot)
        if not self._has_poses:
            return PriorOutput(reason=Status.NO_GOAL)
        if seen.odometry is None:
            return PriorOutput(reason=Status.NO_POSE)
        motion = self.localiser.poses.update(seen.stamp, seen.odometry, snapshot)
        self.has_jumped = motion.has_jumped or motion.is_broken
        if mission is None:
            return PriorOutput(reason=Status.NO_GOAL)
        return mission.guide(motion, period if period > 0 else PRIOR_PERIOD)
