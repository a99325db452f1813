"""Teaches a topomap while the user drives. Ending the node adds the last image, as the goal."""

from pathlib import Path

from pydantic import Field
from rclpy.node import Node

from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.teaching import NodeSpacing
from pathlift_core.priors.topomap import TopomapWriter
from pathlift_ros import topics
from pathlift_ros.camera_input import subscribe_to_images
from pathlift_ros.frames import Waiting, declare_frames
from pathlift_ros.images import AnyImage, rgb_from
from pathlift_ros.parameters import declare


class RecorderSettings(NodeSpacing):
    topomap: str = Field(min_length=1, description="A new folder to teach the route into")


class RecorderNode(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._settings = declare(self, RecorderSettings)
        self._frames = declare_frames(self, has_camera=False)
        self._writer = TopomapWriter(Path(self._settings.topomap).expanduser())
        self._last: Pose | None = None
        self._unsaved: AnyImage | None = None  # the newest, if the robot has moved on since
        subscribe_to_images(self, topics.RGB_IMAGE, self._on_image)

    def destroy_node(self) -> None:
        if self._unsaved is not None:
            self._save(self._unsaved)
        super().destroy_node()

    def _on_image(self, image: AnyImage) -> None:
        try:
            pose = self._frames.latest_pose()[1]  # Spacing needs no exact stamp.
            if self._settings.is_due(self._last, pose):
                self._save(image)
                self._last = pose
            elif pose != self._last:
                self._unsaved = image
        except (Waiting, ValueError) as error:
            self.get_logger().warning(str(error), throttle_duration_sec=2.0)

    def _save(self, image: AnyImage) -> None:
        self._unsaved = None
        self.get_logger().info(f"wrote {self._writer.add(rgb_from(image))}")
