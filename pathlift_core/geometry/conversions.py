"""ROS's geometry messages, whether rclpy or a bag reader made the objects."""

import math
from typing import Any

from scipy.spatial.transform import Rotation

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.geometry.mount import Mount, rigid
from pathlift_core.geometry.poses import Pose

_SKYWARD = math.radians(-55)


def pose_from(position: Any, turn: Any) -> Pose:
    yaw = math.atan2(
        2 * (turn.w * turn.z + turn.x * turn.y), turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2
    )
    return Pose(position.x, position.y, yaw)


def matrix_from(transform: Any) -> Array:
    turn = transform.rotation
    shift = transform.translation
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
    return rigid(rotation.as_matrix(), (shift.x, shift.y, shift.z))


def mount_from(optical_to_body: Array, frame: str) -> Mount:
    try:
        mount = Mount.from_optical_pose(optical_to_body[:3, :3], tuple(optical_to_body[:3, 3]))
    except ValueError as error:
        raise ValueError(f"TF misplaces {frame} on the robot: {explain(error)}") from error
    if mount.pitch < _SKYWARD:
        raise ValueError(f"{frame} has its z axis up: an image's frame must be an optical one")
    return mount
