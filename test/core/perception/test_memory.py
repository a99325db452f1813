import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import CAMERA, FAULTS, MOUNT, ROBOT, block, frame_of, wall, world_of
from scipy.ndimage import distance_transform_edt

from pathlift_core import DepthFrame, Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.local_map import DistanceField
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.sim.depth_cameras import with_flying_pixels
from pathlift_core.sim.sensors import DepthFaults, render_depth

SPOT = np.array([[1.5, 0.0]])
WAY = np.linspace((0.6, 0), (2.4, 0), 19)


def nearest(local_map, spot):
    """Unlike `at`, with no upper limit."""
    return np.linalg.norm(local_map.obstacles.places - spot, axis=1).min()


@pytest.fixture
def see(rng):
    memory = ObstacleMemory(ROBOT)

    def see(*things, faults=FAULTS, told=None, **view):
        """`told` is the mount that the memory is given, where that is wrong."""
        frame = frame_of(*things, wall(5), **view)
        frame = replace(frame, depth=faults.apply(frame.depth, rng), mount=told or frame.mount)
        return memory.update(frame, view.get("pose", Pose()))

    return see


@pytest.mark.parametrize(
    ("thing", "is_obstacle"),
    [
        pytest.param(block(1.5, 0, 0.025, 0.025), True, id="thin leg"),
        pytest.param(block(1.6, 0, 0.2, top=0.09), True, id="low box"),
        pytest.param(block(1.5, 0, 0.03, 0.03, top=0.09), False, id="fleck"),
        pytest.param(block(1.9, 0, 0.8, 0.8, 0.52, 0.55), True, id="table top"),
        pytest.param(block(1.9, 0, 0.8, 0.8, 0.7, 0.75), False, id="high table top"),
        pytest.param(block(1.6, 0, 0.8, 0.8, top=0.03), False, id="mat"),
    ],
)
def test_what_lies_between_the_step_height_and_the_top_is_an_obstacle(see, thing, is_obstacle):
    distance = nearest(see(thing), SPOT)
    assert distance < 0.04 if is_obstacle else distance > 1


def test_what_is_near_and_out_of_view_never_fades(see):
    see(block(1.5, 0))
    for stamp in (1, 10, 1000):
        assert see(pose=Pose(1.5, 0.6), stamp=stamp).obstacles.at(SPOT)[0] < 0.16


def test_what_is_seen_to_have_left_is_forgotten(see):
    see(block(1.5, 0))
    assert nearest(see(stamp=0.25), SPOT) > 1


def test_feet_that_left_out_of_view_are_unseen_floor_until_they_are_looked_at(see):
    person, high, near = block(1.5, 0, top=1.7), Mount(z=0.9), Pose(0.8)
    see(person, mount=high)
    see(person, mount=high, pose=near)
    local_map = see(mount=high, pose=near)
    assert nearest(local_map, SPOT) > 1
    assert local_map.unseen.at(np.array([[1.35, 0]]))[0] < 0.05
    assert see(mount=high).unseen.at(SPOT)[0] > 0.5


def test_someone_who_steps_onto_seen_floor_has_a_far_side(see):
    far_side = np.array([[1.72, 0.0]])
    see()
    assert see(block(1.5, 0, 0.44, 0.44, top=1.7)).obstacles.at(far_side)[0] < 0.05
    assert nearest(see(), far_side) > 1


def test_speckle_and_a_glossy_floor_are_no_obstacles(see):
    for stamp in range(20):
        local_map = see(faults=DepthFaults(speckle=0.005, blotches=0.3), stamp=stamp / 4)
        assert local_map.obstacles.at(WAY).min() > 0.4
    assert local_map.unseen.at(WAY).min() > 0.3


@pytest.mark.parametrize(("pitch", "roll"), [(2, 0), (-2, 0), (0, 2), (1.5, -1.5)])
def test_two_degrees_of_mount_error_neither_raise_the_floor_nor_hide_a_box(see, pitch, roll):
    told = Mount(z=MOUNT.z, pitch=MOUNT.pitch + math.radians(pitch), roll=math.radians(roll))
    places = see(block(2.1, 1, 0.2, top=0.1), told=told).obstacles.places
    places = places[np.abs(places).max(axis=1) < 2.9]
    assert len(places) > 5
    assert np.linalg.norm(places - (2.1, 1), axis=1).max() < 0.25


def test_flying_pixels_leave_no_streak_behind_an_edge(rng):
    memory = ObstacleMemory(ROBOT)
    frame = frame_of(block(1.2, 0.3, top=0.9), wall(3.3))
    for stamp in range(10):
        memory.update(
            replace(frame, depth=with_flying_pixels(frame.depth, rng), stamp=stamp), Pose()
        )
    assert 1 < memory.places[:, 0].min() < memory.places[:, 0].max() < 1.6


def test_a_drop_is_an_obstacle_from_its_edge_on():
    landing, below = block(0, 0, 3, 8, -0.1, 0), block(4, 0, 8, 8, -0.4, -0.18)
    depth = render_depth(world_of(below, floor=landing), Pose(), CAMERA, MOUNT)
    local_map = ObstacleMemory(ROBOT).update(DepthFrame(depth, CAMERA, MOUNT), Pose())
    assert local_map.obstacles.at(np.array([[1.0, 0], [1.5, 0]])) == pytest.approx(
        (0.5, 0), abs=0.1
    )


def test_the_floor_behind_an_obstacle_is_unseen(see):
    unseen = see(block(1.5, 0)).unseen.at(np.array([[2.2, 0], [-1.5, 0], [2.0, 1.0]]))
    assert unseen[:2].max() < 0.05 < 0.4 < unseen[2]


def test_distances_do_not_depend_on_what_was_asked_before(rng):
    for _ in range(100):
        marked, corner = (
            rng.random((80, 80)) < rng.choice([0.0002, 0.003, 0.03]),
            rng.normal(size=2),
        )
        marked[0, 0] = True
        field, whole = DistanceField(marked, corner, 0.05, 0.6), distance_transform_edt(~marked)
        for _ in range(3):
            cells = rng.integers(-20, 100, 2) + rng.integers(-6, 6, (20, 2))
            expected = np.minimum(0.05 * whole[tuple(cells.clip(0, 79).T)], 0.6)
            assert field.at(corner + 0.05 * cells) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("beyond", [4.5, 7.5])  # The farther wall is out of the camera's range.
def test_the_way_through_a_door_is_free_and_seen_within_a_second_of_its_opening(rng, beyond):
    memory, jambs = ObstacleMemory(ROBOT), [block(3.05, y, 0.1, 2, top=2.5) for y in (-1.5, 1.5)]
    leaf = [block(3.03, 0, 0.05, 1, top=2.1)]
    for tick, x in enumerate([0, 0.5, 1, 1.5, *[2] * 7]):
        pose = Pose(x)
        frame = frame_of(*jambs, wall(beyond), *leaf * (tick < 6), pose=pose, stamp=tick / 5)
        local_map = memory.update(replace(frame, depth=FAULTS.apply(frame.depth, rng)), pose)
    way = np.linspace((2.6, 0), (3.8, 0), 25)
    assert min(local_map.obstacles.at(way).min(), local_map.unseen.at(way).min()) > 0.4
