"""The recorder's work for a topomap: images only. Closing it adds the last image, as the goal."""

from pathlib import Path

from rclpy.node import Node

from pathlift_core.control.plausibility import FreezeCheck
from pathlift_core.depth.colour import rgb_from
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.priors.topomap import TopomapWriter
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.inputs.camera_input import image_type
from pathlift_ros.inputs.frames import InputPending, declare_frames
from pathlift_ros.inputs.sensor_subscriber import MatchedSubscription


class TopomapRecording:
    def __init__(self, node: Node, folder: Path, spacing: KeyframeSpacing) -> None:
        self._log = node.get_logger()
        self._spacing = spacing
        self._frames = declare_frames(node, has_camera=False)
        self._writer = TopomapWriter(folder)
        self._freeze = FreezeCheck()
        self._last: Pose | None = None
        self._unsaved: AnyImage | None = None  # the newest, if the robot has moved on since
        MatchedSubscription(
            node, image_type(node, topics.RGB_IMAGE), topics.RGB_IMAGE, self._on_image
        )

    def close(self) -> None:
        if self._unsaved is not None:
            self._save(self._unsaved)

    def _on_image(self, image: AnyImage) -> None:
        try:
            pose = self._frames.latest_pose()[1]  # Spacing needs no exact stamp.
            if self._freeze.is_frozen(image.data, pose):
                raise ValueError(f"{topics.RGB_IMAGE} is frozen: the robot moves, and it repeats")
            if self._spacing.is_due(self._last, pose):
                self._save(image)
                self._last = pose
            elif pose != self._last:
                self._unsaved = image
        except (InputPending, ValueError) as error:
            self._log.warning(str(error), throttle_duration_sec=2.0)

    def _save(self, image: AnyImage) -> None:
        self._unsaved = None
        self._log.info(f"wrote {self._writer.add(rgb_from(image))}")
