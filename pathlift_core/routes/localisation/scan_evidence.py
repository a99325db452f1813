"""Tells places apart by the shape of what range sensors see."""

import math
from collections.abc import Iterator, Mapping, Sequence

from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.evidence import Sight, Verdict, are_abreast, work
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.registration import track
from pathlift_core.routes.sensing.scan import PLANE
from pathlift_core.routes.sensing.shape_search import ShapeSearch

_SEARCH_SPACING = 1.1  # m along edges, around a keyframe, that a search from it covers
_WORTH_A_LOOK = 0.25  # share of the best coarse score; the map may show little of a twin
# A rival that leaves the route may have entered an untaught copy of the likeliest place. It gets
# this share of the benefit of the doubt, so that it fades over some views and not at once.
_STAYS_ALIKE = 0.9


class ScanEvidence:
    def __init__(
        self,
        route: RouteMap,
        below: float = math.inf,
        headings: Mapping[int, tuple[float, float]] | None = None,
    ) -> None:
        """Only keyframes under `below` count. `headings` holds a mean and a spread for each."""
        self._route = route
        self._below = below
        self._headings = headings or {}

    def propose(self, sight: Sight, among: Sequence[int]) -> Iterator[MapPose | None]:
        route = self._route
        if sight.surfaces is None:
            return
        points = sight.surfaces.points
        search = ShapeSearch(points, bool((points.bands == PLANE).any()) and route.has_planar)
        peaks: list[tuple[float, MapPose]] = []
        for centre in self._centres(among):
            scans = route.scans_around(centre, self._below)
            found = search.peaks(scans, *self._headings.get(centre, ()))
            peaks += [(score, MapPose(centre, pose)) for score, pose in found]
            yield from work(1)
        peaks.sort(key=lambda peak: -peak[0])
        for score, place in peaks:
            if score >= _WORTH_A_LOOK * peaks[0][0]:
                yield from work(1)
                yield place.moved(UncertainPose(), route.graph, self._below)

    def judge(self, sight: Sight, places: Sequence[MapPose]) -> Iterator[Verdict | None]:
        on_route = next((place for place in places if place.is_on_route), None)
        for place in places:
            if sight.surfaces is None:
                yield Verdict(place, 0.0)
                continue
            submap = self._route.submap(place.keyframe, self._below)
            place = MapPose(place.keyframe, track(sight.surfaces, submap, place.pose))
            seen = submap.compare(sight.surfaces, place.pose.mean)
            is_surprising = bool((seen.log_ratios < 0).any())
            yield from work(5)
            benefit = 1.0
            if not place.is_on_route:
                may_be_copy = on_route and are_abreast(self._route, self._below, place, on_route)
                benefit = _STAYS_ALIKE if may_be_copy else 0.0
            yield Verdict(place, seen.log_ratio, is_surprising, seen.blind * benefit)

    def _centres(self, among: Sequence[int]) -> Iterator[int]:
        """Few keyframes, such that each of those is near one."""
        graph = self._route.graph
        left = set(among)
        for number in sorted(among):
            if number in left:
                centre = max(left & graph.distances(number, _SEARCH_SPACING).keys())
                left -= graph.distances(centre, _SEARCH_SPACING).keys() | {number}
                yield centre
