"""The safety check, by property: whatever is planned, what it lets pass is safe."""

import math

import numpy as np
import pytest
from local_maps import CELL, any_robot, body_points, local_map_of, poses_along
from scipy.spatial import KDTree

from pathlift_core import GuardSettings, Robot, Status
from pathlift_core.geometry.paths import arc_lengths, from_origin
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.perception.local_map import Mover
from pathlift_core.safety.check import check
from pathlift_core.types import Mode, Plan

SETTINGS = GuardSettings()
AHEAD = Plan(Mode.DRIVE, Status.DRIVING, np.linspace((0, 0), (2, 0), 21), max_speed=0.4)


def any_plan(rng, pose):
    if rng.random() < 0.3:
        return Plan(Mode.TURN, Status.TURNING, heading=rng.uniform(-math.pi, math.pi))
    is_reverse = rng.random() < 0.2
    yaws = rng.normal(0, rng.choice([0.05, 0.3, 1.2]), rng.integers(1, 12)).cumsum()
    steps = rng.uniform(0.05, 0.3, len(yaws)) * np.exp(1j * (yaws + math.pi * is_reverse))
    path = pose.to_world(from_origin(np.column_stack([steps.real, steps.imag]).cumsum(axis=0)))
    return Plan(Mode.DRIVE, Status.DRIVING, path, is_reverse=is_reverse)


def test_no_point_of_the_body_enters_an_obstacle_or_unseen_floor(rng):
    passed, cut = 0, 0
    for _ in range(200):
        robot, pose = any_robot(rng), Pose(*rng.uniform(-0.1, 0.1, 2), rng.uniform(-3, 3))
        here = KDTree(body_points(robot, np.array([pose]))[0])
        things, holes = (rng.uniform(-1.6, 1.6, (count, 2)) for count in (25, 8))
        things, holes = (
            one[~robot.outline.contains(pose.to_body(one)) & (here.query(one)[0] > gap)]
            for one, gap in ((things, 0.04), (holes, 0.23))
        )
        voids = KDTree(holes)
        local_map = local_map_of(
            things, lambda cells, voids=voids: voids.query(cells)[0] < 0.2, pose
        )
        plan = any_plan(rng, pose)
        checked = check(plan, local_map, robot, SETTINGS)
        if checked.mode == Mode.STOP:
            continue
        if checked.mode == Mode.TURN:
            turns = np.linspace(0, wrap_angle(checked.heading - pose.yaw), 150)
            poses = np.array(pose) + np.outer(turns, (0, 0, 1))
        else:
            poses = poses_along(checked.path, pose.yaw, checked.is_reverse)
            cut += arc_lengths(checked.path)[-1] < arc_lengths(plan.path)[-1] - 0.01
        passed += 1
        points = body_points(robot, poses).reshape(-1, 2)
        assert KDTree(things).query(points, distance_upper_bound=0.1)[0].min() > 0.01
        # The grid knows the edge of a hole to within a cell.
        assert voids.query(points, distance_upper_bound=0.3)[0].min() > 0.2 - CELL
    assert passed > 100
    assert cut > 25


def test_a_clear_plan_passes_whole_and_never_faster():
    checked = check(AHEAD, local_map_of(), Robot(max_speed=1.0), SETTINGS)
    assert checked.path == pytest.approx(AHEAD.path)
    assert checked.max_speed == AHEAD.max_speed


def test_a_body_that_still_rolls_does_not_begin_a_turn_that_would_end_beside_something():
    robot = Robot(footprint=[(0.4, 0.2), (0.4, -0.2), (-0.4, -0.2), (-0.4, 0.2)])
    turn, local_map = Plan(Mode.TURN, Status.TURNING, heading=1.5), local_map_of([(0.45, 0.3)])
    assert check(turn, local_map, robot, SETTINGS).heading == pytest.approx(1.5)
    assert check(turn, local_map, robot, SETTINGS, speed=0.4).heading < 0.5


def test_someone_is_judged_at_the_speed_that_will_be_driven():
    local_map = local_map_of(movers=(Mover(np.array([0.75, 0]), np.array([0, 0.2]), 0.25),))
    assert check(AHEAD, local_map, Robot(), SETTINGS).reason is Status.YIELDING
    slow = Plan(Mode.DRIVE, Status.DRIVING, AHEAD.path, max_speed=0.2)
    assert check(slow, local_map, Robot(), SETTINGS).mode == Mode.DRIVE


def test_it_does_not_drive_forward_while_it_sees_nothing_ahead():
    checked = check(AHEAD, local_map_of(is_blinded=True), Robot(), SETTINGS)
    assert checked.reason is Status.NO_DEPTH
