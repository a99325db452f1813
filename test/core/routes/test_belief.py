"""Seeded properties of the belief."""

import math
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import MOST_HYPOTHESES, Belief, Hypothesis
from pathlift_core.routes.localisation.evidence import Verdict, finished
from pathlift_core.routes.localisation.place_search import Findings, search
from pathlift_core.routes.localisation.rivals import PriorOdds, add_rivals
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.map_pose import MapPose


def belief_in(*weights):
    """At places 2 m apart, against a weight of 1 for elsewhere."""
    graph = RouteGraph()
    for number in range(len(weights)):
        graph.add(Edge(number, number + 1, UncertainPose(Pose(2.0))))
    belief = Belief(graph)
    belief.add(Hypothesis(MapPose(n, UncertainPose()), weight) for n, weight in enumerate(weights))
    return belief


def weigh(belief, log_ratios, novelty=1.0):
    places = [one.place for one in belief.hypotheses]
    belief.weigh([Verdict(place, log_ratios[place.keyframe]) for place in places], novelty)


def test_it_sums_to_one_whatever_is_seen(rng):
    belief = belief_in(*rng.random(60))
    for _ in range(50):
        weigh(belief, rng.normal(1, 2, 60), rng.random())
        belief.leak(0.01 * rng.random())
        weights = [one.weight for one in belief.hypotheses]
        assert sum(weights) + belief.elsewhere == pytest.approx(1)
        assert weights == sorted(weights, reverse=True)


def test_twins_stay_rivals_until_something_tells_them_apart():
    belief = belief_in(0.9, 0.1)
    for _ in range(20):
        weigh(belief, (8, 8))
        assert belief.sure() is None
    weigh(belief, (-3, 8))
    assert belief.sure().place.keyframe == 1


def test_a_view_that_is_not_new_counts_for_nothing_and_a_bad_one_for_elsewhere():
    belief = belief_in(1.0)
    weigh(belief, [20], novelty=0.0)
    assert belief.elsewhere == pytest.approx(0.5)
    weigh(belief, [-math.log(9)])
    assert belief.elsewhere == pytest.approx(0.9)


def test_merging_two_near_places_keeps_the_doubt_between_them():
    belief = belief_in(1.0)
    beside = MapPose(0, UncertainPose(Pose(0, 0.3)))
    belief.add([Hypothesis(beside, 0.5)])
    belief.merge()
    (only,) = belief.hypotheses
    assert only.place.pose.deviation == pytest.approx(0.3 / math.sqrt(2))


def at(x, yaw=0.0):
    return MapPose(0, UncertainPose.within(Pose(x, 0, yaw), 0.05, 0.05))


def test_a_place_that_its_fit_carries_elsewhere_is_moved_there():
    fits = SimpleNamespace(
        propose=lambda sight, among: iter(()),
        judge=lambda sight, places: (Verdict(at(0.0), 10.0) for _ in places),
    )
    graph = belief_in(1.0)._graph
    assert finished(search(None, [fits], graph, [], [at(0.1), at(1.4)])).refitted == {1}


@pytest.mark.parametrize(("lands_on", "unjudged"), [(0, 0), (MOST_HYPOTHESES - 1, 1)])
def test_the_last_proposal_promises_more_like_it_only_if_its_place_is_new(lands_on, unjudged):
    places = [MapPose(n, at(0.0).pose) for n in range(MOST_HYPOTHESES + 1)]
    fits = {0: Verdict(places[0], 20.0), MOST_HYPOTHESES - 1: Verdict(places[lands_on], 20.0)}
    evidence = SimpleNamespace(
        propose=lambda sight, among: iter(places),
        judge=lambda sight, some: (fits.get(one.keyframe, Verdict(one, 0.0)) for one in some),
    )
    found = finished(search(None, [evidence], belief_in(*[1.0] * len(places))._graph, []))
    assert found.unjudged / math.exp(20) == pytest.approx(unjudged, abs=1e-6)


@pytest.mark.parametrize(
    ("yaw", "places", "odds"), [(0.0, {}, 9), (math.pi, {"twin": 1}, 9), (math.pi, {}, 27)]
)
def test_a_start_is_never_sure_against_a_place_that_looks_the_same(yaw, places, odds):
    graph = RouteGraph()
    graph.add(Edge(0, 1, UncertainPose(Pose(20, 0, 0))))
    route = MagicMock(graph=graph, poses=np.zeros((2, 3)), places=places, __len__=lambda _: 1000)
    told, alike = Verdict(at(0.0), 10.0), Verdict(MapPose(1, at(0.0, yaw).pose), 10.0)
    belief, findings = Belief(graph), Findings([], set(), [told, alike], 0.0)
    add_rivals(belief, route, [], findings, PriorOdds({}, 1.0, 0.0), (0, Pose()), UncertainPose())
    first, second = belief.hypotheses
    assert (first.place.keyframe, belief.sure()) == (0, None)
    assert first.weight / second.weight == pytest.approx(odds)


@pytest.mark.parametrize(("is_held", "stays_sure"), [(True, True), (False, False)])
def test_a_far_place_that_fits_better_does_not_unseat_one_that_was_followed(is_held, stays_sure):
    belief = belief_in(1000.0, *[0.0] * 20)
    (known,) = belief.hypotheses
    route = MagicMock(graph=belief._graph, __len__=lambda _: 100)
    refurnished, twin = Verdict(known.place, 10.0), Verdict(MapPose(20, at(0.0).pose), 20.0)
    odds = PriorOdds({known: known.weight}, belief.elsewhere, 0.008, is_held=is_held)
    findings = Findings([refurnished], set(), [twin], 0.0)
    add_rivals(belief, route, [known], findings, odds, None, UncertainPose())
    assert (belief.sure() is known) == stays_sure


@pytest.mark.parametrize(("lost", "odds"), [(0.0, 9), (6.0, 9 * math.exp(6))])
def test_a_twin_that_was_only_glimpsed_may_still_rival_a_start_but_a_refuted_one_not(lost, odds):
    graph = RouteGraph()
    graph.add(Edge(0, 1, UncertainPose(Pose(20, 0, 0))))
    route = MagicMock(graph=graph, poses=np.zeros((2, 3)), places={}, __len__=lambda _: 1000)
    told, twin = Hypothesis(at(0.0), 1.0), Hypothesis(MapPose(1, at(0.0).pose), 0.005)
    belief = Belief(graph)
    belief.replace([told, twin], 0.0)
    weigh(belief, [0.0, -lost])
    findings = Findings([Verdict(one.place, 10.0) for one in (told, twin)], set(), [], 0.0)
    prior = PriorOdds({}, 1.0, 0.0, was_sure=True)
    add_rivals(belief, route, [told, twin], findings, prior, (0, Pose()), UncertainPose())
    assert told.weight / twin.weight == pytest.approx(odds, rel=0.15)
