"""A bag's colour camera, which completes each depth frame to an Observation."""

from dataclasses import dataclass, replace

from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.replay.bag import TopicCursor
from pathlift_core.replay.sources import CalibrationOf
from pathlift_core.types import Observation


@dataclass(frozen=True)
class ColourCamera:
    images: TopicCursor
    calibration_of: CalibrationOf | None  # None if it is not needed
    is_raw: bool
    mount: Mount | None

    def first(self) -> Observation:
        return self._seen_at(0.0)

    def observe(self, frame: DepthFrame, pose: Pose) -> Observation:
        """With the image that is nearest in time. Stamps must not go back."""
        return replace(self._seen_at(frame.stamp), pose=pose, depth=frame)

    def _seen_at(self, stamp: float) -> Observation:
        message = self.images.nearest(stamp)
        image = rgb_from(message)
        lens = self.calibration_of(message, image.shape) if self.calibration_of else None
        camera = lens.camera(self.is_raw) if lens else None
        return Observation(image, camera, self.mount, stamp=stamp)
