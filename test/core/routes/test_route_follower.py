"""Route maps in closed loop, through the public API. Only other cameras try the lifter too."""

import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from loop_scene import CORNERS, HALL, PLACES, Drive, simulation_at, teach, with_jump
from map_files import run_sql
from scenes import block, world_of

from pathlift_core import DepthFrame, Mount, PinholeCamera, Status
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.routes import Localiser, RouteMap
from pathlift_core.sim.plain_buildings import generate_plain_building
from pathlift_core.sim.sensors import render_depth, render_rgb

DOCK = (0.55, 0.05, 0.1)


@pytest.fixture
def route(taught_loop):
    return RouteMap.load(taught_loop.folder)


def test_it_goes_out_faces_as_taught_and_comes_home(route, taught_loop):
    drive = Drive(route, None, DOCK)
    drive.follower.go_to("east", start="dock")
    drive.run(1)
    assert drive.follower.distance_left == pytest.approx(4.3, abs=0.5)
    for name in ("east", "dock"):
        drive.follower.go_to(name)
        drive.assert_arrives(place := taught_loop.places[name])
        assert abs(wrap_angle(drive.pose.yaw - place.yaw)) < 0.2
        miss = math.dist(drive.pose.position, place.position)
        assert drive.follower.distance_left == pytest.approx(miss, abs=0.1)


def test_a_wrong_start_is_noticed_and_once_sure_its_deviation_bounds_its_error(route, taught_loop):
    drive = Drive(route, None, (3.8, 0.2, -2.0))
    prior, errors = drive.follower._prior, []
    drive.follower.go_to("north", start="dock")
    for _ in range(240):
        seen_from = drive.pose
        if drive.run(0.25) == Status.ARRIVED:
            break
        if (location := prior.location()) and location.is_sure:
            place = prior.localiser.belief.hypotheses[0].place
            truth = seen_from.relative_to(taught_loop.keyframes[place.keyframe])
            errors.append(math.dist(place.pose.mean[:2], truth[:2]) / place.pose.deviation)
    drive.assert_arrives(taught_loop.places["north"], seconds=0.25)
    assert len(errors) > 20
    assert max(errors) < 3


def test_carried_elsewhere_it_finds_itself_again(route, taught_loop):
    drive = Drive(route, None, DOCK)
    drive.follower.go_to("east", start="dock")
    drive.run(5)
    drive.simulation.base.true_pose = Pose(2.5, 3.0, 0.3)
    drive.assert_arrives(taught_loop.places["east"])


@pytest.mark.parametrize("jump", [Pose(3, -2, 1), Pose(0.6, 0, 0)])
def test_a_jump_in_odometry_is_not_taken_for_motion(route, taught_loop, jump):
    drive = Drive(route, None, DOCK)
    drive.change = with_jump(4, jump)
    drive.follower.go_to("east", start="dock")
    drive.assert_arrives(taught_loop.places["east"], seconds=22)


def test_a_blocked_way_sends_it_round_the_other_side(route, taught_loop):
    drive = Drive(route, None, DOCK, block(2.6, 0, 0.2, 1.7, top=1))
    drive.follower.go_to("east", start="dock")
    drive.assert_arrives(taught_loop.places["east"], seconds=90)
    assert max(pose.y for pose in drive.trail) > 2.7


def test_on_a_one_way_route_it_waits_and_never_turns_back(tmp_path):
    _, places = teach(
        tmp_path, [*CORNERS[:2], (4, 1.5)], {"dock": (0.5, 0), "east": (4, 1.2)}, one_way=True
    )
    drive = Drive(RouteMap.load(tmp_path), None, DOCK, block(3.1, 0, 0.2, 1.7, top=1))
    drive.follower.go_to("east", start="dock")
    drive.run(25, until=None)
    assert drive.run(15, until=Status.BLOCKED) == Status.BLOCKED
    drive.simulation.scenario = simulation_at(DOCK).scenario
    drive.assert_arrives(places["east"])
    drive.follower.go_to("dock")
    assert drive.run(2) == Status.NO_WAY


def test_in_another_building_it_is_lost_and_stays_put(route, rng):
    drive = Drive(route, None, (3, 0, 1), world=generate_plain_building(rng))
    drive.follower.go_to("east", start="dock")
    assert drive.run(40, until=Status.LOST) == Status.LOST
    assert drive.simulation.base.distance_driven < 2


def test_a_phones_picture_sends_it_to_where_that_was_taken(route, taught_loop, rng):
    place = taught_loop.places["east"]
    phone = PinholeCamera.from_fov(400, 300, math.radians(55))
    drive = Drive(route, None, DOCK)
    drive.follower.go_to(render_rgb(HALL, place, phone, Mount(z=0.4), rng))
    drive.assert_arrives(place, within=0.5)


def test_a_picture_of_another_place_is_refused(route, rng):
    elsewhere = world_of(block(3, 5, 0.1, 9, top=2.5), block(6.3, 7, 0.7, 1))
    camera = PinholeCamera.from_fov(320, 180, 1.2)
    follower = Drive(route, None, DOCK).follower
    with pytest.raises(ValueError, match="shows no place"):
        follower.go_to(render_rgb(elsewhere, Pose(5.4, 5.5, 2.4), camera, Mount(z=0.4), rng))
    with pytest.raises(ValueError, match="too little texture"):
        follower.go_to(np.zeros((180, 320, 3), np.uint8))


def test_another_camera_and_mount_can_follow_the_map(route, taught_loop, lifter, rng):
    camera, mount = PinholeCamera.from_fov(200, 150, math.pi / 2), Mount(z=0.7, x=0.1, pitch=0.25)
    drive = Drive(route, lifter, DOCK)

    def refitted(seen):
        depth = DepthFrame(render_depth(HALL, drive.pose, camera, mount), camera, mount, seen.stamp)
        image = render_rgb(HALL, drive.pose, camera, mount, rng)
        return replace(seen, image=image, camera=camera, mount=mount, depth=depth)

    drive.change = refitted
    drive.follower.go_to("east")
    drive.assert_arrives(taught_loop.places["east"])


def test_a_camera_that_hangs_upside_down_follows_an_upright_ones_map(route, taught_loop, lifter):
    def upside_down(seen):
        mount = Mount(z=0.4, roll=math.pi)
        depth = replace(seen.depth, depth=np.rot90(seen.depth.depth, 2), mount=mount)
        return replace(seen, image=np.rot90(seen.image, 2), mount=mount, depth=depth)

    drive = Drive(route, lifter, DOCK)
    drive.change = upside_down
    drive.follower.go_to("east")
    drive.assert_arrives(taught_loop.places["east"], seconds=20)


def test_damaged_keyframes_are_named_and_bridged(taught_loop, tmp_path):
    folder = shutil.copytree(taught_loop.folder, tmp_path / "map")
    view = "view = (SELECT view FROM keyframes WHERE number = {})".format
    run_sql(folder, f"UPDATE parts SET content = x'0102' WHERE {view(3)}")
    run_sql(folder, f"UPDATE parts SET content = x'' WHERE {view(4)} AND kind = 'depth'")
    route = RouteMap.load(folder)
    assert [line[:10] for line in route.damage] == ["keyframe 3", "keyframe 3", "keyframe 4"]
    drive = Drive(route, None, DOCK)
    drive.follower.go_to("east")
    drive.assert_arrives(taught_loop.places["east"])


@pytest.mark.parametrize("missing", ["pose", "depth"])
def test_without_a_pose_or_depth_it_stands_still(route, missing):
    drive = Drive(route, None, DOCK)
    drive.change = lambda seen: replace(seen, **{missing: None})
    drive.follower.go_to("east")
    assert drive.run(1) == (Status.NO_POSE if missing == "pose" else Status.NO_DEPTH)
    assert drive.pose == Pose(*DOCK)


@pytest.mark.parametrize("inputs", [{}, {"pose": None, "depth": None}])
def test_the_localiser_gives_the_keyframe_and_the_heading(route, taught_loop, inputs):
    number = route.places["north"]
    pose = taught_loop.keyframes[number].compose(Pose(0, 0, 0.15))
    localiser = Localiser(route)
    simulation = simulation_at(pose)
    fix = localiser.locate(replace(simulation.observe(), **inputs))
    assert abs(fix.keyframe - number) <= 1
    expected = wrap_angle(pose.yaw - taught_loop.keyframes[fix.keyframe].yaw)
    assert fix.yaw == pytest.approx(expected, abs=0.06)


def test_an_unknown_place_lists_the_known_ones(route):
    follower = Drive(route, None, DOCK).follower
    for arguments in (("attic",), ("east", "attic")):
        with pytest.raises(ValueError, match="attic") as error:
            follower.go_to(*arguments)
        assert all(name in str(error.value) for name in PLACES)
