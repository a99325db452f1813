"""Keeps a Belief up to date where there is odometry: it predicts, weighs, and searches in doubt."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice

import numpy as np

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.evidence import (
    Evidence,
    Job,
    Sight,
    Verdict,
    judging,
    verdicts_of,
    with_benefit_of_doubt,
)
from pathlift_core.routes.localisation.feature_evidence import FeatureEvidence
from pathlift_core.routes.localisation.place_search import BASIN, guesses_at, search
from pathlift_core.routes.localisation.rivals import HINT, PriorOdds, add_rivals
from pathlift_core.routes.localisation.scan_evidence import ScanEvidence
from pathlift_core.routes.localisation.scan_odometry import KEPT_RANGE, OdometryStep, ScanOdometry
from pathlift_core.routes.localisation.slips import slipped_to
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.types import Observation

# Chances:
_ASTRAY = 0.002  # in each metre, that the wheels slip or the robot is moved, unseen
_CARRIED = 0.5  # that it was moved, when its view no longer fits the last ones
WIDE_DRIVE = 3.0  # m, which show as much of a place as a look round does
FARTHEST = 6.0  # m from any keyframe, at which a hypothesis has left the map
_JUDGED = (20, 4)  # hypotheses that scans and that features judge in a tick; the others wait
_NEWS = 0.3  # share of a view that must be new, for another search


class PoseTracking:
    def __init__(self, route: RouteMap, belief: Belief) -> None:
        self._route = route
        self._belief = belief
        self.odometry = ScanOdometry()
        self._evidence: list[Evidence] = [ScanEvidence(route), FeatureEvidence(route)]
        self._hint: tuple[int, Pose] | None = None  # a keyframe, and the odometry's pose there
        self._was_sure = False  # since then
        self._is_held = False  # It has been sure, and neither lost nor carried since.
        # The belief before each of the scans that the odometry keeps was weighed.
        self._earlier: deque[tuple[dict[Hypothesis, float], float]] = deque()
        self._search: Job[None] | None = None
        self._news = math.inf  # views since the last search began
        self._is_surprised = False  # A view since then has spoken against the likeliest place.
        self._is_checking = False  # for a slip, in the next view
        self.is_disputed = False  # The last such check had the image and the scan disagree.

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    @property
    def needs_look(self) -> bool:
        """Whether it has seen so little since it was lost, that a twin may have gone unnoticed.

        The map shows most places from one side only.
        """
        yaws = np.sort([pose.yaw for pose, _ in self.odometry.scans])
        widest_gap = np.diff(yaws, append=yaws[:1] + math.tau).max(initial=0)
        places = [complex(pose.x, pose.y) for pose, _ in self.odometry.scans]
        is_narrow = widest_gap > math.pi / 2 and np.abs(np.diff(places)).sum() < WIDE_DRIVE
        return self._was_lost and bool(is_narrow)

    @property
    def _was_lost(self) -> bool:
        """Before the scans that the odometry keeps."""
        return not self._earlier or self._earlier[0][1] >= _CARRIED

    def suggest(self, keyframe: int) -> None:
        """The robot is said to stand at this keyframe now. Unless it was sure of that, it asks."""
        sure = self._belief.sure()
        if not (sure and sure.place.is_near(keyframe, self._route.graph)):
            self._doubt(HINT)
            self._hint = (keyframe, self.odometry.pose)
            self._was_sure = False

    def look_again(self) -> None:
        self._is_surprised = True
        self._news = math.inf
        self._is_checking = True

    def update(self, seen: Observation, period: float | None) -> OdometryStep:
        """A search gets what is left of half a `period`, s. With None, it runs to its end."""
        belief = self._belief
        motion = self.odometry.update(seen)
        sight = Sight(motion.view, motion.live)
        for one in list(belief.hypotheses):
            one.place = one.place.moved(motion.step, self._route.graph)
            if one.place.pose.mean.distance > FARTHEST:
                belief.give_up(one)
        belief.leak(-math.expm1(-_ASTRAY * motion.step.mean.distance))
        if motion.is_broken:
            self._doubt(_CARRIED)
            self._hint = None
        spent = 0  # ms
        if motion.is_key:
            self._remember()
            spent = len(list(self._weighing(sight, motion.novelty)))
        else:  # Between the scans that count, the likeliest places are only corrected.
            leading = belief.hypotheses[:2]
            source = self._evidence[motion.live is None]
            verdicts = verdicts_of(source, sight, _places(leading))
            for one, verdict in zip(leading, verdicts, strict=True):
                one.place = verdict.place

        if self._is_checking:
            self._check_for_slip(sight)
        if self._search is None and self._news >= _NEWS and (among := self._where_to_search()):
            self._news = 0.0
            self._is_surprised = False
            wide = Sight(motion.view, self.odometry.surroundings())
            self._search = self._searching(wide, among, self.odometry.pose)
        left = None if period is None else max(round(1000 * period / 2) - spent, 1)
        if self._search and len(list(islice(self._search, left))) != left:
            self._search = None
        return motion

    def _check_for_slip(self, sight: Sight) -> None:
        """A patch of sunlight may have moved instead, so the two get even odds."""
        self._is_checking = False
        sure = self._belief.sure()
        slipped = slipped_to(self._route, sight, sure.place) if sure else None
        # A short slip merges with the place, and the next scan would then hide it again.
        self.is_disputed = slipped is not None
        if sure and slipped:
            self._belief.add([Hypothesis(slipped, sure.weight)])
            self._belief.merge()

    def _doubt(self, chance: float) -> None:
        self._belief.leak(chance)
        self._is_held = False
        self._earlier.clear()
        self._remember()
        self._search = None
        self._news = math.inf

    def _remember(self) -> None:
        belief = self._belief
        self._earlier.append(({one: one.weight for one in belief.hypotheses}, belief.elsewhere))
        while len(self._earlier) > max(len(self.odometry.scans), 1):
            self._earlier.popleft()

    def _weighing(self, sight: Sight, novelty: float) -> Job[None]:
        belief = self._belief
        self._news += novelty
        for source, most in zip(self._evidence, _JUDGED, strict=True):
            places = _places(belief.hypotheses)
            verdicts = yield from judging(source, sight, places[:most])
            verdicts += [Verdict(place, 0.0, blind=1.0) for place in places[len(verdicts) :]]
            verdicts = with_benefit_of_doubt(verdicts)
            self._is_surprised |= bool(verdicts) and verdicts[0].is_surprising
            # Until a search has ended, `elsewhere` may hold a twin of the best place.
            may_hold_twin = self._search and not belief.sure()
            floor = max([0.0, *(one.log_ratio for one in verdicts if may_hold_twin)])
            belief.weigh(verdicts, novelty, floor)
        belief.merge()
        self._is_held = not self._was_lost and (self._is_held or belief.sure() is not None)
        if belief.sure():
            self._was_sure = True
            self._hint = self._hint if self._was_lost else None

    def _where_to_search(self) -> Sequence[int]:
        sure = self._belief.sure()
        if self._was_lost or not self._belief.is_on_map or (self._is_surprised and not sure):
            return range(len(self._route))
        if sure and self._is_surprised:  # as far as the kept scans can overlap this place's
            return list(self._route.graph.distances(sure.place.keyframe, 2 * KEPT_RANGE))
        return ()

    def _searching(self, sight: Sight, among: Sequence[int], origin: Pose) -> Job[None]:
        """`origin` is the odometry's pose when the sight was seen."""
        graph = self._route.graph
        known = list(self._belief.hypotheses)
        earlier, elsewhere = self._earlier[0]
        driven = self.odometry.scans[0][0].relative_to(origin).distance
        astray = _ASTRAY * sum(earlier.values()) * driven
        odds = PriorOdds(earlier, elsewhere, astray, self._was_sure, self._is_held)
        back = UncertainPose(origin.relative_to(self.odometry.pose))
        places = [one.place.moved(back, graph) for one in known]
        guesses = []
        if self._hint and not (earlier or self._was_sure):
            since_hint = _vague(origin.relative_to(self._hint[1]))
            guesses = [place.moved(since_hint, graph) for place in guesses_at(self._hint[0])]
        # Bad matches may have dragged the likeliest place a little way off.
        guesses += [MapPose(one.keyframe, one.pose.compose(BASIN)) for one in places[:1]]
        findings = yield from search(sight, self._evidence, graph, among, places, guesses)

        hint = self._hint and (self._hint[0], self._hint[1].relative_to(origin))
        since = _vague(self.odometry.pose.relative_to(origin))
        add_rivals(self._belief, self._route, known, findings, odds, hint, since)
        if len(among) < len(self._route) and self._belief.sure() is not known[0]:
            # A place nearby has become a rival, so one farther off may be too.
            yield from self._searching(sight, range(len(self._route)), origin)


def _vague(step: Pose) -> UncertainPose:
    return UncertainPose.within(step, 0.03 * step.distance, 0.03 * abs(step.yaw))


def _places(hypotheses: list[Hypothesis]) -> list[MapPose]:
    return [one.place for one in hypotheses]
