"""Which floor counts as known before a sensor has shown it."""

import math

import numpy as np
import pytest
from scenes import ROBOT, STRAIGHT, block, frame_of

from pathlift_core import Mount, Pilot, Robot, Status
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.safety.sweep import Sweeper

HIGH = Mount(z=0.7)
OPEN = frame_of(mount=HIGH)
HALF_A_CELL = 0.025 - 1e-6


def rectangle(length, width):
    return Robot(footprint=[(x * length / 2, y * width / 2) for x, y in CORNERS])


CORNERS = [(1, 1), (1, -1), (-1, -1), (-1, 1)]


def room(local_map, robot, pose):
    outline = resample(robot.outline.border, 0.01)
    return local_map.unseen.at(pose.to_world(outline)).min()


def test_any_body_can_drive_straight_off_and_a_disc_can_turn(rng):
    for _ in range(20):
        start = Pose(*rng.uniform(-3, 3, 3))
        disc = Robot(radius=rng.uniform(0.12, 0.4))
        assert room(ObstacleMemory(disc).update(OPEN, start), disc, start) > HALF_A_CELL
        for robot in (disc, rectangle(*rng.uniform(0.3, 0.9, 2))):
            local_map = ObstacleMemory(robot).update(OPEN, start)
            for distance in np.arange(0.05, 1.5, 0.03):
                assert room(local_map, robot, start.advanced(distance, 0)) > HALF_A_CELL


def test_the_check_passes_the_first_strip_wherever_it_lies_on_the_grid(rng):
    for _ in range(100):
        start = Pose(*rng.uniform(-3, 3, 3))
        for robot in (Robot(radius=rng.uniform(0.12, 0.4)), rectangle(*rng.uniform(0.3, 0.9, 2))):
            sweeper = Sweeper(ObstacleMemory(robot).update(OPEN, start), robot.outline, 0.05)
            assert sweeper.along(start.to_world(np.array([(0, 0), (1, 0)]))).safe_length > 0.99


def test_a_rectangle_cannot_swing_or_creep_into_an_unseen_wall_behind_it(rng):
    robot = rectangle(0.7, 0.5)
    for _ in range(10):
        start = pose = Pose(*rng.uniform(-3, 3, 3))
        memory = ObstacleMemory(robot)
        local_map = memory.update(OPEN, pose)
        turn = rng.choice([-0.02, 0.02])
        least = min(HALF_A_CELL, room(local_map, robot, pose))
        while room(local_map, robot, pose.advanced(0, turn)) >= least:
            pose = pose.advanced(0, turn)
            local_map = memory.update(OPEN, pose)
        assert start.to_body(pose.to_world(robot.outline.border))[:, 0].min() > -0.4


def test_only_the_first_heading_is_taken_on_trust():
    memory = ObstacleMemory(ROBOT)
    memory.update(OPEN, Pose())
    local_map = memory.update(OPEN, Pose(yaw=math.pi / 2))
    assert local_map.is_unseen(np.array([(0.4, 0), (0, 0.4), (-0.4, 0)])).tolist() == [0, 1, 1]


def test_before_a_wall_each_heading_that_is_faced_gets_a_strip_until_the_robot_has_left():
    memory = ObstacleMemory(ROBOT)
    leaving = [Pose(0, y, 1.57) for y in np.arange(0, 1.3, 0.2)]
    for pose in (Pose(), *leaving, Pose(0, 1.2, 3.14)):
        frame = frame_of(block(0.7, 0, 0.1, 1, top=2), mount=HIGH, pose=pose)
        local_map = memory.update(frame, pose)
        if pose == leaving[0]:
            assert local_map.is_unseen(np.array([(0, 0.4), (-0.45, 0)])).tolist() == [0, 1]
    assert local_map.is_unseen(np.array([(-0.5, 0.55)]))[0]


def test_the_floor_under_the_trail_stays_known_though_it_leaves_the_grid():
    robot = rectangle(0.7, 0.5)
    memory = ObstacleMemory(robot)
    sideways = frame_of(mount=Mount(z=0.4, yaw=math.pi / 2))
    start = Pose(0.01, 0.02, 0.4)
    way = np.arange(0, 5, 0.15)
    for distance in [*way, *way[:12:-1]]:
        local_map = memory.update(sideways, start.advanced(distance, 0))
    assert min(room(local_map, robot, start.advanced(x, 0)) for x in way[1:20]) > HALF_A_CELL
    assert np.linalg.norm(np.diff(local_map.trail[:, :2], axis=0), axis=1) == pytest.approx(0.05)
    assert local_map.trail[0, :3] == pytest.approx(start)


@pytest.mark.parametrize("yaw", [math.pi, math.pi / 2])
def test_with_no_sensor_that_faces_ahead_it_stays_and_says_why(yaw):
    step = Pilot(ROBOT).step(STRAIGHT, frame_of(mount=Mount(z=0.4, pitch=0.1, yaw=yaw)), Pose())
    assert (step.linear, step.angular, step.code) == (0, 0, Status.INPUT_BAD)
    assert "straight ahead" in step.status
