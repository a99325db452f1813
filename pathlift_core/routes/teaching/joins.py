"""Finds where a drive meets what was taught before. A false join is worse than a missed one."""

from dataclasses import dataclass, field, replace

import numpy as np

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.place_search import (
    SURE_INLIERS,
    Candidate,
    MapPose,
    by_image,
    by_shape,
    distinct,
    verified,
)
from pathlift_core.routes.localisation.work import finish
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.submap import Submap, cells_of

WINDOW = 4.0  # m of the drive, before and after a keyframe, that are matched with it
_RECENT = 7.0  # m of the drive within which it is never joined to itself
_LONGEST_LOOP = 400.0  # m
_SURE_HEADING = 0.35  # rad of deviation, which is that of such a loop where scans match
_TIGHT = 0.25  # m of deviation within which a prediction needs no search
_WIDEST_GATE = 5.0  # m
_SHORTEST_SAVING = 1.5  # m by which a join must shorten the way
_JOIN_LENGTHS = (0.55, 1.0)  # m: for any join, and for one that saves a long way
_LONG_WAY = 10.0  # m
_JOIN_CLEARANCE = 0.2  # m
_SEARCHED_KEYFRAMES = 60  # of a map that the drive is not yet joined to, the most alike
_LEAD = 4.0  # in score, over any other place
_AT_PLACE = 0.3  # m
_PINNED = 0.08  # m of deviation; along a bare corridor no fit is that sure
# The fewest matched points and the most conflict, for a place that was predicted and for another:
_PREDICTED = (40, 0.1)
_UNEXPECTED = (70, 0.05)
# The most conflict anywhere along the drive, for a fit that images back and for one by shape alone:
_LENIENT = 0.1
_STRICT = 0.015
_NOISE_POINTS = 15
_YAWS = np.linspace(-np.pi, np.pi, 16, endpoint=False)


@dataclass
class Drive:
    """Keyframes that were taught in one go, numbered from `first`."""

    first: int
    along: list[float] = field(default_factory=list)  # m to each
    graph: RouteGraph = field(default_factory=RouteGraph)  # without the joins


class Joiner:
    def __init__(self, route: RouteMap, drive: Drive) -> None:
        self._route = route
        self._drive = drive
        self.hints: dict[int, int] = {}  # keyframes of the drive that are said to be at older ones
        self._doubtful: list[tuple[int, list[Candidate]]] = []

    def join(self, number: int, may_search: bool) -> Edge | None:
        """For a keyframe of the drive: an edge from an older one at the same place, if any."""
        route = self._route
        below = self._older_than(number)
        if not below:
            return None
        live = self._surroundings(number)
        linked = route.graph.around(number, _LONGEST_LOOP)
        candidate = self._where_predicted(number, live, linked, below)
        if candidate is None and may_search:
            unlinked = [old for old in range(self._drive.first) if old not in linked]
            candidate = self._anywhere(number, live, unlinked)
        return None if candidate is None else self._edge(number, candidate.place, live, below)

    def last_resort(self) -> Edge | None:
        """Shape alone may show a twin of the place, so that waits for the whole drive to agree."""
        self._doubtful.sort(key=lambda entry: (entry[0] != self._drive.first, -entry[1][0].score))
        while self._doubtful:
            number, ranked = self._doubtful.pop(0)
            if ranked[0].place.keyframe in self._route.graph.distances(number):
                continue
            holding = [one for one in ranked if self._holds_along_drive(number, one.place, _STRICT)]
            at_places = [one for one in holding if one.bonus]
            winner = _winner(holding) if len(holding) == 1 else _winner(at_places)
            live = self._surroundings(number)
            if winner and (edge := self._edge(number, winner.place, live, self._drive.first)):
                return edge
        return None

    def _older_than(self, number: int) -> int:
        """The first keyframe that is too recent to be joined to this one."""
        drive = self._drive
        return drive.first + int(
            np.searchsorted(drive.along, drive.along[number - drive.first] - _RECENT)
        )

    def _surroundings(self, number: int) -> Submap | None:
        return self._route.submap_of(self._drive.graph.around(number, WINDOW))

    def _where_predicted(
        self, number: int, live: Submap | None, linked: dict[int, UncertainPose], below: int
    ) -> Candidate | None:
        """Among the older keyframes that the graph already puts near this one."""

        def is_near(pose: UncertainPose) -> bool:
            return pose.mean.distance < _JOIN_LENGTHS[1] + min(3 * pose.deviation, _WIDEST_GATE)

        near = {old: pose for old, pose in linked.items() if old < below and is_near(pose)}
        distances = self._route.graph.distances(number, 3 * _SHORTEST_SAVING)
        near = {
            old: pose
            for old, pose in near.items()
            if distances.get(old, np.inf) > pose.mean.distance + _SHORTEST_SAVING
            or pose.deviation > _TIGHT
        }
        if not near:
            return None
        nearest = min(near, key=lambda old: near[old].mean.distance)
        if live is not None and near[nearest].deviation < _TIGHT:
            guess = near[nearest].inverse().compose(UncertainPose.within(Pose(), 0.05, 0.02))
            fit = verified(Candidate(MapPose(nearest, guess)), live, self._route, below)
            return fit if _agrees(fit, *_PREDICTED) else None

        def is_possible(candidate: Candidate) -> bool:
            link = linked.get(candidate.place.keyframe)
            return bool(link and link.inverse().disagreement(candidate.place.pose) < 4)

        headings = {old: -pose.mean.yaw for old, pose in near.items()}
        is_sure = near[nearest].covariance[2, 2] < _SURE_HEADING**2
        ranked = self._search(number, live, list(near), below, headings if is_sure else None)
        return _winner(list(filter(is_possible, ranked)))

    def _anywhere(self, number: int, live: Submap | None, unlinked: list[int]) -> Candidate | None:
        snapshot = self._route.snapshot(number)
        if not unlinked or snapshot is None:
            return None
        first = self._drive.first
        if self.hints.get(number) in unlinked:
            old = self.hints[number]
            found: list[Candidate] = []
            finish(by_image(snapshot, self._route, [old], found))
            seen = [one for one in found if one.inliers >= SURE_INLIERS]
            return _winner(seen or self._at_keyframes([old], live))
        among = self._route.index.most_alike(snapshot.image, unlinked, _SEARCHED_KEYFRAMES)
        ranked = self._search(number, live, among, first)
        if number == first:
            named = [old for old in self._route.places.values() if old in unlinked]
            ranked += self._at_keyframes(named, live)
            ranked = distinct(map(self._favouring_places, ranked), self._route.graph)
        winner = _winner(ranked)
        if (
            winner
            and winner.inliers >= SURE_INLIERS
            and self._holds_along_drive(number, winner.place, _LENIENT)
        ):
            return winner
        agreeing = [one for one in ranked if _agrees(one, *_UNEXPECTED)]
        if agreeing:
            self._doubtful.append((number, agreeing))
        return None

    def _at_keyframes(self, keyframes: list[int], live: Submap | None) -> list[Candidate]:
        """Right at each, facing any way. A search may miss that, if the two drives part at once."""
        if live is None:
            return []
        guesses = (
            Candidate(MapPose(keyframe, UncertainPose.within(Pose(yaw=yaw), 0.15, 0.2)))
            for keyframe in keyframes
            for yaw in _YAWS
        )
        fits = (verified(guess, live, self._route, self._drive.first) for guess in guesses)
        near = [fit for fit in fits if fit.place.pose.mean.distance < _JOIN_LENGTHS[0]]
        return distinct(near, self._route.graph)

    def _favouring_places(self, candidate: Candidate) -> Candidate:
        """Drives begin at named places. A twin of the room would put the robot on one by chance."""
        place = candidate.place
        around = self._route.graph.around(place.keyframe, WINDOW)
        named = (around[number].mean for number in self._route.places.values() if number in around)
        is_at_one = any(place.pose.mean.relative_to(pose).distance < _AT_PLACE for pose in named)
        return replace(candidate, bonus=2 * _LEAD * is_at_one)

    def _search(
        self,
        number: int,
        live: Submap | None,
        among: list[int],
        below: int,
        headings: dict[int, float] | None = None,
    ) -> list[Candidate]:
        route = self._route
        snapshot = route.snapshot(number)
        found: list[Candidate] = []
        if snapshot:
            finish(by_image(snapshot, route, among, found))
        if live is not None:
            found = [verified(candidate, live, route, below) for candidate in found]
            finish(by_shape(live, route, among, below, found, headings))
        return distinct(found, route.graph)

    def _holds_along_drive(self, number: int, place: MapPose, most_conflict: float) -> bool:
        """Follow the drive both ways from a keyframe, for as long as it stays near the old map."""
        drive = self._drive
        links = {edge.end: edge for edge in drive.graph.edges}
        for direction in (1, -1):
            here = place
            current = number
            while edge := links.get(current + (direction > 0)):
                here = here.moved(edge.seen_from(current), self._route.graph, drive.first)
                current += direction
                if here.pose.mean.distance > WINDOW:
                    break
                live = self._surroundings(current) if current % 3 == 0 else None
                if live is not None:
                    fit = verified(Candidate(here), live, self._route, drive.first)
                    here = fit.place
                    against = fit.agreement.missing + fit.agreement.added / 2
                    if fit.agreement.conflict > most_conflict and against > _NOISE_POINTS:
                        return False
        return True

    def _edge(self, number: int, place: MapPose, live: Submap | None, below: int) -> Edge | None:
        """None unless it is short, has room, and shortens the way."""
        place = place.moved(UncertainPose(), self._route.graph, below)
        length = place.pose.mean.distance
        way = self._route.graph.distances(number, _LONG_WAY).get(place.keyframe, np.inf)
        if length > _JOIN_LENGTHS[way > _LONG_WAY] or way < length + _SHORTEST_SAVING:
            return None
        ends = (place.pose.mean.inverse(), place.pose.mean)
        for submap, end in zip(
            (live, self._route.submap(place.keyframe, below)), ends, strict=True
        ):
            columns, rows = cells_of(np.linspace(0, complex(end.x, end.y), 11)).T
            if submap and submap.distances[:2, rows, columns].min() < _JOIN_CLEARANCE:
                return None
        return Edge(place.keyframe, number, place.pose)


def _agrees(candidate: Candidate, fewest_matched: int, most_conflict: float) -> bool:
    agreement = candidate.agreement
    is_shown = agreement.matched >= fewest_matched or candidate.inliers >= SURE_INLIERS
    return is_shown and agreement.conflict < most_conflict


def _winner(ranked: list[Candidate]) -> Candidate | None:
    """The best, if it fits well, in every direction, and no other place comes near it."""
    if not ranked or (len(ranked) > 1 and ranked[0].score < ranked[1].score + _LEAD):
        return None
    best = ranked[0]
    return best if _agrees(best, *_UNEXPECTED) and best.place.pose.deviation < _PINNED else None
