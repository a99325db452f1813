"""Keep-outs and doors, as the planner heeds them."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from local_maps import any_robot, body_points, local_map_of, poses_along
from scanner_room import DISC, RECTANGLE, Drive, teach
from scenes import block

from pathlift_core import GuardSettings, Status
from pathlift_core.geometry.paths import from_origin
from pathlift_core.geometry.polygons import gaps_to
from pathlift_core.geometry.poses import Pose, rotate, wrap_angle
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.planning.fences import Fences
from pathlift_core.routes import RouteMap
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.mission.nearby_zones import NearbyZones
from pathlift_core.safety.check import check
from pathlift_core.types import Area, Mode, Plan

MARGIN = GuardSettings().margin


def rectangle(left, right, bottom, top):
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)], float)


@pytest.fixture
def draw(taught_room, pathlift):
    """Adds a zone to a copy of the room's map, and returns its corners."""
    shutil.copytree(taught_room, "map")

    def draw(kind, *sides):
        corners = str(rectangle(*sides).tolist()).replace(" ", "")
        assert pathlift(f"map zone add map {kind} {kind} {corners}")[0] == 0
        return rectangle(*sides)

    return draw


def gap(corners, robot, poses):
    return gaps_to(corners, body_points(robot, np.array(poses)).reshape(-1, 2)).min()


def test_the_check_lets_no_drive_reverse_or_turn_enter_a_zone(rng):
    cut = 0
    for _ in range(60):
        robot, yaw = any_robot(rng), rng.uniform(-3, 3)
        corners = rotate(rectangle(rng.uniform(0.3, 0.9), 30, -1, 1), rng.uniform(-1, 1))
        areas = [Area("a", corners, rng.uniform(0, 0.4))]
        fenced = Fences(robot.outline, MARGIN).put_up(areas, local_map_of(pose=Pose(yaw=yaw)))
        if fenced.trespassed:
            assert gap(corners, robot, [(0, 0, yaw)]) < MARGIN
            continue
        path = from_origin(rng.normal((0.3, 0), 0.2, (5, 2)).cumsum(axis=0))
        drive = Plan(Mode.DRIVE, Status.DRIVING, path, is_reverse=rng.random() < 0.5)
        for plan in (drive, Plan(Mode.TURN, Status.TURNING, heading=yaw + 3)):
            checked = check(plan, fenced.local_map, robot, GuardSettings())
            if checked.mode == Mode.DRIVE:
                cut += len(checked.path) < len(path)
                assert gap(corners, robot, poses_along(checked.path, yaw, plan.is_reverse)[::3]) > 0
            elif checked.mode == Mode.TURN:
                yaws = yaw + np.linspace(0, wrap_angle(checked.heading - yaw), 30)
                assert gap(corners, robot, np.outer(yaws, (0, 0, 1))) > 0
    assert cut > 15


def test_a_margin_grows_as_the_robot_leaves_room_and_never_yields_to_it():
    fences = Fences(RECTANGLE.outline, MARGIN)

    def fence_at(x, margin):
        area = Area("a", rectangle(1, 2, -1, 1), margin)
        return fences.put_up([area], local_map_of(pose=Pose(x))).local_map.places[:, 0].min()

    assert fence_at(0.3, 0.1) == pytest.approx(0.9, abs=0.02)
    assert fence_at(0.3, 0.6) == pytest.approx(0.3 + math.hypot(0.3, 0.2) + MARGIN, abs=0.03)
    assert fence_at(-0.5, 0.6) == pytest.approx(0.4, abs=0.02)
    assert fence_at(0.04, 0.6) == pytest.approx(0.4, abs=0.02)


def test_in_doubt_the_zones_of_every_likely_place_hold_with_a_wider_margin(draw):
    draw("keep_out", 2, 3, 0.5, 1)
    route = RouteMap.load("map")
    nearby, belief = NearbyZones(route), Belief(route.graph)

    def believe(elsewhere, **weights):
        places = {"start": MapPose(0, UncertainPose()), "far": MapPose(8, UncertainPose())}
        belief.replace([Hypothesis(places[n], w) for n, w in weights.items()], elsewhere)
        nearby.follow(belief, UncertainPose.within(Pose(0.5), 0.1, 0.01))
        areas = nearby.keep_outs(belief, None)
        return [(round(area.corners[:, 0].min(), 1), round(area.margin, 2)) for area in areas]

    assert believe(1e-3, start=1) == [(2, 0.05)]
    assert believe(1)[0] == (1.5, pytest.approx(0.35, abs=0.03))
    assert [x for x, _ in believe(0.1, start=0.5, far=0.4)] == [1, 2, pytest.approx(-2, abs=0.4)]


def test_a_detour_takes_the_long_side_of_a_zone_that_is_drawn_meanwhile(draw):
    robot = RECTANGLE
    drive = Drive(Path("map"), Pose(), robot, block(2.1, 0.15, 0.3, 0.4))
    drive.follower.go_to("door", start="dock")
    drive.run(1)
    corners = draw("keep_out", 1.7, 2.5, -1.2, -0.3)  # The short side is the right.
    assert drive.run(40).code is Status.ARRIVED
    assert gap(corners, robot, drive.trail) > MARGIN
    assert max(pose.y for pose in drive.trail) > 0.55


@pytest.mark.parametrize("robot", [DISC, RECTANGLE])
def test_a_robot_in_a_zone_leaves_by_the_shortest_way(draw, robot):
    drive = Drive(Path("map"), Pose(1.5), robot)
    drive.follower.go_to("door", start="desk")
    drive.run(1)
    corners = draw("keep_out", 0.1, 3.4, -1.2, 0.25)
    assert drive.run(3, Status.LEAVING_ZONE).code is Status.LEAVING_ZONE
    drive.run(7)
    out = next(pose for pose in drive.trail if gap(corners, robot, [pose]))
    assert (out.x, out.y) == pytest.approx((1.8, 0.55), abs=0.4)
    assert gap(corners, robot, drive.trail[drive.trail.index(out) :]) > 0


def test_a_robot_that_is_walled_into_a_zone_stands_and_says_so(draw):
    drive = Drive(Path("map"), Pose(1.5))
    drive.follower.go_to("door", start="desk")
    drive.run(1)
    draw("keep_out", -2, 3.2, -2, 4)
    drive.put(*(block(x, 1, 0.1, 4.4) for x in (0.5, 2.9)), block(1.7, 1.5, 2.4, 0.1))
    assert 'in the zone "keep_out"' in drive.run(6, Status.IN_ZONE).status
    assert drive.run(1).linear == 0


@pytest.mark.parametrize(("robot", "start"), [(DISC, 0.0), (RECTANGLE, 1.9)])
def test_it_waits_clear_of_a_shut_door_and_goes_on_once_it_opens(draw, robot, start):
    frame = [block(3.1, side * 0.85, 0.1, 0.7, top=2) for side in (1, -1)]
    open_leaf = block(2.6, 0.5, 1, 0.05, top=2)
    shutil.rmtree("map")
    teach("map", *frame, open_leaf)
    corners = draw("door", 2.1, 3.1, -0.5, 0.5)
    drive = Drive(Path("map"), Pose(start), robot, *frame, block(3.1, 0, 0.05, 1, top=2))
    drive.follower.go_to("door")
    assert drive.run(20, Status.DOOR_SHUT).status == 'waiting for the door "door" to open'
    assert drive.run(16 if start else 1).code is Status.DOOR_SHUT
    assert 0 < gap(corners, robot, drive.trail[-1:]) < 1
    assert start or gap(corners, robot, drive.trail) > 0.3
    assert start or max(abs(pose.y) for pose in drive.trail) < 0.2
    drive.put(*frame, open_leaf)
    assert drive.run(0.5).code in (Status.DRIVING, Status.DETOURING)
    assert any(drive.run(1) and drive.trail[-1].x > 3.4 for _ in range(20))
