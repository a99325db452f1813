"""What gazebo.launch.py needs beside the robot and the world: topics, and pictures for walls."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pathlift_ros import topics
from pathlift_ros.inputs.sensor_settings import SensorSettings

_IMAGE = "sensor_msgs/msg/Image", "Image"
_INFO = "sensor_msgs/msg/CameraInfo", "CameraInfo"
_ODOMETRY = "nav_msgs/msg/Odometry", "Odometry"
_ALWAYS = [  # our topic, Gazebo's, and the two types
    (topics.CMD_VEL, "/cmd_vel", "geometry_msgs/msg/Twist", "Twist"),
    ("/clock", "/clock", "rosgraph_msgs/msg/Clock", "Clock"),
    ("tf", "/tf", "tf2_msgs/msg/TFMessage", "Pose_V"),
    ("joint_states", "/joint_states", "sensor_msgs/msg/JointState", "Model"),
    (topics.ODOM, "/odom", *_ODOMETRY),
    ("true_pose", "/true_pose", *_ODOMETRY),
]
_SENSORS = {
    "colour": [
        (topics.RGB_IMAGE, "/rgbd/image", *_IMAGE),
        (topics.RGB_INFO, "/rgbd/camera_info", *_INFO),
    ],
    "scan": [(topics.SCAN, "/scan", "sensor_msgs/msg/LaserScan", "LaserScan")],
    "rgbd": [
        (topics.DEPTH_IMAGE, "/rgbd/depth_image", *_IMAGE),
        (topics.DEPTH_INFO, "/rgbd/camera_info", *_INFO),
    ],
    "stereo": [
        (topics.LEFT_IMAGE, "/left/image", *_IMAGE),
        (topics.LEFT_INFO, "/left/camera_info", *_INFO),
        (topics.RIGHT_IMAGE, "/right/image", *_IMAGE),
        (topics.RIGHT_INFO, "/right/camera_info", *_INFO),
    ],
    "lidar": [(topics.POINTS, "/lidar/points", "sensor_msgs/msg/PointCloud2", "PointCloudPacked")],
}
_PICTURES = 9  # for the floor and the walls
_SIDE = 512  # px
_SHARDS = 1500  # triangles on each


def bridged_topics(depth: str, sensors: SensorSettings) -> list[dict[str, str]]:
    """In ros_gz_bridge's configuration format. `depth` is the launch argument."""
    used = {depth: sensors.depth} | {"colour": sensors.colour, "scan": sensors.scan}
    rows = [row for name, is_used in used.items() if is_used for row in _SENSORS[name]]
    return [
        {
            "ros_topic_name": ours,
            "gz_topic_name": theirs,
            "ros_type_name": our_type,
            "gz_type_name": f"gz.msgs.{their_type}",
            "direction": "ROS_TO_GZ" if ours == topics.CMD_VEL else "GZ_TO_ROS",
        }
        for ours, theirs, our_type, their_type in _ALWAYS + rows
    ]


def paint_pictures(folder: Path) -> None:
    """Each one different, and the same at each launch, so that a taught route stays valid."""
    for number in range(_PICTURES):
        rng = np.random.default_rng(number)
        picture = Image.new("RGB", (_SIDE, _SIDE), "silver")
        tint = rng.uniform(180, 255, 3)
        pen = ImageDraw.Draw(picture)
        for size in np.geomspace(60, 8, _SHARDS):
            corners = rng.uniform(0, _SIDE, 2) + rng.normal(0, size, (3, 2))
            pen.polygon(corners.ravel().tolist(), tuple((tint * rng.uniform(0.3, 1)).astype(int)))
        picture.save(folder / f"{number}.png")
