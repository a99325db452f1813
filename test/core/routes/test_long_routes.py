"""What only a large building shows: twin places, cold keyframes, crossings and wheels that err."""

import math
from itertools import pairwise

import numpy as np
import pytest
from loop_scene import simulation_at
from scenes import block, world_of

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes import Observation, RouteMap
from pathlift_core.routes.localisation.scan_odometry import ScanOdometry
from pathlift_core.routes.map.contents import MapContents
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.sensing.shape_search import ShapeSearch
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

TWIN = 25  # m after which the walls' pattern repeats
CUPBOARDS = [block(x, 0.95 * (-1) ** x, 0.5, 0.4, top=1.5) for x in range(0, 40, 5)]
WALLS = [block(17, y, 46, 0.1, top=2.5) for y in (-1.2, 1.2)]
CORRIDOR = world_of(*WALLS, *CUPBOARDS[::2], floor=block(17, 0, 46, 4, -0.1, 0))
SPOTS = [Pose(x, 0, 0) for x in np.arange(0, 34, 0.5)]
PLACES = {"near": 6, "far": 6 + 2 * TWIN, "between": 33, "end": 67}


def snapshots(world, poses):
    simulation = simulation_at(poses[0], world=world)
    for pose in poses:
        simulation.base.true_pose = pose
        yield Snapshot.of(simulation.observe())
        simulation.tick()


@pytest.fixture(scope="module")
def keyframes():
    return [Keyframe.of(snapshot) for snapshot in snapshots(CORRIDOR, SPOTS)]


def corridor_map(keyframes):
    contents = MapContents(list(keyframes), places=dict(PLACES))
    for number, (before, after) in enumerate(pairwise(SPOTS)):
        step = UncertainPose.within(after.relative_to(before), 0.01, 0.005)
        contents.graph.add(Edge(number, number + 1, step))
    return RouteMap(contents)


def turn_until_placed(prior, pose):
    """Yields after each tick."""
    simulation = simulation_at(pose, world=CORRIDOR)
    for _ in range(80):
        output = prior.guide([simulation.observe()])
        yield output
        if math.isfinite(output.distance_left):
            return
        simulation.base.command(0, float(output.turn_only))
        for _ in range(5):
            simulation.tick()


@pytest.mark.parametrize("start", ["near", "far"])
def test_a_twin_that_only_looks_better_does_not_rule_out_the_start(keyframes, start):
    """Where the robot stands, the taught images are blank."""
    here = PLACES[start]
    taught = [
        Keyframe.of(Snapshot(0 * k.image(), k.camera, k.mount, k.depth()))
        if abs(number - here) < 12
        else k
        for number, k in enumerate(keyframes)
    ]
    prior = MapPrior(corridor_map(taught))
    prior.go_to("end", start)
    list(turn_until_placed(prior, SPOTS[here]))
    place = prior.localiser.belief.hypotheses[0].place
    assert SPOTS[place.keyframe].x + place.pose.mean.x == pytest.approx(SPOTS[here].x, abs=0.3)


def test_a_corrected_start_counts(keyframes):
    prior = MapPrior(corridor_map(keyframes))
    near = SPOTS[PLACES["near"]]
    prior.go_to("end", "near")
    list(turn_until_placed(prior, near))
    for start in ("far", "near"):
        prior.go_to("end", start)
        assert start == "near" or prior.localiser.belief.elsewhere > 0.5
        list(turn_until_placed(prior, near))
    list(turn_until_placed(prior, near))
    assert prior.localiser.belief.hypotheses[0].place.keyframe == PLACES["near"]


def test_a_search_is_spread_over_ticks(keyframes):
    route = corridor_map(keyframes)
    prior = MapPrior(route)
    prior.go_to("end", "between")
    made = [route.submap.cache_info().misses for _ in turn_until_placed(prior, SPOTS[6])]
    assert np.count_nonzero(np.diff(made, prepend=0)) > 1
    assert np.diff(made, prepend=0).max() <= 40


@pytest.mark.parametrize("errors", [(0.04, 0.03), (-0.04, -0.03)])
def test_wheels_that_err_steadily_are_calibrated(errors):
    world = world_of(*WALLS, *CUPBOARDS, floor=block(17, 0, 46, 4, -0.1, 0))
    poses = [Pose(x, 0, 0) for x in np.arange(0, 34, 0.2)]
    odometry, wheels, track = ScanOdometry(), Pose(), []
    for index, view in enumerate(snapshots(world, poses)):
        odometry.update(
            Observation(view.image, view.camera, view.mount, wheels, index / 4, view.depth)
        )
        track.append(odometry.pose)
        wheels = wheels.advanced(0.2 * (1 + errors[0]), 0.2 * errors[1])
    last = track[-1].relative_to(track[-51])
    assert last.x == pytest.approx(10, abs=0.1)
    assert abs(last.yaw) < 0.008


def test_walls_that_fade_out_of_range_do_not_hold_the_robot_back():
    """Their far ends move along with it, and nothing else tells how far it has come."""
    walls = [block(17, y, 46, 0.1, top=2.5) for y in (-0.9, 4.1)]
    world = world_of(*walls, floor=block(17, 1.6, 46, 6, -0.1, 0))
    poses = [Pose(x, 0, 0) for x in np.arange(0, 15, 0.1)]
    odometry = ScanOdometry()
    for index, (pose, view) in enumerate(zip(poses, snapshots(world, poses), strict=True)):
        odometry.update(Observation(pose=pose, stamp=index / 4, depth=view.depth))
    assert odometry.pose.x == pytest.approx(poses[-1].x, abs=0.2)


def test_a_crossing_is_found_at_the_expected_heading():
    """Its corridors are alike, so they would also fit end to end."""
    corners = [block(5.2 * x, 5.2 * y, 8, 8, top=2.5) for x in (-1, 1) for y in (-1, 1)]
    world = world_of(*corners)

    def driven(yaw):
        steps = [Pose(x, 0, 0) for x in np.arange(-4, 4, 0.5)]
        poses = [Pose(yaw=yaw).compose(step) for step in steps]
        scans = [snapshot.scan for snapshot in snapshots(world, poses)]
        return list(zip(steps, scans, strict=True))

    search, taught = ShapeSearch(Submap(driven(math.pi / 2)).points, False), driven(0)
    assert abs(search.peaks(taught)[0][1].mean.yaw) < 0.1
    found = search.peaks(taught, 1.3, 0.65)[0][1].mean
    assert found == pytest.approx((0, 0, math.pi / 2), abs=0.21)
