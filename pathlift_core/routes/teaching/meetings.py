"""Finds where a drive meets a part of the map that nothing links it to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import SURE
from pathlift_core.routes.localisation.evidence import Evidence, Verdict, finished, verdicts_of
from pathlift_core.routes.localisation.feature_evidence import FeatureEvidence
from pathlift_core.routes.localisation.place_search import guesses_at, search
from pathlift_core.routes.localisation.scan_evidence import ScanEvidence
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.teaching.drive import Drive
from pathlift_core.routes.teaching.following import FOLLOWED, losses_along
from pathlift_core.routes.teaching.joins import first_join

_RIVALS = 16
_AT_A_PLACE = 10.0  # the odds that a drive which fits right on a named place began there
# How it then stood, as often one way as the other: there and facing any way, or as in a dock.
_STANCES = (UncertainPose.within(Pose(), 0.3, math.pi), UncertainPose.within(Pose(), 0.1, 0.1))


class _Meeting(NamedTuple):
    number: int  # of the drive's keyframe
    verdict: Verdict
    prior: float  # against the drive's not meeting the map there


@dataclass
class _Track:
    """One way in which the drive may lie on the map."""

    meetings: list[_Meeting]  # that lie on it
    places: dict[int, MapPose] = field(default_factory=dict)  # by the drive's keyframe
    against: float = 0.0  # the log of what speaks against it, as a twin may fit for any length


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
        guesses = [place for keyframe in expected for place in guesses_at(keyframe)]
        evidence = self._evidence(max(unlinked) + 1)
        findings = finished(
            search(drive.sight(number), evidence, route.graph, unlinked, (), guesses)
        )
        for one in findings.new:
            chance = expected.get(one.place.keyframe, 0) * _standing_at(one.place.pose)
            self._found.append(_Meeting(number, one, chance + 1 / len(unlinked)))

    def decide(self, until: float) -> Edge | None:
        """A join, if one is sure, from what was found up to this distance along the drive."""
        drive = self._drive
        graph = drive.route.graph
        linked = {number: graph.distances(number) for number in {one.number for one in self._found}}
        self._found = [o for o in self._found if o.verdict.place.keyframe not in linked[o.number]]
        ranked = sorted(self._found, key=lambda one: -one.verdict.log_ratio - math.log(one.prior))
        tracks: list[_Track] = []
        for one in ranked:
            if one.verdict.log_ratio <= 0 or (tracks and not self._is_rival(tracks[0], one)):
                continue
            if track := next((track for track in tracks if self._is_on(track, one)), None):
                track.meetings.append(one)
                if one.number not in track.places:  # The drive left the map, and met it again.
                    self._follow(one, track)
            elif len(tracks) < _RIVALS:
                tracks.append(_Track([one]))
                self._follow(one, tracks[-1])
        # Two tracks are rivals even where they pass the same place, as they do so at other times.
        odds = [self._odds(track) for track in tracks]
        if max(odds, default=0) < SURE * (1 + sum(odds)):
            return None
        places = tracks[odds.index(max(odds))].places
        if drive.distance_to(next(iter(places))) > until:
            return None
        return first_join(drive, places, self._below(next(iter(places))))

    def _odds(self, track: _Track) -> float:
        """Against not meeting. A track may begin at a named place, and be seen best farther on."""
        number, verdict, _ = max(track.meetings, key=lambda one: one.verdict.log_ratio)
        sight = self._drive.sight(number)
        sources = self._evidence(self._below(number))
        support = sum(verdicts_of(one, sight, [verdict.place])[0].log_ratio for one in sources)
        return max(one.prior for one in track.meetings) * math.exp(support - track.against)

    def _evidence(self, below: int) -> list[Evidence]:
        return [ScanEvidence(self._drive.route, below), FeatureEvidence(self._drive.route, below)]

    def _below(self, number: int) -> int:
        """The first keyframe of the piece of the drive that this one is in."""
        return min(self._drive.graph.distances(number))

    def _is_rival(self, track: _Track, meeting: _Meeting) -> bool:
        """Whether it concerns the same pieces, of the drive and of the map."""
        first = track.meetings[0]
        on_map = self._drive.route.graph.distances(first.verdict.place.keyframe)
        is_same_drive = meeting.number in self._drive.graph.distances(first.number)
        return is_same_drive and meeting.verdict.place.keyframe in on_map

    def _is_on(self, track: _Track, meeting: _Meeting) -> bool:
        """Whether its place follows from the track, within the drive's drift."""
        place = meeting.verdict.place
        via = min(track.places, key=lambda known: abs(known - meeting.number))
        step = self._drive.graph.around(via)[meeting.number]
        link = self._drive.route.graph.around(place.keyframe)[track.places[via].keyframe]
        expected = link.compose(track.places[via].pose).compose(step)
        return expected.disagreement(UncertainPose.within(place.pose.mean, 0.1, 0.05)) < 4

    def _follow(self, meeting: _Meeting, track: _Track) -> None:
        number, place = meeting.number, meeting.verdict.place
        below = self._below(number)
        losses = losses_along(self._drive, number, place, below, track.places, FOLLOWED)
        track.against += max(sum(losses), 0.0)


def _standing_at(pose: UncertainPose) -> float:
    """The density of a start at that pose from a named place, against the first stance's peak."""
    sizes = np.sqrt([np.linalg.det(one.covariance + pose.covariance) for one in _STANCES])
    gaps = np.array([one.disagreement(pose) for one in _STANCES])
    return float(np.mean(sizes[0] / sizes * np.exp(-(gaps**2) / 2)))
