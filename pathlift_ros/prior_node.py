"""Colour images and a goal image in, a direction out."""

import math
from pathlib import Path

from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core.control.plan import Status
from pathlift_core.priors.features import FeaturePrior
from pathlift_core.priors.prior import PRIOR_PERIOD, Guidance
from pathlift_core.priors.topomap import read_topomap
from pathlift_core.settings import Settings, explain
from pathlift_ros import topics
from pathlift_ros.camera_input import CameraInput
from pathlift_ros.frames import Waiting, declare_frames
from pathlift_ros.images import rgb_from
from pathlift_ros.messages import prior_message, seconds
from pathlift_ros.parameters import declare


class PriorSettings(Settings):
    topomap: str = Field(
        default="", description="Folder of 0.png, 1.png, ..., read at each goal; empty for none"
    )


class PriorNode(Node):
    def __init__(self) -> None:
        super().__init__("prior")
        self._topomap = declare(self, PriorSettings).topomap
        self._frames = declare_frames(self, has_camera=True)
        self._new_goal: Image | None = None
        self._mission: FeaturePrior | None = None
        self._idle = Guidance(reason=Status.NO_GOAL.value)
        self._last_answer = -math.inf
        self._priors = self.create_publisher(msg.Prior, topics.PRIOR, topics.NEWEST)
        self.create_subscription(Image, topics.GOAL_IMAGE, self._on_goal, topics.NEWEST)
        self._camera = CameraInput(self, topics.RGB_IMAGE, topics.RGB_INFO, self._on_image)

    def _on_goal(self, goal: Image) -> None:
        self._new_goal, self._mission = goal, None
        # Stop now: reading the topomap takes a while.
        self._publish(Guidance(reason="taking up a new goal"), Header())

    def _on_image(self, image: Image) -> None:
        stamp = seconds(image.header.stamp)
        if abs(stamp - self._last_answer) < 0.95 * PRIOR_PERIOD:  # Cameras' stamps jitter.
            return
        self._last_answer = stamp
        try:
            if self._new_goal is not None:
                self._take_up(self._new_goal, image.header.frame_id)
            guidance = self._mission.guide(rgb_from(image)) if self._mission else self._idle
        except (Waiting, ValueError) as error:
            guidance = Guidance(reason=explain(error))
        self._publish(guidance, image.header)

    def _take_up(self, goal: Image, optical_frame: str) -> None:
        camera, mount = self._camera.model(), self._frames.mount(optical_frame)
        self._new_goal = None
        try:
            topomap = read_topomap(Path(self._topomap).expanduser()) if self._topomap else ()
            self._mission = FeaturePrior(camera, mount, rgb_from(goal), topomap)
        except (ValueError, OSError) as error:
            self._idle = Guidance(reason=f"the goal was refused: {explain(error)}")
            self.get_logger().error(self._idle.reason)

    def _publish(self, guidance: Guidance, seen: Header) -> None:
        header = Header(stamp=seen.stamp, frame_id=self._frames.names.base_frame)
        self._priors.publish(prior_message(guidance, header))
