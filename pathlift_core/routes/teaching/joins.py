"""Finds where a drive meets what the graph already links it to, and checks its doubtful steps."""

import math

import numpy as np

from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.evidence import Evidence, Sight, finished
from pathlift_core.routes.localisation.feature_evidence import FeatureEvidence
from pathlift_core.routes.localisation.place_search import BASIN, search
from pathlift_core.routes.localisation.scan_evidence import ScanEvidence
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.teaching.drive import WINDOW, Drive
from pathlift_core.routes.teaching.following import losses_along

_SHORTEST_SAVING = 1.5  # m by which a join must shorten the way
_JOIN_LENGTHS = (0.55, 1.0)  # m: for any join, and for one that saves a long way
_LONG_WAY = 10.0  # m
_ONE_CHANGE = 3  # views along a drive that show one door, which may have been shut meanwhile


def close_loop(drive: Drive, number: int, may_search: bool) -> tuple[Edge | None, int]:
    """An edge to this keyframe from an older one, and how many keyframes were searched for it."""
    route = drive.route
    below = drive.older_than(number)
    ways = route.graph.distances(number, _LONG_WAY)
    predicted = {
        old: link.inverse()
        for old, link in route.graph.around(number, math.inf if may_search else _LONG_WAY).items()
        if old < below
        and link.mean.distance < _JOIN_LENGTHS[1] + 3 * link.deviation
        and ways.get(old, math.inf) > link.mean.distance + _SHORTEST_SAVING
    }
    if not predicted:
        return None, 0
    nearest = min(
        predicted, key=lambda old: predicted[old].mean.distance + predicted[old].deviation
    )
    guess = MapPose(nearest, predicted[nearest])
    if guess.pose.deviation < BASIN.deviation:
        predicted = {}
    elif not may_search:
        return None, 0
    belief = _fit(drive, drive.sight(number), guess, predicted, below)
    sure = belief.sure()
    places = {number: sure.place} if sure else {}
    if sure and predicted:  # It may be a new corridor, just like one that is mapped.
        losses = sorted(losses_along(drive, number, sure.place, below, places, math.inf))
        sure.weight *= math.exp(-max(sum(losses[:-_ONE_CHANGE]), 0))
        belief.replace(belief.hypotheses, belief.elsewhere)
    return first_join(drive, places, below) if belief.sure() is sure else None, len(predicted)


def check_step(drive: Drive, loose: Edge) -> Edge | None:
    """A doubtful step: tightened if the two sides fit, and None if the robot was carried."""
    assert loose.pose is not None
    route = drive.route
    sight = drive.sight(loose.end)
    before = drive.graph.around(loose.start, WINDOW)
    predicted = {old: link.inverse().compose(loose.pose) for old, link in before.items()}
    by_wheels = MapPose(loose.start, UncertainPose(loose.pose.mean, BASIN.covariance / 9))
    sure = _fit(drive, sight, by_wheels, predicted, loose.end).sure()
    if sure and sure.place.keyframe in before:
        pose = before[sure.place.keyframe].compose(sure.place.pose)
        return Edge(loose.start, loose.end, pose, loose.one_way)
    if sight.surfaces is None:
        return loose
    # Someone who blocks the view stands in the other side's empty space, but not the reverse too.
    seen = route.submap(loose.start, loose.end).compare(sight.surfaces, loose.pose.mean)
    is_elsewhere = seen.log_ratio < 0 and min(seen.added.sum(), seen.missing.sum()) > 2
    return None if is_elsewhere else loose


def _fit(
    drive: Drive, sight: Sight, guess: MapPose, predicted: dict[int, UncertainPose], below: int
) -> Belief:
    """Which place the sight shows: at the guess, or near a predicted keyframe."""
    route = drive.route
    headings = {
        old: (pose.mean.yaw, 3 * math.sqrt(pose.covariance[2, 2] + BASIN.covariance[2, 2]))
        for old, pose in predicted.items()
    }
    evidence: list[Evidence] = [ScanEvidence(route, below, headings), FeatureEvidence(route, below)]
    known = [guess] if guess.pose.deviation < BASIN.deviation else []
    findings = finished(search(sight, evidence, route.graph, list(predicted), known))

    def prior(place: MapPose) -> float:
        around = route.graph.around(place.keyframe, WINDOW)
        via = next((old for old in around if old in predicted), None)
        if via is None:
            return 0.0
        return _chance(place.pose, around[via].compose(predicted[via]))

    hypotheses = [Hypothesis(one.place, math.exp(one.log_ratio)) for one in findings.known]
    priors = [prior(one.place) for one in findings.new]
    hypotheses += [
        Hypothesis(one.place, chance * math.exp(one.log_ratio))
        for one, chance in zip(findings.new, priors, strict=True)
    ]
    belief = Belief(route.graph)
    belief.replace(hypotheses, 1 + findings.unjudged * sum(priors) / max(len(priors), 1))
    return belief


def _chance(pose: UncertainPose, predicted: UncertainPose) -> float:
    """That the prediction falls within that pose's basin. Its tails are Student's."""
    basin = UncertainPose(pose.mean, BASIN.covariance)
    share = np.linalg.det(basin.covariance) / np.linalg.det(basin.covariance + predicted.covariance)
    return math.sqrt(share) * (1 + predicted.disagreement(basin) ** 2 / 5) ** -4


def first_join(drive: Drive, places: dict[int, MapPose], below: int) -> Edge | None:
    """`places` are where some of the drive's keyframes lie. A fit may be best beside the way."""
    edges = (_join_edge(drive, number, place, below) for number, place in places.items())
    return next(filter(None, edges), None)


def _join_edge(drive: Drive, number: int, place: MapPose, below: int) -> Edge | None:
    """None unless it is short, has room, and shortens the way."""
    route = drive.route
    place = place.moved(UncertainPose(), route.graph, below)
    pose = place.pose.mean
    way = route.graph.distances(number, _LONG_WAY).get(place.keyframe, math.inf)
    if pose.distance > _JOIN_LENGTHS[way > _LONG_WAY] or way < pose.distance + _SHORTEST_SAVING:
        return None
    is_open = route.submap(place.keyframe, below).is_open_to(pose)
    return Edge(place.keyframe, number, place.pose) if is_open else None
