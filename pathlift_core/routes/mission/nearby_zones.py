"""The zones that the planner must heed, in the body frame."""

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import SURE, Belief, Hypothesis
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import TOUCH
from pathlift_core.types import Area


class NearbyZones:
    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self._reckoned: MapPose | None = None  # the last sure place, carried on by odometry

    def follow(self, belief: Belief, step: UncertainPose) -> None:
        """After each update of the belief."""
        if sure := belief.sure():
            self._reckoned = sure.place
        elif self._reckoned:
            moved = self._reckoned.moved(step, self._route.graph)
            self._reckoned = moved if moved.is_on_route else None

    def keep_outs(self, belief: Belief, followed: Hypothesis | None) -> list[Area]:
        """In doubt, those of every place that it may be at, and of where it was last sure to be."""
        places = [self._reckoned] if self._reckoned else []
        for one in () if belief.sure() else belief.hypotheses:
            places += [one.place] * (one is followed or one.weight > 1 - SURE)
        return [
            Area(zone.name, corners, _margin(place))
            for place in places
            for zone, corners in self._route.zones.around(place)
            if zone.kind == "keep_out"
        ]

    def doors(self, place: MapPose, way: Array) -> list[Area]:
        """Those that this polyline leads through."""
        doors = self._route.zones.doors_on(place, way)
        return [Area(zone.name, corners, _margin(place), way) for zone, corners in doors]


def _margin(place: MapPose) -> float:
    return TOUCH + 3 * place.pose.deviation
