"""The map frame."""

import math
import shutil

import numpy as np
import pytest
from loop_scene import teach

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose, shifted
from pathlift_core.routes import RouteMap
from pathlift_core.routes.map.closures import closure
from pathlift_core.routes.map.contents import MapContents
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.layout import lay_out

LAP = 100  # keyframes
TRUTH = [Pose().advanced(0.5 * n, math.tau * n / LAP) for n in range(2 * LAP)]


def measured(start, end, rng):
    pose = shifted(TRUTH[end].relative_to(TRUTH[start]), rng.normal(0, 0.01, 3))
    return Edge(start, end, UncertainPose.within(pose, 0.01, 0.01))


@pytest.fixture
def steps(rng):
    return [measured(n, n + 1, rng) for n in range(2 * LAP - 1)]


@pytest.fixture
def joins(rng):
    return [measured(n, n + LAP, rng) for n in range(0, LAP, 5)]


def gap_between_laps(poses):
    return np.linalg.norm((poses[:LAP] - poses[LAP:])[:, :2], axis=1).max()


def test_joins_bring_two_laps_together(steps, joins):
    poses = lay_out(2 * LAP, steps + joins)
    assert gap_between_laps(poses) < 0.12 < 0.5 < gap_between_laps(lay_out(2 * LAP, steps))
    assert poses[0].tolist() == [0, 0, 0]
    assert np.abs(poses - TRUTH)[:, :2].max() < 0.7


@pytest.mark.parametrize("ends", [(10, 60), (3, 140), (130, 131)])
def test_a_false_join_or_a_bad_step_is_outvoted(steps, joins, ends):
    good = [edge for edge in steps + joins if (edge.start, edge.end) != ends]
    bad = Edge(*ends, UncertainPose.within(Pose(0.3, 0, 1.5), 0.01, 0.01))
    moved = lay_out(2 * LAP, [*good, bad]) - lay_out(2 * LAP, good)
    assert np.abs(moved[:, :2]).max() < 0.3


def test_an_extension_fits_itself_to_what_is_fixed(steps, joins):
    poses = lay_out(2 * LAP, steps + joins, TRUTH[:LAP])
    assert np.array_equal(poses[:LAP], TRUTH[:LAP])
    assert gap_between_laps(poses) < 0.12


def test_pieces_lie_side_by_side_even_without_poses():
    poses = lay_out(5, [Edge(0, 1), Edge(2, 3), Edge(3, 3)])
    assert poses[:, 0].tolist() == [0, 0.5, 6.5, 7, 13]
    assert lay_out(0, []).shape == (0, 3)


def test_a_taught_map_is_true_and_stays_put_when_extended(taught_loop, tmp_path):
    folder = shutil.copytree(taught_loop.folder, tmp_path / "map")
    before = RouteMap.load(folder).poses
    added, _ = teach(folder, [(4, 2.6), (4, 0), (1.5, 0)], {})
    route = RouteMap.load(folder)
    assert np.array_equal(route.poses[: len(before)], before)
    truth = [pose.relative_to(taught_loop.keyframes[0]) for pose in taught_loop.keyframes + added]
    assert np.abs(route.poses - truth)[:, :2].max() < 0.15
    assert (np.diff(route.stamps[: len(before)]) > 0).all()


def test_ways_heed_closed_and_one_way_edges():
    contents = MapContents([Keyframe()] * 4)
    for edge in (Edge(0, 1), Edge(0, 1), Edge(1, 2, one_way=True), Edge(2, 3)):
        contents.graph.add(edge)
    contents.zones = closure(2, [edge])
    route = RouteMap(contents)
    assert route.ways_from(0).tolist() == [0, 0.5, 1, math.inf]
    assert route.ways_from(2).tolist() == [math.inf, math.inf, 0, math.inf]
    with pytest.raises(ValueError, match="no keyframe -1"):
        route.ways_from(-1)
