"""Finds where a drive meets a part of the map that nothing links it to.

Buildings repeat themselves, so a fit counts only once the drive before and after it has agreed.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.evidence import Evidence, Verdict, verdicts_of
from pathlift_core.routes.localisation.feature_evidence import FeatureEvidence
from pathlift_core.routes.localisation.place_search import facing_any_way, finished, search
from pathlift_core.routes.localisation.scan_evidence import ScanEvidence
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.teaching.drive import WINDOW, Drive
from pathlift_core.routes.teaching.joins import join_edge

FOLLOWED = 25.0  # m of the drive, to each side of a fit, that have their say
_RIVALS = 16
_AT_A_PLACE = 10.0  # the odds that a drive which fits right on a named place began there
_USUAL_LOSS = 0.1  # share of what a view could say for the right place, which it does not
_STRIDE = 3  # keyframes


class _Meeting(NamedTuple):
    number: int  # of the drive's keyframe
    verdict: Verdict
    prior: float  # against the drive's not meeting the map there


class Meetings:
    def __init__(self, drive: Drive) -> None:
        self._drive = drive
        self._found: list[_Meeting] = []

    def look(self, number: int, unlinked: Sequence[int]) -> None:
        """Note the places among those keyframes at which this one of the drive may lie."""
        drive = self._drive
        route = drive.route
        expected = {}
        if number == drive.first:
            named = set(route.places.values()) & set(unlinked)
            expected = dict.fromkeys(named, _AT_A_PLACE / max(len(named), 1))
        if drive.hints.get(number) in unlinked:
            expected = {drive.hints[number]: 10 * _AT_A_PLACE}
        guesses = [place for keyframe in expected for place in facing_any_way(keyframe)]
        below = max(unlinked) + 1
        evidence: list[Evidence] = [ScanEvidence(route, below), FeatureEvidence(route, below)]
        findings = finished(
            search(drive.sight(number), evidence, route.graph, unlinked, (), guesses)
        )
        for one in findings.new:
            chance = expected.get(one.place.keyframe, 0) * math.exp(
                -0.5 * (one.place.pose.mean.distance / 0.3) ** 2
            )
            self._found.append(_Meeting(number, one, chance + 1 / len(unlinked)))

    def decide(self, until: float) -> Edge | None:
        """A join, if one is sure, from what was found up to this distance along the drive."""
        drive = self._drive
        graph = drive.route.graph
        linked = {number: graph.distances(number) for number in {one.number for one in self._found}}
        self._found = [o for o in self._found if o.verdict.place.keyframe not in linked[o.number]]
        ranked = sorted(self._found, key=lambda one: -one.verdict.log_ratio - math.log(one.prior))
        tracks: dict[Hypothesis, dict[int, MapPose]] = {}
        for one in ranked:
            place = one.verdict.place
            if len(tracks) == _RIVALS or one.verdict.log_ratio <= 0:
                continue
            if any(self._is_on(track, one.number, place) for track in tracks.values()):
                continue
            track, log_ratio = self._followed(one)
            tracks[Hypothesis(place, one.prior * math.exp(log_ratio))] = track
        if not tracks:
            return None
        # Two tracks are rivals even where they pass the same place, as they do so at other times.
        best = max(tracks, key=lambda one: one.weight)
        belief = Belief(graph)
        rest = sum(one.weight for one in tracks if one is not best)
        belief.replace([best], 1 + rest)
        track = tracks[best]
        if not belief.sure() or drive.distance_to(next(iter(track))) > until:
            return None
        edges = (join_edge(drive, n, place, self._below(n)) for n, place in track.items())
        return next(filter(None, edges), None)

    def _below(self, number: int) -> int:
        """The first keyframe of the piece of the drive that this one is in."""
        return min(self._drive.graph.distances(number))

    def _is_on(self, track: dict[int, MapPose], number: int, place: MapPose) -> bool:
        """Whether that place follows from the track, within the drive's drift."""
        graph = self._drive.route.graph
        via = min(track, key=lambda known: abs(known - number))
        step = self._drive.graph.around(via).get(number)
        link = graph.around(place.keyframe).get(track[via].keyframe)
        if step is None or link is None:
            return True  # It concerns another piece, of the drive or of the map.
        expected = link.compose(track[via].pose).compose(step)
        return expected.disagreement(UncertainPose.within(place.pose.mean, 0.1, 0.05)) < 4

    def _followed(self, meeting: _Meeting) -> tuple[dict[int, MapPose], float]:
        """Where the drive's keyframes then lie on the map, and the log of the likelihood ratio.

        Farther along, only what speaks against it is added, as a twin may fit for any length.
        """
        route = self._drive.route
        below = self._below(meeting.number)
        place = meeting.verdict.place
        track = {meeting.number: place}
        sight = self._drive.sight(meeting.number)
        sources: list[Evidence] = [ScanEvidence(route, below), FeatureEvidence(route, below)]
        support = sum(verdicts_of(source, sight, [place])[0].log_ratio for source in sources)
        against = 0.0
        for direction in (1, -1):
            place = meeting.verdict.place
            for number, step in self._steps(meeting.number, direction):
                place = place.moved(step, route.graph, below)
                if place.pose.mean.distance > WINDOW:
                    break
                is_due = number % _STRIDE == 0 and place.is_on_route
                if is_due and (sight := self._drive.sight(number, 1.0)).surfaces:
                    place = verdicts_of(sources[0], sight, [place])[0].place
                    seen = route.submap(place.keyframe, below).compare(
                        sight.surfaces, place.pose.mean
                    )
                    against += (1 - _USUAL_LOSS) * seen.best_log_ratios.sum() - seen.log_ratio
                track[number] = place
        return track, support - max(against, 0.0)

    def _steps(self, number: int, direction: int) -> Iterator[tuple[int, UncertainPose]]:
        drive = self._drive
        start = drive.distance_to(number)
        steps = {edge.end: edge for edge in drive.graph.edges}
        while edge := steps.get(number + (direction > 0)):
            if abs(drive.distance_to(number) - start) > FOLLOWED:
                return
            yield number + direction, edge.seen_from(number)
            number += direction
