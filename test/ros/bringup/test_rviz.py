import numpy as np
import pytest
from scenes import scan_of, wall, world_of

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import RouteRecorder
from pathlift_core.types import Observation


@pytest.mark.parametrize(
    ("given", "frame"),
    [
        ({}, "map"),
        ({"map_frame": "hall"}, "hall"),
        ({"map_tf": False}, "odom"),
        ({"map": ""}, "odom"),
    ],
)
def test_rviz_opens_in_the_map_frame_only_if_that_will_be_published(
    require, monkeypatch, tmp_path, given, frame
):
    require("launch_ros")
    from pathlift_ros.bringup import robot_arguments

    with RouteRecorder(tmp_path / "map") as recorder:
        for stamp, x in enumerate(np.arange(0, 1.5, 0.1)):
            recorder.add(
                Observation(
                    pose=Pose(x), stamp=stamp, scan=scan_of(world_of(wall(4)), Pose(x), stamp=stamp)
                )
            )
    monkeypatch.setattr(robot_arguments, "node", lambda *_, arguments, **__: arguments)
    words = {one.name: one.default_value[0].text for one in robot_arguments.robot_arguments()}
    words["rviz"] = "true"
    robot = robot_arguments.RobotNodes(words, {"map": str(tmp_path / "map")} | given)
    assert robot.rviz(has_prior=True)[0][-1] == frame
    assert robot.rviz()[0][-1] == "odom"
