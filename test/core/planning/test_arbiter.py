"""The search and the behaviours, on drawn maps and with a base that does as it is told."""

import math

import numpy as np
import pytest
from local_maps import any_robot, local_map_of

from pathlift_core import GuardSettings, Robot, Status, TrackerSettings
from pathlift_core.control.tracker import Tracker
from pathlift_core.geometry.paths import arc_lengths, canonicalise, resample
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.perception.local_map import Mover
from pathlift_core.planning.arbiter import Arbiter
from pathlift_core.planning.intent import Intent
from pathlift_core.planning.progress import ProgressClock
from pathlift_core.planning.scene import Hindsight, Scene
from pathlift_core.planning.search import Search, among, toward
from pathlift_core.safety.sweep import Sweeper
from pathlift_core.types import Mode

LONG = Robot(footprint=[(0.45, 0.25), (0.45, -0.25), (-0.45, -0.25), (-0.45, 0.25)])


def walls(*polylines):
    return np.concatenate([resample(np.array(line, float), 0.02) for line in polylines])


CORNER = walls([(-2, -0.5), (0.5, -0.5), (0.5, 3)], [(-2, 0.5), (-0.5, 0.5), (-0.5, 3)])


def arbiter_of(robot):
    return Arbiter(robot, GuardSettings(), TrackerSettings(), 1.4)


def intent_to(place, pose, speed=0.4, **rest):
    return Intent(canonicalise(pose.to_body(np.array([place], float)))[None], speed, **rest)


def drive(robot, obstacles, pose, intent_at, seconds, movers_at=lambda _: ()):
    """Yields the time, the pose and the plan, at 10 Hz."""
    arbiter, tracker = arbiter_of(robot), Tracker(robot)
    for time in np.arange(0, seconds, 0.1):
        local_map = local_map_of(obstacles, pose=pose, stamp=time, movers=movers_at(time))
        plan = arbiter.plan(local_map, intent_at(pose))
        command = tracker.command(plan, pose, time)
        pose = pose.advanced(0.1 * command.linear, 0.1 * command.angular)
        yield time, pose, plan


def test_whatever_the_search_finds_passes_the_sweep(rng):
    arrived = 0
    for _ in range(60):
        robot, pose = any_robot(rng), Pose(yaw=rng.uniform(-3, 3))
        things = rng.uniform(-2, 2, (rng.integers(3, 14), 2))
        things = things[np.linalg.norm(things, axis=1) > robot.outline.outer_radius + 0.05]
        sweeper = Sweeper(local_map_of(things, pose=pose), robot.outline, 0.05)
        target = 1.8 * unit_vector(rng.uniform(-3, 3))
        way = Search(sweeper, toward(target)).way()
        assert len(way) == 1 or sweeper.along(way).is_clear
        arrived += math.dist(way[-1], target) < 0.3
    assert arrived > 45


def test_on_open_floor_the_search_goes_nearly_straight(rng):
    for bearing in rng.uniform(-math.pi, math.pi, 20):
        target = 1.8 * unit_vector(bearing)
        way = Search(Sweeper(local_map_of(), Robot().outline, 0.05), toward(target)).way()
        assert math.dist(way[-1], target) < 0.08
        assert arc_lengths(way)[-1] < 1.8 * 1.1


def test_the_search_goes_round_floor_that_is_too_near_to_be_seen():
    local_map = local_map_of(is_unseen=lambda cells: np.abs(cells - (0.5, 0)).max(axis=-1) < 0.1)
    sweeper = Sweeper(local_map, Robot().outline, 0.05)
    sweep = sweeper.along(Search(sweeper, toward(np.array([1.8, 0]))).way())
    assert sweep.safe_length == sweep.length > 1.8


def test_a_way_off_along_a_narrow_strip_is_not_lost_from_one_frame_to_the_next():
    strip, hindsight = Pose(yaw=0.5), Hindsight()
    for along in np.arange(0.05, 0.4, 0.025):
        pose = strip.advanced(along, 0)
        local_map = local_map_of(
            is_unseen=lambda at: abs(strip.to_body(at)[..., 1]) > 0.23, pose=pose
        )
        sweeper = Sweeper(local_map, Robot(radius=0.2).outline, 0.05)
        intent, ends = intent_to((0, -2), pose), among(lambda places: places[:, 0] > 0.8)
        way = Scene(sweeper, intent, GuardSettings(), 1.4, ProgressClock(), hindsight, ends).way
        assert way.polyline[-1, 0] > 0.75


@pytest.mark.parametrize("obstacles", [[], [(1.2, -0.3)]])
def test_a_taught_line_is_lifted_only_where_it_lacks_room(obstacles):
    lifted = np.linspace((0, 0), (1.8, 0.4 if obstacles else 0.05), 25)
    line = np.array([(0, 0), (1.8, 0)])
    intent = intent_to(line[-1], Pose(), line=line, lift=lambda _: [lifted])
    path = arbiter_of(Robot()).plan(local_map_of(obstacles), intent).path
    assert path[-1] == pytest.approx((lifted if obstacles else line)[-1])


def test_it_keeps_to_a_taught_curve():
    angles = np.linspace(-math.pi / 2, math.pi, 200)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])

    def along_it(pose):
        nearest = np.linalg.norm(circle - pose.position, axis=1).argmin()
        line = np.vstack([pose.position, circle[nearest + 21 : nearest + 72 : 7]])
        return intent_to(line[-1], pose, line=line)

    poses = np.array([pose for _, pose, _ in drive(Robot(), [], Pose(0, -1), along_it, 7)])
    assert poses[-1, 1] > 0.5
    assert np.abs(np.linalg.norm(poses[:, :2], axis=1) - 1).max() < 0.04


@pytest.mark.parametrize("is_told", [True, False])
def test_a_manoeuvre_does_not_outlive_its_goal(is_told):
    arbiter, pose = arbiter_of(LONG), Pose(-0.15, 0.1, 0.4)
    plan = arbiter.plan(local_map_of(CORNER, pose=pose), intent_to((0, 1.8), pose))
    assert plan.mode != Mode.STOP
    if is_told:
        arbiter.cancel()
    plan = arbiter.plan(local_map_of(stamp=9), intent_to((0, -1.8), Pose()))
    assert plan.mode == Mode.TURN
    assert plan.heading == pytest.approx(-math.pi / 2)


def test_a_long_robot_peels_off_a_wall_to_turn_round():
    wall, start = walls([(-4, 0.3), (4, 0.3)]), Pose(-1.5)
    for _, pose, _ in drive(LONG, wall, start, lambda at: intent_to((-9, -1), at), 40):
        assert Sweeper(local_map_of(wall, pose=pose), LONG.outline, 0.05).present_gap > 0.02
        if math.cos(pose.yaw) < -0.8:
            return
    pytest.fail(f"it never turned round, and stands at {pose}")


def test_a_pause_is_no_lack_of_progress():
    arbiter = arbiter_of(Robot())
    plans = [arbiter.plan(local_map_of(stamp=t), intent_to((5, 0), Pose())) for t in range(15)]
    assert plans[-1].reason is Status.DRIVING


def test_it_waits_well_short_of_a_shut_door():
    corridor = walls([(-2, -0.6), (1.5, -0.6), (1.5, 0.6), (-2, 0.6)])

    def through_it(pose):
        return intent_to((5, 0), pose, line=np.array([pose.position, (pose.x + 1.7, 0)]))

    steps = list(drive(Robot(), corridor, Pose(-0.5), through_it, 15))
    assert 0.4 < max(pose.x for _, pose, _ in steps) < 1.5 - 0.65
    assert Status.BLOCKED in {plan.reason for *_, plan in steps}


@pytest.mark.parametrize("speed", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("meeting", [0.8, 1.2])
def test_someone_who_crosses_is_avoided_at_whatever_speed_it_may_drive(speed, meeting):
    def walker_at(time):
        return (
            Mover(np.array([meeting * 4 * speed, 1.3 * (4 - time)]), np.array([0, -1.3]), 0.25),
        )

    steps = drive(
        Robot(radius=0.2), [], Pose(-0.4), lambda at: intent_to((9, 0), at, speed), 9, walker_at
    )
    for time, pose, plan in steps:
        assert math.dist(pose.position, walker_at(time)[0].position) > 0.45
        assert plan.mode != Mode.DRIVE or plan.max_speed <= speed
    assert pose.x > 3 * speed - 0.4
