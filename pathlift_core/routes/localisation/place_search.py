"""Finds and judges every place on a map that a sight may show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import MOST_HYPOTHESES, NEGLIGIBLE
from pathlift_core.routes.localisation.evidence import (
    Evidence,
    Job,
    Sight,
    Verdict,
    judging,
    with_benefit_of_doubt,
)
from pathlift_core.routes.map.graph import RouteGraph
from pathlift_core.routes.map.map_pose import MapPose

BASIN = UncertainPose.within(Pose(), 0.3, 0.1)  # from within which a scan fit finds its place
_BETTER = 3.0  # difference in log ratio


class Findings(NamedTuple):
    known: list[Verdict]  # on the places that were given, in their order
    refitted: set[int]  # the indices of those that fit better a little way off, and were moved
    new: list[Verdict]  # on other places, each once, best first
    unjudged: float  # the sum of the likelihood ratios that further proposals are expected to have


def search(
    sight: Sight,
    evidence: Sequence[Evidence],
    graph: RouteGraph,
    among: Sequence[int],
    known: Sequence[MapPose] = (),
    guesses: Sequence[MapPose] = (),
) -> Job[Findings]:
    """The first evidence judges each place by itself."""
    first, *others = evidence
    verdicts = yield from judging(first, sight, [*known, *guesses])
    tried: list[MapPose] = []
    unjudged = 0.0
    for source in evidence:
        ratios: list[float] = []
        fitted: list[MapPose] = []
        for proposal in source.propose(sight, among):
            if proposal is None:
                yield
            elif len(ratios) == MOST_HYPOTHESES:  # The rest may be as good as the last few.
                unjudged += sum(ratios[-len(ratios) // 4 :])
                break
            elif not any(proposal.is_same(place, graph) for place in tried):
                tried.append(proposal)
                verdicts += yield from judging(first, sight, [proposal])
                place, log_ratio, *_ = verdicts[-1]
                # A poor proposal that slides onto a place found before promises no other.
                is_new = not any(place.is_same(one, graph) for one in fitted)
                fitted.append(place)
                ratios.append(math.exp(log_ratio) * is_new)

    # A vague place that the fit has carried elsewhere earns that weight there, not where it was.
    refitted = {i for i, place in enumerate(known) if not place.is_same(verdicts[i].place, graph)}
    for index in range(len(known)):  # Tracking can settle a little way from where a search fits.
        for other in verdicts[len(known) :]:
            is_better = other.log_ratio > verdicts[index].log_ratio + _BETTER
            if is_better and other.place.is_same(verdicts[index].place, graph):
                verdicts[index] = other
                refitted.add(index)
    # A new place earns the benefit of the doubt only by what the map does show of it.
    verdicts[len(known) :] = [
        one._replace(blind=one.blind * min(4 * (1 - one.blind), 1))
        for one in verdicts[len(known) :]
    ]
    verdicts = with_benefit_of_doubt(verdicts)
    ranked: list[int] = []
    for index in sorted(range(len(verdicts)), key=lambda i: -verdicts[i].log_ratio):
        place = verdicts[index].place
        held = {*ranked, *range(len(known))}
        if index < len(known) or not any(place.is_same(verdicts[i].place, graph) for i in held):
            ranked.append(index)
    # What is hopeless by the first evidence is not worth the others' time.
    least = max((one.log_ratio for one in verdicts), default=0) + math.log(NEGLIGIBLE)
    ranked = [i for i in ranked if i < len(known) or verdicts[i].log_ratio > min(least, 0)]
    for source in others:
        further = yield from judging(source, sight, [verdicts[index].place for index in ranked])
        further = with_benefit_of_doubt(further)
        unjudged *= math.exp(max((one.log_ratio for one in further), default=0))
        for index, one in zip(ranked, further, strict=True):
            verdicts[index] = Verdict(one.place, verdicts[index].log_ratio + one.log_ratio)
    new = [verdicts[index] for index in ranked if index >= len(known)]
    return Findings(verdicts[: len(known)], refitted, new, unjudged)


def guesses_at(keyframe: int) -> list[MapPose]:
    """For a robot that stands there. A search misses it if little of its view is mapped."""
    yaws = (math.tau * (turn / 16 - 0.5) for turn in range(16))
    return [MapPose(keyframe, UncertainPose.within(Pose(yaw=yaw), 0.25, 0.2)) for yaw in yaws]
