"""Views of halls and roads, where the nearest reading may lie metres ahead."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import to_points
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.grid_graph import smoothed
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.lift.tokens import GRID, shows_enough
from pathlift_core.sim.scenario import Scenario, obstruct
from pathlift_core.sim.sensors import DepthFaults, Lidar, Livox, render_depth
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World
from pathlift_core.train.examples import View, trusted_priors

_REACH = 40.0  # m
_ROOM = 0.3  # m


def open_ground(size: int, rng: Generator) -> Iterator[View]:
    while True:
        world = _world(rng)
        for _ in range(5):
            height = max(round(size * rng.choice([0.3, 9 / 16, 3 / 4, 1])), GRID)
            camera = PinholeCamera.from_fov(size, height, math.radians(rng.uniform(35, 100)))
            mount = Mount(z=rng.uniform(0.2, 1.8), pitch=rng.normal(0.03, 0.05))
            pose = Pose(yaw=rng.uniform(-math.pi, math.pi))
            perfect = DepthFrame(render_depth(world, pose, camera, mount), camera, mount)
            depth = _sensor(rng).read(world, pose, camera, mount, rng)
            reported = DepthFrame(depth, camera, mount)
            space, pairs = FreeSpace(perfect), trusted_priors(rng)
            # An expert who follows the prior would teach it to stop short of a box.
            is_open = all(space.clearance_at(expert).min() > _ROOM for _, expert in pairs)
            if is_open and shows_enough(reported):
                yield reported, space, pairs


def hall(rng: Generator, robot: Robot) -> Scenario:
    """A winding route over open floor, with nothing near it but the obstacles on it."""
    headings = rng.normal(0, rng.uniform(0, 0.6), 7).cumsum()
    corners = to_points(2 * np.exp(1j * headings).cumsum())
    route = smoothed(corners - corners.mean(axis=0), 0.1, sigma=4)
    return obstruct(rng, robot, _world(rng, nearest=14.0), route, count=5)


def _world(rng: Generator, nearest: float = 1.5) -> World:
    things = [box(Pose(), 4 * _REACH, 4 * _REACH, -0.1, 0)]
    for distance in nearest * (_REACH / nearest) ** rng.random(rng.integers(0, 25)):
        place = Pose(yaw=rng.uniform(0, math.tau)).to_world(np.array([distance, 0]))
        length, width, top = rng.uniform(0.05, 0.5, 3) * distance
        things.append(box(Pose(place[0], place[1], rng.uniform(0, math.pi)), length, width, 0, top))
    return World(Surface.patterned(np.concatenate(things), (1, 1, 1)))


def _sensor(rng: Generator) -> DepthFaults | Lidar:
    if rng.random() < 0.3:
        return Livox() if rng.random() < 0.5 else Lidar()
    # A scan that is projected into a large image fills few of its pixels.
    holes = 1 - 0.003 ** rng.random() if rng.random() < 0.7 else 0.02
    return DepthFaults(max_range=rng.uniform(8, 100), noise=0, holes=holes)
