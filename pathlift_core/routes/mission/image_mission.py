"""Drives to one keyframe of a route that has images only, such as a ViNT topomap."""

import math

from pathlift_core.geometry.poses import unit_vector
from pathlift_core.priors.features import ViewFollower, locate
from pathlift_core.priors.matching import View
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.types import PriorOutput, Status

_SHORTLIST = 12
_UNSURE_PACE = 0.5


class ImageMission:
    """Image features steer. Where they fail, the localiser's place and heading do.

    Images show a route in one direction only, so it never turns back.
    """

    def __init__(self, route: RouteMap, localiser: Localiser, goal: int) -> None:
        self._route = route
        self._localiser = localiser
        self._goal = goal
        self._way = sorted(n for n in route.graph.ways_to(goal) if route.keyframes[n].jpeg)
        self._follower = ViewFollower(len(self._way), self._view, self._find)
        self._snapshot: Snapshot | None = None
        self._is_past_goal = False

    def guide(self, snapshot: Snapshot) -> PriorOutput:
        self._snapshot = snapshot
        fix = self._localiser.locate_image(snapshot)
        prior_output = self._follower.follow(snapshot.view)
        if not self._follower.is_lost:
            return prior_output
        if self._is_past_goal or (fix and fix.keyframe > self._goal + 1):
            return PriorOutput(reason=Status.NO_WAY)
        if fix and fix.keyframe in self._way[:-2] and math.isfinite(fix.yaw):
            self._follower.resume_at(self._way.index(fix.keyframe))
            progress = self._way.index(fix.keyframe) / len(self._way)
            return PriorOutput(
                unit_vector(-fix.yaw)[None, None], progress=progress, pace=_UNSURE_PACE
            )
        return prior_output

    def keyframe_after(self, progress: float) -> int:
        """The second that has not been passed, at this share of the way."""
        return self._way[min(round(progress * len(self._way)) + 1, len(self._way) - 1)]

    def _view(self, index: int) -> View:
        snapshot = self._route.snapshot(self._way[index])
        assert snapshot is not None
        return snapshot.view

    def _find(self, view: View) -> int | None:
        """All of the map is searched, or a place past the goal would pass for one before it."""
        assert self._snapshot is not None
        assert self._snapshot.image is not None
        route = self._route
        alike = route.index.most_alike(self._snapshot.image, range(len(route)), _SHORTLIST)
        taught = {number: snapshot for number in alike if (snapshot := route.snapshot(number))}
        found = locate(view, [snapshot.view for snapshot in taught.values()])
        if found is None:
            return None
        keyframe = list(taught)[found[0]]
        self._is_past_goal = keyframe not in self._way
        return None if self._is_past_goal else self._way.index(keyframe)
