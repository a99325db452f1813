"""PathLift: a navigation policy's direction, plus depth, to a path in metres. Imports no ROS."""

from pathlift_core.control.plan import Status
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import DoubleSphereCamera, EquirectangularCamera, PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import Lifter
from pathlift_core.pilot import Pilot, Step

__all__ = [
    "DepthFrame",
    "DoubleSphereCamera",
    "EquirectangularCamera",
    "Lifter",
    "Mount",
    "Pilot",
    "PinholeCamera",
    "Robot",
    "Status",
    "Step",
]
