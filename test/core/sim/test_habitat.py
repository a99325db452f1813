"""Our side of the Habitat bridge. Habitat itself is never run."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from pathlift_core import Mount, Robot
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.habitat import (
    COLOUR_CAMERA,
    DEPTH_CAMERA,
    HabitatSettings,
    HabitatSimulation,
)
from pathlift_core.sim.scenario import Split
from pathlift_core.sim.sensors import render_depth
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.world import World

MOUNT = Mount(x=0.1, y=-0.05, z=0.7, roll=0.05, pitch=0.2, yaw=-0.1)
SCENERY = (10, 200, 30)


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    """In a room whose floor is not at zero, drawn by the conventions that Habitat documents."""
    room = trimesh.creation.box(bounds=[(-3, 1, -1.4), (7, 6, 1.2)])
    room.export(path := tmp_path_factory.mktemp("habitat") / "room.glb")
    x, y, z = np.moveaxis(np.array(room.triangles), -1, 0)
    stage = World(Surface.patterned(np.stack([x, z, -y], axis=-1), (1, 1, 1)))
    right, down = np.meshgrid(*[(np.arange(224) - 111.5) / 112] * 2)
    rays = np.stack([right, -down, -np.ones_like(right)], axis=-1).reshape(-1, 3)

    def render(position, rotation):
        depth = stage.cast(position, Rotation.from_quat(rotation).apply(rays)).distance
        depth = depth.reshape(224, 224)
        depth[0] = 0
        return {"depth": depth, "colour": np.full((480, 640, 4), (*SCENERY, 255), np.uint8)}

    settings = HabitatSettings(world=str(path), min_route=4, max_route=6)
    scenario = settings.scenario(Split.TUNING.rng(0), Robot())
    return HabitatSimulation(render, scenario, Robot(), MOUNT, seed=0)


def test_depth_agrees_with_our_own_from_any_pose(simulation, rng):
    for _ in range(5):
        simulation.base.true_pose = pose = Pose(*rng.uniform((-2, 2, -3), (6, 5, 3)))
        ours = render_depth(simulation.world(), pose, DEPTH_CAMERA, MOUNT)
        ours[(ours < 0.15) | (ours > 6)] = np.nan
        depth = simulation.depth().depth
        assert np.isclose(depth[1:], ours[1:], atol=1e-3, equal_nan=True).mean() > 0.999
        assert np.isnan(depth[0]).all()


def test_placed_obstacles_are_drawn_over_habitat_s_picture(simulation):
    simulation.reset()
    centre = np.append(simulation.base.true_pose.to_body(simulation.scenario.obstacles[0]), 0.1)
    column, row = COLOUR_CAMERA.project(MOUNT.to_optical(centre[None]))[0].astype(int)
    image = simulation.image()
    assert image.shape == (480, 640, 3)
    assert image[row, column].argmax() == 0  # orange
    assert (image == SCENERY).all(axis=-1).mean() > 0.9


def test_the_fisheye_spans_170_degrees():
    left, right = COLOUR_CAMERA.unproject(np.array([[-0.5, 239.5], [639.5, 239.5]]))
    assert np.degrees(np.arccos(left @ right)) == pytest.approx(170)


@pytest.mark.parametrize("wrong", [{"world": "scene.ply"}, {"up": "y"}, {"depth": "lidar"}])
def test_what_is_not_bridged_is_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        HabitatSettings(**{"world": "scene.glb"} | wrong)
