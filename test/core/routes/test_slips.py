"""A slip in a flat corridor, with only a far door to show it."""

import math

import numpy as np
import pytest
from loop_scene import simulation_at, teach
from scenes import block

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes import Localiser, RouteMap
from pathlift_core.routes.localisation.belief import Hypothesis
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.sensing.edge_shift import edge_shift
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.world import World


def corridor_with(door, *furniture):
    shell = [block(5, 0, 40, 4, -0.1, 0), *(block(5, y, 40, 0.1, top=2.5) for y in (-0.85, 0.85))]
    light = Surface.plain(np.concatenate([*shell, *furniture]), (0.8, 0.8, 0.7))
    return World(Surface.join([light, Surface.plain(door, (0.3, 0.15, 0.15))]))


WITH_DOOR = corridor_with(block(4.7, -0.8, 0.9, 0.01, top=2))


def view(world, *pose):
    return Snapshot.of(simulation_at(pose, world=world).observe())


def taught_in(world, y):
    return [(Pose(x, 0, 0), view(world, 2 + x, y, 0)) for x in (0, -0.5)]


@pytest.mark.parametrize("slip", [0.0, 0.6, 1.0, 1.5])
def test_a_doors_edges_tell_how_far_the_wheels_have_spun(slip):
    taught, live = taught_in(WITH_DOOR, 0), view(WITH_DOOR, 2 - slip, 0.05, -0.1)
    assert edge_shift(live, taught, Pose(0, 0.05, -0.1), 1) == pytest.approx(-slip, abs=0.15)


def test_a_cupboard_that_was_moved_is_no_slip():
    def with_cupboard(x):
        return corridor_with(block(x, -0.5, 0.4, 0.01, top=2), block(x, -0.65, 0.8, 0.3, top=2))

    taught, live = taught_in(with_cupboard(3.6), 0.3), view(with_cupboard(5.1), 2, 0.3, 0)
    assert edge_shift(live, taught, Pose(), 1) == 0


@pytest.mark.parametrize("slip", [0.0, 1.5])
@pytest.mark.parametrize("door", [4.7, 3.2], ids=["far", "half in the last view"])
def test_before_it_arrives_a_slip_becomes_a_rival(tmp_path, door, slip):
    world = corridor_with(block(door, -0.8, 0.9, 0.01, top=2))
    keyframes, _ = teach(tmp_path, [(0.5, 0), (2, 0)], {}, world)
    localiser = Localiser(RouteMap.load(tmp_path))
    last = MapPose(len(keyframes) - 1, UncertainPose.within(Pose(), 0.08, 0.01))
    localiser.belief.replace([Hypothesis(last, 1.0)], 0.0)
    x, y, yaw = keyframes[-1]
    localiser.look_again()
    localiser.update(simulation_at((x - slip, y, yaw), world=world).observe(), period=0.001)

    places = [one.place for one in localiser.belief.contenders()]
    believed = [keyframes[one.keyframe].compose(one.pose.mean) for one in places]
    assert any(math.dist(pose.position, (x - slip, y)) < 0.2 for pose in believed)
    assert (localiser.belief.sure() is None) == (slip > 0)


@pytest.mark.parametrize("moved", [0.0, 0.45])
def test_a_scan_that_fits_moved_furniture_does_not_outvote_a_door(tmp_path, moved):
    def with_chest(x):
        return corridor_with(block(4.7, -0.8, 0.9, 0.01, top=2), block(x, 0.55, 0.5, 0.5, top=0.8))

    keyframes, _ = teach(tmp_path, [(0.5, 0), (2, 0)], {}, with_chest(3.8))
    localiser = Localiser(RouteMap.load(tmp_path))
    last = MapPose(len(keyframes) - 1, UncertainPose.within(Pose(), 0.08, 0.01))
    localiser.belief.replace([Hypothesis(last, 1.0)], 0.0)
    x, y, yaw = keyframes[-1]
    seen = simulation_at((x - moved, y, yaw), world=with_chest(3.8 - moved)).observe()
    localiser.look_again()
    for _ in range(3):
        localiser.update(seen, period=0.001)
    assert localiser.needs_look == (moved > 0)
