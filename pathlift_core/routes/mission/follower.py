"""A route map and a Pilot in one call, for programs that use PathLift without ROS."""

import math
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.scan_view import depth_view
from pathlift_core.pilot import Pilot, Step
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.types import Observation, Status


class RouteFollower:
    """The map gives a direction, which the pilot lifts, guards and drives.

    `distance_left` is in metres along the route, or NaN while that is unknown. On arrival it is
    how far from the goal the robot believes it is.
    """

    def __init__(self, route: RouteMap, pilot: Pilot) -> None:
        self._prior = MapPrior(route)
        self._pilot = pilot
        self.distance_left = math.nan

    def go_to(self, goal: str | Array, start: str | None = None) -> None:
        """`goal` is a place's name or a uint8 RGB image. `start` is a hint, and may be wrong.

        An unknown name, or an image that shows no place on the map, raises ValueError.
        """
        self.distance_left = math.nan
        self._prior.go_to(goal, start)

    def step(self, seen: Observation) -> Step:
        """Compute the command for one observation. Without a pose or ranges, it is a stop.

        A scan with no depth is driven by as `depth_view` says, and so has its blind spots.
        """
        prior_output = self._prior.guide([seen])
        self.distance_left = prior_output.distance_left
        if self._prior.has_jumped:
            self._pilot.reset()  # It remembers obstacles in odom.
        frame = seen.depth
        if seen.scan and seen.odometry:
            scan = self._prior.localiser.motion.view.planar or seen.scan
            self._pilot.remember(scan.ends(), scan.mount.position, seen.odometry, "scan")
            frame = frame or depth_view(scan, self._pilot.robot)
        if seen.odometry is None or frame is None:
            reason = Status.NO_POSE if seen.depth or seen.scan else Status.NO_DEPTH
            return Step(np.empty((0, 2)), 0.0, 0.0, reason)
        # The pilot times its ramps by the depth frame's stamp, which callers may leave out.
        frame = frame if frame.stamp else replace(frame, stamp=seen.stamp)
        step = self._pilot.step(prior_output, frame, seen.odometry)
        is_explained = prior_output.reason and step.code is Status.TURNING
        return replace(step, status=prior_output.reason) if is_explained else step
