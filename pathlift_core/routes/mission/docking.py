"""Drives a station's approach, in or out. The planner steers along it."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace

from pathlift_core.geometry.paths import progress_along
from pathlift_core.geometry.poses import Pose, unit_vector, wrap_angle
from pathlift_core.priors.prior import ARRIVED
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.mission.berth import Berth
from pathlift_core.types import Approach, PriorOutput, Status

_PATIENCE = 10.0  # s without progress
_SETTLING = 0.7  # s for which the base must stand, before it is measured
_AT_REST = 0.003  # m and rad in a frame
_FACING = 0.15  # rad
_NEAR_THE_END = 0.03  # m
_DEVIATIONS = 2.0  # by which a pose must lie within the tolerance


class Passage(ABC):
    """One drive along the approach."""

    def __init__(self, berth: Berth, way: Approach) -> None:
        self.berth = berth
        self._way = way
        self._least_left = math.inf  # m
        self._stuck = 0.0  # s
        self._still = 0.0  # s
        # Until then the berth goes by odometry, as the planner's memory moves with it.
        self.is_lined_up = True

    @abstractmethod
    def guide(self, wheels: Pose, period: float) -> PriorOutput | None:
        """With odometry's step, and the seconds since the last call. None once it is over."""

    def _note(self, wheels: Pose, period: float) -> float:
        """Returns the metres left."""
        line = self._way.line[::-1]
        left = progress_along(line, self.berth.pose.mean.position)
        self._stuck += period
        if left < self._least_left - _NEAR_THE_END:
            self._least_left, self._stuck = left, 0.0
        is_still = max(map(abs, wheels)) < _AT_REST
        self._still = self._still + period if is_still else 0.0
        return left

    def _drive(self, left: float = math.nan) -> PriorOutput:
        return PriorOutput(
            unit_vector(math.pi * self._way.is_reverse)[None, None],
            distance_left=left,
            approach=self._way.placed(self.berth.pose.mean.inverse()),
        )

    def _face(self, heading: float, left: float = math.nan) -> PriorOutput:
        facing = unit_vector(heading - self.berth.pose.mean.yaw)[None, None]
        return replace(self._drive(left), samples=facing, turn_only=True)

    def _stand(self, left: float) -> PriorOutput:
        approach = self._drive().approach
        return PriorOutput(reason=Status.CONFIRMING, distance_left=left, approach=approach)

    def _is_facing(self, heading: float, within: float = _FACING) -> bool:
        return abs(wrap_angle(heading - self.berth.pose.mean.yaw)) < within


class Leaving(Passage):
    """It never gives up on the way itself, as there is no other way out."""

    def __init__(self, berth: Berth, turns: bool = True) -> None:
        """One that backs out `turns` at the entry, where the planner may have seen no floor."""
        super().__init__(berth, berth.station.way_in.reversed())
        self._turns = turns and self._way.is_reverse
        self._is_out = False

    def guide(self, wheels: Pose, period: float) -> PriorOutput | None:
        left = self._note(wheels, period)
        self._is_out |= left < _NEAR_THE_END or (self._stuck > _PATIENCE and left < 0.3)
        if not self._is_out:
            return self._drive()
        heading = self.berth.station.way_on
        if self._turns and self._stuck < _PATIENCE and not self._is_facing(heading):
            return self._face(heading)
        return None


class Entering(Passage):
    """It turns as it was taught, drives in, turns as the station was named, and measures."""

    def __init__(self, berth: Berth, tolerance: Tolerance) -> None:
        super().__init__(berth, berth.station.way_in)
        self._tolerance = tolerance
        self.is_lined_up = berth.station.holds(berth.pose.mean) or not self._way.is_reverse
        self._may_drive = self.is_lined_up
        self._is_in = False
        self.fault = ""  # why the measurement does not allow an arrival

    def guide(self, wheels: Pose, period: float) -> PriorOutput | None:
        left = self._note(wheels, period)
        is_settled = self._still > _SETTLING
        if self._stuck > _PATIENCE and not self._is_in:
            return None
        if not self._may_drive:
            heading = self._way.poses[0, 2]
            self._may_drive = self.is_lined_up  # It has stood for one measurement.
            if not (self.is_lined_up or self._is_facing(heading)):
                return self._face(heading, left)
            self.is_lined_up |= is_settled
            return self._stand(left)
        if not self._is_in:
            if not (left < _NEAR_THE_END and is_settled):
                return self._drive(left)
            self._is_in, self._stuck = True, 0.0
        is_late = self._stuck > _PATIENCE / 2
        if not (is_late or self._is_facing(0.0, self._tolerance.turn / 3)):
            self._still = 0.0
            return self._face(0.0, left)
        if not is_settled and self._stuck < _PATIENCE:
            return self._stand(left)
        return self._verdict()

    def _verdict(self) -> PriorOutput | None:
        pose, tolerance = self.berth.pose, self._tolerance
        miss, turn = pose.mean.distance, abs(pose.mean.yaw)
        doubt = _DEVIATIONS * pose.deviation
        turn_doubt = _DEVIATIONS * math.sqrt(pose.covariance[2, 2])
        text = f"{100 * miss:.1f} ± {100 * doubt:.1f} cm"
        text += f" and {math.degrees(turn):.1f} ± {math.degrees(turn_doubt):.1f}° off"
        if self.berth.blind > _NEAR_THE_END:
            text += f", by odometry alone for the last {self.berth.blind:.2f} m"
        if miss + doubt > tolerance.distance or turn + turn_doubt > tolerance.turn:
            self.fault = f"it ended {text}, and the tolerance is {tolerance}"
            return None
        reason = Status.ARRIVED.worded(f"{Status.ARRIVED}, {text}")
        return replace(ARRIVED, reason=reason, distance_left=miss)
