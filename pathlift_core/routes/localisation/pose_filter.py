"""The robot's metric pose on a map, as several hypotheses until one wins.

Odometry predicts, and scans and image features correct. With no hypothesis left, it searches.
"""

import math
from dataclasses import dataclass, field

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.place_finder import Find, PlaceFinder
from pathlift_core.routes.localisation.place_search import (
    SURE_INLIERS,
    Candidate,
    MapPose,
    verified_now,
)
from pathlift_core.routes.localisation.scan_odometry import OdometryStep, ScanOdometry
from pathlift_core.routes.localisation.work import Cost
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.feature_pose import fit_features
from pathlift_core.routes.sensing.registration import FEWEST_MATCHED, is_matched, track
from pathlift_core.routes.sensing.snapshot import Snapshot

# Differences in score:
_DECISIVE = 5.0  # the lead at which a hypothesis has won
_DECISIVE_BY_SHAPE = 10.0
_HOPELESS = 16.0  # the lag at which one is dropped
_DOUBT = 4.0  # the fall from its own best at which one may not arrive
_HINT = 9.0
_FRESH_SHARE = 0.25  # of the surroundings' score, as each scan stays in them for a while
_MOST_HYPOTHESES = 12
# When a hypothesis is given up:
_REFUTING_CONFLICT = 0.3
_REFUTING_POINTS = 40
_LONGEST_UNSUPPORTED = 8.0  # m
_FARTHEST = 6.0  # m from any keyframe
_SUPPORTING_POINTS = 12
_VAGUE = 0.08  # m of deviation beyond which image features are worth their time
_FEATURE_PERIOD = 3  # updates
_PROVEN = 8.0  # m driven, after which a robot that gets lost is expected to be near
_MOST_SCORED = 3  # hypotheses in one update; the others take their turn in the next
_BUDGET = 140  # ms


@dataclass(eq=False)
class Hypothesis:
    place: MapPose
    score: float
    is_recognised: bool  # Image features or the user's hint have backed it, not shape alone.
    is_convincing: bool = False  # Shape alone has.
    is_verified: bool = False  # It has lasted over a drive of some length.
    driven: float = 0.0  # m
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
        self._finder = PlaceFinder(route, self.odometry)
        self._unscored: list[Hypothesis] = []  # since the last kept scan
        self._updates = 0

    @property
    def is_searching(self) -> bool:
        return self._finder.is_searching

    def contenders(self) -> list[Hypothesis]:
        """The best hypothesis, and all that it has not yet beaten."""
        if not self.hypotheses:
            return []
        best = self.hypotheses[0]
        lead = _DECISIVE if best.is_recognised else _DECISIVE_BY_SHAPE
        return [one for one in self.hypotheses if one.score > best.score - lead]

    def suggest(self, keyframe: int | None) -> None:
        """The robot is thought to stand at this keyframe now."""
        self._finder.suggest(keyframe)

    def reject(self, hypothesis: Hypothesis) -> None:
        """Driving by it has led nowhere."""
        self.hypotheses.remove(hypothesis)
        self._finder.has_news = True

    def update(
        self, stamp: float, odometry: Pose, snapshot: Snapshot, budget: int = _BUDGET
    ) -> OdometryStep:
        """`budget` is about how long it may look for the robot, ms. It goes on in the next."""
        self._updates += 1
        finder = self._finder
        motion = self.odometry.update(stamp, odometry, snapshot.scan)
        if motion.is_broken:
            self.hypotheses = []
            finder.cancel()
            finder.expected = None
        finder.has_news |= motion.is_key or motion.is_broken
        wants_features = motion.is_key or self._updates % _FEATURE_PERIOD == 1
        corrected = self._follow(motion, snapshot, wants_features)
        if all(hypothesis.is_on_trial for hypothesis in self.hypotheses):
            left = max(budget - corrected * (Cost.SCAN_FIT + Cost.FEATURE_FIT), 2)
            finds = finder.advance(snapshot if wants_features else None, not self.hypotheses, left)
            self.hypotheses += map(_hypothesis_of, finds)
        else:
            finder.cancel()
        self._prune(wants_features)
        if self.hypotheses and self.hypotheses[0].driven > _PROVEN:
            finder.expected = self.hypotheses[0].place.keyframe
        return motion

    def _follow(self, motion: OdometryStep, snapshot: Snapshot, wants_features: bool) -> int:
        """Move each hypothesis, and correct those whose turn it is. Returns how many those are."""
        waiting = [one for one in self._unscored if one in self.hypotheses]
        if motion.is_key and not waiting:
            waiting = list(self.hypotheses)
        scored = waiting[:_MOST_SCORED]
        self._unscored = waiting[_MOST_SCORED:]
        corrected = scored or self.contenders()[:_MOST_SCORED]
        # Features add to a score, so each hypothesis of a round must get them.
        wants_features |= bool(scored)
        for hypothesis in list(self.hypotheses):
            hypothesis.place = hypothesis.place.moved(motion.step, self._route.graph)
            hypothesis.driven += motion.step.mean.distance
            hypothesis.unsupported += motion.step.mean.distance
            if hypothesis in corrected:
                self._correct(hypothesis, snapshot, wants_features)
            if self._is_refuted(hypothesis, hypothesis in scored):
                self.hypotheses.remove(hypothesis)
        return len(corrected)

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

    def _is_refuted(self, hypothesis: Hypothesis, is_scored: bool) -> bool:
        """Once for each kept scan, it is also scored by all of the surroundings."""
        place = hypothesis.place
        if hypothesis.unsupported > _LONGEST_UNSUPPORTED or place.pose.mean.distance > _FARTHEST:
            return True
        if not is_scored or self.odometry.surroundings() is None:
            return False
        loose = UncertainPose.within(place.pose.mean, max(place.pose.deviation, 0.05), 0.03)
        candidate = Candidate(MapPose(place.keyframe, loose))
        agreement = verified_now(candidate, self.odometry, self._route).agreement
        hypothesis.score += _FRESH_SHARE * agreement.repeated_score
        hypothesis.best_score = max(hypothesis.best_score, hypothesis.score)
        if not hypothesis.is_recognised and hypothesis.score < hypothesis.best_score - _HOPELESS:
            return True
        hypothesis.is_convincing |= agreement.is_convincing
        if agreement.matched >= hypothesis.confirming_points and agreement.is_unopposed:
            hypothesis.is_recognised = True
        conflicts = agreement.added + agreement.missing
        return agreement.conflict > _REFUTING_CONFLICT and conflicts > _REFUTING_POINTS

    def _prune(self, merge: bool) -> None:
        ranked = sorted(self.hypotheses, key=lambda hypothesis: -hypothesis.score)
        graph = self._route.graph
        self.hypotheses = []
        for one in ranked[:_MOST_HYPOTHESES]:
            is_repeat = merge and any(one.place.is_same(h.place, graph) for h in self.hypotheses)
            if one.score > ranked[0].score - _HOPELESS and not is_repeat:
                self.hypotheses.append(one)


def _hypothesis_of(find: Find) -> Hypothesis:
    candidate, is_hinted = find
    agreement = candidate.agreement
    is_recognised = candidate.inliers > 0 or (is_hinted and agreement.is_plausible)
    score = candidate.score + _HINT * is_hinted
    hypothesis = Hypothesis(candidate.place, score, is_recognised, agreement.is_convincing)
    if is_hinted:
        hypothesis.confirming_points = agreement.matched + FEWEST_MATCHED
    return hypothesis
