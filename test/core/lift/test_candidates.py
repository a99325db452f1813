import numpy as np
import pytest
from scenes import STRAIGHT, block, frame_of, wall

from pathlift_core.geometry.paths import canonicalise
from pathlift_core.geometry.poses import rotate
from pathlift_core.lift.candidates import Admissibility, admissible, family, select_target
from pathlift_core.lift.free_space import FreeSpace

PRIOR, LIMITS = canonicalise(STRAIGHT), Admissibility()


def passes(path, *things):
    return admissible(path[None], PRIOR, FreeSpace(frame_of(*things)), LIMITS)[0]


def target(expert, *things):
    return select_target(PRIOR, expert, FreeSpace(frame_of(*things)), LIMITS)


def test_the_family_has_the_papers_size_and_no_repeats():
    candidates = family().lift(PRIOR)
    assert len(set(family().names)) == 10
    assert len(np.unique(candidates.round(4), axis=0)) == len(candidates) == 679


def test_the_family_turns_with_the_prior():
    assert family().lift(rotate(PRIOR, 0.7)) == pytest.approx(rotate(family().lift(PRIOR), 0.7))


def test_each_predicate_refuses_what_it_should():
    assert passes(1.5 * PRIOR, wall(4))
    assert not passes(1.5 * PRIOR, block(1.0, 0.35))  # too near
    assert not passes(rotate(3 * PRIOR, 0.3))  # outside the tube
    assert not passes(-PRIOR)  # never observed
    lax = Admissibility(clearance=0, observed=0)
    space = FreeSpace(frame_of(block(1.0, 0.25)))
    assert not admissible(1.5 * PRIOR[None], PRIOR, space, lax)[0]  # under the safety floor


def test_the_target_is_the_expert_where_that_is_admissible():
    assert target(1.8 * PRIOR, wall(5)) == pytest.approx(1.8 * PRIOR, abs=0.1)


def test_the_target_stops_short_of_a_wall():
    assert 0.6 < target(1.8 * PRIOR, wall(1.2))[:, 0].max() <= 0.93


def test_the_target_goes_round_on_the_experts_side():
    for side in (1, -1):
        path = target(rotate(1.8 * PRIOR, 0.35 * side), block(1.3, 0, 0.2, 0.2))
        assert side * path[-1, 1] > 0.4


def test_with_no_admissible_candidate_the_target_all_but_stays():
    assert np.linalg.norm(target(1.8 * PRIOR, wall(0.35))[-1]) < 0.1
