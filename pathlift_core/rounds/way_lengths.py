"""How far it is from one goal to another, by the open ways of a route map."""

from functools import lru_cache

from pathlift_core.common.arrays import lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.rounds.round_file import Goal
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import Zones
from pathlift_core.routes.mission.location import Location


class WayLengths:
    def __init__(self, route: RouteMap) -> None:
        self.route = route
        self._ways_to = lru_cache(maxsize=4)(self._search)

    def between(self, start: Goal | None, end: Goal, location: Location | None) -> float:
        """In metres. With no `start`, from the robot. It is 0 if no way is known."""
        try:
            first = self._keyframe(start, location)
            ways = self._ways_to(self._keyframe(end, location), self.route.zones)
        except ValueError:
            return 0.0
        return ways.get(first, 0.0)

    def _search(self, end: int, zones: Zones) -> dict[int, float]:
        ways = self.route.graph.ways_to(end, zones.barred.edges)
        return {keyframe: length for keyframe, (length, _) in ways.items()}

    def _keyframe(self, goal: Goal | None, location: Location | None) -> int:
        if isinstance(goal, str):
            return self.route.keyframe_of(goal)
        if goal and goal.in_map_frame:
            point = (goal.x, goal.y)
        elif location is None or location.route is not self.route:
            raise ValueError("the robot is not placed")
        elif goal is None:
            return location.keyframe
        else:
            point = location.odom.compose(Pose(goal.x, goal.y))[:2]
        return int(lengths(self.route.poses[:, :2] - point).argmin())
