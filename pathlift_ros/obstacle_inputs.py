"""Scanners beside the camera, which add to the guard's memory."""

from functools import partial

from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2

from pathlift_core.geometry.robot import Robot
from pathlift_core.planner import Planner
from pathlift_core.settings import Settings
from pathlift_ros import topics
from pathlift_ros.clouds import Sweep, SweepInput
from pathlift_ros.frames import Frames
from pathlift_ros.parameters import declare


class ObstacleSettings(Settings):
    points: bool = Field(default=False, description="Also avoid the clouds on obstacles/points")
    scan: bool = Field(default=False, description="Also avoid the LaserScan on obstacles/scan")
    timeout: float = Field(
        default=0.5, ge=0.1, le=5, description="The robot stops when either is older than this, s"
    )


class ObstacleInputs:
    def __init__(self, node: Node, frames: Frames, robot: Robot, planner: Planner) -> None:
        self._planner, self._settings = planner, declare(node, ObstacleSettings, "obstacles.")
        self._inputs = [
            SweepInput(
                node, kind, topic, frames, f"{name}_mount.", robot.outline, partial(self._add, name)
            )
            for name, kind, topic in (
                ("points", PointCloud2, topics.OBSTACLE_POINTS),
                ("scan", LaserScan, topics.OBSTACLE_SCAN),
            )
            if getattr(self._settings, name)
        ]

    def fault(self, now: float) -> str:
        return "; ".join(
            filter(None, (one.fault(now, self._settings.timeout) for one in self._inputs))
        )

    def _add(self, name: str, sweep: Sweep) -> None:
        self._planner.remember(name, sweep.points, sweep.sensor_to_body[:3, 3], sweep.pose)
