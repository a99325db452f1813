"""A stereo pair in, depth images out."""

import zlib

import message_filters
from rclpy.node import Node

from pathlift_core.common.settings import explain
from pathlift_core.common.threads import ThreadSettings, limit_threads
from pathlift_core.depth.calibration import ImageSettings
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.stereo_rig import PAIRING_SLACK, StereoRig, StereoSettings
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage, CameraOutput
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.camera_input import CameraInfoSubscriber, image_type
from pathlift_ros.inputs.frames import InputPending
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber
from pathlift_ros.parameters.declaration import declare

_SIDES = ((topics.LEFT_IMAGE, topics.LEFT_INFO), (topics.RIGHT_IMAGE, topics.RIGHT_INFO))
_UNPAIRED = 3  # images of each side that wait for their partners
_TIMEOUT = 1.0  # s; the lifter stops the robot sooner, for want of depth


class StereoNode(Node):
    """Each subscription keeps one image, so pairs that come during a match are dropped."""

    def __init__(self) -> None:
        super().__init__("stereo")
        threads = declare(self, ThreadSettings).threads
        limit_threads(threads)
        self._rig = StereoRig(declare(self, StereoSettings), threads)
        self.get_logger().info(self._rig.description)
        if self._rig.warning:
            self.get_logger().warning(self._rig.warning)
        stated = declare(self, ImageSettings)
        self._left, self._right = (CameraInfoSubscriber(self, *side, stated) for side in _SIDES)
        self._health = HealthReporter(self)
        self._sources = [self._health.watch(topic, _TIMEOUT) for topic, _ in _SIDES]
        sides = [message_filters.SimpleFilter() for _ in _SIDES]
        for source, side in zip(self._sources, sides, strict=True):
            SensorSubscriber(self, image_type(self, source.name), source, side.signalMessage, None)
        self._pairs = message_filters.ApproximateTimeSynchronizer(sides, _UNPAIRED, PAIRING_SLACK)
        self._pairs.registerCallback(self._on_pair)
        self._depth = CameraOutput(self, topics.DEPTH_IMAGE, topics.DEPTH_INFO)
        self._digests = [0, 0]
        self._is_idle = True
        self.create_timer(_TIMEOUT, self._report_silence)

    def _on_pair(self, left: AnyImage, right: AnyImage) -> None:
        self._is_idle = False
        try:
            self._check_both_live(left, right)
            views = (rgb_from(left), rgb_from(right))
            lenses = (
                self._left.calibration(views[0].shape),
                self._right.calibration(views[1].shape),
            )
            with self._health.timed():
                depth = self._rig.depth(views, lenses, self._left.is_raw)
        except (InputPending, ValueError) as error:
            for source in self._sources:
                source.reject(explain(error))
            return
        self._depth.publish(*depth, left.header)
        for source in self._sources:
            source.accept(seconds(left.header.stamp))

    def _check_both_live(self, *images: AnyImage) -> None:
        """One frozen side gives depth that changes but is wrong. The lifter notices two."""
        before = self._digests
        self._digests = [zlib.crc32(image.data) for image in images]
        repeats = [old == new for old, new in zip(before, self._digests, strict=True)]
        if sum(repeats) == 1:
            raise ValueError(f"{self._sources[repeats.index(True)].topic} is frozen")

    def _report_silence(self) -> None:
        if self._is_idle:
            for source, unpaired in zip(self._sources, self._pairs.queues, strict=True):
                if unpaired:  # Otherwise its images were refused, and that says why.
                    source.skip(f"{source.topic} has no partner within {1000 * PAIRING_SLACK:g} ms")
                # After time has jumped back, the filter would keep the old images and drop the new.
                unpaired.clear()
        self._is_idle = True
