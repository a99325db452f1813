"""Every parameter of the nodes that run on a robot: a title, a prefix, and groups of settings."""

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
from pathlift_core.safety.settings import GuardSettings
from pathlift_ros.inputs.frames import FrameSettings
from pathlift_ros.inputs.nav2_commands import BridgeSettings, ControllerSettings
from pathlift_ros.inputs.obstacle_inputs import ObstacleSettings
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.nodes.lidar_node import LidarNodeSettings
from pathlift_ros.nodes.lifter_node import PriorAgeSettings
from pathlift_ros.nodes.prior_node import PriorSettings
from pathlift_ros.nodes.recorder_node import RecorderSettings
from pathlift_ros.outputs.command_output import CommandSettings
from pathlift_ros.topics import FURTHER_CAMERAS

Section = tuple[str, str, list[type[Settings]]]
SECTIONS: list[Section] = [
    ("Frames: every node but stereo and bridge", "", [FrameSettings]),
    ("The robot: lifter, tracker, lidar and simulator", "robot.", [Robot]),
    (
        "The sensor's mount: simulator; and with `frames: fixed` the nodes that read one",
        "mount.",
        [Mount],
    ),
    ("Which sensors there are: prior, recorder, lifter and viewer", "sensors.", [SensorSettings]),
    ("Images: prior, recorder, lifter, stereo and viewer", "", [ImageSettings]),
    ("Prior", "", [PriorSettings]),
    ("Recorder", "", [RecorderSettings]),
    ("Lifter", "", [LifterSettings, PriorAgeSettings, PlannerSettings]),
    ("The guard: lifter", "guard.", [GuardSettings]),
    ("Further cameras, and scanners: lifter", "obstacles.", [ObstacleSettings]),
    ("Incidents: lifter", "incidents.", [IncidentSettings]),
    ("Stereo", "", [StereoSettings, ThreadSettings]),
    ("Lidar", "", [LidarNodeSettings]),
    ("Tracker", "", [CommandSettings, ControllerSettings, TrackerSettings]),
    ("Stopping: tracker", "", [SupervisorSettings]),
    ("Bridge", "", [BridgeSettings]),
]
GROUPS = [(prefix, group) for _, prefix, groups in SECTIONS for group in groups]
GROUPS += [("points_mount.", Mount), ("scan_mount.", Mount)]
GROUPS += [(f"{name}_mount.", Mount) for name in FURTHER_CAMERAS]
FIELDS = {prefix + name: (group, name) for prefix, group in GROUPS for name in group.model_fields}
