"""What a mission asks of whatever steers it, and the steering that follows the taught line."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.mission.goal_lookup import Target
from pathlift_core.routes.mission.replanner import Replanner
from pathlift_core.types import PriorOutput, Status

_LIKELY = 0.9  # that it is on the map, for it to drive
_APPROACH = 1.5  # m
_AT_GOAL = 0.35  # m from it, where the guard may let it no nearer


class Lead(NamedTuple):
    output: PriorOutput  # which way, and how far is left
    goal: Pose | None = None  # in the body frame, once the robot is there
    is_blocked: Callable[[float], bool] = lambda _: False  # after a further so many seconds
    must_rest: Callable[[], bool] = lambda: False  # once it is blocked


class Steering(Protocol):
    look_time: float  # s that a look round may take

    def can_follow(self, place: MapPose) -> bool:
        """Whether the robot may drive as if it were there."""

    def lead(self, place: MapPose) -> Lead | None:
        """None if no way leads from there to the goal."""

    def restart(self) -> None:
        """It goes by another hypothesis from here on."""

    def look(self) -> PriorOutput:
        """Turn on the spot."""


class LineSteering:
    """Along the line through the keyframes of a metric map."""

    look_time = 20.0

    def __init__(self, localiser: Localiser, target: Target) -> None:
        self._localiser = localiser
        self._target = target
        self.replanner = Replanner(localiser.route, target.keyframe)
        self._longest = 0.0  # m, the most that has been left

    def can_follow(self, place: MapPose) -> bool:
        return self._localiser.belief.elsewhere <= 1 - _LIKELY

    def lead(self, place: MapPose) -> Lead | None:
        place = self._localiser.belief.refer(place, self.replanner.on_its_way(place))
        line = self.replanner.line(place, self._target.offset)
        if line is None:
            return None
        left = line.distance_left
        self._longest = max(self._longest, left)
        output = PriorOutput(
            line.waypoints()[None],
            goal_proximity=max(0.0, 1 - left / _APPROACH),
            progress=1 - left / max(self._longest, 1e-9),
            distance_left=left,
            in_metres=True,
        )

        def is_blocked(period: float) -> bool:
            return self.replanner.is_blocked(place, line, self._localiser.surroundings, period)

        goal = line.goal if left < _AT_GOAL else None
        return Lead(output, goal, is_blocked, lambda: self.replanner.must_rest(place, line))

    def restart(self) -> None:
        self.replanner.restart()
        self._longest = 0.0

    def look(self) -> PriorOutput:
        return PriorOutput(unit_vector(1.0)[None, None], reason=Status.SEARCHING, turn_only=True)
