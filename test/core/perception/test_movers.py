import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import FAULTS, ROBOT, STRAIGHT, block, frame_of, scan_of, wall, world_of

from pathlift_core import DepthFrame, GuardSettings, Pilot, Status
from pathlift_core.bench.methods import FixedScale
from pathlift_core.geometry.poses import Pose, bearing_of, rotate, unit_vector
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.sim.surface import cylinder

STAMPS = np.arange(8) / 10


def person(place):
    return cylinder(Pose(*place), 0.44, 0, 1.7)


def noisy(frame, rng):
    return DepthFrame(FAULTS.apply(frame.depth, rng), frame.camera, frame.mount, frame.stamp)


@pytest.mark.parametrize("velocity", [(-1.3, 0), (0, -1.3), (0.8, 0.5), (0.3, 0)])
def test_a_walker_gets_their_velocity_and_leaves_no_trail(rng, velocity):
    memory = ObstacleMemory(ROBOT)
    for stamp in STAMPS:
        pose = Pose(0.4 * stamp, 0, 0.3 * stamp)
        place = (2.5, 0.4) + stamp * np.array(velocity)
        frame = frame_of(person(place), wall(5.8), pose=pose, stamp=stamp)
        local_map = memory.update(noisy(frame, rng), pose)
    (mover,) = local_map.movers
    assert mover.velocity == pytest.approx(velocity, abs=0.12)
    assert mover.position == pytest.approx(place, abs=0.1)
    assert len(memory.places) == 0


def test_a_walker_is_tracked_in_a_hall_whose_walls_are_out_of_range(rng):
    memory = ObstacleMemory(ROBOT)
    velocity = np.array([-0.6, 1.1])
    for stamp in STAMPS:
        pose = Pose(0.4 * stamp)
        frame = frame_of(person((3.0, 0.0) + stamp * velocity), pose=pose, stamp=stamp)
        local_map = memory.update(noisy(frame, rng), pose)
    (mover,) = local_map.movers
    assert mover.velocity == pytest.approx(velocity, abs=0.15)


@pytest.mark.parametrize("far_wall", [4.5, 45])
def test_noise_and_turning_set_nothing_moving(rng, far_wall):
    memory = ObstacleMemory(ROBOT)
    posts = [block(x, y, 0.2, 0.2, top=1.5) for x, y in rng.uniform((1.2, -3), (4, 3), (12, 2))]
    for stamp in np.arange(40) / 10:
        pose = Pose(0.1 * stamp, 0, np.sin(1.2 * stamp))
        frame = frame_of(*posts, wall(far_wall), pose=pose, stamp=stamp)
        odometry = pose._replace(yaw=1.03 * pose.yaw + rng.normal(0, 0.003))
        assert memory.update(noisy(frame, rng), odometry).movers == ()


@pytest.mark.parametrize(("side", "sign"), [("right", -1), ("left", 1)])
def test_it_keeps_to_its_side_for_someone_who_comes_head_on(side, sign):
    pilot = Pilot(ROBOT, FixedScale(1.8), guard=GuardSettings(keep_side=side))
    pilot.step(STRAIGHT, frame_of(wall(7.5), stamp=-3), Pose())
    for stamp in STAMPS:
        pose = Pose(1.2 + 0.4 * stamp)
        frame = frame_of(person((6.5 - 1.3 * stamp, 0)), wall(7.5), pose=pose, stamp=stamp)
        step = pilot.step(STRAIGHT, frame, pose)
    assert step.code is Status.YIELDING
    assert sign * bearing_of(step.path[-1] - step.path[-2]) > 0.7


def test_someone_who_steps_in_at_the_edge_of_the_view_counts_at_once():
    memory = ObstacleMemory(ROBOT)
    for x in np.arange(0, 1.5, 0.1):
        memory.update(frame_of(wall(7.5), pose=Pose(x), stamp=x), Pose(x))
    frame = frame_of(person((2.3, 1.0)), wall(7.5), pose=Pose(1.5), stamp=1.5)
    (mover,) = memory.update(frame, Pose(1.5)).movers
    assert mover.position == pytest.approx((2.3, 1.0), abs=0.25)
    assert (mover.velocity < -0.5).all()
    assert not memory.update(replace(frame, stamp=1.6), Pose(1.5)).movers  # They stand.


def test_someone_who_stays_at_the_edge_of_the_view_lies_within_their_disc():
    memory = ObstacleMemory(ROBOT)
    for x in np.arange(0, 1.5, 0.1):
        memory.update(frame_of(wall(7.5), pose=Pose(x), stamp=x), Pose(x))
    velocity = np.array([-0.6, -1.1])
    for stamp in STAMPS[:6]:
        pose, place = Pose(1.5 + 0.4 * stamp), (2.8, 1.55) + stamp * velocity
        frame = frame_of(person(place), wall(7.5), pose=pose, stamp=1.5 + stamp)
        (mover,) = memory.update(frame, pose).movers
        assert np.linalg.norm(mover.position - place) + 0.22 < mover.radius
    assert mover.velocity == pytest.approx(velocity, abs=0.2)


@pytest.mark.parametrize("drift", [0.0, 0.1, 0.2])
def test_someone_who_stands_is_not_forgotten_as_they_slide_out_of_view(rng, drift):
    """The robot steers round them, on wheels that overstate its speed by `drift`."""
    memory = ObstacleMemory(ROBOT)
    place = np.array([0.58, -0.32])
    pose = wheels = Pose()
    for stamp in np.arange(9) / 4:
        frame = frame_of(person(place), wall(3), pose=pose, stamp=stamp)
        assert not memory.update(noisy(frame, rng), wheels).movers
        gaps = np.linalg.norm(wheels.to_body(memory.places) - pose.to_body(place), axis=1)
        assert gaps.min() < 0.3
        pose, wheels = pose.advanced(0.045, 0.06), wheels.advanced(0.045 * (1 + drift), 0.075)


@pytest.mark.parametrize("speed", [0.3, 0.6])
def test_someone_who_halts_at_the_edge_of_the_view_is_not_taken_to_walk_on(rng, speed):
    memory = ObstacleMemory(ROBOT)
    end, way = np.array([0.65, -0.35]), np.array([0.8, 0.6])
    for stamp in np.arange(-2.5, 2, 0.25):
        place = end + way * speed * max(-stamp, 0)
        frame = noisy(frame_of(person(place), wall(4), stamp=stamp + 3), rng)
        movers = memory.update(frame, Pose()).movers
        assert movers or not -1 < stamp <= 0
        assert stamp < 0 or all(math.dist(one.position, place) < 0.1 for one in movers)
    assert not movers
    assert np.linalg.norm(memory.places - end, axis=1).min() < 0.3


def test_a_thin_leg_on_seen_floor_hides_nobody():
    memory = ObstacleMemory(ROBOT)
    memory.update(frame_of(wall(7.5), stamp=0), Pose())
    frame = frame_of(block(1.5, 0, 0.04, 0.04, top=1), wall(7.5), stamp=1)
    places = memory.update(frame, Pose()).places
    assert 1.4 < places[:, 0].min() <= places[:, 0].max() < 1.6


def legs(place, velocity, stamp):
    """Each foot stands for half of a 1 s stride, and swings for the other half."""
    along = np.array(velocity)
    side = 0.1 * np.array([-along[1], along[0]]) / np.linalg.norm(along)
    swing = along * (abs(stamp % 1 - 0.5) - 0.25) * 0.8
    return [cylinder(Pose(*(place + sign * (swing + side))), 0.12, 0, 0.8) for sign in (1, -1)]


@pytest.mark.parametrize("shape", [legs, lambda place, *_: [person(place)]])
def test_a_scanner_tracks_walkers_all_round_though_the_wheels_lag(rng, shape):
    room = [wall(5), wall(-5), block(0, 5, 10, 0.1), block(1, 1, 0.05, 0.05), block(-1, 2.5)]
    delays, errors = [], []
    for bearing in np.arange(0, 6.3, 0.8):
        memory, seen_at = ObstacleMemory(ROBOT), []
        velocity = -1.3 * unit_vector(bearing + rng.uniform(-1, 1))
        for stamp in np.arange(12) / 10:
            pose, odometry = (Pose(0.4 * t, 0, 0.3 * np.sin(3 * t)) for t in (stamp, stamp - 0.1))
            place = 3.5 * unit_vector(bearing) + stamp * velocity
            scan = scan_of(world_of(*room, *shape(place, velocity, stamp)), pose, stamp=stamp)
            scan = replace(scan, ranges=scan.ranges + rng.normal(0, 0.01, 360))
            for mover in memory.update(scan, odometry).movers:
                assert odometry.to_body(mover.position) == pytest.approx(
                    pose.to_body(place), abs=0.3
                )
                errors.append(rotate(mover.velocity, pose.yaw - odometry.yaw) - velocity)
                seen_at.append(stamp)
        delays.append(seen_at[0])
    assert np.median(delays) <= 0.3
    assert np.quantile(np.linalg.norm(errors, axis=1), 0.9) < 0.3


def test_a_camera_and_a_scanner_share_one_track_that_outlasts_the_cameras_view():
    memory = ObstacleMemory(ROBOT)
    for stamp in np.arange(1, 24) / 10:
        things = person((2.5 - 1.3 * stamp, 0.9)), wall(5.8)
        scan = scan_of(world_of(*things), stamp=stamp)
        local_map = memory.update({"camera": frame_of(*things, stamp=stamp), "scan": scan}, Pose())
        if stamp > 0.35:
            (mover,) = local_map.movers
            assert mover.velocity == pytest.approx((-1.3, 0), abs=0.15)
            assert len(local_map.places) == 0
