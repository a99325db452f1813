import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pathlift_core import DoubleSphereCamera, EquirectangularCamera, Mount, PinholeCamera, Robot
from pathlift_core.geometry.conversions import attitude_from
from pathlift_core.geometry.paths import canonicalise, from_origin, progress_along
from pathlift_core.geometry.pose_history import PoseHistory
from pathlift_core.geometry.poses import Pose, rotate

CAMERAS = [
    PinholeCamera(width=64, height=48, fx=61, fy=58, cx=30.2, cy=25.1),
    DoubleSphereCamera(width=64, height=64, fx=20, fy=20, cx=31.9, cy=32.1, xi=-0.17, alpha=0.59),
    EquirectangularCamera(width=64, height=32),
]


@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: type(camera).__name__)
def test_projection_inverts_unprojection(camera, rng):
    pixels = rng.uniform(0, (camera.width - 1, camera.height - 1), (500, 2))
    rays = camera.unproject(pixels)
    assert np.linalg.norm(rays, axis=1) == pytest.approx(1)
    assert camera.project(rays * rng.uniform(0.1, 20, (500, 1))) == pytest.approx(pixels, abs=1e-6)


def test_a_pinhole_sees_nothing_behind_it():
    assert np.isnan(CAMERAS[0].project(np.array([0.1, 0.1, -1.0]))).all()


@pytest.mark.parametrize("change", [{"fx": 0}, {"fy": math.nan}, {"width": 0}, {"focal": 1}])
def test_a_bad_calibration_names_its_field(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        PinholeCamera(**{**CAMERAS[0].model_dump(), **change})


def test_mount_follows_rep_103():
    ahead, right = np.array([0.0, 0, 1]), np.array([1.0, 0, 0])
    assert Mount(z=1).to_body(ahead + right) == pytest.approx([1, -1, 1])
    assert Mount(z=1, pitch=math.pi / 4).to_body(math.sqrt(2) * ahead) == pytest.approx([1, 0, 0])
    assert Mount(z=1, roll=math.pi / 2).to_body(right) == pytest.approx([0, 0, 0])
    assert Mount(z=1, yaw=math.pi / 2).to_body(ahead) == pytest.approx([0, 1, 1])


def test_mount_agrees_with_scipy_and_inverts(rng):
    level = Mount(z=1).rotation
    for roll, pitch, yaw in rng.uniform(-1.5, 1.5, (50, 3)):
        mount = Mount(z=0.5, x=0.1, roll=roll, pitch=pitch, yaw=yaw)
        expected = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix() @ level
        assert mount.rotation == pytest.approx(expected)
        recovered = Mount.from_optical_pose(mount.rotation, (0.1, 0, 0.5))
        assert dict(recovered) == pytest.approx(dict(mount))


def test_canonical_form_ignores_scale_and_turns_with_the_prior(rng):
    for _ in range(100):
        prior = (rng.normal(0, 0.3, (rng.integers(1, 12), 2)) + np.array([1, 0])).cumsum(axis=0)
        canonical, angle = canonicalise(prior), rng.uniform(-3, 3)
        assert canonical.shape == (24, 2)
        assert canonical[-1] == pytest.approx(prior[-1] / np.linalg.norm(prior[-1]))
        assert canonicalise(prior * 10.0 ** rng.uniform(-200, 200)) == pytest.approx(canonical)
        assert canonicalise(rotate(prior, angle)) == pytest.approx(rotate(canonical, angle))


def test_canonical_waypoints_are_evenly_spaced():
    canonical = canonicalise(np.array([[0.0, 0], [0.1, 0], [0.1, 0], [5, 0]]))
    assert np.diff(from_origin(canonical)[:, 0]) == pytest.approx(1 / 24)


def test_a_prior_that_ends_where_it_began_keeps_its_outward_half():
    assert canonicalise(np.array([[0.0, 1], [0, 2], [0, 0]]))[-1] == pytest.approx([0, 1])


@pytest.mark.parametrize("prior", [np.zeros((3, 2)), np.empty((0, 2)), np.full((3, 2), np.nan)])
def test_a_prior_without_direction_is_refused(prior):
    with pytest.raises(ValueError, match="no direction"):
        canonicalise(prior)


def test_progress_along_a_corner():
    corner = np.array([[0.0, 0], [2, 0], [2, 2]])
    progress = [progress_along(corner, np.array(p)) for p in ([-1, 0], [1, 0.2], [2.5, 1], [2, 9])]
    assert progress == pytest.approx([0, 1, 3, 4])


def test_poses_invert_and_drive_arcs(rng):
    for values in rng.normal(0, 3, (20, 3)):
        pose, points = Pose(*values), rng.normal(0, 3, (5, 2))
        assert pose.to_body(pose.to_world(points)) == pytest.approx(points)
    assert Pose().advanced(math.pi / 2, math.pi / 2) == pytest.approx((1, 1, math.pi / 2))


def test_pose_history_interpolates_across_the_wrap_and_never_extrapolates():
    history = PoseHistory()
    history.add(10.0, Pose(0, 0, 3.0))
    history.add(11.0, Pose(1, 0, -3.0))
    assert history.at(10.25) == pytest.approx((0.25, 0, 3.0 + (math.tau - 6) / 4))
    assert history.at(9.9) is None
    assert history.at(11.1) is None
    history.add(1.0, Pose(7, 0, 0))  # A bag has started again.
    assert history.latest() == (1.0, Pose(7, 0, 0))


def test_robot_brakes_harder_than_it_accelerates():
    robot = Robot(acceleration=0.5, braking=1.0, turn_acceleration=2.0)
    assert robot.reachable((0.2, 0), (9, 9), 0.1) == pytest.approx((0.25, 0.2))
    assert robot.reachable((0.2, 0), (0, 0), 0.1) == pytest.approx((0.1, 0))
    assert robot.reachable((0.2, 0), (9, -9), 10) == (robot.max_speed, -robot.max_turn_rate)


def test_an_attitude_is_read_whatever_the_heading_and_is_unknown_for_planar_odometry(rng):
    def turn(*angles):
        return SimpleNamespace(
            **dict(zip("xyzw", Rotation.from_euler("xyz", angles).as_quat(), strict=True))
        )

    for roll, pitch, yaw in rng.uniform(-1, 1, (20, 3)) * (0.3, 0.3, 3):
        assert attitude_from(turn(roll, pitch, yaw)) == pytest.approx((roll, pitch))
        assert attitude_from(turn(0, 0, yaw)) is None
