"""The nodes on the built-in simulator: a robot is taught a route, and drives it out and home."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from pathlift_core import Mount
from pathlift_core.navigator import NavigatorSettings
from pathlift_core.priors.choice import MAP
from pathlift_core.sim.demo import DemoSettings
from pathlift_ros.bringup import catalogue
from pathlift_ros.bringup.launching import end_launch, node, orderly_ctrl_c, verbatim
from pathlift_ros.inputs.frames import FrameSettings
from pathlift_ros.main import ALL_NODES, DEPTH_NODES, NODES
from pathlift_ros.nodes.simulator_node import SimulatorSettings
from pathlift_ros.parameters.parameter_file import ParameterFile

SETTINGS = (FrameSettings, DemoSettings, SimulatorSettings, NavigatorSettings)
FIELDS = catalogue.fields(
    catalogue.Section(
        "", "simulator habitat", "", [FrameSettings, DemoSettings, SimulatorSettings]
    ),
    catalogue.Section("", "simulator habitat", "mount.", [Mount]),
)
_scratch = TemporaryDirectory(prefix="pathlift_")  # removed when the launch ends


def generate_launch_description() -> LaunchDescription:
    config = Path(get_package_share_directory("pathlift_ros"), "config", "sim.yaml")
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "namespace",
                default_value="sim",
                description="Keeps the simulated cmd_vel apart from a real robot's",
            ),
            DeclareLaunchArgument(
                "params_file", default_value=str(config), description="Settings for all the nodes"
            ),
            DeclareLaunchArgument(
                "simulator",
                default_value="simulator",
                choices=["simulator", "habitat"],
                description="The node that stands in for the robot",
            ),
            *(
                DeclareLaunchArgument(name, default_value="", description=field.description)
                for group in SETTINGS
                for name, field in group.model_fields.items()
            ),
            orderly_ctrl_c(),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Action]:
    """An argument that is left empty leaves the value in `params_file`, or the node's default."""
    arguments = context.launch_configurations
    file = ParameterFile(Path(arguments["params_file"]).expanduser(), FIELDS, ALL_NODES)
    given = {"wait_for_map": "true"}
    for group in SETTINGS:
        given |= {name: arguments[name] for name in group.model_fields if arguments[name]}
    names = [arguments["simulator"] if name == "simulator" else name for name in NODES]
    if "map" not in given and "topomap" not in given:
        uses_map = NavigatorSettings(prior=given.get("prior", MAP)).uses_map
        given["map" if uses_map else "topomap"] = str(Path(_scratch.name, "route"))
    names += ["recorder"] * ("map" in given)
    return [
        node(
            "pathlift_ros",
            name,
            arguments,
            parameters=[verbatim(file.values_for(arguments["namespace"], name)), given],
            on_exit=end_launch,
        )
        for name in (*names, *DEPTH_NODES.get(arguments["depth"], ()))
    ]
