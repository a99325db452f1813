"""A bag's colour camera, which completes each depth frame to an Observation."""

from dataclasses import dataclass

from pathlift_core.common.arrays import Array
from pathlift_core.depth.decoding import rgb_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.replay.bag import TopicCursor
from pathlift_core.types import Observation


@dataclass(frozen=True)
class ColourCamera:
    images: TopicCursor
    camera: Camera | None
    mount: Mount | None

    def first_image(self) -> Array:
        return rgb_from(self.images.nearest(0.0))

    def observe(self, frame: DepthFrame, pose: Pose) -> Observation:
        """With the image that is nearest in time. Stamps must not go back."""
        image = rgb_from(self.images.nearest(frame.stamp))
        return Observation(image, self.camera, self.mount, pose, frame.stamp, frame)
