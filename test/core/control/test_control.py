import math

import numpy as np
import pytest
from scenes import CAMERA, MOUNT, STRAIGHT, frame_of, wall

from pathlift_core import DepthFrame, Pilot, Robot, Status
from pathlift_core.bench.methods import FixedScale
from pathlift_core.control.tracker import CONTROL_PERIOD, Tracker
from pathlift_core.geometry.paths import nearest_on_segments, resample
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.types import Mode, Plan, PriorOutput

ROBOT, FRAME = Robot(), frame_of(wall(6))
LINE = np.array([[0.0, 0], [2, 0]])


def follow(plan, seconds):
    tracker, pose, commands = Tracker(ROBOT), Pose(), []
    for now in np.arange(0, seconds, CONTROL_PERIOD):
        commands.append(command := tracker.command(plan, pose, now)[:2])
        pose = pose.advanced(*(CONTROL_PERIOD * part for part in command))
    return pose, np.array(commands)


def test_the_tracker_reaches_the_end_of_a_path_within_the_limits(rng):
    for _ in range(10):
        corner = rng.uniform((0.6, -1), (1.5, 1))
        path = np.array([(0, 0), corner, corner + rng.uniform((0.5, -1), (1.5, 1))])
        pose, commands = follow(Plan(Mode.DRIVE, "", path), 15)
        assert math.dist(pose.position, path[-1]) < 0.1
        assert (np.abs(commands) <= (ROBOT.max_speed, ROBOT.max_turn_rate)).all()
        speed_up, turn_up = np.diff(commands, axis=0, prepend=0).T / CONTROL_PERIOD
        assert (
            -ROBOT.braking - 1e-6 <= speed_up.min() <= speed_up.max() <= ROBOT.acceleration + 1e-6
        )
        assert np.abs(turn_up).max() <= ROBOT.turn_acceleration + 1e-6


def test_the_tracker_stays_within_the_leeway_round_sharp_corners(rng):
    for _ in range(10):
        corner = rng.uniform((0.4, -1), (1.0, 1))
        path = resample(np.array([(0, 0), corner, corner + rng.uniform((0.3, -1), (1, 1))]), 0.05)
        tracker, pose, plan = (
            Tracker(ROBOT),
            Pose(),
            Plan(Mode.DRIVE, "", path, np.full(len(path), 0.02)),
        )
        for now in np.arange(0, 15, CONTROL_PERIOD):
            pose = pose.advanced(
                *(CONTROL_PERIOD * part for part in tracker.command(plan, pose, now)[:2])
            )
            assert nearest_on_segments(path[:-1], path[1:], pose.position)[1].min() < 0.025
        assert math.dist(pose.position, path[-1]) < 0.05


def test_the_tracker_keeps_to_the_plans_speed_cap():
    assert follow(Plan(Mode.DRIVE, "", LINE, max_speed=0.1), 3)[1][:, 0].max() == pytest.approx(0.1)


def test_the_tracker_turns_on_the_spot():
    assert follow(Plan(Mode.TURN, "", heading=-2.5), 8)[0] == pytest.approx((0, 0, -2.5), abs=0.01)


@pytest.mark.parametrize(
    ("plan", "pose", "reason"),
    [
        (Plan(Mode.DRIVE, "", LINE, expiry=0.9), Pose(), Status.STALE_PLAN),
        (Plan(Mode.DRIVE, "", LINE, expiry=math.nan), Pose(), Status.STALE_PLAN),
        (Plan(Mode.DRIVE, "", LINE * np.nan), Pose(), Status.BAD_PLAN),
        (Plan(Mode.DRIVE, "", LINE[:1]), Pose(), Status.BAD_PLAN),
        (Plan(Mode.DRIVE, "", LINE, max_speed=math.nan), Pose(), Status.BAD_PLAN),
        (Plan(Mode.TURN, "", heading=math.nan), Pose(), Status.BAD_PLAN),
        (Plan(Mode.DRIVE, "", LINE), Pose(math.nan), Status.NO_POSE),
    ],
)
def test_the_tracker_stops_at_once_and_says_why(plan, pose, reason):
    assert Tracker(ROBOT).command(plan, pose, 1.0, velocity=(0.4, 0)) == (0, 0, Mode.STOP, reason)


def test_the_pilot_drives_the_lifted_path_in_the_body_frame(compact):
    step = Pilot(ROBOT, compact).step(STRAIGHT, FRAME, pose=(5, -3, 2))
    assert step.status == "driving"
    assert step.linear > 0
    assert step.path == pytest.approx(compact.lift(STRAIGHT, FRAME), abs=1e-5)


@pytest.mark.parametrize(
    ("prior", "depth", "pose", "status"),
    [
        (0 * STRAIGHT, FRAME.depth, (0, 0, 0), Status.NO_DIRECTION),
        (np.nan * STRAIGHT, FRAME.depth, (0, 0, 0), Status.NO_DIRECTION),
        (np.empty((0, 2)), FRAME.depth, (0, 0, 0), Status.NO_DIRECTION),
        (STRAIGHT, np.zeros_like(FRAME.depth), (0, 0, 0), Status.NO_DEPTH),
        (STRAIGHT, np.full_like(FRAME.depth, np.nan), (0, 0, 0), Status.NO_DEPTH),
        (STRAIGHT, FRAME.depth, (np.nan, 0, 0), Status.NO_POSE),
        (PriorOutput(arrived=True), FRAME.depth, (0, 0, 0), Status.ARRIVED),
    ],
)
def test_a_useless_reading_stops_the_robot(lifter, prior, depth, pose, status):
    pilot = Pilot(ROBOT, lifter)
    assert pilot.step(STRAIGHT, FRAME, (0, 0, 0)).linear > 0
    step = pilot.step(prior, DepthFrame(depth, CAMERA, MOUNT, 0.1), pose)
    assert (step.linear, step.angular, step.path.shape, step.status) == (0, 0, (0, 2), status)


@pytest.mark.parametrize(
    ("depth", "status"),
    [
        (frame_of(wall(0.33)).depth, Status.LOOKING),
        (np.full((120, 160), -np.inf), Status.TOO_CLOSE),
    ],
)
def test_the_robot_does_not_drive_at_a_wall_in_its_face(lifter, depth, status):
    step = Pilot(ROBOT, lifter).step(STRAIGHT, DepthFrame(depth, CAMERA, MOUNT), (0, 0, 0))
    assert (step.linear, step.status) == (0, status)


def test_a_prior_that_points_backwards_turns_the_robot(lifter):
    step = Pilot(ROBOT, lifter).step([[-1, -0.2]], FRAME, (0, 0, 0))
    assert (step.linear, step.status) == (0, Status.TURNING)
    assert step.angular < 0


def test_an_older_prior_stays_where_it_was_on_the_floor():
    pilot = Pilot(ROBOT, FixedScale(2.0), guard=False)
    pilot.step(STRAIGHT, FRAME, (0, 0, 0))
    step = pilot.step(STRAIGHT, FRAME, (1, 0.2, 0.5), prior_pose=(0, 0, 0))
    assert bearing_of(step.path[-1]) == pytest.approx(math.atan2(-0.2, 1) - 0.5, abs=1e-6)
    assert pilot.step(STRAIGHT, FRAME, (2, 0, 0), prior_pose=(0, 0, 0)).status == Status.STALE_PRIOR


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 0, 0], FRAME, (0, 0, 0)), "prior must have shape"),
        ((STRAIGHT, FRAME.depth, (0, 0, 0)), "DepthFrame"),
        ((STRAIGHT, FRAME, (0, 0)), "pose"),
    ],
)
def test_malformed_arguments_raise(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Pilot(ROBOT, FixedScale(1.0)).step(*arguments)


@pytest.mark.parametrize(
    ("end", "steered", "expected"),
    [
        ((3, 0), (0.1, 0.3), (0.1, 0.3)),
        ((3, 0), (0.4, 0.6), (0.2, 0.3)),  # the same arc, at the plan's cap
        ((3, 0), (-0.3, 0.2), (0, 0.2)),
        ((0, 3), (0.2, -0.5), (0, 1)),
    ],
)
def test_another_controller_steers_within_the_plans_bounds(end, steered, expected):
    tracker, plan = Tracker(Robot()), Plan(Mode.DRIVE, "", np.array([(0, 0), end]), max_speed=0.2)
    for now in np.arange(0, 1, 0.05):
        command = tracker.command(plan, Pose(), now, steered=steered)
    assert command[:2] == pytest.approx(expected)


@pytest.mark.parametrize("footprint", [(), [[0.5, 0.2], [0.5, -0.2], [-0.2, -0.2], [-0.2, 0.2]]])
@pytest.mark.parametrize("steered", [(0.4, 0.3), (0.3, -1.0)])
def test_another_controller_cannot_steer_out_of_the_corridor(footprint, steered):
    robot = Robot(footprint=footprint)
    plan = Plan(Mode.DRIVE, "", np.array([(0, 0), (3, 0)]), leeway=np.full(2, 0.15))
    tracker, pose = Tracker(robot), Pose()
    for now in np.arange(0, 8, CONTROL_PERIOD):
        command = tracker.command(plan, pose, now, steered=steered)
        pose = pose.advanced(command.linear * CONTROL_PERIOD, command.angular * CONTROL_PERIOD)
        assert abs(pose.y) + robot.outline.swing * abs(pose.yaw) < 0.152  # the corridor's slack
    assert pose.x > 1.5
