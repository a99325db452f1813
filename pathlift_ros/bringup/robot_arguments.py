"""The launch arguments that describe a robot and its sensors, for driving and for teaching."""

from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument
from launch_ros.actions import Node

from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.io.files import read_yaml
from pathlift_core.priors.choice import MAP
from pathlift_core.routes import RouteMap
from pathlift_core.routes.map.storage import is_route_map
from pathlift_core.web.settings import WebSettings
from pathlift_ros import topics
from pathlift_ros.bringup import catalogue
from pathlift_ros.bringup.launching import RESPAWN, argument, end_on_bad_settings, node, verbatim
from pathlift_ros.bringup.wiring import IMAGES, TopicSettings, remappings
from pathlift_ros.main import ALL_NODES
from pathlift_ros.outputs.pose_output import MapFrameSettings
from pathlift_ros.parameters.parameter_file import ParameterFile

CONFIG = Path(get_package_share_directory("pathlift_ros"), "config")
CAMERAS = read_yaml(CONFIG / "cameras.yaml")
PRESETS = {path.stem: path for path in sorted(CONFIG.glob("robots/*.yaml"))}
_SWITCH = ("", "true", "false")


def robot_arguments() -> list[DeclareLaunchArgument]:
    return [
        argument("robot", str(CONFIG / "robot.yaml"), f"A robot file, or {', '.join(PRESETS)}"),
        argument("depth", "rgbd", "Where depth comes from", "rgbd", "stereo", "lidar", "scan"),
        argument("scan", "", "true if there is a planar LiDAR beside that", *_SWITCH),
        argument("colour", "", "false if there is no colour camera", *_SWITCH),
        argument("camera", "none", "Whose topic names to use", "none", *CAMERAS),
        argument("rviz", "false", "Open RViz", "true", "false"),
        argument("web", "false", "Serve the operator's page", "true", "false"),
        argument("web_address", "", "For it to listen on; any but loopback needs its token"),
        argument("web_port", "", f"In place of {WebSettings().port}"),
        argument("namespace", "", "For the nodes, their topics and TF"),
        argument("global_tf", "false", "Keep /tf out of that namespace", "true", "false"),
        argument("frame_prefix", "", "Goes before odom_frame and base_frame, such as tb3_0/"),
        argument("use_sim_time", "false", "Follow /clock", "true", "false"),
        argument("params_file", "", "Further parameters, which override the robot file's"),
        *(argument(f"{name}_topic", "", f"In place of {name}/image") for name in IMAGES),
        *(argument(f"{name}_info_topic", "", "If it is not beside the image") for name in IMAGES),
        *(
            argument(name, "", f.description or "")
            for name, f in TopicSettings.model_fields.items()
        ),
        argument("clock_topic", "/clock", "For a simulator that has a clock of its own"),
    ]


class RobotNodes:
    """Makes nodes as those arguments say."""

    def __init__(self, arguments: Mapping[str, str], given: dict[str, Any]) -> None:
        """`given` are parameters that override the files'."""
        self._arguments = arguments
        self._clock = {"use_sim_time": arguments["use_sim_time"] == "true"}
        self._given = given | self._clock | _sensors(arguments)
        names = filter(None, (arguments["params_file"], arguments["robot"]))
        paths = (PRESETS.get(name.lower()) or Path(name).expanduser() for name in names)
        self._files = [ParameterFile(path, catalogue.FIELDS, ALL_NODES) for path in paths]

        stated = dict(FrameNames()) | dict(TopicSettings()) | self.values_for("tracker")
        for name in FrameNames.model_fields:
            self._given[name] = arguments["frame_prefix"] + stated[name]
        wired = {name: arguments[name] or stated[name] for name in TopicSettings.model_fields}
        self.remappings = remappings({**arguments, **wired}, CAMERAS.get(arguments["camera"], {}))

    def values_for(self, name: str) -> dict[str, Any]:
        namespace = self._arguments["namespace"]
        in_files = (file.values_for(namespace, name) for file in self._files)
        return dict(ChainMap(self._given, *in_files, _usual_sensors(self._arguments)))

    def node(self, name: str, **options: Any) -> Node:
        return self._node("pathlift_ros", name, self.values_for(name), **options)

    def web(self) -> list[Node]:
        """None unless it was asked for. It times what it hears by the wall's clock."""
        if self._arguments["web"] != "true":
            return []
        stated = {f"web.{name}": self._arguments[f"web_{name}"] for name in ("address", "port")}
        values = self.values_for("web") | {name: text for name, text in stated.items() if text}
        values["use_sim_time"] = False
        return [self._node("pathlift_ros", "web", values, on_exit=end_on_bad_settings, **RESPAWN)]

    def rviz(self, has_prior: bool = False) -> list[Node]:
        """None unless it was asked for. With `has_prior`, the prior node runs."""
        if self._arguments["rviz"] != "true":
            return []
        frame = (has_prior and self._map_frame()) or self._given["odom_frame"]
        view = ["-d", str(CONFIG / "pathlift.rviz"), "-f", frame]
        return [self._node("rviz2", "rviz2", self._clock, arguments=view, output="log")]

    def _map_frame(self) -> str:
        """Empty if there will be none. In it, a click counts before the robot has found itself."""
        values = dict(MapFrameSettings()) | self.values_for("prior")
        folder = Path(values.get("map", "")).expanduser()
        if not (values["map_tf"] and values.get("prior", MAP) == MAP and is_route_map(folder)):
            return ""
        return str(values["map_frame"]) if RouteMap.without_views(folder).has_poses else ""

    def _node(self, package: str, name: str, values: dict[str, Any], **options: Any) -> Node:
        options |= {"parameters": [verbatim(values)], "remappings": self.remappings}
        return node(package, name, self._arguments, **options)


def _sensors(arguments: Mapping[str, str]) -> dict[str, Any]:
    """Those that the arguments state."""
    names = (name for name in ("colour", "scan") if arguments[name])
    stated: dict[str, Any] = {f"sensors.{name}": arguments[name] == "true" for name in names}
    if arguments["depth"] == "scan":
        stated |= {"sensors.depth": False, "sensors.scan": True}
    for count, name in enumerate(topics.FURTHER_CAMERAS, 1):
        if arguments[f"{name}_topic"]:
            stated["obstacles.cameras"] = count
    return stated


def _usual_sensors(arguments: Mapping[str, str]) -> dict[str, bool]:
    """A robot that drives by a scanner has no camera, unless one is named."""
    is_named = arguments["camera"] != "none" or bool(arguments["rgb_topic"])
    return {"sensors.colour": is_named} if arguments["depth"] == "scan" else {}
