"""The flags that say how to read a bag."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from pathlift_core import Mount, Robot
from pathlift_core.arrays import Array
from pathlift_core.cli.calibration_file import Cameras
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.sensor_files import add_camera, cameras_from, has_camera, stereo_rig
from pathlift_core.depth import floor
from pathlift_core.depth.calibration import Calibration, is_raw
from pathlift_core.depth.decoding import depth_from, rgb_from
from pathlift_core.depth.lidar import LidarSettings
from pathlift_core.files import read_image
from pathlift_core.geometry.conversions import mount_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.priors.navigator import Navigator, NavigatorSettings
from pathlift_core.priors.topomap import read_topomap
from pathlift_core.replay import guides, sources
from pathlift_core.replay.bag import Bag, Cursor
from pathlift_core.replay.motion import Motion, sensor_to_body
from pathlift_core.replay.topics import Topics, find_topics, info_topic


def add_bag(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="A ROS 2 bag's folder, or an .mcap, .db3 or .bag")
    for group in (Topics, FrameNames):
        add_settings(parser, group)
    parser.add_argument("--goal", type=Path, help="A goal image, for --prior to head for")
    parser.add_argument("--topomap", type=Path, help="The route to that goal")
    add_settings(parser, NavigatorSettings, only=("prior",))
    add_camera(parser)
    add_settings(parser, LidarSettings)
    add_settings(parser, Mount, "mount_")
    add_settings(parser, Robot, "robot_")


class OpenBag:
    """It prints what it has chosen."""

    def __init__(self, args: Namespace) -> None:
        self._args, self._names = args, settings_from(args, FrameNames)
        self.bag, self.robot = Bag(args.bag), settings_from(args, Robot, "robot_")
        self.topics = find_topics(self.bag, settings_from(args, Topics))
        print("\n".join(f"{name}: {topic}" for name, topic in self.topics if topic))
        self.new_motion = partial(Motion, self.bag, self.topics.odom_topic, self._names)
        self.motion = self.new_motion()
        self.has_prior = bool(args.prior or args.goal or args.topomap)

    def source(self) -> sources.Source:
        args, bag, topics = self._args, self.bag, self.topics
        topic, first = topics.depth_topic, bag.first(topics.depth_topic)
        frame, base = first.header.frame_id, self._names.base_frame
        stated = settings_from(args, Mount, "mount_") if given(args, Mount, "mount_") else None
        in_tf = sensor_to_body(bag, frame, base)
        if bag.kind(topic) == "PointCloud2":
            if (to_body := stated.scanner_matrix if stated else in_tf) is None:
                raise ValueError(
                    f"TF does not join {frame} to {base}: give --base-frame or --mount-z"
                )
            lidar = settings_from(args, LidarSettings)
            return sources.clouds(to_body, lidar, self.robot.outline, self.motion)

        if has_camera(args):
            decode = rgb_from if topics.right_topic else depth_from
            lenses, raw = cameras_from(args, decode(first).shape)
        else:
            sides = filter(None, (topic, topics.right_topic))
            lenses, raw = Cameras([self._lens(side) for side in sides], False)
        depth_of = sources.depth_images(lenses[0], raw := raw or is_raw(topic))
        if topics.right_topic:
            rights = Cursor(bag, topics.right_topic)
            depth_of = sources.stereo_pairs(rights, stereo_rig(args), [lenses[0], lenses[-1]], raw)
        if stated:
            mount, origin = stated, "the flags"
        elif in_tf is not None:
            mount, origin = mount_from(in_tf, frame), "TF"
        else:
            mount, origin = sources.mount_from_floor(bag, topic, depth_of), "the floor"
        print(f"By {origin}, the camera is {floor.describe(mount)}.")
        return sources.mounted(depth_of, mount)

    def guide(self, route: Callable[[], Iterable[Array]] = tuple) -> guides.Guide:
        """`route` gives the images to follow if no --topomap does."""
        args, topic = self._args, self.topics.rgb_topic
        if not topic:
            raise ValueError("a prior needs colour images, and the bag holds none")
        navigator, lens = Navigator(settings_from(args, NavigatorSettings)), None
        if navigator.needs_calibration:
            frame = self.bag.first(topic).header.frame_id
            if (to_body := sensor_to_body(self.bag, frame, self._names.base_frame)) is None:
                mount = settings_from(args, Mount, "mount_")
            else:
                mount = mount_from(to_body, frame)
            lens = self._lens(topic).camera(is_raw(topic)), mount
        route = partial(read_topomap, args.topomap) if args.topomap else route
        if args.goal:
            goal: Array | None = np.asarray(read_image(args.goal).convert("RGB"))
        else:
            goal = next(iter(deque(route(), maxlen=1)), None)
        mission = navigator.mission(goal, route(), lens)
        return guides.images(Cursor(self.bag, topic), navigator, mission)

    def _lens(self, topic: str) -> Calibration:
        if not (info := info_topic(self.bag, topic)):
            raise ValueError(
                f"the bag holds no camera_info for {topic}:"
                " give --calibration, or --fx and the rest"
            )
        return Calibration.from_info(self.bag.first(info))
