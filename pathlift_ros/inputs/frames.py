"""Where the robot and its cameras are: from TF, or from parameters and the odom topic."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from pydantic import Field
from rclpy import time
from rclpy.node import Node
from rclpy.subscription import Subscription
from std_msgs.msg import Header

from pathlift_core.common.arrays import Array
from pathlift_core.control.timing import on_another_clock
from pathlift_core.geometry.conversions import (
    TransformTree,
    attitude_from,
    body_pose_from,
    matrix_from,
    mount_from,
    pose_from,
)
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.pose_history import PoseHistory
from pathlift_core.geometry.poses import Pose
from pathlift_core.types import Reason, Status, code_of
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.parameters.declaration import declare

_FUTURE = 1.0  # s


class FrameSettings(FrameNames):
    frames: Literal["tf", "fixed"] = Field(
        default="tf", description="tf, or fixed to use the mount parameters and the odom topic"
    )


class InputPending(Exception):
    """An input has not come yet. The message says which."""

    @property
    def reason(self) -> Reason:
        return code_of(self.args[0], Status.INPUT_MISSING).worded(str(self))


def _check_clock(node: Node, name: str, stamp: float, forget: Callable[[], None]) -> None:
    """A pose from the future, as after time has jumped back, would hide all that follow it."""
    lag = now(node) - stamp
    if lag < -_FUTURE:
        forget()
        raise InputPending(on_another_clock(name, lag))


def _catch_up(subscription: Subscription) -> None:
    """Take all that waits. The executor takes one message a turn, so a busy node falls behind."""
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, False)
        if taken is None:
            return
        subscription.callback(taken[0])


class FixedFrames:
    topic = topics.ODOM

    def __init__(self, node: Node, names: FrameSettings, has_camera: bool) -> None:
        self.names = names
        self._node = node
        self._mount = declare(node, Mount, "mount.") if has_camera else None
        self._history = PoseHistory()
        self._attitude: tuple[float, float] | None = None
        self._tree: TransformTree | None = None
        self._odom = node.create_subscription(
            Odometry, topics.ODOM, self._on_odometry, topics.RECENT_READINGS
        )

    def mount(self, header: Header) -> Mount:
        if self._mount is None:
            raise ValueError("with frames: fixed, start the node with a route map to follow one")
        return self._mount

    def further_camera(self, prefix: str) -> Callable[[Header], Mount]:
        """From an image's header to its camera's mount. Here, parameters give that."""
        mount = declare(self._node, Mount, prefix)
        return lambda header: mount

    def scanner(self, prefix: str) -> Callable[[Header], Array]:
        """The same, to a scanner's 4x4 pose on the body."""
        matrix = declare(self._node, Mount, prefix).scanner_matrix
        return lambda header: matrix

    def pose_at(self, stamp: Time) -> Pose:
        self.latest_pose()
        pose = self._history.at(seconds(stamp))
        if pose is None:
            raise InputPending(f"waiting for {self._odom.topic_name} to cover the sensors' stamps")
        return pose

    def attitude_at(self, stamp: Time) -> tuple[float, float] | None:
        """The latest roll and pitch: a ramp changes them slowly."""
        return self._attitude

    def latest_pose(self) -> tuple[float, Pose]:
        _catch_up(self._odom)
        latest = self._history.latest()
        if latest is None:
            raise InputPending(f"waiting for {self._odom.topic_name}")
        _check_clock(self._node, self._odom.topic_name, latest[0], self._history.clear)
        return latest

    def _on_odometry(self, message: Odometry) -> None:
        pose = message.pose.pose
        body_in_child = self._body_in(message.child_frame_id)
        body = body_pose_from(pose.position, pose.orientation, body_in_child)
        self._attitude = attitude_from(pose.orientation, body_in_child)
        self._history.add(seconds(message.header.stamp), body)

    def _body_in(self, child: str) -> Array | None:
        """Odometry may track a camera, which only TF can place on the body."""
        if child in ("", self.names.base_frame, "base_link"):
            return None
        if self._tree is None:
            self._tree = TransformTree(self.names.odom_frame)
            with suppress(ImportError):
                from tf2_msgs.msg import TFMessage

                self._node.create_subscription(
                    TFMessage, "/tf_static", self._tree.add, topics.ALL_LATCHED
                )
        body = self._tree.body_in(child, self.names.base_frame)
        if body is None:
            text = f"odometry tracks {child}, which TF does not place: it is taken to be the body"
            self._node.get_logger().warning(text, throttle_duration_sec=60.0)
        return body


class TfFrames:
    topic = "/tf"

    def __init__(self, node: Node, names: FrameSettings) -> None:
        self.names = names
        self._node = node
        self._tf2 = import_tf2()
        self._buffer = self._tf2.Buffer()
        self._listener = self._tf2.TransformListener(self._buffer, node)
        self._first_mounts: dict[str, Array] = {}  # by frame
        self._moving: set[str] = set()  # the frames that have left those

    def mount(self, header: Header) -> Mount:
        return mount_from(self._to_body(header), header.frame_id)

    def further_camera(self, prefix: str) -> Callable[[Header], Mount]:
        return self.mount

    def scanner(self, prefix: str) -> Callable[[Header], Array]:
        return self._to_body

    def pose_at(self, stamp: Time) -> Pose:
        self.latest_pose()
        return self._stamped_pose(stamp)[1]

    def attitude_at(self, stamp: Time) -> tuple[float, float] | None:
        found = self._look_up(self.names.odom_frame, self.names.base_frame, stamp)
        return attitude_from(found.transform.rotation)

    def latest_pose(self) -> tuple[float, Pose]:
        _catch_up(self._listener.tf_sub)
        latest = self._stamped_pose(Time())
        _check_clock(self._node, "odometry", latest[0], self._buffer.clear)
        return latest

    def _to_body(self, header: Header) -> Array:
        """At the header's stamp. A mount that has never moved need not keep up with its sensor."""
        base, frame = self.names.base_frame, header.frame_id
        latest = matrix_from(self._look_up(base, frame, Time()).transform)
        if not np.array_equal(latest, self._first_mounts.setdefault(frame, latest)):
            self._moving.add(frame)
        try:
            return matrix_from(self._look_up(base, frame, header.stamp).transform)
        except InputPending:
            if frame in self._moving:
                raise
            return latest

    def _stamped_pose(self, stamp: Time) -> tuple[float, Pose]:
        found = self._look_up(self.names.odom_frame, self.names.base_frame, stamp)
        transform = found.transform
        return seconds(found.header.stamp), pose_from(transform.translation, transform.rotation)

    def _look_up(self, parent: str, child: str, stamp: Time) -> Any:
        """With no timeout: sleeping here would keep the transform itself from arriving."""
        try:
            return self._buffer.lookup_transform(parent, child, time.Time.from_msg(stamp))
        except self._tf2.TransformException as error:
            raise InputPending(f"waiting for the transform from {parent} to {child}") from error


Frames = FixedFrames | TfFrames


def declare_frames(node: Node, has_camera: bool) -> Frames:
    names = declare(node, FrameSettings)
    return TfFrames(node, names) if names.frames == "tf" else FixedFrames(node, names, has_camera)


def import_tf2() -> Any:
    try:
        import tf2_ros
    except ImportError as error:
        raise ValueError("frames: tf needs tf2_ros; install it, or set frames: fixed") from error
    return tf2_ros
