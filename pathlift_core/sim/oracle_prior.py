"""A privileged prior for training and benchmarks: it reads the true pose."""

import math

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths, points_at, progress_along
from pathlift_core.geometry.poses import Pose, rotate
from pathlift_core.priors.prior import ARRIVED, PRIOR_PERIOD, bend_toward
from pathlift_core.types import PriorOutput

LOOKAHEAD = 1.8  # m along the route
HEADING_NOISE = math.radians(8)
_NOISE_CORRELATION_TIME = 1.2  # s
_ARRIVAL_RADIUS = 0.5  # m


class OraclePrior:
    """Knows the taught route, but is noisy, has no scale, and cannot see obstacles."""

    def __init__(
        self,
        route: Array,
        rng: Generator,
        start: float = 0.0,
        lookahead: float = LOOKAHEAD,
        noise: float = HEADING_NOISE,
    ) -> None:
        self._lookahead = lookahead
        self._noise = noise
        self._route = route
        self._rng = rng
        self._along = arc_lengths(route)
        self.progress = start  # m along the route
        self._heading_error = rng.normal(0, noise)

    def guide(self, true_pose: Pose) -> PriorOutput:
        """Call once every PRIOR_PERIOD."""
        # Only the next stretch counts: the route may pass close by again, beyond a wall.
        stretch = points_at(self._route, self.progress + np.linspace(0, LOOKAHEAD, 19))
        self.progress += progress_along(stretch, true_pose.position)
        to_goal = math.dist(true_pose.position, self._route[-1])
        remaining = max(self._along[-1] - self.progress, to_goal)
        if remaining < _ARRIVAL_RADIUS:
            return ARRIVED

        kept = math.exp(-PRIOR_PERIOD / _NOISE_CORRELATION_TIME)
        fresh = self._rng.normal(0, self._noise * math.sqrt(1 - kept**2))
        self._heading_error = kept * self._heading_error + fresh
        target = true_pose.to_body(points_at(self._route, self.progress + self._lookahead))
        waypoints = rotate(bend_toward(target / np.linalg.norm(target)), self._heading_error)
        return PriorOutput(waypoints[None], goal_proximity=max(0.0, 1 - remaining / LOOKAHEAD))
