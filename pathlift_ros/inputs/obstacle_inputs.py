"""Scanners beside the camera, which add to the guard's memory."""

from functools import partial

from pydantic import Field
from sensor_msgs.msg import LaserScan, PointCloud2

from pathlift_core.common.settings import Settings
from pathlift_core.geometry.robot import Robot
from pathlift_core.planner import Planner
from pathlift_ros import topics
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.cloud_input import CloudSubscriber, StampedCloud
from pathlift_ros.inputs.frames import Frames
from pathlift_ros.parameters.declaration import declare


class ObstacleSettings(Settings):
    points: bool = Field(default=False, description="Also avoid the clouds on obstacles/points")
    scan: bool = Field(default=False, description="Also avoid the LaserScan on obstacles/scan")
    timeout: float = Field(
        default=0.5, ge=0.1, le=5, description="The robot stops when either is older than this, s"
    )


def subscribe_to_scanners(
    health: HealthReporter, frames: Frames, robot: Robot, planner: Planner
) -> None:
    def add(name: str, cloud: StampedCloud) -> None:
        planner.remember(name, cloud.points, cloud.sensor_to_body[:3, 3], cloud.pose)

    node = health.node
    settings = declare(health.node, ObstacleSettings, "obstacles.")
    for name, kind, topic in (
        ("points", PointCloud2, topics.OBSTACLE_POINTS),
        ("scan", LaserScan, topics.OBSTACLE_SCAN),
    ):
        if getattr(settings, name):
            source = health.watch(topic, settings.timeout)
            use = partial(add, name)
            CloudSubscriber(node, kind, source, frames, f"{name}_mount.", robot.outline, use)
