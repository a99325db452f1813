"""Views of halls and roads, where the nearest reading may lie metres ahead."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.sim.sensors import DepthFaults, Lidar, Livox, render_depth
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World
from pathlift_core.train.examples import View, trusted_priors

_REACH = 40.0  # m


def open_ground(size: int, rng: Generator) -> Iterator[View]:
    while True:
        world = _world(rng)
        for _ in range(5):
            height = round(size * rng.choice([0.3, 9 / 16, 3 / 4, 1]))
            camera = PinholeCamera.from_fov(size, height, math.radians(rng.uniform(35, 100)))
            mount = Mount(z=rng.uniform(0.2, 1.8), pitch=rng.normal(0.03, 0.05))
            pose = Pose(yaw=rng.uniform(-math.pi, math.pi))
            perfect = DepthFrame(render_depth(world, pose, camera, mount), camera, mount)
            depth = _sensor(rng).read(world, pose, camera, mount, rng)
            reported = DepthFrame(depth, camera, mount)
            if shows_enough(reported):
                yield reported, FreeSpace(perfect), trusted_priors(rng)


def _world(rng: Generator) -> World:
    things = [box(Pose(), 4 * _REACH, 4 * _REACH, -0.1, 0)]
    for distance in 1.5 * (_REACH / 1.5) ** rng.random(rng.integers(0, 25)):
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
