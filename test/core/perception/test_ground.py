"""Steps and ramps, frame by frame."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import FAULTS, ORIGIN, STRAIGHT, block

from pathlift_core import DepthFrame, Mount, Pilot, Robot
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.sim.depth_cameras import D435
from pathlift_core.sim.sensors import render_depth
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.terrain import Terrain
from pathlift_core.sim.world import World

ROBOT = Robot(radius=0.25)
MOUNT = Mount(z=0.4, pitch=0.1)


def frame_on(terrain, *things, mount=MOUNT, wobble=(0, 0), rng=None):
    world = World(Surface.plain(np.concatenate([terrain.triangles(), *things]), (1, 1, 1)))
    height = mount.z + float(terrain.height_at(np.zeros(2)))
    true = Mount(z=height, roll=wobble[0], pitch=mount.pitch + wobble[1])
    depth = render_depth(world, ORIGIN, D435.view, true)
    return DepthFrame(FAULTS.apply(depth, rng or np.random.default_rng(0)), D435.view, mount)


def ramp(degrees, start=1.0):
    return Terrain.of(Pose(start), (4, 4 * math.tan(math.radians(degrees))))


def obstacles_in(frame, robot=ROBOT):
    memory = ObstacleMemory(robot)
    memory.update(frame, ORIGIN)
    return memory.places


def test_any_drop_is_marked_at_its_edge_from_any_height_angle_and_wobble(rng):
    for _ in range(40):
        mount = Mount(z=rng.uniform(0.2, 1), pitch=0.25)
        edge = Pose(mount.z + 0.9, 0, rng.uniform(-0.9, 0.9))
        terrain = Terrain.of(edge, (0, -rng.choice([0.08, 0.1, 0.15, 0.6])))
        wobble = rng.uniform(-0.04, 0.04, 2)
        places = obstacles_in(frame_on(terrain, mount=mount, wobble=wobble, rng=rng))
        assert np.linalg.norm(places - edge.position, axis=1).min() < 0.2
        assert edge.to_body(places)[:, 0].min() > -0.1


@pytest.mark.parametrize("wobble", [(0, 0), (0.07, -0.07), (-0.05, 0.07)])
@pytest.mark.parametrize("degrees", [-10, -5, 5, 10])
def test_a_ramp_is_floor_and_a_low_box_on_it_is_not(degrees, wobble):
    terrain = ramp(degrees)
    bottom = float(terrain.height_at(np.array([1.6, 0])))
    box = block(1.75, 0.5, bottom=bottom - 0.1, top=bottom + 0.17)
    places = obstacles_in(frame_on(terrain, box, wobble=wobble))
    places = places[np.linalg.norm(places, axis=1) < 2.3]
    assert len(places) > 5
    assert np.abs(places - (1.75, 0.5)).max() < 0.25


@pytest.mark.parametrize(("degrees", "max_slope"), [(18, 0.21), (-18, 0.21), (10, 0.1)])
def test_a_slope_beyond_the_robots_is_an_obstacle_from_its_foot(degrees, max_slope):
    places = obstacles_in(frame_on(ramp(degrees, 0.9)), Robot(max_slope=max_slope))
    assert 0.85 < places[:, 0].min() < 1.3


def test_with_an_attitude_the_slope_is_judged_against_gravity():
    frame = frame_on(ramp(8))
    assert len(obstacles_in(replace(frame, attitude=(0, 0.1)))) == 0
    assert obstacles_in(replace(frame, attitude=(0, -0.15)))[:, 0].min() < 1.5
    with pytest.raises(ValueError, match="radians"):
        replace(frame, attitude=(0, 10))


def test_the_lifter_sees_a_ramp_as_floor(lifter):
    level, sloped = (
        Pilot(ROBOT, lifter).step(STRAIGHT, frame_on(ramp(d)), ORIGIN) for d in (0, 10)
    )
    assert sloped.status == "driving"
    assert sloped.path[-1] == pytest.approx(level.path[-1], abs=0.2)


def test_a_planar_scanner_does_not_take_the_ramp_for_a_wall():
    pilot = Pilot(ROBOT)
    hits = [(1 + 0.2 / math.tan(math.radians(10)), y, 0.2) for y in np.linspace(-0.8, 0.8, 40)]
    pilot.remember(hits, (0, 0, 0.2), ORIGIN)
    pilot.step(STRAIGHT, frame_on(ramp(10)), ORIGIN)
    assert pilot.clearance(np.array([[2.2, 0]])) == math.inf
