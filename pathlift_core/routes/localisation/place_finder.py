"""Looks for the robot on the whole map, a little in each update, so that no tick runs late."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.place_search import (
    SURE_INLIERS,
    Candidate,
    MapPose,
    by_image,
    by_shape,
    distinct,
    prepared,
    verified,
    verified_now,
)
from pathlift_core.routes.localisation.scan_odometry import ScanOdometry
from pathlift_core.routes.localisation.work import Cost, Job
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.registration import FEWEST_MATCHED, MOST_CONFLICT
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

_HINT_REACH = 1.0  # m
_NEAR_SIGHT = 6.0  # m along edges from the expected place, within which images are looked up first
_NEAR_KEYFRAMES = 200  # about 100 m around it, which are searched first by shape
_PATIENCE = 80  # updates for which a sighting waits for that search; the robot may fail to turn
_MOST_SIGHTINGS = 4
_DRIFT = 0.05  # share of the distance driven since a fit, by which it may then be off
_RESTING_PERIOD = 12  # updates between look-ups of an unchanged view, during a search by shape


class Find(NamedTuple):
    candidate: Candidate  # for the robot's present pose
    is_hinted: bool


class _Fit(NamedTuple):
    candidate: Candidate
    pose: Pose  # in the scan odometry's frame, of the robot as the candidate places it


class PlaceFinder:
    """Buildings repeat themselves. So the expected place gets its turn before a far one counts."""

    def __init__(self, route: RouteMap, odometry: ScanOdometry) -> None:
        self._route = route
        self._odometry = odometry
        self._hint: int | None = None
        self._hinted_at = Pose()  # in the scan odometry's frame
        self.expected: int | None = None  # the hint, or the last keyframe that was sure
        self.has_news = True  # Something has been seen since the last search by shape began.
        self._look_up: Job | None = None
        self._search: Job | None = None
        self._looked_from = Pose()
        self._since_look_up = 0  # updates
        self._sightings: list[_Fit] = []  # by image, and not yet verified
        self._waited = 0  # updates since the first of those
        self._fits: list[_Fit] = []  # that the jobs have finished with

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    def suggest(self, keyframe: int | None) -> None:
        """The robot is thought to stand at this keyframe now."""
        self._hint = keyframe
        self._hinted_at = self._odometry.pose
        self.expected = self.expected if keyframe is None else keyframe
        self.has_news = True

    def cancel(self) -> None:
        self._look_up = None
        self._search = None
        self._sightings = []
        self._fits = []

    def advance(self, snapshot: Snapshot | None, by_shape_too: bool, budget: int) -> list[Find]:
        """Work for about `budget` ms. A snapshot is looked up, unless another still is."""
        self._waited = self._waited + 1 if self._sightings else 0
        self._since_look_up += 1
        if snapshot and not self._look_up and self._is_worth_a_look_up():
            self._looked_from = self._odometry.pose
            self._since_look_up = 0
            self._look_up = Job(self._looking_up(snapshot))
        surroundings = self._odometry.surroundings()
        is_due = by_shape_too and self.has_news and not self._search
        if is_due and surroundings and self._odometry.is_wide:
            live, pose = surroundings
            self.has_news = False
            self._search = Job(self._searching(live, self._odometry.pose.compose(pose.inverse())))

        if self._look_up:
            budget -= self._look_up.run(budget * 2 // 3 if self._search else budget)
            self._look_up = None if self._look_up.is_done else self._look_up
        if self._search and not self._fits:
            self._search.run(budget)
            self._search = None if self._search.is_done else self._search
        return self._finds() if self._fits else []

    def _is_worth_a_look_up(self) -> bool:
        moved = self._odometry.pose.relative_to(self._looked_from)
        has_moved = moved.distance > 0.1 or abs(moved.yaw) > 0.1
        return has_moved or not self._search or self._since_look_up >= _RESTING_PERIOD

    def _looking_up(self, snapshot: Snapshot) -> Iterator[Cost]:
        """Image features can place the robot at once, unless the scans contradict them."""
        route = self._route
        taken_from = self._odometry.pose

        def sightings(found: list[Candidate]) -> list[_Fit]:
            return [_Fit(one, taken_from) for one in found if one.inliers >= SURE_INLIERS]

        fits: list[_Fit] = []
        if self.expected is not None:
            near: list[Candidate] = []
            among = route.graph.distances(self.expected, _NEAR_SIGHT)
            yield from by_image(snapshot, route, among, near)
            yield from self._verifying(sightings(near), fits)
        if not fits:
            anywhere: list[Candidate] = []
            yield from by_image(snapshot, route, range(len(route)), anywhere)
            ranked = sorted(self._sightings + sightings(anywhere), key=_by_inliers)
            self._sightings = ranked[:_MOST_SIGHTINGS]
            can_search = self._odometry.surroundings() is not None and self._waited < _PATIENCE
            if self.expected is None or not can_search:
                yield from self._verifying(self._take_sightings(), fits)
        self._fits += fits

    def _searching(self, live: Submap, origin: Pose) -> Iterator[Cost]:
        """By shape. `origin` is that of `live`, in the odometry's frame."""
        route = self._route
        found: list[Candidate] = []
        hint = self._hint
        if hint is not None:  # On its own, so that like places cannot crowd it out.
            yield from by_shape(live, route, [hint], len(route), found)
            as_taught = UncertainPose.within(origin.relative_to(self._hinted_at), 0.15, 0.15)
            found.append(verified(Candidate(MapPose(hint, as_taught)), live, route, len(route)))
        among: Sequence[int] = range(len(route))
        if self.expected is not None and len(route) > _NEAR_KEYFRAMES:
            among = sorted(islice(route.graph.distances(self.expected), _NEAR_KEYFRAMES))
            self.has_news = True  # If nothing fits there, the whole map is next.
        yield from by_shape(live, route, among, len(route), found)
        fits = [_Fit(one, origin) for one in found if self._is_good_enough(one)]
        yield from self._verifying(self._take_sightings(), fits)
        self.expected = None
        self._fits += fits

    def _take_sightings(self) -> list[_Fit]:
        sightings = self._sightings
        self._sightings = []
        return sightings

    def _verifying(self, sightings: list[_Fit], fits: list[_Fit]) -> Iterator[Cost]:
        """Add to `fits` those that the present surroundings do not contradict."""
        for sighting in sightings:
            keyframe = sighting.candidate.place.keyframe
            yield from prepared(self._route, keyframe)
            pose = sighting.candidate.place.pose.compose(self._since(sighting))
            present = replace(sighting.candidate, place=MapPose(keyframe, pose))
            judged = verified_now(present, self._odometry, self._route)
            if judged.agreement.conflict < 2 * MOST_CONFLICT:
                fits.append(_Fit(judged, self._odometry.pose))
            yield Cost.SCAN_FIT

    def _finds(self) -> list[Find]:
        graph = self._route.graph
        present = {
            replace(fit.candidate, place=fit.candidate.place.moved(self._since(fit), graph)): fit
            for fit in self._fits
        }
        kept = distinct(present, graph)
        finds = [Find(one, self._is_at_hint(present[one].candidate.place)) for one in kept]
        self._hint = None
        self.cancel()
        return finds

    def _since(self, fit: _Fit) -> UncertainPose:
        moved = self._odometry.pose.relative_to(fit.pose)
        return UncertainPose.within(moved, 0.02 + _DRIFT * moved.distance, 0.02)

    def _is_good_enough(self, candidate: Candidate) -> bool:
        """Where a drive began, the map knows only what lay ahead, so little of a full turn fits."""
        agreement = candidate.agreement
        is_sound = agreement.matched >= FEWEST_MATCHED and agreement.is_unopposed
        return agreement.is_plausible or (is_sound and self._is_at_hint(candidate.place))

    def _is_at_hint(self, place: MapPose) -> bool:
        if self._hint is None:
            return False
        link = self._route.graph.around(self._hint, 3 * _HINT_REACH).get(place.keyframe)
        return bool(link and link.mean.compose(place.pose.mean).distance < _HINT_REACH)


def _by_inliers(fit: _Fit) -> int:
    return -fit.candidate.inliers
