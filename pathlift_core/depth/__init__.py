"""Every depth source becomes one depth image, with its camera and mount."""

from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.points import from_points
from pathlift_core.depth.stereo import from_stereo

__all__ = ["DepthFrame", "from_points", "from_stereo"]
