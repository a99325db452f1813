"""A planar LiDAR's sweep: its geometry, its message, and driving by it alone."""

import math
from dataclasses import replace

import messages
import numpy as np
import pytest
from scenes import ORIGIN, ROBOT, SCANNER, STRAIGHT, block, scan_of, wall, world_of

from pathlift_core import Mount, Pilot, PlanarScan, Status
from pathlift_core.depth.decoding import scan_from
from pathlift_core.depth.scan_view import depth_view
from pathlift_core.depth.sensor_order import SensorOrder
from pathlift_core.geometry.mount import rigid, rotation_about
from pathlift_core.geometry.poses import Pose

HALF = np.array([3.0, 2.0])  # m, of a room about the origin


def any_scanner(rng):
    """Upright or upside down, facing any way, and sweeping either way."""
    x, y = rng.uniform(-0.3, 0.3, 2)
    mount = Mount(x=x, y=y, z=0.2, roll=rng.choice([0, math.pi]), yaw=rng.uniform(-3.14, 3.14))
    step = rng.choice([-1, 1]) * rng.uniform(math.pi, math.tau) / 720
    return PlanarScan(np.ones(720), rng.uniform(-3, 3), step, mount, stamp=10.0)


def in_the_room(scan, velocity=ORIGIN):
    """Each beam is cast from where the robot is at its time. It is at the origin at 10 s."""
    mount, ranges = scan.mount, []
    for beam, angle in enumerate(scan.angles):
        time = scan.stamp + beam * scan.time_increment - 10
        pose = ORIGIN.advanced(velocity.x * time, velocity.yaw * time)
        x, y, yaw = pose.compose(Pose(mount.x, mount.y, mount.yaw + angle * math.cos(mount.roll)))
        way = np.array([math.cos(yaw), math.sin(yaw)])
        ranges.append(((np.sign(way) * HALF - (x, y)) / way).min())
    return replace(scan, ranges=ranges)


def off_the_walls(points):
    return np.abs((np.abs(points[:, :2]) - HALF).max(axis=1))


@pytest.mark.parametrize("seed", range(12))
def test_any_scanners_returns_lie_on_the_walls_also_through_its_message(seed):
    scan = in_the_room(any_scanner(np.random.default_rng(seed)))
    read = scan_from(messages.laser_scan(scan), scan.mount.scanner_matrix, 10.0)
    for points in (scan.points(), read.points()):
        assert off_the_walls(points).max() < 1e-5
        assert points[:, 2] == pytest.approx(0.2)


@pytest.mark.parametrize("seed", range(12))
def test_steadying_takes_the_robots_motion_and_the_lag_out(seed):
    rng = np.random.default_rng(seed)
    velocity = Pose(rng.uniform(0.3, 1), 0, rng.choice([-1, 1]) * rng.uniform(0.5, 1.5))
    timing = {"stamp": 10 - rng.uniform(0, 0.2), "time_increment": rng.uniform(0.1, 0.2) / 720}
    scan = in_the_room(replace(any_scanner(rng), **timing), velocity)
    steady = scan.steadied(velocity, 10.0)
    errors = off_the_walls(steady.points())
    assert (steady.stamp, steady.time_increment) == (10, 0)
    assert np.isfinite(errors).mean() > 0.8
    assert np.nanmax(errors) < 0.02 < 0.1 < off_the_walls(scan.points()).max()

    def pose_at(time):
        return ORIGIN.advanced(velocity.x * (time - 10), velocity.yaw * (time - 10))

    ended = scan.at_its_end(pose_at)
    assert ended.stamp == pytest.approx(scan.stamp + 719 * scan.time_increment)
    assert np.nanmax(off_the_walls(pose_at(ended.stamp).to_world(ended.points()[:, :2]))) < 0.02


def test_steadying_keeps_edges_misses_bad_readings_and_what_is_too_near():
    ranges = np.repeat([1, 4, np.inf, np.nan, -np.inf, 2], 60)
    scan = PlanarScan(ranges, 0, math.radians(1), Mount(z=0.2), range_max=8, range_min=0.1)
    steady = scan.steadied(Pose(yaw=math.radians(10.2)), 1.0)
    assert steady.ranges[:350] == pytest.approx(ranges[10:], nan_ok=True)


def test_only_ranges_within_the_limits_are_returns():
    ranges = [1, 0, -1, 0.05, np.nan, -np.inf, np.inf, 8, 9]
    scan = PlanarScan(ranges, 0, 0.1, Mount(z=0.2), range_max=8, range_min=0.1)
    assert np.flatnonzero(np.isfinite(scan.readings())).tolist() == [0]
    ends = np.linalg.norm(scan.ends()[:, :2], axis=1).clip(max=100)
    assert ends == pytest.approx([1, *[np.nan] * 4, 0.1, 100, 100, 100], nan_ok=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ranges": [1.0]}, "2 to 20000 ranges"),
        ({"ranges": np.ones((4, 4))}, "ranges"),
        ({"angle_increment": 1.0}, "radians"),
        ({"angle_increment": 0.0}, "radians"),
        ({"angle_min": math.nan}, "angle_min"),
        ({"mount": (0, 0, 0.2)}, "must be a Mount"),
        ({"range_max": 0.0}, "range_max"),
        ({"time_increment": 0.1}, "time_increment"),
    ],
)
def test_a_malformed_scan_is_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        replace(PlanarScan(np.ones(180), 0, 0.01, SCANNER), **change)


def test_a_message_may_be_turned_over_by_pitch_lie_on_the_floor_and_state_no_limit():
    message = messages.laser_scan(PlanarScan([1, 50], 0, math.pi / 2, SCANNER))
    message.range_max = 0.0
    points = scan_from(message, rigid(rotation_about(1, math.pi), (0, 0, 0)), 0).points()
    assert points[:, :2] == pytest.approx(np.array([[-1, 0], [0, 50]]), abs=1e-6)
    message.ranges[:] = np.nan
    with pytest.raises(ValueError, match="no valid range"):
        scan_from(message, SCANNER.scanner_matrix, 0)


def drive(things, spoil=lambda ranges: ranges, **scanner):
    """Toward (4, 0) for 20 s, by the scanner alone. Returns the poses and the last step."""
    world, pilot, poses = world_of(*things), Pilot(ROBOT), [ORIGIN]
    for stamp in np.arange(1, 21, 0.2):
        scan = scan_of(world, poses[-1], stamp=stamp, **scanner)
        frame = replace(scan, ranges=spoil(scan.ranges))
        step = pilot.step(poses[-1].to_body(np.array([[5.0, 0]])), frame, poses[-1])
        poses.append(poses[-1].advanced(0.2 * step.linear, 0.2 * step.angular))
        if poses[-1].x > 4:
            break
    return np.array(poses), step


@pytest.mark.parametrize(
    "scanner",
    [
        {"range_max": 3.5},
        {"mount": Mount(x=-0.1, z=0.3, roll=math.pi, yaw=math.pi), "span": -math.tau},
    ],
)
def test_a_scanner_alone_drives_past_a_thin_post_and_through_a_door(scanner, rng):
    def spoil(ranges):
        return np.where(rng.random(360) < 0.03, np.nan, ranges + rng.normal(0, 0.01, 360))

    door = [block(3.2, side * 3.5, 0.1, 6, top=2) for side in (-1, 1)]
    poses, _ = drive([block(1.5, 0, 0.04, 0.04), *door], spoil, **scanner)
    assert poses[-1, 0] > 4
    corners = np.array([(1.5, 0), (3.15, 0.5), (3.15, -0.5), (3.25, 0.5), (3.25, -0.5)])
    assert np.linalg.norm(poses[:, None, :2] - corners, axis=-1).min() > ROBOT.radius + 0.03


def test_it_stops_at_a_wall_even_one_that_gives_only_bad_readings():
    poses, _ = drive([wall(2)])
    assert 0.5 < poses[:, 0].max() < 2 - ROBOT.radius
    poses, _ = drive([wall(2)], lambda ranges: np.where(ranges < 2.5, np.nan, ranges))
    assert poses[:, 0].max() < 2 - ROBOT.radius
    blind = replace(scan_of(world_of()), ranges=np.full(360, np.nan))
    assert Pilot(ROBOT).step(STRAIGHT, blind, ORIGIN).status == Status.NO_DEPTH


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        (Mount(z=0.2, yaw=math.pi), "each side of ahead"),
        (Mount(z=0.2, yaw=1.5), "each side of ahead"),
        (Mount(z=0.2, pitch=-0.2), "level"),
    ],
)
def test_a_scanner_that_cannot_guard_the_way_ahead_gives_no_view(mount, cause):
    scan = scan_of(world_of(wall(2)), mount=mount, span=math.pi)
    with pytest.raises(ValueError, match=cause):
        depth_view(scan, ROBOT)
    assert Pilot(ROBOT).step(STRAIGHT, scan, ORIGIN).code is Status.INPUT_BAD


def test_a_sensor_leads_only_while_those_before_it_are_silent():
    order, leaders = SensorOrder("ab"), ""
    for tick, stamp in enumerate([*np.arange(10) / 4, 60]):
        for sensor in "b" if 2 <= tick < 7 else "ba":
            if order.leads(sensor, stamp):
                order.used(sensor)
                leaders += sensor
        leaders += " "
    assert leaders == "a a    b b ba a a a "
