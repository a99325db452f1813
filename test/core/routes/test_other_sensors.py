"""Robots whose sensors are not the ones that a map was taught with."""

from dataclasses import replace

import numpy as np
import pytest
from loop_scene import CORNERS, HALL, Drive, curved, simulation_at
from scenes import block, scan_of, world_of

from pathlift_core import Status
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import Localiser, Observation, RouteMap, RouteRecorder

DOCK = (0.55, 0.05, 0.1)


def scanned(drive, world=HALL):
    return lambda seen: Observation(
        pose=seen.pose, stamp=seen.stamp, scan=scan_of(world, drive.pose, stamp=seen.stamp)
    )


def test_a_scanner_alone_drives_a_map_that_it_taught(tmp_path, lifter):
    with RouteRecorder(tmp_path) as recorder:
        for index, (x, y) in enumerate(curved(*CORNERS)[:50:2]):
            pose, stamp = Pose(x, y, 0), 1 + index / 4
            recorder.add(Observation(pose=pose, stamp=stamp, scan=scan_of(HALL, pose, stamp=stamp)))
        recorder.name("end")
    drive = Drive(RouteMap.load(tmp_path), lifter, DOCK)
    drive.change = scanned(drive)
    drive.follower.go_to("end", "home")
    drive.assert_arrives(pose, 30)


def test_a_scanner_alone_is_told_that_a_cameras_map_cannot_place_it(taught_loop, lifter):
    drive = Drive(RouteMap.load(taught_loop.folder), lifter, DOCK)
    drive.change = scanned(drive)
    drive.follower.go_to("east", "dock")
    assert drive.run(2) == (
        "the map was taught with colour and depth,"
        " and cannot place a robot that has only a planar scanner"
    )
    assert drive.pose == Pose(*DOCK)


def test_what_only_the_scanner_sees_stops_a_robot_that_has_depth(taught_loop, lifter):
    drive = Drive(RouteMap.load(taught_loop.folder), lifter, DOCK)
    barrier = world_of(block(2.3, 0, 0.1, 6, top=2))
    drive.change = lambda seen: replace(seen, scan=scanned(drive, barrier)(seen).scan)
    drive.follower.go_to("east", "dock")
    assert drive.run(9) != Status.ARRIVED
    assert DOCK[0] + 0.3 < np.array(drive.trail)[:, 0].max() < 1.8


def test_a_metric_map_places_an_image_that_has_no_pose(taught_loop):
    localiser = Localiser(RouteMap.load(taught_loop.folder))
    for x in np.linspace(0.5, 2, 5):
        fix = localiser.locate(replace(simulation_at((x, 0, 0)).observe(), pose=None, depth=None))
    assert fix.pose is None
    assert taught_loop.keyframes[fix.keyframe][:2] == pytest.approx((2, 0), abs=0.6)
