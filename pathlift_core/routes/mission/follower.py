"""A route map and a Pilot in one call, for programs that use PathLift without ROS."""

import math
from dataclasses import replace

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.pilot import Pilot, Step
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.stack import Stack
from pathlift_core.types import Observation, PriorOutput, Status


class RouteFollower:
    """The map gives a direction, which the pilot lifts, guards and drives.

    `distance_left` is in metres along the route, or NaN while that is unknown. On arrival it is
    how far from the goal the robot believes it is.
    """

    def __init__(self, route: RouteMap, pilot: Pilot) -> None:
        self._prior = MapPrior(route)
        self._stack = Stack(pilot)
        self._stack.follow(self._guide)
        self.distance_left = math.nan

    def go_to(self, goal: str | Array, start: str | None = None) -> None:
        """`goal` is a place's name or a uint8 RGB image. `start` is a hint, and may be wrong.

        An unknown name, or an image that shows no place on the map, raises ValueError.
        """
        self.distance_left = math.nan
        self._stack.follow(self._guide)
        self._prior.go_to(goal, start)

    def step(self, seen: Observation) -> Step:
        """Compute the command for one observation. Without a pose or ranges, it is a stop."""
        step = self._stack.step(seen)
        prior_output = self._stack.prior_output
        self.distance_left = prior_output.distance_left
        is_explained = prior_output.reason and step.code is Status.TURNING
        return replace(step, status=prior_output.reason) if is_explained else step

    def _guide(self, seen: Observation) -> tuple[PriorOutput, Pose]:
        prior_output = self._prior.guide([seen])
        if self._prior.has_jumped:  # The scans show jumps that odometry alone does not.
            self._stack.pilot.planner.reset()
        return prior_output, seen.odometry or Pose()
