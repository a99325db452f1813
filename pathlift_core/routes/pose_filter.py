"""The robot's metric pose on a map, as several hypotheses until one wins.

Odometry predicts, and scans and image features correct. With no hypothesis left, it searches.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.feature_pose import fit_features
from pathlift_core.routes.place_search import (
    SURE_INLIERS,
    Candidate,
    MapPose,
    by_image,
    by_shape,
    distinct,
    verified,
)
from pathlift_core.routes.registration import Agreement, is_matched, track
from pathlift_core.routes.route_map import RouteMap
from pathlift_core.routes.scan_odometry import OdometryStep, ScanOdometry
from pathlift_core.routes.snapshot import Snapshot
from pathlift_core.routes.submap import Submap

# Differences in score:
_DECISIVE = 5.0  # the lead at which a hypothesis has won
_DECISIVE_BY_SHAPE = 10.0
_HOPELESS = 16.0  # the lag at which one is dropped
_DOUBT = 4.0  # the fall from its own best at which one may not arrive
_HINT = 9.0
_FRESH_SHARE = 0.25  # of the surroundings' score, as each scan stays in them for a while
_MOST_HYPOTHESES = 12
_HINT_REACH = 1.0  # m
# What a fit by shape alone must reach:
_FEWEST_MATCHED = 50
_LEAST_OVERLAP = 0.15
_MOST_CONFLICT = 0.1
# And what ends its trial: so many points, or fewer that are much of the view, with little conflict.
_MANY_MATCHED = 250
_WIDE_OVERLAP = 0.45
_LITTLE_CONFLICT = 0.045
# When a hypothesis is given up:
_REFUTING_CONFLICT = 0.3
_REFUTING_POINTS = 40
_LONGEST_UNSUPPORTED = 8.0  # m
_FARTHEST = 6.0  # m from any keyframe
_SUPPORTING_POINTS = 12
_VAGUE = 0.08  # m of deviation beyond which image features are worth their time
_FEATURE_PERIOD = 3  # updates
_NEAR_KEYFRAMES = 200  # about 100 m, searched first around a hint or where the robot was last
_SEARCH_WORK = 8  # pieces of a search by shape, in one update
_SHARED_SEARCH_WORK = 2  # the same, in one that has also looked the image up


@dataclass(eq=False)
class Hypothesis:
    place: MapPose
    score: float
    is_recognised: bool  # Image features or the user's hint have backed it, not shape alone.
    is_convincing: bool = False  # Shape alone has.
    is_verified: bool = False  # It has lasted over a drive of some length.
    unsupported: float = 0.0  # m driven since a scan or an image last matched
    is_supported: bool = False  # The latest one did.
    best_score: float = -math.inf
    confirming_points: float = math.inf  # matched ones that bear out a weak fit at the hint
    first_keyframe: int = field(init=False)

    def __post_init__(self) -> None:
        self.first_keyframe = self.place.keyframe

    @property
    def is_in_doubt(self) -> bool:
        """Only shape has placed it, and the latest scans have spoken against that."""
        return not self.is_recognised and self.score < self.best_score - _DOUBT

    @property
    def is_on_trial(self) -> bool:
        """A bare corner fits many buildings, so such a fit needs more of a view."""
        return not (self.is_recognised or self.is_convincing)


class PoseFilter:
    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self.odometry = ScanOdometry()
        self.hypotheses: list[Hypothesis] = []  # best first
        self._hint: int | None = None
        self._hinted_at = Pose()  # in the scan odometry's frame
        self._near: int | None = None  # The next search keeps to this keyframe's surroundings.
        self._search: Iterator[None] | None = None
        self._found: list[Candidate] = []
        self._searched_from = Pose()  # in the scan odometry's frame
        self._has_news = True  # Something has been seen since the last search began.
        self._updates = 0

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    def contenders(self) -> list[Hypothesis]:
        """The best hypothesis, and all that it has not yet beaten."""
        if not self.hypotheses:
            return []
        best = self.hypotheses[0]
        lead = _DECISIVE if best.is_recognised else _DECISIVE_BY_SHAPE
        return [one for one in self.hypotheses if one.score > best.score - lead]

    def suggest(self, keyframe: int | None) -> None:
        """The robot is thought to stand at this keyframe now."""
        self._hint = keyframe
        self._near = self._near if keyframe is None else keyframe
        self._hinted_at = self.odometry.pose
        self._has_news = True

    def reject(self, hypothesis: Hypothesis) -> None:
        """Driving by it has led nowhere."""
        self.hypotheses.remove(hypothesis)
        self._has_news = True

    def forget(self) -> None:
        self.hypotheses = []
        self._near = None
        self._has_news = True

    def update(self, stamp: float, odometry: Pose, snapshot: Snapshot) -> OdometryStep:
        self._updates += 1
        motion = self.odometry.update(stamp, odometry, snapshot.scan)
        if motion.is_broken:
            self._search = None
            self.forget()
        self._has_news |= motion.is_key
        wants_features = motion.is_key or self._updates % _FEATURE_PERIOD == 1
        contenders = self.contenders()
        for hypothesis in list(self.hypotheses):
            hypothesis.place = hypothesis.place.moved(motion.step, self._route.graph)
            hypothesis.unsupported += motion.step.mean.distance
            if motion.is_key or hypothesis in contenders[:3]:
                self._correct(hypothesis, snapshot, wants_features)
            if self._is_refuted(hypothesis, motion.is_key):
                self.hypotheses.remove(hypothesis)
        looks_up = wants_features and all(hypothesis.is_on_trial for hypothesis in self.hypotheses)
        if looks_up:
            self._recognise(snapshot)
        if not self.hypotheses:
            self._search_by_shape(_SHARED_SEARCH_WORK if looks_up else _SEARCH_WORK)
        self._prune(motion.is_key or wants_features)
        if self.hypotheses and not self.hypotheses[0].is_on_trial:
            self._near = self.hypotheses[0].place.keyframe
        return motion

    def _correct(self, hypothesis: Hypothesis, snapshot: Snapshot, wants_features: bool) -> None:
        keyframe = hypothesis.place.keyframe
        pose = hypothesis.place.pose
        submap = self._route.submap(keyframe, len(self._route))
        is_supported = False
        if submap is not None and snapshot.scan is not None:
            points = snapshot.scan.points
            pose = track(points, submap, pose)
            matched = is_matched(points.moved(pose.mean), submap)
            is_supported = matched.sum() >= max(_SUPPORTING_POINTS, 0.3 * len(matched))
        is_doubtful = len(self.hypotheses) > 1 or not hypothesis.is_recognised
        if (wants_features and (is_doubtful or pose.deviation > _VAGUE)) or not is_supported:
            taught = self._route.latest(keyframe) if abs(pose.mean.yaw) < 0.9 else None
            fit = taught and fit_features(snapshot, taught)
            if fit and pose.disagreement(fit.pose) < 4:
                pose = pose.fused(fit.pose)
                is_supported = True
                hypothesis.score += (
                    _FRESH_SHARE * Candidate(hypothesis.place, inliers=fit.inliers).score
                )
                hypothesis.is_recognised |= fit.inliers >= SURE_INLIERS
        hypothesis.place = MapPose(keyframe, pose)
        hypothesis.is_supported = is_supported
        if is_supported:
            hypothesis.unsupported = 0.0

    def _is_refuted(self, hypothesis: Hypothesis, is_key: bool) -> bool:
        """At each kept scan, it is also scored by all of the surroundings."""
        place = hypothesis.place
        if hypothesis.unsupported > _LONGEST_UNSUPPORTED or place.pose.mean.distance > _FARTHEST:
            return True
        surroundings = self.odometry.surroundings()
        if not is_key or surroundings is None:
            return False
        loose = UncertainPose.within(place.pose.mean, max(place.pose.deviation, 0.05), 0.03)
        agreement = self._verified(Candidate(MapPose(place.keyframe, loose))).agreement
        hypothesis.score += _FRESH_SHARE * agreement.repeated_score
        hypothesis.best_score = max(hypothesis.best_score, hypothesis.score)
        if not hypothesis.is_recognised and hypothesis.score < hypothesis.best_score - _HOPELESS:
            return True
        hypothesis.is_convincing |= _is_convincing(agreement)
        if agreement.matched >= hypothesis.confirming_points and _is_unopposed(agreement):
            hypothesis.is_recognised = True
        conflicts = agreement.added + agreement.missing
        return agreement.conflict > _REFUTING_CONFLICT and conflicts > _REFUTING_POINTS

    def _recognise(self, snapshot: Snapshot) -> None:
        """Image features can place the robot at once, unless the scans contradict them."""
        sightings = by_image(snapshot, self._route, range(len(self._route)))
        candidates = [self._verified(one) for one in sightings if one.inliers >= SURE_INLIERS]
        self._adopt(
            [one for one in candidates if one.agreement.conflict < 2 * _MOST_CONFLICT], Pose()
        )

    def _search_by_shape(self, work: int) -> None:
        """It takes a wide view, and several updates."""
        surroundings = self.odometry.surroundings()
        if self._search is None and surroundings and self._has_news and self.odometry.is_wide:
            live, pose = surroundings
            self._searched_from = self.odometry.pose.compose(pose.inverse())
            self._has_news = False
            self._found = []
            self._search = self._shape_search(live)
        if self._search and len(list(islice(self._search, work))) < work:
            self._search = None
            since = self.odometry.pose.relative_to(self._searched_from)
            fits = [one for one in self._found if _is_plausible(one) or self._is_hinted_fit(one)]
            self._adopt(fits, since)

    def _shape_search(self, live: Submap) -> Iterator[None]:
        route = self._route
        if self._hint is not None:  # On its own, so that like places cannot crowd it out.
            yield from by_shape(live, route, [self._hint], len(route), self._found)
            as_taught = UncertainPose.within(
                self._searched_from.relative_to(self._hinted_at), 0.15, 0.15
            )
            guess = Candidate(MapPose(self._hint, as_taught))
            self._found.append(verified(guess, live, route, len(route)))
        among: Sequence[int] = range(len(route))
        if self._near is not None and len(route) > _NEAR_KEYFRAMES:
            among = sorted(islice(route.graph.distances(self._near), _NEAR_KEYFRAMES))
            self._near = None
            self._has_news = True  # If nothing fits there, the whole map is next.
        yield from by_shape(live, route, among, len(route), self._found)

    def _verified(self, candidate: Candidate) -> Candidate:
        """A candidate for the robot's present pose, aligned and judged by the surroundings."""
        surroundings = self.odometry.surroundings()
        if surroundings is None:
            return candidate
        live, pose = surroundings
        keyframe = candidate.place.keyframe
        origin = MapPose(keyframe, candidate.place.pose.compose(UncertainPose(pose.inverse())))
        result = verified(Candidate(origin), live, self._route, len(self._route))
        present = MapPose(keyframe, result.place.pose.compose(UncertainPose(pose)))
        return Candidate(present, result.agreement, candidate.inliers)

    def _is_at_hint(self, place: MapPose) -> bool:
        if self._hint is None:
            return False
        link = self._route.graph.around(self._hint, 3 * _HINT_REACH).get(place.keyframe)
        return bool(link and link.mean.compose(place.pose.mean).distance < _HINT_REACH)

    def _is_hinted_fit(self, candidate: Candidate) -> bool:
        """Where a drive began, the map knows only what lay ahead, so little of a full turn fits."""
        agreement = candidate.agreement
        is_sound = agreement.matched >= _FEWEST_MATCHED and _is_unopposed(agreement)
        return is_sound and self._is_at_hint(candidate.place)

    def _adopt(self, candidates: list[Candidate], since: Pose) -> None:
        """`since` is the robot's motion from where the candidates place it."""
        graph = self._route.graph
        for candidate in distinct(candidates, graph):
            place = candidate.place
            is_hinted = self._is_at_hint(place)
            present = place.moved(UncertainPose.within(since, 0.05, 0.02), graph)
            score = candidate.score + _HINT * is_hinted
            is_recognised = candidate.inliers > 0 or (is_hinted and _is_plausible(candidate))
            hypothesis = Hypothesis(present, score, is_recognised)
            hypothesis.is_convincing = _is_convincing(candidate.agreement)
            if is_hinted:
                hypothesis.confirming_points = candidate.agreement.matched + _FEWEST_MATCHED
            self.hypotheses.append(hypothesis)
        if self.hypotheses:
            self._hint = None
            self._search = None

    def _prune(self, merge: bool) -> None:
        ranked = sorted(self.hypotheses, key=lambda hypothesis: -hypothesis.score)
        graph = self._route.graph
        self.hypotheses = []
        for one in ranked[:_MOST_HYPOTHESES]:
            is_repeat = merge and any(one.place.is_same(h.place, graph) for h in self.hypotheses)
            if one.score > ranked[0].score - _HOPELESS and not is_repeat:
                self.hypotheses.append(one)


def _is_plausible(candidate: Candidate) -> bool:
    agreement = candidate.agreement
    is_shown = agreement.matched >= _FEWEST_MATCHED and agreement.overlap >= _LEAST_OVERLAP
    return is_shown and agreement.conflict < _MOST_CONFLICT


def _is_unopposed(agreement: Agreement) -> bool:
    return agreement.without_boxes().conflict < _MOST_CONFLICT


def _is_convincing(agreement: Agreement) -> bool:
    is_shown = agreement.matched >= 2 * _FEWEST_MATCHED and agreement.overlap >= _WIDE_OVERLAP
    is_shown |= agreement.matched >= _MANY_MATCHED
    return is_shown and agreement.conflict < _LITTLE_CONFLICT
