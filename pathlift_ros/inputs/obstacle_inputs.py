"""Scanners and further cameras, which add to the guard's memory between plans."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import Field
from rclpy.node import Node

from pathlift_core.common.settings import Settings, explain
from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.depth.calibration import ImageSettings
from pathlift_core.depth.decoding import depth_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.scan import Reading
from pathlift_core.planner import Planner
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.camera_input import CameraInfoSubscriber, image_type
from pathlift_ros.inputs.cloud_input import CloudSubscriber, StampedCloud
from pathlift_ros.inputs.frames import Frames
from pathlift_ros.inputs.pose_wait_queue import PoseWaitQueue
from pathlift_ros.inputs.scan_input import ScanSubscriber
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber
from pathlift_ros.parameters.declaration import declare


class ObstacleSettings(Settings):
    cameras: int = Field(
        default=0,
        ge=0,
        le=len(topics.FURTHER_CAMERAS),
        description="Further depth cameras, on depth2/image, depth3/image and depth4/image",
    )
    points: bool = Field(default=False, description="Also avoid the clouds on obstacles/points")
    scan: bool = Field(default=False, description="Also avoid the LaserScan on obstacles/scan")
    timeout: float = Field(
        default=0.5,
        ge=0.1,
        le=5,
        description="The robot stops when the data of one of these is this old, s",
    )


def subscribe_to_further_sensors(
    health: HealthReporter, frames: Frames, robot: Robot, planner: Planner, has_scan: bool
) -> None:
    """`has_scan` adds the scanner that also serves the prior."""

    def add(cloud: StampedCloud) -> None:
        eye = cloud.sensor_to_body[:3, 3]
        planner.remember("points", cloud.points, eye, cloud.pose, cloud.stamp)

    node = health.node
    settings = declare(node, ObstacleSettings, "obstacles.")
    if settings.points:
        source = health.watch(topics.OBSTACLE_POINTS, settings.timeout)
        CloudSubscriber(node, source, frames, "points_mount.", robot.outline, add)
    for topic in [topics.OBSTACLE_SCAN] * settings.scan + [topics.SCAN] * has_scan:
        _subscribe_to_scans(node, health.watch(topic, settings.timeout), frames, planner)
    for name in topics.FURTHER_CAMERAS[: settings.cameras]:
        source = health.watch(f"{name}/image", settings.timeout)
        _subscribe_to_depth(node, name, source, frames, planner)


def _subscribe_to_scans(node: Node, source: InputMonitor, frames: Frames, planner: Planner) -> None:
    inlet = _inlet(node, source, planner, lambda message: scanner.at_its_end(message))
    scanner: ScanSubscriber = ScanSubscriber(node, source, frames, inlet)


def _subscribe_to_depth(
    node: Node, name: str, source: InputMonitor, frames: Frames, planner: Planner
) -> None:
    def read(image: AnyImage) -> tuple[DepthFrame, Pose]:
        stamp = image.header.stamp
        pose = frames.pose_at(stamp)
        frame = lens.depth_frame(image, mount_of(image.header))
        return replace(frame, attitude=frames.attitude_at(stamp)), pose

    topic = source.name
    mount_of = frames.further_camera(f"{name}_mount.")
    lens = CameraInfoSubscriber(
        node, topic, topics.info_beside(topic), declare(node, ImageSettings)
    )
    inlet = _inlet(node, source, planner, read)
    SensorSubscriber(node, image_type(node, topic), source, inlet, frames, _shows_nothing)


def _shows_nothing(image: AnyImage) -> bool:
    """A camera that looks back or aside may face a near wall while the robot moves."""
    try:
        return not (depth_from(image) > 0).any()
    except ValueError:
        return False


def _inlet(
    node: Node, source: InputMonitor, planner: Planner, read: Callable[[Any], tuple[Reading, Pose]]
) -> Callable[[Any], None]:
    def add(message: Any) -> None:
        try:
            reading, pose = read(message)
            planner.observe(source.name, reading, pose)
            source.accept(reading.stamp)
        except ValueError as error:
            source.skip(f"{source.topic}: {explain(error)}")

    return PoseWaitQueue(node, add, source).add
