"""Ray-cast colour, depth, stereo and LiDAR, with the faults that real sensors have."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.depth import from_points, from_stereo
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.cameras import Camera, PinholeCamera
from pathlift_core.geometry.mount import Mount, rotation_about
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.world import Hits, World


class Light(NamedTuple):
    direction: Array  # unit vector
    ambient: float
    direct: float  # added to that, on a surface that faces the light
    tint: Array  # factors on red, green and blue


DAY = Light(np.array([0.35, 0.55, 0.76], np.float32), 0.75, 0.3, np.ones(3, np.float32))
# Warm, low, from another side, and 40 % as bright.
EVENING = Light(
    np.array([-0.9, 0.3, 0.32], np.float32), 0.6, 0.6, 0.4 * np.array([1.2, 1, 0.7], np.float32)
)


def render_depth(world: World, pose: Pose, camera: Camera, mount: Mount) -> Array:
    """Perfect depth in metres, +Inf where a ray meets nothing."""
    hits = _cast(world, pose, mount, camera.depth_rays().reshape(-1, 3))
    return hits.distance.reshape(camera.height, camera.width)


def seen_faces(world: World, pose: Pose, camera: Camera, mount: Mount) -> Array:
    """The triangle that each pixel shows, or -1."""
    hits = _cast(world, pose, mount, camera.depth_rays().reshape(-1, 3))
    return hits.face.reshape(camera.height, camera.width)


def render_rgb(
    world: World, pose: Pose, camera: Camera, mount: Mount, rng: Generator, light: Light = DAY
) -> Array:
    """A uint8 image with lens blur, unsteady exposure and pixel noise."""
    blurred = cv2.GaussianBlur(render_clean(world, pose, camera, mount, light), (3, 3), 0.6)
    noise = 1.5 * rng.standard_normal((camera.height, camera.width, 1), np.float32)
    return (255 * rng.normal(1, 0.02) * blurred + noise).clip(0, 255).astype(np.uint8)


def render_clean(
    world: World, pose: Pose, camera: Camera, mount: Mount, light: Light = DAY
) -> Array:
    """The light that reaches the lens, with 1 for white."""
    hits = _cast(world, pose, mount, camera.depth_rays().reshape(-1, 3))
    with np.errstate(all="ignore"):  # A miss has no normal.
        sizes = np.sqrt(np.einsum("ij,ij->i", hits.normal, hits.normal))
        facing = np.abs(hits.normal @ light.direction) / sizes
    lighting = np.where(hits.face >= 0, light.ambient + light.direct * facing, np.float32(0))
    image = world.colour_of(hits) * lighting[:, None]
    return cv2.transform(image.reshape(camera.height, camera.width, 3), np.diag(light.tint))


def motion_blurred(image: Array, camera: Camera, turn: float) -> Array:
    """The image of a camera that turns by this angle while its shutter is open."""
    ends = camera.project(np.array([[0, 0, 1], [math.sin(turn), 0, math.cos(turn)]]))
    smear = abs(ends[1, 0] - ends[0, 0])  # px
    reach = math.ceil(smear / 2)
    weights = np.clip(smear / 2 + 1 - np.abs(np.arange(-reach, reach + 1)), 0, 1)
    return cv2.filter2D(image, -1, weights[None] / weights.sum())


class DepthFaults(Settings):
    """The defaults are the benchmark's."""

    min_range: float = Field(default=0.15, ge=0, le=2, description="Nothing nearer is read, m")
    max_range: float = Field(default=6.0, gt=0, le=200, description="Nothing farther is read, m")
    noise: float = Field(default=0.003, ge=0, le=0.1, description="Deviation over depth², 1/m")
    holes: float = Field(default=0.03, ge=0, le=1, description="Share of single pixels lost")
    blotches: float = Field(
        default=0.0, ge=0, le=1, description="Share of the image lost in patches, as on gloss"
    )
    edge_loss: float = Field(
        default=0.0, ge=0, le=1, description="Share of pixels lost at jumps in depth"
    )
    speckle: float = Field(
        default=0.0, ge=0, le=0.1, description="Share of pixels that read a wrong depth"
    )

    def read(self, world: World, pose: Pose, camera: Camera, mount: Mount, rng: Generator) -> Array:
        return self.apply(render_depth(world, pose, camera, mount), rng)

    def apply(self, depth: Array, rng: Generator) -> Array:
        """Perfect depth as this sensor reads it, with NaN for what it loses."""
        lost = (depth < self.min_range) | (depth > self.max_range)
        depth = np.minimum(depth, self.max_range)
        lost |= rng.random(depth.shape) < self.holes
        if self.blotches:
            field = cv2.resize(rng.random((9, 9)), depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
            lost |= field < np.quantile(field, self.blotches)
        if self.edge_loss:
            jumps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
            lost |= (jumps > 0.15 * depth) & (rng.random(depth.shape) < self.edge_loss)
        depth = depth + self.noise * depth**2 * rng.standard_normal(depth.shape)
        wrong = rng.random(depth.shape) < self.speckle
        depth[wrong] *= rng.uniform(0.3, 1.5, wrong.sum())
        return np.where(lost, np.nan, depth).astype(np.float32)


class Stereo(Settings):
    """Two colour cameras with no projector. Their faults are whatever the matcher makes."""

    baseline: float = Field(default=0.12, gt=0, le=1, description="To the right camera, m")

    def read(self, world: World, pose: Pose, camera: Camera, mount: Mount, rng: Generator) -> Array:
        if not isinstance(camera, PinholeCamera):
            raise ValueError("a simulated stereo pair needs a PinholeCamera")
        return from_stereo(*self.pair(world, pose, camera, mount, rng), camera, self.baseline)

    def pair(
        self, world: World, pose: Pose, camera: Camera, mount: Mount, rng: Generator
    ) -> tuple[Array, Array]:
        place = mount.to_body(np.array([self.baseline, 0, 0])).tolist()
        right = mount.model_copy(update=dict(zip("xyz", place, strict=True)))
        left_view, right_view = (render_rgb(world, pose, camera, m, rng) for m in (mount, right))
        return left_view, right_view


class Lidar(Settings):
    """A spinning LiDAR."""

    beams: int = Field(default=16, ge=1, le=128, description="Rings")
    columns: int = Field(default=900, ge=16, le=4096, description="Readings in one turn")
    vertical_fov: float = Field(
        default=math.radians(30), ge=0, le=math.pi, description="Lowest to highest ring, rad"
    )
    min_range: float = Field(default=0.3, ge=0, le=2, description="Nothing nearer is read, m")
    max_range: float = Field(default=30.0, gt=0, le=200, description="Nothing farther is read, m")
    noise: float = Field(default=0.015, ge=0, le=0.2, description="Deviation in range, m")
    dropout: float = Field(default=0.02, ge=0, le=1, description="Share of returns lost")

    def read(self, world: World, pose: Pose, camera: Camera, mount: Mount, rng: Generator) -> Array:
        return from_points(self.scan(world, pose, mount, rng), np.eye(4), camera)

    def scan(self, world: World, pose: Pose, mount: Mount, rng: Generator) -> Array:
        """(N, 3) returns, in the optical axes of `mount`."""
        elevation, azimuth = self._directions(rng)
        level = np.cos(elevation)
        rays = np.stack([level * np.sin(azimuth), -np.sin(elevation), level * np.cos(azimuth)], -1)
        rays = rays.reshape(-1, 3)
        ranges = _cast(world, pose, mount, rays).distance + rng.normal(0, self.noise, len(rays))
        kept = (ranges >= self.min_range) & (ranges <= self.max_range)
        kept &= rng.random(len(rays)) >= self.dropout
        return rays[kept] * ranges[kept, None]

    def _directions(self, rng: Generator) -> Sequence[Array]:
        return np.meshgrid(
            (np.arange(self.beams) - (self.beams - 1) / 2)
            * (self.vertical_fov / max(self.beams - 1, 1)),
            np.linspace(-math.pi, math.pi, self.columns, endpoint=False),
        )


class Livox(Lidar):
    """After the Mid-360: 20,000 readings a cloud, from -7° to 52°, that never repeat."""

    beams: int = 4
    columns: int = 5000
    vertical_fov: float = math.radians(59)
    min_range: float = 0.1
    noise: float = 0.02

    def _directions(self, rng: Generator) -> Sequence[Array]:
        turns = 18 * np.linspace(0, math.tau, self.columns)[:, None] + rng.uniform(0, math.tau)
        nods = 0.618 * turns + np.arange(self.beams) * math.tau / self.beams  # out of step
        sweep = np.abs((nods + rng.uniform(0, math.tau)) / math.pi % 2 - 1)
        return np.broadcast_arrays(math.radians(-7) + self.vertical_fov * sweep, turns)


class PlanarScanner(NamedTuple):
    """A planar LiDAR that sees all round."""

    beams: int = 360
    loss: float = 0.01  # share of the beams
    noise: float = 0.01  # m
    range_min: float = 0.0  # m, as it states it
    range_max: float = 12.0  # m

    def rays(self) -> Array:
        """(beams, 3), in the optical axes of its mount."""
        angles = np.linspace(-math.pi, math.pi, self.beams, endpoint=False)
        return np.column_stack([-np.sin(angles), np.zeros_like(angles), np.cos(angles)])

    def scan(
        self, world: World, pose: Pose, mount: Mount, stamp: float, rng: Generator
    ) -> PlanarScan:
        return self.reading(_cast(world, pose, mount, self.rays()), mount, stamp, rng)

    def reading(self, hits: Hits, mount: Mount, stamp: float, rng: Generator) -> PlanarScan:
        """From where its `rays` ended."""
        ranges = hits.distance + rng.normal(0, self.noise, self.beams)
        ranges[ranges > self.range_max] = np.inf
        if self.loss:
            ranges[rng.random(self.beams) < self.loss] = np.nan
        step = math.tau / self.beams
        return PlanarScan(ranges, -math.pi, step, mount, stamp, self.range_max, self.range_min)


DepthSensor = DepthFaults | Stereo | Lidar


def rays_in_world(pose: Pose, mount: Mount, optical_rays: Array) -> tuple[Array, Array]:
    """Their origin, and their (N, 3) directions."""
    origin = np.append(pose.to_world(mount.position[:2]), mount.z)
    rotation = (rotation_about(2, pose.yaw) @ mount.rotation).astype(np.float32)
    return origin, optical_rays @ rotation.T


def _cast(world: World, pose: Pose, mount: Mount, optical_rays: Array) -> Hits:
    return world.cast(*rays_in_world(pose, mount, optical_rays))
