import math

import messages
import numpy as np
import pytest
from scenes import CAMERA, ORIGIN, ROBOT, STRAIGHT, block, frame_of, wall, world_of

from pathlift_core import Mount, Pilot, PlanarScan, Status
from pathlift_core.depth import from_points
from pathlift_core.depth.decoding import cloud_from
from pathlift_core.depth.lidar import Cloud, LidarSettings, Projector
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.replay.sources import point_layout
from pathlift_core.sim.sensors import Lidar, Livox

LEVEL, SPINNING = Mount(z=0.4), Lidar()


def decoded(message):
    return cloud_from(message, point_layout(message), 100.0)


def scan(*things, sensor=SPINNING, mount=LEVEL, pose=ORIGIN, seed=0):
    """In the body frame."""
    return mount.to_body(sensor.scan(world_of(*things), pose, mount, np.random.default_rng(seed)))


@pytest.mark.parametrize("driver", messages.LAYOUTS)
@pytest.mark.parametrize(("rows", "order"), [(1, "<"), (4, "<"), (4, ">")])
def test_each_drivers_points_and_times_are_read(driver, rows, order, rng):
    """common_interfaces#197 (padding) and kiss-icp#157 (the time field's type)."""
    points, delays = rng.normal(size=(40, 3)), np.linspace(0, 0.1, 40)
    points[-3:] = [[np.nan] * 3, [0] * 3, [np.inf, 1, 1]]
    cloud = decoded(messages.cloud(points, driver, delays=delays, rows=rows, order=order))
    assert cloud.points == pytest.approx(points[:-3], abs=1e-6)
    assert cloud.times == pytest.approx(100 + delays[:-3], abs=1e-5)


def test_a_malformed_cloud_names_the_cause():
    cut, flat, late = (messages.cloud(np.ones((4, 3)), "velodyne", delays=d) for d in (0, 0, 50))
    cut.data, flat.fields = cut.data[:-1], flat.fields[:2]
    for message, cause in (
        (cut, "bytes of data"),
        (flat, "needs x, y and z"),
        (late, "field time"),
    ):
        with pytest.raises(ValueError, match=cause):
            decoded(message)


@pytest.mark.parametrize("projection", ["pinhole", "double_sphere", "equirectangular"])
@pytest.mark.parametrize("sensor", [Lidar(), Livox()], ids=["16 beams", "livox"])
def test_a_wall_ahead_is_placed_and_one_behind_is_not(projection, sensor):
    camera = LidarSettings(projection=projection, field_of_view=2).camera()
    frame = Projector(camera).frame(scan(wall(2), wall(-1), sensor=sensor), 0, ORIGIN, LEVEL)
    x, _, z = frame.points().T
    assert len(x) > 500
    assert np.abs(x[z > 0.1] - 2).max() < 0.13


def test_background_does_not_show_through_a_nearer_object():
    things, camera = (block(1.5, 0, 0.1, 0.8, top=0.7), wall(5)), CAMERA
    points = scan(*things, mount=Mount(y=0.5, z=0.5))  # The LiDAR sees behind the block.
    depth = from_points(points, np.linalg.inv(LEVEL.matrix), camera)
    on_block = depth[50:70, 64:96]
    assert np.isfinite(on_block).mean() > 0.2
    assert np.nanmax(on_block) < 1.7
    assert np.nanmax(depth) > 4.9


def test_motion_during_a_sweep_and_the_robots_body_are_taken_out():
    def pose_at(time):
        return Pose(0.5 * time, 0, time)

    times, post = np.linspace(0, 0.1, 11), np.array([2.0, 1.0])
    seen = [[*pose_at(time).to_body(post), 0] for time in times]
    cloud = Cloud(np.array([*seen, [0.1, 0, 0.2]]), np.append(times, 0.05))
    points, stamp, pose = cloud.at_its_end(LEVEL.scanner_matrix, ROBOT.outline, pose_at)
    assert (stamp, len(points)) == (0.1, 11)
    assert pose.to_world(points[:, :2]) == pytest.approx(np.tile(post, (11, 1)), abs=0.002)


def test_sparse_scans_accumulate_where_they_were_seen():
    projector, counts = Projector(CAMERA, scans=3), []
    for tick in range(3):
        pose = Pose(0.2 * tick, 0, 0.1 * tick)
        points = scan(wall(2), sensor=Livox(), pose=pose, seed=tick)
        points = projector.frame(points, 0.1 * tick, pose, LEVEL).points()
        counts.append(len(points))
    assert counts[-1] > 2 * counts[0]
    assert pose.to_world(points[points[:, 2] > 0.1, :2])[:, 0] == pytest.approx(2, abs=0.12)


def test_a_low_box_is_remembered_when_the_beams_pass_over_it():
    memory, box = ObstacleMemory(ROBOT), block(2.2, 0, 0.4, 0.4, top=0.25)
    projector = Projector(LidarSettings().camera())
    for tick, x in enumerate(np.arange(0, 1.6, 0.05)):
        points = scan(box, wall(4), sensor=Livox(), pose=Pose(x), seed=tick)
        around = memory.update(projector.frame(points, tick / 8, Pose(x), LEVEL), Pose(x))
    assert around.obstacles.at(np.array([[2.0, 0], [2.2, 0], [2.35, 0]])).max() < 0.06


def test_a_planar_scan_blocks_what_the_camera_misses_until_it_sees_through(lifter):
    pilot, angles = Pilot(ROBOT, lifter), np.radians(np.arange(-180, 180, 0.5))

    def step_after(ranges, stamp):
        scan = PlanarScan(np.full(720, ranges), -math.pi, math.pi / 360, Mount(z=0.2), stamp, 8.0)
        pilot.remember(scan.ends(), (0, 0, 0.2), ORIGIN)
        return pilot.step(STRAIGHT, frame_of(wall(4), stamp=stamp), ORIGIN)

    assert step_after(0.45, 0).status == Status.BLOCKED
    one_ray_behind = np.where(angles == angles[0], 0.45, np.nan)
    assert step_after(one_ray_behind, 0.25).status == Status.BLOCKED
    assert step_after(np.inf, 0.5).linear > 0
