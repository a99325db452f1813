"""Clouds as body-frame points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.depth.decoding import cloud_from
from pathlift_core.depth.lidar import Cloud
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose
from pathlift_ros.conversions.messages import seconds, stamp_at
from pathlift_ros.inputs.frames import Frames
from pathlift_ros.inputs.pose_wait_queue import PoseWaitQueue
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber


@dataclass(frozen=True, eq=False)
class StampedCloud:
    points: Array  # (N, 3) in the body frame at `stamp`
    stamp: float  # s, of the last point
    pose: Pose
    sensor_to_body: Array  # 4x4


def cloud_of(message: PointCloud2) -> Cloud:
    stamp = seconds(message.header.stamp)
    from sensor_msgs_py.point_cloud2 import dtype_from_fields

    try:  # Its read_points would ignore the padding of rows.
        layout = dtype_from_fields(message.fields)
    except (AssertionError, KeyError) as error:
        raise ValueError(f"the cloud's fields are malformed: {error!r}") from error
    return cloud_from(message, layout, stamp)


def _sees_nothing(message: PointCloud2) -> bool:
    """In an open space, a sound scanner gives the same reading everywhere."""
    try:
        return not len(cloud_of(message).points)
    except ValueError:
        return False


def cloud_message(points: Array, header: Header) -> PointCloud2:
    from sensor_msgs_py.point_cloud2 import create_cloud_xyz32

    return create_cloud_xyz32(header, points.astype(np.float32))


class CloudSubscriber:
    """One scanner's topic. `mount_prefix` names its parameters, for fixed frames."""

    def __init__(
        self,
        node: Node,
        source: InputMonitor,
        frames: Frames,
        mount_prefix: str,
        body: Footprint,
        use: Callable[[StampedCloud], None],
    ) -> None:
        self._source = source
        self._frames = frames
        self._body = body
        self._use = use
        self._to_body = frames.scanner(mount_prefix)
        self._held: PoseWaitQueue[tuple[Cloud, Header]] = PoseWaitQueue(
            node, self._on_cloud, source
        )
        SensorSubscriber(node, PointCloud2, source, self._on_message, frames, _sees_nothing)

    def _on_message(self, message: PointCloud2) -> None:
        try:
            self._held.add((cloud_of(message), message.header))
        except ValueError as error:
            self._source.skip(f"{self._source.topic}: {explain(error)}")

    def _on_cloud(self, reading: tuple[Cloud, Header]) -> None:
        cloud, header = reading
        try:
            to_body = self._to_body(header)
            placed = StampedCloud(*cloud.at_its_end(to_body, self._body, self._pose_at), to_body)
            self._use(placed)
            self._source.accept(placed.stamp)
        except ValueError as error:
            self._source.skip(f"{self._source.topic}: {explain(error)}")

    def _pose_at(self, time: float) -> Pose:
        return self._frames.pose_at(stamp_at(time))
