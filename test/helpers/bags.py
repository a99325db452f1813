"""Short recordings of a robot in front of a wall."""

from pathlib import Path

import messages
import numpy as np
from rosbags import rosbag2
from scenes import CAMERA, MOUNT, frame_of, scan_of, wall, world_of

from pathlift_core import Mount
from pathlift_core.geometry.mount import rigid
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.sensors import Lidar, Stereo, render_rgb

WALL = wall(2.4)
HANGING = Mount(x=0.1, z=0.2, roll=np.pi, yaw=np.pi)  # a scanner, upside down and facing back


def depth_images(pose, stamp):
    yield "/camera/depth/camera_info", messages.info(CAMERA)
    yield "/camera/depth/image", messages.image(frame_of(WALL, pose=pose).depth, "32FC1", stamp)


def pairs(pose, stamp):
    views = Stereo().pair(world_of(WALL), pose, CAMERA, MOUNT, np.random.default_rng(0))
    for side, view, baseline in zip(("left", "right"), views, (0, 0.12), strict=True):
        yield f"/zed/{side}/camera_info", messages.info(CAMERA, baseline)
        yield f"/zed/{side}/image_rect", messages.image(view, "rgb8", stamp)


def colour_and_depth(pose, stamp):
    image = render_rgb(world_of(WALL), pose, CAMERA, MOUNT, np.random.default_rng(0))
    yield "/camera/color/camera_info", messages.info(CAMERA)
    yield "/camera/color/image", messages.image(image, "rgb8", stamp)
    yield from depth_images(pose, stamp)


def clouds(pose, stamp):
    seen = Lidar().scan(world_of(WALL), pose, Mount(z=0.4), np.random.default_rng(0))
    backwards = seen[:, [2, 0, 1]] * (-1, 1, -1)
    yield (
        "/tf_static",
        messages.transforms("base_footprint", "lidar", Mount(z=0.4, yaw=np.pi).scanner_matrix),
    )
    yield "/points", messages.cloud(backwards, "ouster", stamp)


def scans(pose, stamp):
    yield "/tf_static", messages.transforms("base_footprint", "laser", HANGING.scanner_matrix)
    yield "/scan", messages.laser_scan(scan_of(world_of(WALL), pose, HANGING, stamp))


def record(sensor, path="bag", frames=8, storage="MCAP", has_tf=True):
    """The robot is pushed 2 m toward the wall."""
    entries = []
    for index, x in enumerate(np.linspace(0, 2, frames)):
        stamp, place = 1 + 0.25 * index, rigid(np.eye(3), (x, 0, 0))
        tf = [
            ("/tf", messages.transforms("odom", "base_footprint", place, stamp)),
            ("/tf", messages.transforms("base_footprint", "camera", MOUNT.matrix, stamp)),
        ]
        entries += [(stamp, *entry) for entry in [*(tf if has_tf else []), *sensor(Pose(x), stamp)]]
    write(path, entries, storage)


def write(path, entries, storage="MCAP"):
    """Each entry is a stamp, a topic and a message."""
    plugin, connections = rosbag2.StoragePlugin[storage], {}
    with rosbag2.Writer(Path(path), version=8, storage_plugin=plugin) as bag:
        for stamp, topic, message in entries:
            kind, types = message.__msgtype__, messages.TYPES
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=types)
            bag.write(connections[topic], int(stamp * 1e9), types.serialize_cdr(message, kind))
