"""Seeded properties of the belief."""

import math

import pytest

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.evidence import Verdict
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
