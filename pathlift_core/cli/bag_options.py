"""The flags that say how to read a bag."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from pathlift_core import Mount, Robot
from pathlift_core.cli.calibration_file import Cameras
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.sensor_files import add_camera, cameras_from, has_camera, stereo_rig
from pathlift_core.depth import floor
from pathlift_core.depth.calibration import Calibration, is_raw
from pathlift_core.depth.decoding import depth_from, rgb_from
from pathlift_core.depth.lidar import LidarSettings
from pathlift_core.geometry.conversions import mount_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.replay import sources
from pathlift_core.replay.bag import Bag, TopicCursor
from pathlift_core.replay.colour_camera import ColourCamera
from pathlift_core.replay.odometry import BagOdometry, sensor_to_body
from pathlift_core.replay.topics import Topics, find_topics, info_topic


def add_bag(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="A ROS 2 bag's folder, or an .mcap, .db3 or .bag")
    for group in (Topics, FrameNames):
        add_settings(parser, group)
    add_camera(parser)
    add_settings(parser, LidarSettings)
    add_settings(parser, Mount, "mount_")
    add_settings(parser, Robot, "robot_")


class OpenBag:
    """It prints what it has chosen."""

    def __init__(self, args: Namespace) -> None:
        self._args = args
        self._names = settings_from(args, FrameNames)
        self.bag = Bag(args.bag)
        self.robot = settings_from(args, Robot, "robot_")
        self.topics = find_topics(self.bag, settings_from(args, Topics))
        print("\n".join(f"{name}: {topic}" for name, topic in self.topics if topic))
        self.new_odometry = partial(BagOdometry, self.bag, self.topics.odom_topic, self._names)
        self.odometry = self.new_odometry()
        self._depth_mount: Mount | None = None

    def source(self) -> sources.Source:
        args = self._args
        bag = self.bag
        topics = self.topics
        topic = topics.depth_topic
        first = bag.first(topics.depth_topic)
        frame = first.header.frame_id
        base = self._names.base_frame
        stated = settings_from(args, Mount, "mount_") if given(args, Mount, "mount_") else None
        in_tf = sensor_to_body(bag, frame, base)
        if bag.kind(topic) == "PointCloud2":
            to_body = stated.scanner_matrix if stated else in_tf
            if to_body is None:
                raise ValueError(
                    f"TF does not join {frame} to {base}: give --base-frame or --mount-z"
                )
            lidar = settings_from(args, LidarSettings)
            return sources.clouds(to_body, lidar, self.robot.outline, self.odometry)

        if has_camera(args):
            decode = rgb_from if topics.right_topic else depth_from
            lenses, raw = cameras_from(args, decode(first).shape)
        else:
            sides = filter(None, (topic, topics.right_topic))
            lenses, raw = Cameras([self._lens(side) for side in sides], False)
        raw = raw or is_raw(topic)
        depth_of = sources.depth_images(lenses[0], raw)
        if topics.right_topic:
            rights = TopicCursor(bag, topics.right_topic)
            depth_of = sources.stereo_pairs(rights, stereo_rig(args), [lenses[0], lenses[-1]], raw)
        if stated:
            mount = stated
            origin = "the flags"
        elif in_tf is not None:
            mount = mount_from(in_tf, frame)
            origin = "TF"
        else:
            mount = sources.mount_from_floor(bag, topic, depth_of)
            origin = "the floor"
        print(f"By {origin}, the camera is {floor.describe(mount)}.")
        self._depth_mount = mount
        return sources.mounted(depth_of, mount)

    def colour(self, needs_calibration: bool = True) -> ColourCamera:
        """Call it after `source`: where TF does not place it, it sits at the depth camera."""
        topic = self.topics.rgb_topic
        if not topic:
            raise ValueError("this needs colour images, and the bag holds none")
        images = TopicCursor(self.bag, topic)
        if not needs_calibration:
            return ColourCamera(images, None, None)
        frame = self.bag.first(topic).header.frame_id
        to_body = sensor_to_body(self.bag, frame, self._names.base_frame)
        if to_body is not None:
            mount = mount_from(to_body, frame)
        else:
            mount = self._depth_mount or settings_from(self._args, Mount, "mount_")
        return ColourCamera(images, self._lens(topic).camera(is_raw(topic)), mount)

    def _lens(self, topic: str) -> Calibration:
        info = info_topic(self.bag, topic)
        if not info:
            raise ValueError(
                f"the bag holds no camera_info for {topic}:"
                " give --calibration, or --fx and the rest"
            )
        return Calibration.from_info(self.bag.first(info))
