"""Tells places apart by image features."""

import math
from collections.abc import Iterator, Sequence

from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.evidence import Sight, Verdict, are_abreast, work
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.feature_pose import AGREEING, FEWEST_INLIERS, fit_features
from pathlift_core.routes.sensing.snapshot import Snapshot

_PROPOSED = 4  # keyframes for each image
_WORTH = 8.0  # the most that one image can say, as a log
_FIT_TIME = 18  # ms, most of it to find a keyframe's features
_BLACK = 16  # grey level, under which a camera was covered or the light was off
_SAME_VIEW = (1.0, 0.6)  # m and rad from a keyframe, within which its image should match


class FeatureEvidence:
    def __init__(self, route: RouteMap, below: float = math.inf) -> None:
        """Only keyframes under `below` count."""
        self._route = route
        self._below = below

    def propose(self, sight: Sight, among: Sequence[int]) -> Iterator[MapPose | None]:
        view = sight.view
        if view.image is None or len(view.view.rays) < 2 * FEWEST_INLIERS:
            return
        yield from work(min(len(among), 60))
        alike = self._route.index.most_alike(view.image, among, _PROPOSED)
        for number in alike:
            yield from work(_FIT_TIME)
            fit = fit_features(view, self._route.latest(number))
            if fit and fit.is_placed and fit.inliers >= 2 * FEWEST_INLIERS:
                yield MapPose(number, fit.pose)

    def judge(self, sight: Sight, places: Sequence[MapPose]) -> Iterator[Verdict | None]:
        """A fit counts as much as the best one, so that a twin gains nothing by a better image."""
        if len(sight.view.view.rays) < FEWEST_INLIERS:
            yield from (Verdict(place, 0.0) for place in places)
            return
        verdicts = []
        for place in places:
            verdicts.append(self._compared(sight.view, place))
            if verdicts[-1]:
                yield from work(_FIT_TIME)
        best = max(filter(None, verdicts), key=lambda one: one.log_ratio, default=None)
        for place, verdict in zip(places, verdicts, strict=True):
            if verdict is None and best and best.log_ratio > 0:
                yield from work(_FIT_TIME)
                verdict = Verdict(place, 0.0, blind=float(self._may_be_twins(best.place, place)))
            yield verdict or Verdict(place, 0.0)

    def _compared(self, view: Snapshot, place: MapPose) -> Verdict | None:
        """None if the map has no image that looks that way from there."""
        graph = self._route.graph
        around = graph.around(place.keyframe, 2 * _SAME_VIEW[0])
        offsets = {n: place.pose.mean.relative_to(link.mean) for n, link in around.items()}
        gaps = {
            number: math.hypot(offset.distance / _SAME_VIEW[0], offset.yaw / _SAME_VIEW[1])
            for number, offset in offsets.items()
            if number < self._below
        }
        number = min(gaps, key=gaps.__getitem__)
        if gaps[number] > 1:
            return None
        taught = self._route.latest(number)
        if taught.image is None or taught.image.max() < _BLACK:
            return Verdict(place, 0.0, blind=1.0)
        fit = fit_features(view, taught)
        if fit is None:
            return Verdict(place, 0.0)
        pose = around[number].compose(fit.pose)
        worth = min(fit.inliers / 4, _WORTH)
        if not fit.is_placed:  # Far scenery looks the same from many places.
            worth /= 2
        if place.pose.disagreement(pose) < AGREEING:
            return Verdict(MapPose(place.keyframe, place.pose.fused(pose)), worth, blind=1.0)
        if not fit.is_placed:
            return Verdict(place, 0.0)
        # Near the place, either pose may be the one that is off. Farther away, that is news.
        fitted = MapPose(place.keyframe, pose)
        if place.is_same(fitted, graph):
            return Verdict(place.covering(fitted, 0.5, graph), worth, blind=1.0)
        return Verdict(place, -worth, is_surprising=True)

    def _may_be_twins(self, place: MapPose, other: MapPose) -> bool:
        """Whether they are abreast, or the map's own images show them alike from another side."""
        if are_abreast(self._route, self._below, place, other):
            return True
        graph = self._route.graph
        for number, pose in graph.layout_around(place.keyframe, 2 * _SAME_VIEW[0]).items():
            step = UncertainPose.within(pose.relative_to(place.pose.mean), 0.1, 0.05)
            there = other.moved(step, graph, self._below)
            if verdict := self._compared(self._route.latest(number), there):
                return verdict.blind > 0
        return False
