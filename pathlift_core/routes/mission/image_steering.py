"""Steering along a chain of images. They show the way in one direction, so it never turns back."""

import math
from abc import ABC, abstractmethod
from itertools import dropwhile

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose, bearing_of, unit_vector
from pathlift_core.priors.distance_head import DistanceHead
from pathlift_core.priors.matching import Relation, relate
from pathlift_core.priors.prior import bend_toward
from pathlift_core.routes.localisation.distance_evidence import DistanceEvidence
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.localisation.match_evidence import MatchEvidence
from pathlift_core.routes.localisation.place_evidence import heading_of
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.mission.steering import Lead
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.types import PriorOutput, Status

_AHEAD = 4  # keyframes that show the way; a place is known to half as many
# Shares of the distance to the scenery, as in Relation.offset:
_AT_KEYFRAME = 0.07
_NEAR_GOAL = 0.4  # Beside it, half of this is near enough.
_BEYOND = 0.05  # a keyframe, at which it aims: the bearing to one that is very near means nothing


class ChainSteering(ABC):
    look_time = 8.0

    def __init__(self, goal: int) -> None:
        self.goal = goal
        self._side = 1.0  # +1 if the route was last seen to lie to the left, else -1
        self.subgoal = 0  # the keyframe to head for

    @abstractmethod
    def can_follow(self, place: MapPose) -> bool: ...

    @abstractmethod
    def _lead(self, place: MapPose, keyframe: int) -> Lead | None:
        """`keyframe` is the place's, or the goal if that comes first."""

    def lead(self, place: MapPose) -> Lead | None:
        if place.keyframe > self.goal + _AHEAD // 2:
            return None
        return self._lead(place, min(place.keyframe, self.goal))

    def restart(self) -> None:  # noqa: B027 (It keeps nothing of a hypothesis.)
        pass

    def look(self) -> PriorOutput:
        """It points behind, and the planner turns on the spot to face that."""
        return PriorOutput(_line(2.0 * self._side), reason=Status.SEARCHING)

    def _progress(self, keyframe: int) -> float:
        return keyframe / max(self.goal, 1)


class FeatureSteering(ChainSteering):
    """Toward where the next images were taken."""

    def __init__(
        self,
        localiser: Localiser,
        matches: MatchEvidence,
        goal: int,
        goal_view: Snapshot | None,
        by_heading: bool,
    ) -> None:
        """`goal_view` is one by the robot's own camera, which takes that keyframe's place.

        Where no features match, it goes on `by_heading` from descriptors, or else looks round.
        """
        super().__init__(goal)
        self._localiser = localiser
        self._matches = matches
        self._goal_view = goal_view
        self._by_heading = by_heading

    def can_follow(self, place: MapPose) -> bool:
        ahead = range(place.keyframe, len(self._localiser.route))[:_AHEAD]
        return any(map(self._shows_the_way, ahead)) or self._has_heading(place)

    def _lead(self, place: MapPose, keyframe: int) -> Lead | None:
        window = range(max(keyframe - 1, 0), min(keyframe + _AHEAD, self.goal) + 1)
        related = [(number, found) for number in window if (found := self._relation(number))]
        ahead = list(dropwhile(lambda pair: _is_passed(pair[1]), related))[:_AHEAD] or related[-1:]
        first = ahead[0][0] if ahead else keyframe
        self.subgoal = min(first + 1, self.goal)
        progress = self._progress(keyframe)
        if not ahead:
            if not self._has_heading(place):
                return None
            return Lead(PriorOutput(_line(-heading_of(place)), progress=progress, pace=0.5))
        self._side = math.copysign(1, ahead[0][1].yaw)
        # The middle one of the bearings, so that one bad fit does no harm.
        bearing = float(np.median([bearing_of(_aim(relation)) for _, relation in ahead[-3:]]))
        goal = dict(ahead).get(self.goal)
        proximity = max(0.0, 1 - goal.offset / _NEAR_GOAL) if goal else 0.0
        # A wall just past the goal makes every offset look large, so keyframes count as well.
        proximity = max(proximity, 1 - (self.goal - first + 1) / _AHEAD)
        is_there = goal and goal.offset < (_AT_KEYFRAME if goal.is_ahead else _NEAR_GOAL / 2)
        output = PriorOutput(_line(bearing), proximity, progress=progress)
        return Lead(output, Pose() if is_there else None)

    def _shows_the_way(self, keyframe: int) -> bool:
        """One that lies behind does not: at a bend, it would lead straight on."""
        found = self._relation(keyframe)
        if found is None:
            return False
        return found.is_ahead or found.offset < _AT_KEYFRAME or keyframe >= self.goal

    def _relation(self, keyframe: int) -> Relation | None:
        view = self._localiser.motion.view
        if keyframe == self.goal and self._goal_view:
            return relate(view.view, self._goal_view.view)
        return self._matches.relation(view, keyframe)

    def _has_heading(self, place: MapPose) -> bool:
        """Only features can tell it where to stop, so it keeps short of the goal."""
        sure = self._by_heading and self._localiser.belief.sure()
        is_short = place.keyframe <= self.goal - _AHEAD // 2
        return bool(sure and sure.place is place and is_short and math.isfinite(heading_of(place)))


class HeadSteering(ChainSteering):
    """A policy steers toward the first keyframe that its own distance head has not reached."""

    def __init__(self, head: DistanceHead, distances: DistanceEvidence, goal: int) -> None:
        super().__init__(goal)
        self._head = head
        self._distances = distances
        self._was_there = False  # It stops only at the second such view, as a head is noisy.

    def can_follow(self, place: MapPose) -> bool:
        return self._distances.is_in_reach(place.keyframe)

    def _lead(self, place: MapPose, keyframe: int) -> Lead:
        distances, goal = self._distances, self.goal
        self.subgoal = next(dropwhile(distances.has_reached, range(keyframe + 1, goal)), goal)
        samples = self._head.toward(self.subgoal)
        self._side = np.sign(bearing_of(samples[0, -1])) or 1.0
        left = distances.distance(goal) / self._head.settings.lost_frames
        proximity = max(0.0, 1 - left) if self.subgoal == goal else 0.0
        is_there = keyframe >= goal - 1 and distances.has_reached(goal)
        may_stop, self._was_there = is_there and self._was_there, is_there
        output = PriorOutput(samples, proximity, progress=self._progress(keyframe))
        return Lead(output, Pose() if may_stop else None)


def _is_passed(keyframe: Relation) -> bool:
    return keyframe.offset < _AT_KEYFRAME or not keyframe.is_ahead


def _aim(keyframe: Relation) -> Array:
    beyond = _BEYOND * unit_vector(keyframe.yaw)
    return beyond + keyframe.offset * unit_vector(keyframe.bearing) * keyframe.is_ahead


def _line(bearing: float) -> Array:
    return bend_toward(unit_vector(bearing), lead=0)[None]
