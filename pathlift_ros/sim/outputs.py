"""What a simulated robot publishes: the clock, odometry, TF and its sensors."""

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pathlift_core.geometry.mount import Mount
from pathlift_core.sim.base import Base
from pathlift_core.sim.sensors import Lidar, Stereo
from pathlift_core.sim.simulation import Simulation
from pathlift_ros import topics
from pathlift_ros.conversions.images import CameraOutput
from pathlift_ros.conversions.messages import (
    planar_transform,
    pose_message,
    transform_message,
    twist_message,
)
from pathlift_ros.inputs.cloud_input import cloud_message
from pathlift_ros.inputs.frames import FrameSettings, import_tf2

_OPTICAL_FRAME = "camera_optical_frame"
_LIDAR_FRAME = "lidar"


class SensorOutput:
    def __init__(self, node: Node, simulation: Simulation) -> None:
        self._simulation = simulation
        sensor = simulation.rig.depth_sensor
        self._rgb = CameraOutput(node, topics.RGB_IMAGE, topics.RGB_INFO)
        if isinstance(sensor, Stereo):
            self._left = CameraOutput(node, topics.LEFT_IMAGE, topics.LEFT_INFO)
            self._right = CameraOutput(node, topics.RIGHT_IMAGE, topics.RIGHT_INFO)
        elif isinstance(sensor, Lidar):
            self._clouds = node.create_publisher(PointCloud2, topics.POINTS, topics.NEWEST)
        else:
            self._depth = CameraOutput(node, topics.DEPTH_IMAGE, topics.DEPTH_INFO)

    def publish_colour(self, stamp: Time) -> None:
        header = Header(stamp=stamp, frame_id=_OPTICAL_FRAME)
        self._rgb.publish(self._simulation.image(), self._simulation.rig.colour_camera, header)

    def publish_depth(self, stamp: Time) -> None:
        """As the sensor's driver would."""
        simulation = self._simulation
        header = Header(stamp=stamp, frame_id=_OPTICAL_FRAME)
        rig = simulation.rig
        pose = simulation.base.true_pose
        rng = simulation.depth_rng
        sensor = rig.depth_sensor
        camera = rig.depth_camera
        if isinstance(sensor, Stereo):
            left, right = sensor.pair(simulation.world(), pose, camera, rig.mount, rng)
            self._left.publish(left, camera, header)
            self._right.publish(right, camera, header, sensor.baseline)
        elif isinstance(sensor, Lidar):
            right, down, ahead = sensor.scan(simulation.world(), pose, rig.mount, rng).T
            points = np.column_stack([ahead, -right, -down])
            self._clouds.publish(cloud_message(points, Header(stamp=stamp, frame_id=_LIDAR_FRAME)))
        else:
            self._depth.publish(simulation.depth().depth, camera, header)


class MotionOutput:
    def __init__(self, node: Node, names: FrameSettings, mount: Mount) -> None:
        self._names = names
        self._clock = node.create_publisher(Clock, "/clock", topics.NEWEST)
        self._odometry = node.create_publisher(Odometry, topics.ODOM, topics.NEWEST)
        self._tf = None
        if names.frames == "tf":
            tf2 = import_tf2()
            self._tf = tf2.TransformBroadcaster(node)
            self._static_tf = tf2.StaticTransformBroadcaster(node)
            sensors = {_OPTICAL_FRAME: mount.matrix, _LIDAR_FRAME: mount.scanner_matrix}
            self._static_tf.sendTransform(
                [transform_message(pose, names.base_frame, name) for name, pose in sensors.items()]
            )

    def publish(self, base: Base, stamp: Time) -> None:
        """The clock goes last, so that the timers which it fires find the pose already there."""
        header = Header(stamp=stamp, frame_id=self._names.odom_frame)
        child = self._names.base_frame
        odometry = Odometry(header=header, child_frame_id=child)
        odometry.pose.pose = pose_message(base.odometry)
        odometry.twist.twist = twist_message(*base.velocity)
        self._odometry.publish(odometry)
        if self._tf is not None:
            self._tf.sendTransform(planar_transform(base.odometry, header, child))
        self._clock.publish(Clock(clock=stamp))
