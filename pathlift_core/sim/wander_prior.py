"""A blind prior with no goal, for measuring how far a robot explores before contact (§4.2.2)."""

import math

from numpy.random import Generator

from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.priors.prior import PRIOR_PERIOD, bend_toward
from pathlift_core.types import PriorOutput

_MEAN_LEG = 6.0  # s between changes of course
_TURN_DEVIATION = math.radians(70)


class WanderPrior:
    """Holds a course in odom, and now and then draws another."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self._course = 0.0

    def guide(self, odometry: Pose) -> PriorOutput:
        """Call once every PRIOR_PERIOD."""
        if self._rng.random() < PRIOR_PERIOD / _MEAN_LEG:
            self._course += self._rng.normal(0, _TURN_DEVIATION)
        return PriorOutput(bend_toward(unit_vector(self._course - odometry.yaw))[None])
