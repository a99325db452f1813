"""A bag's depth images, stereo pairs, clouds or scans, as depth frames."""

from collections.abc import Callable
from itertools import islice
from typing import Any, Protocol

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.calibration import Calibration, fitting
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.decoding import cloud_from, depth_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.lidar import LidarSettings, Projector, facing_ahead
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.depth.scan_view import depth_view
from pathlift_core.depth.stereo_rig import PAIRING_SLACK, StereoRig
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception import mount_check
from pathlift_core.replay.bag import Bag, TopicCursor, stamp_of
from pathlift_core.replay.mounts import ToBody
from pathlift_core.replay.odometry import BagOdometry

DepthOf = Callable[[Any], tuple[Array, Camera]]
CalibrationOf = Callable[[Any, tuple[int, ...]], Calibration]  # from a message and its shape
MountAt = Callable[[float], Mount]  # from a stamp
_POINT_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))  # PointField's
_LOOKS = 30  # frames in which the floor is looked for


class Source(Protocol):
    def __call__(self, message: Any) -> DepthFrame: ...


def calibrations(infos: TopicCursor) -> CalibrationOf:
    """It may change during a recording."""
    return lambda message, shape: fitting(infos.around(stamp_of(message)), shape)


def fixed(lens: Calibration) -> CalibrationOf:
    return lambda message, shape: lens


def depth_images(calibration_of: CalibrationOf, raw: bool) -> DepthOf:
    def depth_of(message: Any) -> tuple[Array, Camera]:
        depth = depth_from(message)
        lens = calibration_of(message, depth.shape)
        return lens.undistorted(depth, raw), lens.camera(raw)

    return depth_of


def stereo_pairs(
    rights: TopicCursor, rig: StereoRig, sides: list[CalibrationOf], raw: bool
) -> DepthOf:
    def depth_of(left: Any) -> tuple[Array, Camera]:
        right = rights.nearest(stamp_of(left))
        if abs(stamp_of(right) - stamp_of(left)) > PAIRING_SLACK:
            raise ValueError("no right image has this frame's stamp")
        views = (rgb_from(left), rgb_from(right))
        lenses = (sides[0](left, views[0].shape), sides[-1](right, views[1].shape))
        return rig.depth(views, lenses, raw)

    return depth_of


def mounted(depth_of: DepthOf, mount_at: MountAt) -> Source:
    def frame_of(message: Any) -> DepthFrame:
        stamp = stamp_of(message)
        return DepthFrame(*depth_of(message), mount_at(stamp), stamp)

    return frame_of


def clouds(
    to_body_at: ToBody, settings: LidarSettings, body: Footprint, odometry: BagOdometry
) -> Source:
    projector = Projector(settings.camera(), settings.scans)

    def frame_of(message: Any) -> DepthFrame:
        cloud = cloud_from(message, point_layout(message), stamp_of(message))
        to_body = to_body_at(stamp_of(message))
        sweep = cloud.at_its_end(to_body, body, odometry.pose_at)
        return projector.frame(*sweep, mount=facing_ahead(to_body))

    return frame_of


def scan_views(read: Callable[[Any], PlanarScan], robot: Robot, odometry: BagOdometry) -> Source:
    return lambda message: depth_view(read(message).at_its_end(odometry.pose_at), robot)


def mount_from_floor(bag: Bag, topic: str, depth_of: DepthOf, rough_roll: float) -> Mount:
    """The median of what the first frames show."""
    seen = []
    cause = ""
    for message in islice(bag.messages(topic), _LOOKS):
        try:
            mount = mount_check.estimate_mount(*depth_of(message), rough_roll)
            seen.append((mount.z, mount.pitch, wrap_angle(mount.roll - rough_roll)))
        except ValueError as error:
            cause = str(error)
    if not seen:
        raise ValueError(f"TF does not place the camera, and {cause}: give --mount-z")
    z, pitch, roll = np.median(seen, axis=0)
    return Mount(z=z, pitch=pitch, roll=wrap_angle(roll + rough_roll))


def point_layout(cloud: Any) -> np.dtype[Any]:
    fields = [field for field in cloud.fields if field.datatype in _POINT_TYPES]
    layout: Any = {field.name: (_POINT_TYPES[field.datatype], field.offset) for field in fields}
    return np.dtype(layout)
