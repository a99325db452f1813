"""A stereo pair in, depth images out."""

import message_filters
from rclpy.node import Node

from pathlift_core.depth.stereo_rig import PAIRING_SLACK, StereoRig, StereoSettings
from pathlift_core.settings import explain
from pathlift_ros import topics
from pathlift_ros.camera_input import ImageSettings, Lens, image_type
from pathlift_ros.frames import Waiting
from pathlift_ros.images import AnyImage, CameraOutput, rgb_from
from pathlift_ros.parameters import declare

_SIDES = ((topics.LEFT_IMAGE, topics.LEFT_INFO), (topics.RIGHT_IMAGE, topics.RIGHT_INFO))
_UNPAIRED = 3  # images of each side that wait for their partners
_REPORT_PERIOD = 2.0  # s


class StereoNode(Node):
    """Each subscription keeps one image, so pairs that come during a match are dropped."""

    def __init__(self) -> None:
        super().__init__("stereo")
        self._rig = StereoRig(declare(self, StereoSettings))
        self.get_logger().info(self._rig.description)
        if self._rig.warning:
            self.get_logger().warning(self._rig.warning)
        stated = declare(self, ImageSettings)
        self._left, self._right = (Lens(self, *side, stated) for side in _SIDES)
        sides = [
            message_filters.Subscriber(
                self, image_type(self, topic), topic, qos_profile=topics.NEWEST_READING
            )
            for topic, _ in _SIDES
        ]
        self._pairs = message_filters.ApproximateTimeSynchronizer(sides, _UNPAIRED, PAIRING_SLACK)
        self._pairs.registerCallback(self._on_pair)
        self._depth = CameraOutput(self, topics.DEPTH_IMAGE, topics.DEPTH_INFO)
        self._is_idle = True
        self.create_timer(_REPORT_PERIOD, self._report_silence)

    def _on_pair(self, left: AnyImage, right: AnyImage) -> None:
        self._is_idle = False
        try:
            lenses = self._left.calibration(), self._right.calibration()
            images = rgb_from(left), rgb_from(right)
            self._depth.publish(*self._rig.depth(images, lenses, self._left.is_raw), left.header)
        except (Waiting, ValueError) as error:
            self.get_logger().error(explain(error), throttle_duration_sec=_REPORT_PERIOD)

    def _report_silence(self) -> None:
        if self._is_idle:
            self.get_logger().warning(
                f"waiting for {self._left.image_topic} and {self._right.image_topic},"
                f" stamped within {1000 * PAIRING_SLACK:g} ms of each other"
            )
            # After time has jumped back, the filter would keep the old images and drop the new.
            for unpaired in self._pairs.queues:
                unpaired.clear()
        self._is_idle = True
