"""A real robot's drive as a file, and as the observations that a sensor would have given."""

import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.io.files import atomic_write
from pathlift_core.types import Observation

VERSION = 1
Sensor = Literal["scan", "depth"]
RANGE_MAX = 45.0  # m
_ARRAYS = ("ranges", "odometry", "reference", "stamps", "passes")
_MAX_BYTES = 200_000_000  # of a file, unpacked
_CAMERA = PinholeCamera(width=160, height=90, fx=84.3, fy=84.3, cx=79.5, cy=44.5)
_HEIGHT = 0.4  # m, of either sensor
_CEILING = 2.6  # m
_MAX_DEPTH = 10.0  # m
_ONE_WALL = 0.12  # share of the range by which two neighbouring beams on a wall may differ


@dataclass(frozen=True, eq=False)
class RealDrive:
    """Each array has a row for each frame."""

    ranges: Array  # (N, B) mm, over 180° from the right; 0 meets nothing
    odometry: Array  # (N, 3)
    reference: Array  # (N, 3): where the robot really was, as far as anyone knows
    stamps: Array  # (N,) s
    passes: Array  # (N,): 0 is taught, and each later number is one replay
    scanner_x: float  # m ahead of the robot's centre

    def __post_init__(self) -> None:
        if self.ranges.ndim != 2 or self.ranges.shape[1] < 4:
            raise ValueError("ranges must have a row of at least 4 beams for each frame")
        count = len(self.ranges)
        shapes = {"ranges": self.ranges.shape, "odometry": (count, 3), "reference": (count, 3)}
        for name, shape in (shapes | {"stamps": (count,), "passes": (count,)}).items():
            array = getattr(self, name)
            if (
                array.shape != shape
                or array.dtype.kind not in "iuf"
                or not np.isfinite(array).all()
            ):
                raise ValueError(f"{name} must be finite numbers of shape {shape}")
        if not (count and self.passes.min() == 0 < self.passes.max()):
            raise ValueError("passes must number a taught pass 0, and at least one later one")

    @classmethod
    def load(cls, path: Path) -> "RealDrive":
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                    raise ValueError(f"it unpacks to over {_MAX_BYTES / 1e6:g} MB")
            with np.load(path, allow_pickle=False) as file:
                if (version := file.get("version", VERSION)) != VERSION:
                    raise ValueError(f"it has version {version}, and this release reads {VERSION}")
                arrays = {name: file[name] for name in _ARRAYS}
                return cls(**arrays, scanner_x=float(file["scanner_x"]))
        except (ValueError, TypeError, KeyError, MemoryError, zipfile.BadZipFile, zlib.error) as e:
            raise ValueError(f"cannot read the drive {path}: {e}") from e

    def save(self, path: Path) -> None:
        with atomic_write(path) as scratch:
            np.savez_compressed(scratch, version=VERSION, **vars(self))

    def frames_of_passes(self) -> list[Array]:
        return [np.flatnonzero(self.passes == number) for number in np.unique(self.passes)]

    @property
    def beam_spacing(self) -> float:
        """In radians. An even number of beams stops one short of the left."""
        beams: int = self.ranges.shape[1]
        return math.pi / (beams - beams % 2)

    def observation(self, frame: int, sensor: Sensor) -> Observation:
        """`depth` comes with a blank image, as from a camera that sees only bare walls."""
        ranges = self.ranges[frame] / 1000
        mount = Mount(x=self.scanner_x, z=_HEIGHT)
        pose = self.odometry[frame]
        stamp = float(self.stamps[frame])
        if sensor == "scan":
            ranges[ranges == 0] = np.inf
            scan = PlanarScan(ranges, -math.pi / 2, self.beam_spacing, mount, stamp, RANGE_MAX)
            return Observation(pose=pose, stamp=stamp, scan=scan)
        depth = DepthFrame(_as_walls(ranges, self.beam_spacing), _CAMERA, mount, stamp)
        blank = np.full((_CAMERA.height, _CAMERA.width, 3), 128, np.uint8)
        return Observation(blank, _CAMERA, mount, pose, stamp, depth)


def _as_walls(ranges: Array, beam_spacing: float) -> Array:
    """A level camera's depth, if each return were a wall from the floor to the ceiling.

    A beam that met nothing shows no wall, and only as much floor as its neighbours do.
    """
    returns = np.flatnonzero(ranges)
    if not len(returns):
        return np.zeros((_CAMERA.height, _CAMERA.width), np.float32)
    reach = np.interp(np.arange(len(ranges)), returns, ranges[returns])
    bearings = np.arctan((_CAMERA.cx - np.arange(_CAMERA.width)) / _CAMERA.fx)
    nearest = np.rint(beams := (bearings + math.pi / 2) / beam_spacing).astype(int)
    share, before = np.modf(beams)
    right, left = reach[before.astype(int)], reach[before.astype(int) + 1]
    is_one_wall = np.abs(left - right) < _ONE_WALL * np.minimum(left, right)
    between = 1 / ((1 - share) / right + share / left)  # on the straight line through both
    walls = np.where(is_one_wall, between, reach[nearest]) * np.cos(bearings)

    slopes = (np.arange(_CAMERA.height)[:, None] - _CAMERA.cy) / _CAMERA.fy  # downward
    floor_or_ceiling = np.where(slopes > 0, _HEIGHT, _HEIGHT - _CEILING) / slopes
    depth = np.minimum(floor_or_ceiling, walls)
    is_read = (depth < _MAX_DEPTH) & ((depth < walls) | (ranges[nearest] > 0))
    return np.where(is_read, depth, 0).astype(np.float32)
