"""The spread of cameras, mounts and sensor faults that the lifter is trained over."""

import math

import numpy as np
from numpy.random import Generator

from pathlift_core.depth import DepthFrame, from_points
from pathlift_core.geometry.cameras import (
    Camera,
    DoubleSphereCamera,
    EquirectangularCamera,
    PinholeCamera,
)
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.sensors import DepthFaults, Lidar, PlanarScanner, render_depth
from pathlift_core.sim.world import World
from pathlift_core.train.recipe import DataRecipe
from pathlift_core.types import Observation

_PAPER_CAMERA_SHARE = 0.35  # App. D.1: a level 90° pinhole, 0.25 to 1.0 m high
_MOUNT_ERROR = math.radians(0.6)


class RandomSensor:
    """A camera, its mount and its faults, which are drawn once."""

    def __init__(self, recipe: DataRecipe, rng: Generator) -> None:
        size = recipe.image_size
        self._rng = rng
        self._camera: Camera
        if rng.random() < _PAPER_CAMERA_SHARE:
            self._camera = PinholeCamera.from_fov(size, size, math.pi / 2)
            mount = Mount(z=rng.uniform(0.25, 1.0), pitch=rng.normal(0, 0.02))
        else:
            self._camera = _random_camera(size, rng)
            mount = _random_mount(rng)
        self._mount = mount
        self._faults = _random_faults(rng)
        self._lidar: Lidar | None = None
        self._scanner: Mount | None = None
        kind = rng.random()
        if kind < recipe.lidar_share:
            beams, degrees = ((16, 30), (32, 45), (32, 60))[rng.integers(3)]
            self._lidar = Lidar(beams=beams, columns=500, vertical_fov=math.radians(degrees))
        elif kind < recipe.lidar_share + recipe.stereo_share:
            self._faults = _stereo_faults(rng)
        elif kind < recipe.lidar_share + recipe.stereo_share + recipe.scan_share:
            self._scanner = Mount(x=rng.uniform(0, 0.12), z=rng.uniform(0.1, 0.24))
        pitch_error, roll_error = rng.normal(0, _MOUNT_ERROR, 2)
        self._believed_mount = mount.model_copy(
            update={"pitch": mount.pitch + pitch_error, "roll": mount.roll + roll_error}
        )

    def perfect(self, world: World, pose: Pose) -> DepthFrame:
        """What its camera could see from here."""
        depth = render_depth(world, pose, self._camera, self._mount)
        if not self._lidar:
            depth = np.where(depth <= self._faults.max_range, depth, np.inf)
        return DepthFrame(depth, self._camera, self._mount)

    def frame(
        self, world: World, pose: Pose, stamp: float = 0.0, perfect: DepthFrame | None = None
    ) -> DepthFrame:
        """What that reports. `perfect` spares it drawing the view again."""
        if self._lidar:
            returns = self._lidar.scan(world, pose, self._mount, self._rng)
            depth = from_points(returns, np.eye(4), self._camera)
        else:
            depth = self._faults.apply((perfect or self.perfect(world, pose)).depth, self._rng)
        return DepthFrame(depth, self._camera, self._believed_mount, stamp)

    def observe(self, world: World, pose: Pose, stamp: float) -> Observation:
        """A planar scanner takes the camera's place."""
        if self._scanner is None:
            return Observation(pose=pose, stamp=stamp, depth=self.frame(world, pose, stamp))
        scan = PlanarScanner(loss=0).scan(world, pose, self._scanner, stamp, self._rng)
        return Observation(pose=pose, stamp=stamp, scan=scan)


def _random_camera(size: int, rng: Generator) -> Camera:
    kind = rng.random()
    if kind < 0.8:
        degrees = 55 + 65 * rng.random() ** 2  # Most depth cameras are narrow.
        height = round(size * rng.choice([3 / 4, 3 / 4, 9 / 16]))
        return PinholeCamera.from_fov(size, height, math.radians(degrees))
    if kind < 0.9:
        focal = size * rng.uniform(0.26, 0.4)
        centre = (size - 1) / 2
        return DoubleSphereCamera(
            width=size, height=size, fx=focal, fy=focal, cx=centre, cy=centre,
            xi=rng.uniform(-0.3, 0), alpha=rng.uniform(0.5, 0.65),
        )  # fmt: skip
    return EquirectangularCamera(
        width=size,
        height=size,
        horizontal_fov=rng.choice([math.pi, math.tau]),
        vertical_fov=rng.choice([math.pi / 2, math.pi]),
    )


def _random_mount(rng: Generator) -> Mount:
    height = rng.uniform(0.1, 1.7) if rng.random() < 0.6 else rng.uniform(0.1, 0.6)
    # High cameras are tilted down further, as people mount them.
    pitch = rng.triangular(-10, 18 * height, 40) if rng.random() < 0.8 else rng.normal(0, 2)
    roll = rng.normal(0, 10 if rng.random() < 0.3 else 2)
    offset = rng.random() < 0.5
    return Mount(
        x=offset * rng.uniform(-0.15, 0.25),
        y=offset * rng.normal(0, 0.04),
        z=height,
        roll=math.radians(roll),
        pitch=math.radians(pitch),
        yaw=offset * rng.normal(0, 0.03),
    )


def _stereo_faults(rng: Generator) -> DepthFaults:
    """A matcher loses bare walls in patches, and whatever only one of its cameras sees."""
    return DepthFaults(
        min_range=rng.uniform(0.25, 0.5),
        max_range=rng.uniform(5, 12),
        noise=rng.uniform(0.004, 0.015),
        holes=rng.uniform(0, 0.2),
        blotches=rng.uniform(0.1, 0.5),
        edge_loss=1,
        speckle=rng.uniform(0, 0.005),
    )


def _random_faults(rng: Generator) -> DepthFaults:
    return DepthFaults(
        min_range=rng.uniform(0.1, 0.3),
        max_range=rng.uniform(3, 12),
        noise=rng.uniform(0, 0.008),
        holes=rng.uniform(0, 0.95) if rng.random() < 0.08 else rng.uniform(0, 0.06),
        blotches=max(0, rng.uniform(-0.4, 0.25)),
        edge_loss=max(0, rng.uniform(-1, 1)),
        speckle=max(0, rng.uniform(-0.005, 0.005)),
    )
