"""ROS's geometry messages, whether rclpy or a bag reader made the objects."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.geometry.mount import Mount, rigid
from pathlift_core.geometry.poses import Pose

# Pitches:
_SKYWARD = math.radians(-55)
_LEVEL = math.radians(-2)
_STEEP = math.radians(45)
_DOWNWARD = math.radians(80)


def pose_from(position: Any, turn: Any) -> Pose:
    yaw = math.atan2(
        2 * (turn.w * turn.z + turn.x * turn.y), turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2
    )
    return Pose(position.x, position.y, yaw)


def matrix_from(transform: Any) -> Array:
    return _matrix(transform.translation, transform.rotation)


def _matrix(shift: Any, turn: Any) -> Array:
    is_unset = not (turn.x or turn.y or turn.z or turn.w)
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w or float(is_unset)])
    return rigid(rotation.as_matrix(), (shift.x, shift.y, shift.z))


def mount_from(optical_to_body: Array, frame: str) -> Mount:
    try:
        mount = Mount.from_optical_pose(optical_to_body[:3, :3], tuple(optical_to_body[:3, 3]))
    except ValueError as error:
        raise ValueError(f"TF misplaces {frame} on the robot: {explain(error)}") from error
    if mount.pitch < _SKYWARD or ("optical" not in frame and _may_be_a_link(mount)):
        raise ValueError(f"{frame} seems to have x ahead: an image's frame must be an optical one")
    return mount


def _may_be_a_link(mount: Mount) -> bool:
    """Read as an optical frame, a link lies on its side and looks up; or upside down, far down."""
    is_on_its_side = abs(math.cos(mount.roll)) < math.sqrt(0.5)
    return mount.pitch > _DOWNWARD or (is_on_its_side and not _LEVEL < mount.pitch < _STEEP)


class TransformTree:
    """The latest transform of each frame. Those from odom are left out: they move."""

    def __init__(self, odom_frame: str) -> None:
        self._odom_frame = odom_frame
        self._parents: dict[str, tuple[str, Any]] = {}

    def add(self, message: Any) -> None:
        """From a TFMessage."""
        for link in message.transforms:
            parent = link.header.frame_id.lstrip("/")
            if parent != self._odom_frame:
                self._parents[link.child_frame_id.lstrip("/")] = (parent, link.transform)

    def between(
        self, frame: str, base_frame: str, moved: Mapping[str, Array] | None = None
    ) -> Array | None:
        """4x4, from `frame` to `base_frame`; or None where TF does not join the two.

        `moved` gives some frames' poses in their parents, in place of the latest.
        """
        ours, theirs = (self._to_ancestors(one, moved or {}) for one in (frame, base_frame))
        shared = next((name for name in ours if name in theirs), None)
        return None if shared is None else np.linalg.inv(theirs[shared]) @ ours[shared]

    def links_between(self, frame: str, base_frame: str) -> set[str]:
        """The frames whose poses in their parents lead from the one to the other."""
        return self._to_ancestors(frame, {}).keys() ^ self._to_ancestors(base_frame, {}).keys()

    def body_in(self, frame: str, base_frame: str) -> Array | None:
        """4x4, the body's pose in a frame that odometry tracks. `base_link` may stand in for it."""
        found = (self.between(name, frame.lstrip("/")) for name in (base_frame, "base_link"))
        return next((matrix for matrix in found if matrix is not None), None)

    def _to_ancestors(self, frame: str, moved: Mapping[str, Array]) -> dict[str, Array]:
        frame = frame.lstrip("/")
        chain = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame][0] not in chain:
            parent, transform = self._parents[frame]
            link = moved[frame] if frame in moved else matrix_from(transform)
            chain[parent] = link @ chain[frame]
            frame = parent
        return chain


def attitude_from(turn: Any, body_in_child: Array | None = None) -> tuple[float, float] | None:
    """The body's roll and pitch. None if odometry is planar, or has the body on its side."""
    if not all(map(math.isfinite, (turn.x, turn.y, turn.z, turn.w))) or not (turn.x or turn.y):
        return None
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    up = (rotation if body_in_child is None else rotation @ body_in_child[:3, :3])[2]
    if not math.cos(_STEEP) < up[2] < 1 - 1e-12:
        return None
    return math.atan2(up[1], up[2]), math.asin(-up[0])


def body_pose_from(position: Any, turn: Any, body_in_child: Array | None) -> Pose:
    """From the pose in odom of some frame on the robot, such as a tracking camera's."""
    pose = pose_from(position, turn)
    if body_in_child is None or not pose.is_finite:
        return pose
    body = _matrix(position, turn) @ body_in_child
    return Pose(float(body[0, 3]), float(body[1, 3]), math.atan2(body[1, 0], body[0, 0]))
