"""What a simulated robot publishes: the clock, odometry, TF and its cameras."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from pathlift_core.arrays import Array
from pathlift_core.geometry.cameras import Camera, PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.sim.base import Base
from pathlift_ros import topics
from pathlift_ros.frames import FrameSettings, import_tf2
from pathlift_ros.images import camera_message, image_message
from pathlift_ros.messages import pose_message, twist_message

_OPTICAL_FRAME = "camera_optical_frame"


class CameraOutput:
    def __init__(self, node: Node, image_topic: str, info_topic: str, camera: Camera) -> None:
        if not isinstance(camera, PinholeCamera):
            raise ValueError("CameraInfo can describe only a pinhole camera")
        self._camera = camera
        self._images = node.create_publisher(Image, image_topic, topics.NEWEST)
        self._infos = node.create_publisher(CameraInfo, info_topic, topics.NEWEST)

    def publish(self, pixels: Array, stamp: Time) -> None:
        header = Header(stamp=stamp, frame_id=_OPTICAL_FRAME)
        self._infos.publish(camera_message(self._camera, header))
        self._images.publish(image_message(pixels, header))


class MotionOutput:
    def __init__(self, node: Node, names: FrameSettings, mount: Mount) -> None:
        self._names = names
        self._clock = node.create_publisher(Clock, "/clock", topics.NEWEST)
        self._odometry = node.create_publisher(Odometry, topics.ODOM, topics.NEWEST)
        self._tf = None
        if names.frames == "tf":
            tf2 = import_tf2()
            self._tf, self._static_tf = (
                tf2.TransformBroadcaster(node),
                tf2.StaticTransformBroadcaster(node),
            )
            x, y, z, w = Rotation.from_matrix(mount.rotation).as_quat().tolist()
            transform = Transform(
                translation=Vector3(x=mount.x, y=mount.y, z=mount.z),
                rotation=Quaternion(x=x, y=y, z=z, w=w),
            )
            header = Header(frame_id=names.base_frame)
            self._static_tf.sendTransform(
                TransformStamped(header=header, child_frame_id=_OPTICAL_FRAME, transform=transform)
            )

    def publish(self, base: Base, stamp: Time) -> None:
        """The clock goes last, so that the timers which it fires find the pose already there."""
        header, child = Header(stamp=stamp, frame_id=self._names.odom_frame), self._names.base_frame
        odometry = Odometry(header=header, child_frame_id=child)
        odometry.pose.pose = pose = pose_message(base.odometry)
        odometry.twist.twist = twist_message(*base.velocity)
        self._odometry.publish(odometry)
        if self._tf is not None:
            shift = Vector3(x=pose.position.x, y=pose.position.y)
            transform = Transform(translation=shift, rotation=pose.orientation)
            self._tf.sendTransform(
                TransformStamped(header=header, child_frame_id=child, transform=transform)
            )
        self._clock.publish(Clock(clock=stamp))
