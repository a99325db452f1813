"""A planar scan as a depth image, for a lifter and for pictures. The guard needs none."""

import math

import numpy as np

from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.lidar import LidarSettings
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.mount import MAX_TILT, Mount
from pathlift_core.geometry.robot import Robot

BLIND_SPOTS = (
    "A planar scanner sees only what crosses its plane: no stairs or other drops, nothing lower"
    " or higher than itself, such as feet and table tops, and often no glass"
)
_CAMERA = LidarSettings().camera()
_BEAM_REACH = math.radians(1.6)  # to each side; the guard takes anything thinner for noise


def depth_view(scan: PlanarScan, robot: Robot) -> DepthFrame:
    """Each return is a wall, and level floor is assumed up to it. A bad reading shows nothing.

    The view looks ahead from the scanner. Raises ValueError if the scanner is not level, or does
    not sweep all of that view.
    """
    if abs(scan.mount.scanner_matrix[2, 2]) < math.cos(MAX_TILT):
        raise ValueError("to drive by a scanner alone, it must be level")
    mount = Mount(x=scan.mount.x, y=scan.mount.y, z=robot.height / 2)
    rays = _CAMERA.depth_rays() @ mount.rotation.T
    columns = rays[0, :, 0] + 1j * rays[0, :, 1]
    beams = scan.directions()[:, :2] @ (1, 1j)
    ahead = np.flatnonzero(beams.real > 0)
    offsets = np.abs(np.angle(beams[ahead]) - np.angle(columns)[:, None])
    is_near = offsets <= max(_BEAM_REACH, abs(scan.angle_increment))
    if not is_near.any(axis=1).all():
        raise ValueError("to drive by a scanner alone, it must sweep 45° to each side of ahead")

    ends = scan.ends()[ahead, :2]
    ranges = np.linalg.norm(ends - mount.position[:2], axis=1)
    ranges[robot.outline.contains(ends)] = np.nan
    nearest = np.fmin.reduce(np.where(is_near, ranges, np.nan), axis=1)
    clear = np.minimum(nearest, scan.reach) / np.abs(columns)
    walls = np.where(nearest > scan.reach, np.inf, clear)
    floor = np.where(rays[..., 2] < 0, mount.z / np.abs(rays[..., 2]), np.inf)
    depth = np.where(floor < clear, floor, walls)
    return DepthFrame(depth.astype(np.float32), _CAMERA, mount, scan.stamp)
