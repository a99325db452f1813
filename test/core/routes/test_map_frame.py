"""The pose in the map frame, and goals that are given in it."""

import math
import shutil

import numpy as np
import pytest
from scanner_room import PARTS, ROOM, seen_at
from scenes import ROBOT, block, world_of

from pathlift_core import Pilot, Status
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.routes import RouteFollower, RouteMap
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.map import editing
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.zone_file import DrawnZone
from pathlift_core.routes.mission.location import Locator
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.mission.spots import Spot

ODOM = Pose(3, -2, 1)
SHUT = DrawnZone(name="shut", kind="closed", corners=[(1, 0.6), (2, 0.6), (2, 1), (1, 1)])


@pytest.fixture
def route(taught_room):
    return RouteMap.load(taught_room)


def placed(prior):
    for step in range(8):
        prior.guide([seen_at(Pose(1 + step / 10, 0.1, 0.2), 20 + step / 4, ODOM)])
    return prior


class Drive:
    def __init__(self, route, pose):
        self.follower = RouteFollower(route, Pilot(ROBOT, None))
        self.pose, self.time, self.trail = pose, 20.0, []

    def to(self, goal, seconds, world=ROOM):
        self.follower.go_to(goal)
        for _ in range(4 * seconds):
            step = self.follower.step(seen_at(self.pose, self.time, ODOM, world))
            self.pose = self.pose.advanced(step.linear / 4, step.angular / 4)
            self.time += 0.25
            self.trail.append(self.pose)
            if step.code is Status.ARRIVED:
                break
        return step.code


def test_it_reaches_a_pose_two_metres_off_the_line_and_comes_back(route):
    drive = Drive(route, Pose(0.5))
    assert drive.to(Spot(2, 1.95, math.pi, in_map_frame=True), 40) is Status.ARRIVED
    assert drive.pose.relative_to(Pose(2, 1.95, math.pi)) == pytest.approx((0, 0, 0), abs=0.2)
    assert drive.to("desk", 30) is Status.ARRIVED
    assert math.dist(drive.pose[:2], (1.5, 0)) < 0.2


def test_it_does_not_claim_a_pose_where_something_stands(route):
    drive = Drive(route, Pose(1.5, 0, 1.5))
    crate = world_of(*PARTS, block(1.5, 1.6, 0.9, 0.9))
    assert drive.to(Spot(1.5, 1.6, 0, in_map_frame=True), 16, crate) is not Status.ARRIVED
    gaps = np.abs(np.array(drive.trail)[:, :2] - (1.5, 1.6)) - 0.45
    assert ROBOT.radius < np.linalg.norm(gaps.clip(0), axis=1).min() < 0.8


def test_a_pose_is_reached_from_where_no_wall_hides_it_or_is_refused(route):
    prior = placed(MapPrior(route))
    behind = prior.target_of(Spot(3.3, 1.6, 0, in_map_frame=True))
    assert route.poses[behind.keyframe, 0] < 2.9
    for spot in (Spot(2, 1, 0.5, True), Spot(*Pose(2, 1, 0.5).relative_to(ODOM))):
        target = prior.target_of(spot)
        goal = Pose(*route.poses[target.keyframe]).compose(target.offset)
        assert goal == pytest.approx((2, 1, 0.5), abs=0.05)
    assert prior.target_of(Spot(9, 9, in_map_frame=True)) == (len(route) - 1, Pose())
    with pytest.raises(ValueError, match=r'\(1.5, 2.3\) lies 2.3 m from the taught way.*"desk"'):
        prior.go_to(Spot(1.5, 2.3, 0, True))
    route.set_zones([SHUT.hung_on(route)])
    with pytest.raises(ValueError, match="in a closed zone"):
        prior.go_to(Spot(1.5, 0.8, 0, True))


def test_the_location_places_odom_in_the_map_frame(route):
    prior = MapPrior(route)
    assert prior.location() is None
    location = placed(prior).location()
    assert (location.is_sure, location.near) == (True, '0.2 m from "desk"')
    assert location.odom == pytest.approx(ODOM, abs=0.05)
    assert location.pose.disagreement(UncertainPose(Pose(1.7, 0.1, 0.2))) < 3
    assert location.pose.deviation < 0.1
    with pytest.raises(ValueError, match="from the taught way"):
        prior.suggest(Pose(20, 0))


def test_a_doubt_widens_the_covariance_to_every_place_that_it_may_be_at(route):
    locator, belief = Locator(route), Belief(route.graph)
    assert locator.locate(belief, None, Pose(), 1) is None
    locator.suggest(Pose(4), Pose())
    told = locator.locate(belief, None, Pose(0.5), 1)
    assert (told.pose.mean, told.is_sure, told.confidence) == (Pose(4.5), False, 0)
    assert told.pose.deviation > 2
    assert told.pose.covariance[2, 2] > 3

    ends = [MapPose(number, UncertainPose()) for number in (0, len(route) - 1)]
    belief.replace([Hypothesis(ends[0], 0.6), Hypothesis(ends[1], 0.4)], 0)
    torn = locator.locate(belief, belief.hypotheses[0], Pose(), 2)
    assert (torn.is_sure, torn.confidence) == (False, pytest.approx(0.6))
    assert torn.pose.covariance[0, 0] == pytest.approx(0.4 * 4**2, rel=0.05)
    assert torn.pose.covariance[1, 1] < 0.01


def test_the_robot_keeps_its_place_through_an_edit_of_names_and_zones(taught_room, tmp_path):
    folder = shutil.copytree(taught_room, tmp_path / "map")
    navigator = Navigator(NavigatorSettings())
    navigator.switch(folder)
    prior = navigator.loaded_map
    with editing.edit(folder, "names") as editor:
        editor.rename("desk", "table")
        editor.set_zone(SHUT)
        editor.set_zone(SHUT)
    assert navigator.map_prior() is prior
    assert ("table" in prior.route.places, len(prior.route.zones.all)) == (True, 1)
    with editing.edit(folder, "cut") as editor:
        editor.cut("table", "door")
    assert navigator.map_prior() is not prior
