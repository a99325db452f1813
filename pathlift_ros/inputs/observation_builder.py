"""Completes a colour image to an Observation, for the prior and the recorder."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

from builtin_interfaces.msg import Time
from rclpy.node import Node

from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.types import Observation
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.health import monitor
from pathlift_ros.inputs.camera_input import CameraInfoSubscriber, ImageSettings, image_type
from pathlift_ros.inputs.frames import Frames, InputPending, TfFrames
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber
from pathlift_ros.parameters.declaration import declare

_DEPTH_AGE = 0.5  # s between a colour image and the depth that goes with it, at most
_FARTHEST_SHIFT = 0.5  # m that the robot may move between the two
_KEPT_DEPTH = 3  # images


class ObservationBuilder:
    """Its methods raise Waiting for an input that has yet to come, and ValueError for a bad one."""

    def __init__(self, node: Node, frames: Frames) -> None:
        self._node = node
        self._frames = frames
        self._stated = declare(node, ImageSettings)
        self._colour_lens = CameraInfoSubscriber(
            node, topics.RGB_IMAGE, topics.RGB_INFO, self._stated
        )
        self._depth_lens: CameraInfoSubscriber | None = None
        self._depth_images: deque[AnyImage] = deque(maxlen=_KEPT_DEPTH)

    def subscribe_to_depth(self) -> None:
        """Depth images are large, so they are carried here only once they are needed."""
        if self._depth_lens is None:
            node = self._node
            self._depth_lens = CameraInfoSubscriber(
                node, topics.DEPTH_IMAGE, topics.DEPTH_INFO, self._stated
            )
            source = monitor(node, topics.DEPTH_IMAGE, _DEPTH_AGE)  # The lifter reports its faults.
            kind = image_type(node, topics.DEPTH_IMAGE)
            SensorSubscriber(node, kind, source, self._depth_images.append, None)

    def image_only(self, image: AnyImage) -> Observation:
        """With the mount if TF happens to give it, as that says which way up the image is."""
        mount = None
        if isinstance(self._frames, TfFrames):
            with suppress(InputPending, ValueError):
                mount = self._frames.mount(image.header.frame_id)
        return Observation(rgb_from(image), None, mount, stamp=seconds(image.header.stamp))

    def with_camera(self, image: AnyImage) -> Observation:
        pixels = rgb_from(image)
        camera = self._colour_lens.model(pixels.shape)
        mount = self._frames.mount(image.header.frame_id)
        return Observation(pixels, camera, mount, stamp=seconds(image.header.stamp))

    def with_pose_and_depth(self, image: AnyImage) -> Observation:
        self.subscribe_to_depth()
        pose = self._frames.pose_at(image.header.stamp)
        depth = self._depth_near(image.header.stamp, pose)
        return replace(self.with_camera(image), pose=pose, depth=depth)

    def _depth_near(self, stamp: Time, pose: Pose) -> DepthFrame | None:
        """The usable depth that is nearest in time, in the body frame of this pose."""

        def gap(image: AnyImage) -> float:
            return abs(seconds(image.header.stamp) - seconds(stamp))

        for image in sorted(self._depth_images, key=gap):
            if gap(image) <= _DEPTH_AGE:
                with suppress(InputPending, ValueError):
                    return self._depth_frame(image, pose)
        return None

    def _depth_frame(self, image: AnyImage, pose: Pose) -> DepthFrame:
        assert self._depth_lens is not None
        moved = pose.relative_to(self._frames.pose_at(image.header.stamp))
        if moved.distance > _FARTHEST_SHIFT:
            raise ValueError("odometry has jumped between the two images")
        mount = self._frames.mount(image.header.frame_id).seen_from(moved)
        return self._depth_lens.depth_frame(image, mount)
