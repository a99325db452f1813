"""Which of the robot's topics take the place of ours."""

from collections.abc import Mapping
from posixpath import dirname

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_ros import topics

IMAGES = ("rgb", "depth", "left", "right", *topics.FURTHER_CAMERAS)
OWN_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]  # As in Nav2, each robot has its own.


class TopicSettings(Settings):
    points_topic: str = Field(default=topics.POINTS, description="A 3D LiDAR's clouds")
    scan_topic: str = Field(default=topics.SCAN, description="A planar LiDAR's scans")
    odom_topic: str = Field(default=topics.ODOM, description="The base's odometry")
    cmd_vel_topic: str = Field(default=topics.CMD_VEL, description="The base's commands")
    joy_topic: str = Field(default=topics.JOY, description="The joystick's buttons")


def remappings(arguments: Mapping[str, str], camera: Mapping[str, str]) -> list[tuple[str, str]]:
    """From the launch's arguments, and the image topics of a camera's driver."""
    pairs = [(ours, arguments[name]) for name, ours in TopicSettings()]
    pairs += [("/clock", arguments["clock_topic"])]
    pairs += OWN_TF * (arguments["global_tf"] != "true")
    for name in IMAGES:
        if name == "depth" and arguments["depth"] != "rgbd":
            continue  # Our own depth must not be published on the camera's topic.
        usual = camera.get(name, "")
        image = arguments[f"{name}_topic"] or usual or f"{name}/image"
        # Clearpath puts color/compressed beside color/image, and not below it.
        raw = usual if usual and dirname(image) == dirname(usual) else image
        info = arguments[f"{name}_info_topic"] or topics.info_beside(raw)
        pairs += [(f"{name}/image", image), (f"{name}/camera_info", info)]
    return [(ours, theirs) for ours, theirs in pairs if ours != theirs]
