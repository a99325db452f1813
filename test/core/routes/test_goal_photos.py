import math

import cv2
import numpy as np
import pytest
from loop_scene import HALL, simulation_at, teach

from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.routes import RouteMap
from pathlift_core.routes.mission.goal_lookup import find_image
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.sensing.resection import Sightings, resect
from pathlift_core.sim.sensors import render_rgb


@pytest.fixture(scope="module")
def route(taught_loop):
    return RouteMap.load(taught_loop.folder)


def photo(pose, height, degrees, pitch):
    camera = PinholeCamera.from_fov(400, 300, math.radians(degrees))
    return render_rgb(HALL, pose, camera, Mount(z=height, pitch=pitch), np.random.default_rng(0))


@pytest.mark.parametrize(("height", "degrees", "pitch"), [(0.4, 55, 0), (1.4, 80, 0.3)])
def test_the_goal_is_where_another_camera_stood(route, taught_loop, height, degrees, pitch):
    taken = Pose(1.7, 0.2, -0.1)
    target = find_image(route, photo(taken, height, degrees, pitch))
    goal = taught_loop.keyframes[target.keyframe].compose(target.offset)
    assert math.dist(goal.position, taken.position) < 0.2
    assert abs(wrap_angle(goal.yaw - taken.yaw)) < 0.1


def test_a_photo_from_beyond_the_taught_way_is_refused(tmp_path):
    teach(tmp_path, [(2.0, 0), (3.6, 0)], {})
    with pytest.raises(ValueError, match=r"taken 1\.\d m from the taught way"):
        find_image(RouteMap.load(tmp_path), simulation_at((0.8, 0, 0)).observe().image)


@pytest.mark.parametrize(("depths", "is_sure"), [((1.5, 5), True), ((3, 3.02), False)])
def test_a_flat_wall_leaves_the_distance_in_doubt(depths, is_sure, rng):
    """From there, a longer lens and a longer way give the same picture."""
    mount = Mount(z=1.4)
    rays = np.column_stack([rng.uniform(-0.4, 0.4, (60, 2)), np.ones(60)])
    landmarks = mount.to_body(rays * rng.uniform(*depths, (60, 1)))
    pixels = 0.8 * rays[:, :2] + rng.normal(0, 0.002, (60, 2))
    pixels[:15] = rng.uniform(-0.4, 0.4, (15, 2))
    fit = resect(Sightings(pixels, landmarks, landmarks - (0, 0, 0.4)))
    assert (fit.pose.deviation < 0.1) == is_sure
    assert fit.pose.mean.distance < 3 * fit.pose.deviation
    assert fit.height == pytest.approx(1.4, abs=0.2)


def test_a_raw_lens_does_not_move_the_place(rng):
    mount = Mount(z=0.4)
    rays = np.column_stack([rng.uniform(-0.8, 0.8, (60, 2)), np.ones(60)])
    landmarks = mount.to_body(rays * rng.uniform(2, 4, (60, 1)))
    pixels = cv2.projectPoints(
        rays, np.zeros(3), np.zeros(3), np.diag([0.6, 0.6, 1]), np.array([-0.25, 0.06, 0, 0])
    )[0][:, 0]
    fit = resect(Sightings(pixels, landmarks, landmarks - mount.position))
    assert fit.inliers == 60
    assert fit.pose.mean.distance < 0.05


def test_a_topomap_takes_a_photo_that_is_no_copy_of_a_keyframe(tmp_path):
    write_topomap(tmp_path, [simulation_at((x, 0, 0)).observe().image for x in (0.5, 1, 1.5, 2)])
    prior = MapPrior(RouteMap.load(tmp_path))
    prior.go_to(simulation_at((1.95, 0, 0.1)).observe().image)
    output = prior.guide([simulation_at((0.6, 0, 0)).observe()])
    assert output.samples[0, -1, 0] > 0
    there = simulation_at((2, 0, 0)).observe()
    assert [prior.guide([there]).arrived for _ in range(4)][-1]
