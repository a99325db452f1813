"""Adds what a search has found to the belief.

A search judges the last few metres' scans, which the belief has had already. So each find starts
from its chance before those scans, and they count once.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import SURE, Belief, Hypothesis
from pathlift_core.routes.localisation.evidence import Verdict, are_abreast
from pathlift_core.routes.localisation.place_search import Findings
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap

HINT = 0.9  # the chance that a start is right, and not a place that looks like it
_ALIKE = 5.0  # the difference in log ratio at which two places cease to look alike
_NO_TWIN = 1 / 3  # how readily a mere look-alike is taken for the start, beside a twin of it
_FEWEST_PLACES = 30  # that a robot may be at, however short the route
_SLIP_REACH = 3.0  # m
# To be moved farther unnoticed, it must land where the view is the same, which is rare.
_UNNOTICED = 1e-5


class PriorOdds(NamedTuple):
    """The belief before those scans."""

    weights: dict[Hypothesis, float]
    elsewhere: float
    astray: float  # the chance that the robot has slipped or been moved since
    was_sure: bool = False  # since a start was given
    is_held: bool = False  # It has been sure, and neither lost nor carried since.


def add_rivals(
    belief: Belief,
    route: RouteMap,
    known: Sequence[Hypothesis],
    findings: Findings,
    prior: PriorOdds,
    hint: tuple[int, Pose] | None,
    since: UncertainPose,
) -> None:
    """`known` are the hypotheses that the search was given, and `since` is the step since then.

    `hint` is a keyframe, and the robot's pose when it was said to be there, in the sight's frame.
    """
    graph = route.graph
    verdicts = [*findings.known, *findings.new]
    unnamed = prior.elsewhere + prior.astray
    anywhere = unnamed / max(len(route), _FEWEST_PLACES) * (_UNNOTICED if prior.is_held else 1)
    pairs = zip(known, findings.known, strict=True)
    likely = [verdict.place for one, verdict in pairs if prior.weights.get(one, 0) > 1 - HINT]
    slips = [any(one.place.is_same(was, graph, _SLIP_REACH) for was in likely) for one in verdicts]
    back = UncertainPose(hint[1] if hint else Pose())
    starts = [one.place.moved(back, graph) if hint else one.place for one in verdicts]
    hinted = _hinted(verdicts, starts, hint[0], route) if hint else [0.0] * len(verdicts)
    weights = []
    # A place that it is sure of was found on the route, though it may have driven off since.
    tracked = [v for one, v in zip(known, verdicts, strict=False) if one.weight >= SURE]
    for verdict, start, has_slipped, share in zip(verdicts, starts, slips, hinted, strict=True):
        is_possible = start.is_on_route or any(verdict is one for one in tracked)
        by_start = max(anywhere, prior.elsewhere * share) * is_possible
        by_slip = prior.astray * has_slipped / sum(slips, 1)
        weights.append(max(by_start, by_slip) * math.exp(verdict.log_ratio))
    if hint and prior.was_sure:
        # What a rival has lost stays lost. One that was found on little evidence may yet gain.
        for index, one in enumerate(known[1:], 1):
            weights[index] *= one.weight / one.peak

    # On this scale, the known hypotheses and `elsewhere` sum to 1, as they do in the belief.
    scale = unnamed
    for one, verdict, weight in zip(known, verdicts, weights, strict=False):
        scale += max(prior.weights.get(one, 0) * math.exp(verdict.log_ratio), weight)
    hypotheses = list(belief.hypotheses)
    # The scans together can refute a place that each alone fitted. One that was known before them
    # keeps what it has earned, as its surroundings may have changed.
    elsewhere = unnamed / scale
    if prior.elsewhere < 0.5:
        elsewhere = min(elsewhere, belief.elsewhere)
    for one in hypotheses:
        one.weight *= min((1 - elsewhere) / max(1 - belief.elsewhere, 1e-9), 1)
    for index, (verdict, weight) in enumerate(zip(verdicts, weights, strict=True)):
        if index < len(known) and known[index] in hypotheses:
            known[index].weight = max(known[index].weight, weight / scale)
            if index in findings.refitted:
                known[index].place = verdict.place.moved(since, graph)
        else:
            hypotheses.append(Hypothesis(verdict.place.moved(since, graph), weight / scale))
    belief.replace(hypotheses, elsewhere + anywhere * findings.unjudged / scale)


def _hinted(
    verdicts: list[Verdict], starts: list[MapPose], keyframe: int, route: RouteMap
) -> list[float]:
    """Odds against being off the map. A wrong start is most likely one that looks the same.

    People mix up named places, and rooms in a row, more readily than any two stretches of wall.
    """
    graph = route.graph
    is_there = [start.is_near(keyframe, graph) for start in starts]
    best = max(compress(verdicts, is_there), key=lambda one: one.log_ratio, default=None)
    if best is None:
        return [0.0] * len(verdicts)

    def mistaken(one: Verdict, start: MapPose) -> float:
        likeness = math.exp(-(((one.log_ratio - best.log_ratio) / _ALIKE) ** 2))
        is_twin = are_abreast(route, math.inf, one.place, best.place) or any(
            start.is_near(named, graph) for named in route.places.values()
        )
        return (1 - HINT) * likeness * (1 if is_twin else _NO_TWIN)

    rows = zip(verdicts, starts, is_there, strict=True)
    return [HINT if yes else mistaken(one, start) for one, start, yes in rows]
