"""The flags that say how to read a bag."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathlift_core import Mount, Robot
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.sensor_files import add_camera, cameras_from, has_camera, stereo_rig
from pathlift_core.common.arrays import Array
from pathlift_core.depth import floor
from pathlift_core.depth.calibration import is_raw
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.decoding import depth_from
from pathlift_core.depth.lidar import LidarSettings
from pathlift_core.geometry.conversions import mount_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.replay import sources
from pathlift_core.replay.bag import Bag, TopicCursor
from pathlift_core.replay.colour_camera import ColourCamera
from pathlift_core.replay.odometry import BagOdometry, transform_tree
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

    def __init__(self, args: Namespace, robot: Robot | None = None) -> None:
        """The flags override `robot`."""
        self._args = args
        self._names = settings_from(args, FrameNames)
        self.bag = Bag(args.bag)
        self.robot = settings_from(args, Robot, "robot_", **dict(robot or {}))
        self.topics = find_topics(self.bag, settings_from(args, Topics), self._names.odom_frame)
        print("\n".join(f"{name}: {topic}" for name, topic in self.topics if topic))
        self._tree = transform_tree(self.bag, self._names)
        self.odometry = self.new_odometry()
        self._depth_mount: Mount | None = None

    def new_odometry(self) -> BagOdometry:
        return BagOdometry(self.bag, self.topics.odom_topic, self._names, self._tree)

    def source(self) -> sources.Source:
        topic = self.topics.depth_topic
        frame, in_tf = self._placed(topic)
        flags = given(self._args, Mount, "mount_")
        is_stated = flags.keys() - {"roll"}  # A roll alone says which way up the camera is.
        stated = settings_from(self._args, Mount, "mount_") if is_stated else None
        if self.bag.kind(topic) == "PointCloud2":
            to_body = stated.scanner_matrix if stated else in_tf
            if to_body is None:
                base = self._names.base_frame
                raise ValueError(
                    f"TF does not join {frame} to {base}: give --base-frame or --mount-z"
                )
            lidar = settings_from(self._args, LidarSettings)
            return sources.clouds(to_body, lidar, self.robot.outline, self.odometry)

        if stated:
            mount = stated
            origin = "the flags"
        elif in_tf is not None:
            mount = mount_from(in_tf, frame)
            origin = "TF"
        else:
            roll = settings_from(self._args, Mount, "mount_", z=1).roll
            mount = sources.mount_from_floor(self.bag, topic, self._depth_of(), roll)
            origin = "the floor"
        print(f"By {origin}, the camera is {floor.describe(mount)}.")
        self._depth_mount = mount
        return sources.mounted(self._depth_of(), mount)

    def colour(self, needs_calibration: bool = True) -> ColourCamera:
        """Call it after `source`: where TF does not place it, it sits at the depth camera."""
        topic = self.topics.rgb_topic
        if not topic:
            raise ValueError("this needs colour images by the depth's camera: give --rgb-topic")
        frame, in_tf = self._placed(topic)
        mount = self._depth_mount if in_tf is None else mount_from(in_tf, frame)
        images = TopicCursor(self.bag, topic)
        if not needs_calibration:
            return ColourCamera(images, None, False, mount)
        mount = mount or settings_from(self._args, Mount, "mount_")
        return ColourCamera(images, self._calibrations(topic), is_raw(topic), mount)

    def _placed(self, topic: str) -> tuple[str, Array | None]:
        """Its frame, and that frame's 4x4 pose on the body if TF gives one."""
        frame = self.bag.first(topic).header.frame_id
        return frame, self._tree.between(frame, self._names.base_frame)

    def _depth_of(self) -> sources.DepthOf:
        """A new reader, which starts at the bag's beginning."""
        topic = self.topics.depth_topic
        right_topic = self.topics.right_topic
        raw = is_raw(topic)
        if has_camera(self._args):
            decode = rgb_from if right_topic else depth_from
            cameras = cameras_from(self._args, decode(self.bag.first(topic)).shape)
            sides = [sources.fixed(lens) for lens in cameras.lenses]
            raw |= cameras.raw
        else:
            sides = [self._calibrations(side) for side in (topic, right_topic) if side]
        if right_topic:
            rights = TopicCursor(self.bag, right_topic)
            return sources.stereo_pairs(rights, stereo_rig(self._args), sides, raw)
        return sources.depth_images(sides[0], raw)

    def _calibrations(self, topic: str) -> sources.CalibrationOf:
        info = info_topic(self.bag, topic)
        if not info:
            raise ValueError(
                f"the bag holds no camera_info for {topic}:"
                " give --calibration, or --fx and the rest"
            )
        return sources.calibrations(TopicCursor(self.bag, info))
