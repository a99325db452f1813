"""Print docs/parameters.md from the Settings classes."""

from pathlift_core import Mount, Robot
from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.depth.stereo_rig import StereoSettings
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.planner import PlannerSettings
from pathlift_core.safety.guard import GuardSettings
from pathlift_core.settings import Settings
from pathlift_core.sim.demo import DemoSettings
from pathlift_ros.camera_input import ImageSettings
from pathlift_ros.command_output import CommandSettings
from pathlift_ros.frames import FrameSettings
from pathlift_ros.lidar_node import LidarNodeSettings
from pathlift_ros.lifter_node import PriorAgeSettings
from pathlift_ros.obstacle_inputs import ObstacleSettings
from pathlift_ros.parameters import range_of
from pathlift_ros.prior_node import PriorSettings
from pathlift_ros.recorder_node import RecorderSettings
from pathlift_ros.simulator_node import SimulatorSettings
from pathlift_ros.tracker_node import WatchdogSettings

INTRODUCTION = """# Parameters

<!-- In `make shell`: python tools/parameter_page.py > docs/parameters.md -->

Each node reads its parameters once, at start. A value out of range ends it with status 2 and the
parameter's name. Only the tracker's `robot.max_speed` and `robot.max_turn_rate` can be
set later."""
SECTIONS: list[tuple[str, str, list[type[Settings]]]] = [
    ("Frames: every node but stereo", "", [FrameSettings]),
    ("The robot: lifter, tracker, lidar and simulator", "robot.", [Robot]),
    (
        "The sensor's mount: simulator; and with `frames: fixed` prior, lifter, lidar and viewer",
        "mount.",
        [Mount],
    ),
    ("Images: prior, lifter, stereo and viewer", "", [ImageSettings]),
    ("Prior", "", [PriorSettings]),
    ("Recorder", "", [RecorderSettings]),
    ("Lifter", "", [LifterSettings, PriorAgeSettings, PlannerSettings]),
    ("The guard: lifter", "guard.", [GuardSettings]),
    ("Scanners beside the camera: lifter", "obstacles.", [ObstacleSettings]),
    ("Stereo", "", [StereoSettings]),
    ("Lidar", "", [LidarNodeSettings]),
    ("Tracker", "", [CommandSettings, TrackerSettings, WatchdogSettings]),
    ("Simulator", "", [DemoSettings, SimulatorSettings]),
]


def main() -> None:
    print(INTRODUCTION)
    for title, prefix, groups in SECTIONS:
        print(f"\n## {title}\n\n| Name | Default | Range | Meaning |\n| --- | --- | --- | --- |")
        for group in groups:
            for name, field in group.model_fields.items():
                default = (
                    "required" if field.is_required() else str(field.default).lower().strip("()")
                )
                print(f"| `{prefix}{name}` | {default} | {range_of(field)} | {field.description} |")


if __name__ == "__main__":
    main()
