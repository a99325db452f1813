"""LiDAR clouds: the robot's motion and its own body taken out, and sparse ones accumulated."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array, to_complex, to_points
from pathlift_core.common.settings import Settings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import LONGEST_SWEEP
from pathlift_core.depth.points import from_points
from pathlift_core.geometry.cameras import (
    Camera,
    DoubleSphereCamera,
    EquirectangularCamera,
    PinholeCamera,
)
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose, wrap_angle

MAX_POINTS = 2_000_000
_EPOCH_NANOSECONDS = 1e12  # A larger time is not in seconds.
_TIME_FIELDS = ("time", "t", "timestamp", "time_stamp", "offset_time")


@dataclass(frozen=True, eq=False)
class Cloud:
    points: Array  # (N, 3) in the sensor's frame, without misses
    times: Array  # (N,) s, when each was measured
    stamp: float = 0.0  # s, of its message

    @classmethod
    def from_fields(cls, fields: Array, stamp: float) -> "Cloud":
        """From a structured array, as Velodyne, Ouster and Livox drivers lay it out."""
        names = fields.dtype.names or ()
        if not {"x", "y", "z"} <= set(names):
            raise ValueError(f"the cloud has the fields {', '.join(names)}, but needs x, y and z")
        if fields.size > MAX_POINTS:
            raise ValueError(f"the cloud has {fields.size} points, and the limit is {MAX_POINTS}")
        points = np.array([fields[axis].ravel() for axis in "xyz"], float)
        is_return = np.isfinite(points).all(axis=0) & points.any(axis=0)
        name = next((name for name in _TIME_FIELDS if name in names), None)
        times = np.full(is_return.sum(), stamp)
        if name and len(times):
            times = _point_times(name, fields[name].ravel()[is_return], stamp)
        return cls(points[:, is_return].T, times, stamp)

    def at_its_end(
        self, sensor_to_body: Array, body: Footprint, pose_at: Callable[[float], Pose]
    ) -> tuple[Array, float, Pose]:
        """The points in the body frame of the last one's time; that time; and that pose."""
        first = float(self.times.min()) if len(self.times) else self.stamp
        last = float(self.times.max()) if len(self.times) else self.stamp
        start = pose_at(first)
        end = pose_at(last)
        points = self.points @ sensor_to_body[:3, :3].T + sensor_to_body[:3, 3]
        is_outside = ~body.contains(points[:, :2])
        points = points[is_outside]
        times = self.times[is_outside]
        if last > first:
            earliness = (last - times) / (last - first)
            turns = np.exp(1j * earliness * wrap_angle(start.yaw - end.yaw))
            shifts = earliness * to_complex(end.to_body(start.position))
            points[:, :2] = to_points(to_complex(points[:, :2]) * turns + shifts)
        return points, last, end


def _point_times(name: str, values: Array, stamp: float) -> Array:
    """In seconds. Drivers count from the stamp, from the epoch, or on the sensor's own clock."""
    in_nanoseconds = values.dtype.kind != "f" or values.max() > _EPOCH_NANOSECONDS
    times = values.astype(float) / (1e9 if in_nanoseconds else 1)
    is_absolute = "stamp" in name or times.min() > LONGEST_SWEEP
    if is_absolute and np.abs(times - stamp).max() <= LONGEST_SWEEP:
        return times
    offsets = times - times.min() if "stamp" in name else times
    if not np.abs(offsets).max() <= LONGEST_SWEEP:
        raise ValueError(f"the cloud's field {name} lies more than 1 s from its stamp")
    return stamp + offsets


class LidarSettings(Settings):
    """The camera that clouds are projected into."""

    projection: Literal["pinhole", "double_sphere", "equirectangular"] = Field(
        default="pinhole", description="pinhole, double_sphere or equirectangular"
    )
    image_size: int = Field(default=112, ge=16, le=1024, description="Its width and height, px")
    field_of_view: float = Field(
        default=math.pi / 2, ge=0.5, le=math.tau, description="From side to side, rad"
    )
    scans: int = Field(default=1, ge=1, le=20, description="Clouds that each image is made from")

    def camera(self) -> Camera:
        size = self.image_size
        angle = self.field_of_view
        if self.projection == "pinhole":
            return PinholeCamera.from_fov(size, size, angle)
        if self.projection == "double_sphere":
            return DoubleSphereCamera.from_fov(size, size, angle)
        return EquirectangularCamera(
            width=size, height=size, horizontal_fov=angle, vertical_fov=min(angle, math.pi / 2)
        )


def facing_ahead(sensor_to_body: Array) -> Mount:
    """A level camera where the LiDAR is, however that is turned."""
    x, y, z = sensor_to_body[:3, 3].tolist()
    return Mount(x=x, y=y, z=z)


class Projector:
    def __init__(self, camera: Camera, scans: int = 1) -> None:
        self._camera = camera
        self._recent: deque[tuple[Array, float, Pose]] = deque(maxlen=scans)

    def frame(self, points: Array, stamp: float, pose: Pose, mount: Mount) -> DepthFrame:
        """From body-frame points and the last clouds' too, wherever those were seen from."""
        if self._recent and not 0 < stamp - self._recent[-1][1] <= LONGEST_SWEEP:
            self._recent.clear()
        self._recent.append((points, stamp, pose))
        clouds = [
            np.column_stack([pose.to_body(then.to_world(cloud[:, :2])), cloud[:, 2]])
            for cloud, _, then in self._recent
        ]
        depth = from_points(np.concatenate(clouds), np.linalg.inv(mount.matrix), self._camera)
        return DepthFrame(depth, self._camera, mount, stamp)
