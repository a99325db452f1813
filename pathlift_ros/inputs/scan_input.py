"""A planar LiDAR's topic."""

from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.depth.decoding import scan_from
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.poses import Pose
from pathlift_ros.conversions.messages import seconds, stamp_at
from pathlift_ros.inputs.frames import Frames
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber


class ScanSubscriber:
    def __init__(
        self, node: Node, source: InputMonitor, frames: Frames, use: Callable[[LaserScan], None]
    ) -> None:
        self._frames = frames
        self._to_body = frames.scanner("scan_mount.")
        SensorSubscriber(node, LaserScan, source, use, frames, _sees_nothing)

    def scan(self, message: LaserScan) -> PlanarScan:
        to_body = self._to_body(message.header)
        return scan_from(message, to_body, seconds(message.header.stamp))

    def at_its_end(self, message: LaserScan) -> tuple[PlanarScan, Pose]:
        """With the robot's motion taken out; and the pose at its last beam."""
        scan = self.scan(message).at_its_end(self._pose_at)
        return scan, self._pose_at(scan.stamp)

    def _pose_at(self, time: float) -> Pose:
        return self._frames.pose_at(stamp_at(time))


def _sees_nothing(message: LaserScan) -> bool:
    """In an open space, a sound scanner gives the same reading everywhere."""
    ranges = np.array(message.ranges)
    return not ((ranges > message.range_min) & (ranges < (message.range_max or np.inf))).any()
