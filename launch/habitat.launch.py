"""sim.launch.py in a Habitat scene. It takes that file's arguments too."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from pathlift_core.sim.habitat import HabitatSettings


def generate_launch_description() -> LaunchDescription:
    sim = PythonLaunchDescriptionSource(str(Path(__file__).with_name("sim.launch.py")))
    scene = HabitatSettings.model_fields["world"]
    return LaunchDescription(
        [
            DeclareLaunchArgument("world", description=scene.description),
            IncludeLaunchDescription(sim, launch_arguments=[("simulator", "habitat")]),
        ]
    )
