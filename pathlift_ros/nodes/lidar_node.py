"""Point clouds in, depth images out."""

from pydantic import Field
from rclpy.node import Node
from std_msgs.msg import Header

from pathlift_core import Mount, Robot
from pathlift_core.depth.lidar import LidarSettings, Projector, facing_ahead
from pathlift_ros import topics
from pathlift_ros.conversions.images import CameraOutput
from pathlift_ros.conversions.messages import stamp_at, transform_message
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.cloud_input import CloudSubscriber, StampedCloud
from pathlift_ros.inputs.frames import declare_frames, import_tf2
from pathlift_ros.parameters.declaration import declare

_TIMEOUT = 1.0  # s; the lifter stops the robot sooner, for want of depth


class LidarNodeSettings(LidarSettings):
    camera_frame: str = Field(
        default="", description="The optical frame to see from; empty for a level one at the LiDAR"
    )


class LidarNode(Node):
    def __init__(self) -> None:
        super().__init__("lidar")
        settings = declare(self, LidarNodeSettings)
        frames = declare_frames(self, has_camera=True)
        self._frames = frames
        self._projector = Projector(settings.camera(), settings.scans)
        self._frame = settings.camera_frame
        self._own_mount: Mount | None = None
        self._tf = None
        if frames.names.frames == "tf" and not self._frame:
            self._frame = f"{self.get_fully_qualified_name()[1:]}_optical_frame"
            self._tf = import_tf2().StaticTransformBroadcaster(self)
        self._depth = CameraOutput(self, topics.DEPTH_IMAGE, topics.DEPTH_INFO)
        body = declare(self, Robot, "robot.").outline
        self._health = HealthReporter(self)
        clouds = self._health.watch(topics.POINTS, _TIMEOUT)
        CloudSubscriber(self, clouds, frames, "mount.", body, self._on_sweep)

    def _on_sweep(self, cloud: StampedCloud) -> None:
        if self._tf and not self._own_mount:
            self._own_mount = facing_ahead(cloud.sensor_to_body)
            base = self._frames.names.base_frame
            self._tf.sendTransform(transform_message(self._own_mount.matrix, base, self._frame))
        header = Header(stamp=stamp_at(cloud.stamp), frame_id=self._frame)
        mount = self._own_mount or self._frames.mount(header)
        with self._health.timed():
            frame = self._projector.frame(cloud.points, cloud.stamp, cloud.pose, mount)
        self._depth.publish(frame.depth, frame.camera, header)
