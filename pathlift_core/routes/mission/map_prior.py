"""A route map as a prior: it takes a goal, and then gives a direction for each observation."""

import math
from dataclasses import replace
from typing import NamedTuple

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes.localisation.belief import Hypothesis
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.map_view import MapView
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.goal_lookup import Target, find_image
from pathlift_core.routes.mission.image_mission import ImageMission
from pathlift_core.routes.mission.map_mission import MapMission
from pathlift_core.routes.teaching.learning import MapLearner
from pathlift_core.types import Observation, PriorOutput, Status

_LONGEST_PERIOD = 1.0  # s that a gap in the observations counts as, in any wait
_AHEAD = 3.0  # m along edges
_PAUSES = 40  # of a search in one tick, which is about 100 ms


class Spot(NamedTuple):
    """A goal on the floor, in odom. It stands for the nearest keyframe."""

    x: float
    y: float


class MapPrior:
    """It stays localised from one goal to the next."""

    def __init__(self, route: RouteMap, learn_after: float = 0.0) -> None:
        """The map learns a change that has lasted `learn_after` seconds; with 0, never."""
        self.route = route
        self._learner = MapLearner(route, learn_after) if learn_after else None
        self.localiser = Localiser(route)
        self._has_poses = route.has_poses
        self._mission: MapMission | ImageMission | None = None
        self._stamp = 0.0
        self._pose = Pose()  # in odom
        self.has_jumped = False  # At the last observation, odom no longer fitted the one before.

    def go_to(self, goal: str | Spot | Array, start: str | None = None) -> None:
        """Raises ValueError for an unknown place, or an image that shows none; the robot stops."""
        route = self.route
        self.stop()
        target = self._target_of(goal)
        if start is not None:
            self.localiser.suggest(route.keyframe_of(start))
        if self._has_poses:
            self._mission = MapMission(self.localiser, target)
        else:
            self._mission = ImageMission(route, self.localiser, target.keyframe)

    def stop(self) -> None:
        """Drop the goal. `guide` then only keeps track of the robot."""
        self._mission = None

    def guide(self, recent: list[Observation]) -> PriorOutput:
        """Only the last observation counts."""
        seen = recent[-1]
        localiser = self.localiser
        period = min(seen.stamp - self._stamp, _LONGEST_PERIOD)
        self._stamp = seen.stamp
        mission = self._mission
        if isinstance(mission, ImageMission):
            return mission.guide(localiser.snapshot(seen))
        if not self._has_poses:
            return PriorOutput(reason=Status.NO_GOAL)
        if seen.odometry is None:
            return PriorOutput(reason=Status.NO_POSE)
        self._pose = seen.odometry
        localiser.update(seen, _PAUSES)
        motion = localiser.motion
        self.has_jumped = motion.has_jumped or motion.is_broken
        if self._learner:
            self._learner.update(seen.stamp, motion.view, localiser.belief.sure())
        if mission is None:
            return PriorOutput(reason=Status.NO_GOAL)
        output = mission.guide(period if period > 0 else PRIOR_PERIOD)
        return replace(output, confidence=self._confidence())

    def view(self) -> MapView:
        """While the robot is not found, the map's beginning is put where it stands."""
        belief = self._belief()
        if belief is None:
            unplaced = MapView.around(self.route, MapPose(0, UncertainPose()), self._pose)
            return replace(unplaced, deviation=math.inf)
        view = MapView.around(self.route, belief.place, self._pose)
        if isinstance(self._mission, MapMission):
            way = self._mission.way_from(belief.place.keyframe)
            return replace(view, planned=[number for number in way if number in view.keyframes])
        return view

    def way_ahead(self) -> list[tuple[int, Pose]]:
        """While it follows a metric map: the next keyframes, with their poses in the body frame."""
        belief = self._belief()
        assert belief is not None
        assert isinstance(self._mission, MapMission)
        place = belief.place
        poses = self.route.graph.around(place.keyframe, _AHEAD)
        way = self._mission.way_from(place.keyframe) or [place.keyframe]
        return [(n, poses[n].mean.relative_to(place.pose.mean)) for n in way if n in poses]

    def next_keyframe(self, progress: float) -> int:
        """The same for a route of images only: the one to head for."""
        assert isinstance(self._mission, ImageMission)
        return self._mission.keyframe_after(progress)

    def whereabouts(self) -> str:
        """For the log."""
        belief = self._belief()
        place = self.route.describe(belief.place.keyframe) if belief else "an unknown place"
        return f"at {place}; {self._pose.describe()} in odom" if self._has_poses else ""

    def _target_of(self, goal: str | Spot | Array) -> Target:
        if isinstance(goal, str):
            return Target(self.route.keyframe_of(goal))
        if not isinstance(goal, Spot):
            return find_image(self.route, goal)
        if not self.localiser.belief.sure():
            raise ValueError(
                "the robot has yet to find itself on the map: send it to a place first"
            )
        return Target(self.view().nearest(*goal))

    def _belief(self) -> Hypothesis | None:
        belief = self.localiser.belief
        followed = self._mission.followed if isinstance(self._mission, MapMission) else None
        return followed if followed in belief.hypotheses else next(iter(belief.contenders()), None)

    def _confidence(self) -> float:
        """The probability of the place that it goes by."""
        believed = self._belief()
        return min(self.localiser.belief.share_at(believed.place), 1.0) if believed else 0.0
