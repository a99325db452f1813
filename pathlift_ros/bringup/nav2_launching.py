"""Nav2's servers for robot.launch.py, fitted to the robot file."""

from pathlib import Path
from typing import Any

from launch_ros.actions import Node

from pathlift_core import Robot
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.io.files import read_yaml
from pathlift_ros import topics
from pathlift_ros.bringup.launching import RESPAWN, node, verbatim

_PACKAGES = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "bt_navigator": "nav2_bt_navigator",
}
_INFLATION = 0.25  # m beyond the body


def nav2_nodes(
    config: Path, arguments: dict[str, str], ours: dict[str, Any], remappings: list[tuple[str, str]]
) -> list[Node]:
    """`ours` are the tracker's parameters."""
    choice = arguments["nav2_params"]
    namespace = arguments["namespace"]
    is_shipped = choice in ("mppi", "dwb")
    chosen = config / f"{choice}.yaml" if is_shipped else Path(choice).expanduser()
    read_yaml(chosen)  # launch would skip a mistyped path.
    servers = list(_PACKAGES) if ours.get("nav2", "").lower() == "plugin" else ["controller_server"]
    clock = {"use_sim_time": ours["use_sim_time"]}
    fitted = fitted_to_the_robot(ours) | clock
    fitted["remembered.map_topic"] = f"/{namespace}/{topics.OBSTACLE_GRID}".replace("//", "/")
    fitted["default_nav_to_pose_bt_xml"] = str(config / "follow_lifted_path.xml")
    if is_shipped:
        # Their costmap holds only what the guard has checked. Its cells would make a contact of a
        # pass within the guard's margin, and from there Nav2 finds no way on.
        fitted["footprint_padding"] = -topics.OBSTACLE_CELL
    # Only the tracker may publish cmd_vel, and only the prior takes goals.
    kept_apart = [(topics.CMD_VEL, topics.NAV2_CMD_VEL), (topics.GOAL_POSE, "nav2/goal_pose")]
    remappings = [*kept_apart, *remappings]
    nodes = [
        node(
            _PACKAGES[name],
            name,
            arguments,
            parameters=[config / "common.yaml", verbatim(fitted), chosen],
            remappings=remappings,
            ros_arguments=["--log-level", "warn"],  # Each new path would be logged.
            **RESPAWN,
        )
        for name in servers
    ]
    manager = node(
        "nav2_lifecycle_manager",
        "lifecycle_manager",
        arguments,
        parameters=[{"autostart": True, "node_names": servers} | clock],
        remappings=remappings,
    )
    return [*nodes, manager]


def fitted_to_the_robot(ours: dict[str, Any]) -> dict[str, Any]:
    """Each server takes the names that it knows, and passes over the others."""
    robot = Robot(
        **{k.removeprefix("robot."): v for k, v in ours.items() if k.startswith("robot.")}
    )
    frames = FrameNames(**{name: ours[name] for name in FrameNames.model_fields if name in ours})
    return {
        "global_frame": frames.odom_frame,
        "robot_base_frame": frames.base_frame,
        "robot_radius": robot.radius,
        "footprint": str([list(corner) for corner in robot.footprint]),
        "inflation.inflation_radius": robot.outline.outer_radius + _INFLATION,
        # MPPI
        "FollowPath.CostCritic.consider_footprint": bool(robot.footprint),
        "FollowPath.vx_max": robot.max_speed,
        "FollowPath.wz_max": robot.max_turn_rate,
        # MPPI clips its noise to these two. With less room upward, it never gathers speed.
        "FollowPath.ax_max": robot.braking,
        "FollowPath.ax_min": -robot.braking,
        "FollowPath.az_max": robot.turn_acceleration,
        # DWB
        "FollowPath.max_vel_x": robot.max_speed,
        "FollowPath.max_speed_xy": robot.max_speed,
        "FollowPath.max_vel_theta": robot.max_turn_rate,
        "FollowPath.acc_lim_x": robot.acceleration,
        "FollowPath.decel_lim_x": -robot.braking,
        "FollowPath.acc_lim_theta": robot.turn_acceleration,
        "FollowPath.decel_lim_theta": -robot.turn_acceleration,
    }
