"""Closures and other zones: where they lie, and how a robot heeds them."""

import json
import math
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from loop_scene import Drive, teach
from scenes import block, scan_of, world_of

from pathlift_core import Status
from pathlift_core.geometry.polygons import gaps_to
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes import Observation, RouteMap
from pathlift_core.routes.map.closures import closure
from pathlift_core.routes.map.contents import MapContents
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.zone_updates import ZoneUpdates
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.mission.replanner import Replanner
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

VERSION_1 = Path(__file__).parents[2] / "maps/version_1"


@pytest.fixture
def folder(taught_loop, pathlift):
    return shutil.copytree(taught_loop.folder, Path("map"))


def map_of(poses, pairs):
    contents = MapContents([Keyframe()] * len(poses))
    for start, end in pairs:
        step = UncertainPose.within(poses[end].relative_to(poses[start]), 0.01, 0.01)
        contents.graph.add(Edge(start, end, step))
    return RouteMap(contents)


def corridor(count, closed):
    """Keyframes lie 0.5 m apart."""
    route = map_of([Pose(n / 2) for n in range(count)], [(n, n + 1) for n in range(count - 1)])
    route.set_zones(closure(closed[0], route.graph.way(*closed)))
    return route


def barred(route):
    return sorted((edge.start, edge.end) for edge in route.zones.barred.edges)


def test_gaps_to_a_polygon_are_opencvs(rng):
    for _ in range(20):
        angles = rng.choice([1, -1]) * np.linspace(0, math.tau, 9, endpoint=False)
        corners = (rng.uniform(0.2, 2, 9) * [np.cos(angles), np.sin(angles)]).T.astype("f4")
        points = rng.uniform(-2, 2, (30, 2))
        theirs = [max(-cv2.pointPolygonTest(corners, point, True), 0) for point in points.tolist()]
        assert gaps_to(corners, points) == pytest.approx(theirs, abs=1e-5)


def test_a_closed_branch_leaves_its_fork_open_and_closes_what_crosses_it():
    main = [Pose(x) for x in (-1, -0.5, 0, 0.5)]
    branch = [Pose(0, y, math.pi / 2) for y in (0, 0.5, 1, 1.5, 2)]
    crossing = [Pose(-1, 1.2), Pose(1, 1.2)]
    pairs = [(0, 1), (1, 2), (2, 3), (2, 4), (4, 5), (5, 6), (6, 7), (7, 8), (0, 9), (9, 10)]
    route = map_of(main + branch + crossing, pairs)
    route.set_zones(closure(2, route.graph.way(2, 8)))
    assert barred(route) == [(4, 5), (5, 6), (6, 7), (7, 8), (9, 10)]
    assert route.zones.barred.keyframes == {5, 6, 7}


@pytest.mark.parametrize(("kind", "is_barred"), [("keep_out", 1), ("slow", 0), ("door", 0)])
def test_of_the_other_kinds_only_a_keep_out_bars_the_way(kind, is_barred):
    route = corridor(9, (3, 4))
    route.set_zones(zone.model_copy(update={"kind": kind}) for zone in route.zones.all)
    assert barred(route) == [(3, 4)] * is_barred
    ((_, corners),) = route.zones.around(MapPose(2, UncertainPose(Pose(0.1, 0, math.pi / 2))))
    assert corners.mean(axis=0) == pytest.approx([0, -0.65], abs=0.01)


def test_a_drive_that_is_joined_only_far_off_is_closed_too():
    poses = [Pose(n / 2) for n in range(40)] + [Pose(n / 2, 0.4, math.pi) for n in range(39, 0, -1)]
    route = map_of(poses, [(n, n + 1) for n in range(78)])
    route.set_zones(closure(4, route.graph.way(4, 5)))
    assert barred(route) == [(4, 5), (74, 75)]


@pytest.mark.parametrize(
    ("closed", "stands_at", "goal", "heading", "can_arrive"),
    [
        ((6, 9), 7, 0, -1, True),
        ((6, 9), 7, 19, 1, True),
        ((2, 17), 4, 19, -1, False),  # It does not cross a long closure.
        ((2, 17), 4, 5, -1, False),
    ],
)
def test_a_robot_in_a_closure_is_led_out(closed, stands_at, goal, heading, can_arrive):
    replanner = Replanner(corridor(20, closed), goal)
    place = MapPose(stands_at, UncertainPose())
    line = replanner.line(place, Pose())
    assert np.sign(line.waypoints()[-1, 0]) == heading
    assert (line.distance_left == pytest.approx(abs(goal - stands_at) / 2)) == can_arrive
    assert can_arrive or line.goal is None


def test_a_way_that_was_blocked_does_not_cut_off_a_robot_that_strays_onto_it():
    poses = [*(Pose(0.2 * n) for n in range(16)), Pose(1.5, 3)]
    replanner = Replanner(map_of(poses, [*((n, n + 1) for n in range(16)), (16, 0)]), 15)
    places = [MapPose(number, UncertainPose()) for number in range(17)]
    box = Submap.of(Snapshot(planar=scan_of(world_of(block(1.65, 0)))).scan)
    replanner.is_blocked(places[0], replanner.line(places[0], Pose()), lambda: box, 20)
    assert replanner.way_from(0) == [0, 16, 15]
    assert not replanner.way_from(6)
    assert replanner.line(places[6], Pose()).distance_left == pytest.approx(1.8)


def test_a_detour_toward_a_side_branch_is_not_led_back_to_the_fork():
    poses = [*(Pose(0.5 * n) for n in range(7)), *(Pose(3 - 0.4 * n, -0.4 * n) for n in (1, 2, 3))]
    route = map_of(poses, [(n, n + 1) for n in range(9)])
    fork, beside = (MapPose(number, UncertainPose()) for number in (6, 8))
    assert Replanner(route, 0).line(beside, Pose()).waypoints()[-1, 0] > 0
    replanner = Replanner(route, 0)
    replanner.line(fork, Pose())
    assert replanner.line(replanner.on_its_way(beside), Pose()).waypoints()[-1, 0] < -1


@pytest.mark.parametrize(("was_at", "cuts_across"), [(4, False), (6, True)])
def test_only_a_detour_that_sets_it_back_cuts_across_a_hairpin(was_at, cuts_across):
    out = [Pose(0.5 * n, 0, 0) for n in range(7)]
    poses = [*out, *(Pose(pose.x, 0.9, math.pi) for pose in reversed(out))]
    replanner = Replanner(map_of(poses, [(n, n + 1) for n in range(13)]), 13)
    before, now = (MapPose(number, UncertainPose()) for number in (was_at, 5))
    replanner.is_blocked(before, replanner.line(before, Pose()), lambda: None, 0.25)
    assert (replanner.on_its_way(now).keyframe > 6) == cuts_across


@pytest.mark.parametrize("is_walled", [False, True])
def test_a_robot_on_the_drive_out_takes_the_drive_back_beside_it_but_not_through_a_wall(is_walled):
    out = [Pose(0.5 * n, 0, 0) for n in range(9)]
    poses = [*out, *(Pose(pose.x, 0.4, math.pi) for pose in reversed(out))]
    route = map_of(poses, [(n, n + 1) for n in range(17)])
    if is_walled:
        scan = scan_of(world_of(block(1.5, 0.2, 4, 0.02)), poses[13])
        route.keyframes[13] = Keyframe.of(Snapshot(planar=scan))
    place = Replanner(route, 17).on_its_way(MapPose(4, UncertainPose()))
    assert place.keyframe == (4 if is_walled else 13)
    assert poses[place.keyframe].compose(place.pose.mean) == pytest.approx(poses[4], abs=1e-9)


def test_a_robot_at_the_end_of_a_closure_is_not_led_in():
    replanner = Replanner(corridor(20, (0, 3)), 19)
    assert replanner.line(MapPose(0, UncertainPose()), Pose()) is None


def test_a_closure_outlasts_a_later_drive_and_may_hang_on_one(folder, pathlift):
    running = RouteMap.load(folder)
    east = running.places["east"]
    assert pathlift("map close map 3 6")[0] == 0
    teach(folder, [(0.5, 0.1), (3.6, 0.1)], {})
    route = RouteMap.load(folder)
    assert route.ways_from(0)[east] > 7
    assert route.zones.barred.keyframes > {4, 5, len(running) + 4}

    assert pathlift("map open map 3 6")[0] == 0
    assert not RouteMap.load(folder).zones.all
    pathlift(f"map close map {len(running) + 3} {len(running) + 5}")
    assert min(zone.keyframe for zone in RouteMap.load(folder).zones.all) > len(running)
    ZoneUpdates(running).check()
    assert running.ways_from(0)[east] > 7


def test_a_drive_under_way_heeds_a_closure_and_its_opening(folder, pathlift, lifter):
    drive = Drive(RouteMap.load(folder), lifter, (0.5, 0, 0))
    drive.follower.go_to("east", start="dock")
    drive.run(3.5)
    assert (drive.pose.x > 0.8, drive.follower.distance_left < 5) == (True, True)
    pathlift("map close map 5 7")
    drive.run(0.5)
    assert drive.follower.distance_left > 8
    pathlift("map close map north dock")
    assert drive.run(0.5) == Status.NO_WAY
    pathlift("map undo map --to 2")
    drive.run(0.5)
    assert drive.follower.distance_left < 5


def test_a_robot_that_is_closed_in_drives_out_and_then_has_no_way(
    folder, pathlift, lifter, taught_loop
):
    drive = Drive(RouteMap.load(folder), lifter, (0.5, 0, 0))
    drive.follower.go_to("east", start="dock")
    while drive.pose.x < 1.7:
        assert drive.run(0.25) != Status.NO_WAY
    for stretch in ("1 east", "east north"):
        pathlift(f"map close map {stretch}")
    assert drive.run(15, until=Status.NO_WAY) == Status.NO_WAY
    route = RouteMap.load(folder)
    here = drive.pose.relative_to(taught_loop.keyframes[0]).position[None]
    assert all(gaps_to(route.zones.in_map_frame(zone), here) > 0 for zone in route.zones.all)


def test_a_route_of_images_ends_at_a_closure(taught_loop):
    keyframes = RouteMap.load(taught_loop.folder).keyframes[:6]
    camera, mount = keyframes[0].camera, keyframes[0].mount
    route = RouteMap.from_images([keyframe.image() for keyframe in keyframes], camera, mount)
    prior = MapPrior(route)
    prior.go_to(keyframes[-1].image())
    seen = [Observation(keyframes[0].image(), camera, mount)]
    assert [prior.guide(seen) for _ in range(3)][-1].reason_to_stop is None
    route.set_zones(closure(3, route.graph.way(3, 4)))
    assert prior.guide(seen).reason_to_stop is Status.NO_WAY


def test_closures_of_version_1_become_zones(tmp_path):
    old = shutil.copytree(VERSION_1, tmp_path / "map")
    assert barred(RouteMap.load(old)) == [(2, 3)]
    index = json.loads((old / "map.json").read_bytes())
    index["edges"].append(index["edges"][0] | {"end": 3, "pose": [0, 1, 0], "closed": True})
    (old / "map.json").write_text(json.dumps(index))
    assert barred(RouteMap.load(old)) == [(0, 3), (2, 3)]
