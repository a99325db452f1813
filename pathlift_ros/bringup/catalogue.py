"""Every parameter of the nodes that run on a robot, and which of them read it."""

from typing import NamedTuple

from pathlift_core import Mount, Robot
from pathlift_core.common.settings import Settings
from pathlift_core.common.threads import ThreadSettings
from pathlift_core.control.supervisor import SupervisorSettings
from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.depth.calibration import ImageSettings
from pathlift_core.depth.stereo_rig import StereoSettings
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.planner import PlannerSettings
from pathlift_core.replay.incident import IncidentSettings
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.web.settings import WebSettings
from pathlift_ros.bringup.wiring import TopicSettings
from pathlift_ros.inputs.frames import FrameSettings
from pathlift_ros.inputs.nav2_commands import BridgeSettings, ControllerSettings
from pathlift_ros.inputs.obstacle_inputs import ObstacleSettings
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.nodes.lidar_node import LidarNodeSettings
from pathlift_ros.nodes.lifter_node import PriorAgeSettings
from pathlift_ros.nodes.prior_node import PriorSettings
from pathlift_ros.nodes.recorder_node import RecorderSettings
from pathlift_ros.outputs.command_output import CommandSettings
from pathlift_ros.outputs.pose_output import MapFrameSettings
from pathlift_ros.parameters.parameter_file import Known
from pathlift_ros.topics import FURTHER_CAMERAS


class Section(NamedTuple):
    title: str
    readers: str  # the nodes' names, with spaces between
    prefix: str
    groups: list[type[Settings]]


_PLACED = "prior recorder lifter lidar viewer"
SECTIONS = [
    Section("Frames", f"{_PLACED} tracker", "", [FrameSettings]),
    Section("The robot", "lifter tracker lidar", "robot.", [Robot]),
    Section("The robot's topics, for the launch files", "", "", [TopicSettings]),
    Section("The sensor's mount, with `frames: fixed`", _PLACED, "mount.", [Mount]),
    Section(
        "Which sensors there are", "prior recorder lifter viewer", "sensors.", [SensorSettings]
    ),
    Section("Images", "prior recorder lifter stereo viewer", "", [ImageSettings]),
    Section("Prior", "prior", "", [PriorSettings]),
    Section("The map frame", "prior recorder web", "", [MapFrameSettings]),
    Section("Rounds, and the goal log", "prior web", "rounds.", [RoundSettings]),
    Section("Recorder", "recorder", "", [RecorderSettings]),
    Section("Lifter", "lifter", "", [LifterSettings, PriorAgeSettings, PlannerSettings]),
    Section("The guard", "lifter", "guard.", [GuardSettings]),
    Section("Further cameras, and scanners", "lifter", "obstacles.", [ObstacleSettings]),
    Section("Incidents", "lifter web", "incidents.", [IncidentSettings]),
    Section("Stereo", "stereo", "", [StereoSettings, ThreadSettings]),
    Section("Lidar", "lidar", "", [LidarNodeSettings]),
    Section("Tracker", "tracker", "", [CommandSettings, ControllerSettings]),
    Section("Steering", "tracker lifter", "", [TrackerSettings]),
    Section("Stopping", "tracker", "", [SupervisorSettings]),
    Section("Bridge", "bridge", "", [BridgeSettings]),
    Section("The page", "web", "web.", [WebSettings]),
]
_FURTHER_MOUNTS = [
    *(Section("", "lifter", f"{name}_mount.", [Mount]) for name in ("points", *FURTHER_CAMERAS)),
    Section("", "prior recorder lifter", "scan_mount.", [Mount]),
]


def fields(*further: Section) -> dict[str, Known]:
    """By name. Several nodes may each have a parameter of one name."""
    known: dict[str, Known] = {}
    for _, readers, prefix, groups in (*further, *SECTIONS, *_FURTHER_MOUNTS):
        for group in groups:
            for field in group.model_fields:
                others = known[prefix + field].readers if prefix + field in known else ()
                known[prefix + field] = Known(group, field, {*others, *readers.split()})
    return known


FIELDS = fields()
