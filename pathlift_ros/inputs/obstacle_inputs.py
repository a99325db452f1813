"""Scanners beside the camera, which add to the guard's memory."""

import numpy as np
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from pathlift_core.common.settings import Settings, explain
from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.planner import Planner
from pathlift_ros import topics
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.cloud_input import CloudSubscriber, StampedCloud
from pathlift_ros.inputs.frames import Frames
from pathlift_ros.inputs.pose_wait_queue import PoseWaitQueue
from pathlift_ros.inputs.scan_input import ScanSubscriber
from pathlift_ros.parameters.declaration import declare


class ObstacleSettings(Settings):
    points: bool = Field(default=False, description="Also avoid the clouds on obstacles/points")
    scan: bool = Field(default=False, description="Also avoid the LaserScan on obstacles/scan")
    timeout: float = Field(
        default=0.5,
        ge=0.1,
        le=5,
        description="The robot stops when a scanner's data is this old, s",
    )


def subscribe_to_scanners(
    health: HealthReporter, frames: Frames, robot: Robot, planner: Planner, has_scan: bool
) -> None:
    """`has_scan` adds the scanner that also serves the prior."""

    def add(cloud: StampedCloud) -> None:
        planner.remember("points", cloud.points, cloud.sensor_to_body[:3, 3], cloud.pose)

    settings = declare(health.node, ObstacleSettings, "obstacles.")
    if settings.points:
        source = health.watch(topics.OBSTACLE_POINTS, settings.timeout)
        CloudSubscriber(health.node, source, frames, "points_mount.", robot.outline, add)
    for topic in [topics.OBSTACLE_SCAN] * settings.scan + [topics.SCAN] * has_scan:
        _subscribe_to_scans(health.node, health.watch(topic, settings.timeout), frames, planner)


def remember_scan(planner: Planner, name: str, scan: PlanarScan, pose: Pose) -> None:
    ends = scan.ends()
    planner.remember(name, ends[np.isfinite(ends[:, 0])], scan.mount.position, pose)


def _subscribe_to_scans(node: Node, source: InputMonitor, frames: Frames, planner: Planner) -> None:
    def add(message: LaserScan) -> None:
        try:
            scan, pose = scanner.at_its_end(message)
            remember_scan(planner, source.name, scan, pose)
            source.accept(scan.stamp)
        except ValueError as error:
            source.skip(f"{source.topic}: {explain(error)}")

    scanner = ScanSubscriber(node, source, frames, PoseWaitQueue(node, add, source).add)
