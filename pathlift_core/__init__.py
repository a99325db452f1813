"""PathLift: a navigation policy's direction, plus depth, to a path in metres. Imports no ROS."""

from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.cameras import DoubleSphereCamera, EquirectangularCamera, PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import Lifter
from pathlift_core.pilot import Pilot, Step
from pathlift_core.planner import PlannerSettings
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Status

__all__ = [
    "DepthFrame",
    "DoubleSphereCamera",
    "EquirectangularCamera",
    "GuardSettings",
    "Lifter",
    "Mount",
    "Pilot",
    "PinholeCamera",
    "PlanarScan",
    "PlannerSettings",
    "Robot",
    "Status",
    "Step",
    "TrackerSettings",
]
