"""The flags that say how to read a bag."""

import math
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pathlift_core import Mount, Robot
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.sensor_files import add_camera, cameras_from, has_camera, stereo_rig
from pathlift_core.common.settings import explain
from pathlift_core.depth.calibration import ImageSettings
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.decoding import depth_from, scan_from
from pathlift_core.depth.lidar import LidarSettings
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.depth.scan_view import BLIND_SPOTS
from pathlift_core.geometry.conversions import mount_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.perception import mount_check
from pathlift_core.replay import sources
from pathlift_core.replay.bag import Bag, TopicCursor, stamp_of
from pathlift_core.replay.mounts import START, BagMounts, ToBody
from pathlift_core.replay.odometry import BagOdometry
from pathlift_core.replay.sensors import BagSensors, ColourCamera, Scanner
from pathlift_core.replay.topics import Topics, find_topics, info_topic

Value = TypeVar("Value")


def add_bag(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="A ROS 2 bag's folder, or an .mcap, .db3 or .bag")
    for group in (Topics, FrameNames, ImageSettings):
        add_settings(parser, group)
    add_camera(parser)
    add_settings(parser, LidarSettings)
    add_settings(parser, Mount, "mount_")
    add_settings(parser, Mount, "scan_mount_")
    add_settings(parser, Robot, "robot_")


class OpenBag:
    """It prints what it has chosen."""

    def __init__(self, args: Namespace, robot: Robot | None = None) -> None:
        """The flags override `robot`."""
        self._args = args
        self._names = settings_from(args, FrameNames)
        self._is_raw = settings_from(args, ImageSettings).is_raw
        self.bag = Bag(args.bag)
        self.robot = settings_from(args, Robot, "robot_", **dict(robot or {}))
        self.topics = find_topics(self.bag, settings_from(args, Topics), self._names.odom_frame)
        print("\n".join(f"{name}: {topic}" for name, topic in self.topics if topic))
        self._mounts = BagMounts(self.bag, self._names)
        self.odometry = self.new_odometry()
        self.lacks: Counter[str] = Counter()  # what observations had to do without, by cause
        self._depth_mount: sources.MountAt | None = None
        self._source: sources.Source | None = None

    def new_odometry(self) -> BagOdometry:
        return BagOdometry(self.bag, self.topics.odom_topic, self._names, self._mounts.tree)

    def guard_source(self) -> sources.Source:
        """For the messages of `topics.guard_topic`."""
        if self.topics.depth_topic:
            return self.source()
        print(f"{BLIND_SPOTS}.")
        return sources.scan_views(self._read_scan, self.robot, self.odometry)

    def source(self) -> sources.Source:
        """For the messages of `topics.depth_topic`."""
        self._source = self._source or self._new_source()
        return self._source

    def scanner(self) -> Scanner | None:
        """A new reader, which starts at the bag's beginning."""
        if self._scanner_to_body is None:
            return None
        return Scanner(TopicCursor(self.bag, self.topics.scan_topic), self._read_scan)

    def sensors(self) -> BagSensors:
        """All that a route map can use."""
        depth = self._depth()
        colour = None
        try:
            colour = self._colour_camera(needs_calibration=True) if self.topics.rgb_topic else None
        except ValueError as error:
            self._leave_out("rgb_topic", explain(error))
        return BagSensors(self.bag, self.topics, depth, colour, self.scanner(), self.lacks)

    def sensors_for_prior(self, needs_calibration: bool) -> BagSensors:
        """A prior may do without colour only on a route map."""
        if self._args.map:
            return self.sensors()
        if not self.topics.rgb_topic:
            raise ValueError("this needs colour images by the depth's camera: give --rgb-topic")
        depth = self._depth()
        colour = self._colour_camera(needs_calibration)
        return BagSensors(
            self.bag, self.topics, depth, colour, self.scanner(), self.lacks, on_route_map=False
        )

    def print_lacks(self) -> None:
        for cause, count in self.lacks.most_common():
            print(f"{count:6} frames {cause}")

    def _depth(self) -> sources.Source | None:
        return self.source() if self.topics.depth_topic else None

    def _new_source(self) -> sources.Source:
        topic = self.topics.depth_topic
        if not topic:
            raise ValueError("this needs a depth image, a stereo pair or a point cloud")
        frame, in_tf = self._placed(topic)
        flags = given(self._args, Mount, "mount_")
        is_stated = flags.keys() - {"roll"}  # A roll alone says which way up the camera is.
        stated = settings_from(self._args, Mount, "mount_") if is_stated else None
        if self.bag.kind(topic) == "PointCloud2":
            to_body = _fixed(stated.scanner_matrix) if stated else in_tf
            if to_body is None:
                base = self._names.base_frame
                raise ValueError(
                    f"TF does not join {frame} to {base}: give --base-frame or --mount-z"
                )
            lidar = settings_from(self._args, LidarSettings)
            return sources.clouds(to_body, lidar, self.robot.outline, self.odometry)

        if stated:
            mount_at = _fixed(stated)
            origin = "the flags"
        elif in_tf is not None:
            mount_at = _optical(in_tf, frame)
            origin = "TF"
        else:
            roll = settings_from(self._args, Mount, "mount_", z=1).roll
            mount_at = _fixed(sources.mount_from_floor(self.bag, topic, self._depth_of(), roll))
            origin = "the floor"
        print(f"By {origin}, the camera is {mount_check.describe(mount_at(START))}.")
        self._depth_mount = mount_at
        return sources.mounted(self._depth_of(), mount_at)

    def _colour_camera(self, needs_calibration: bool) -> ColourCamera:
        """Call it after `source`: where TF does not place it, it sits at the depth camera."""
        topic = self.topics.rgb_topic
        frame, in_tf = self._placed(topic)
        mount_at = self._depth_mount if in_tf is None else _optical(in_tf, frame)
        images = TopicCursor(self.bag, topic)
        if not needs_calibration:
            return ColourCamera(images, None, False, mount_at)
        mount_at = mount_at or _fixed(settings_from(self._args, Mount, "mount_"))
        return ColourCamera(images, self._calibrations(topic), self._is_raw(topic), mount_at)

    @cached_property
    def _scanner_to_body(self) -> ToBody | None:
        """None if no scanner is used."""
        if not self.topics.scan_topic:
            return None
        frame, to_body = self._placed(self.topics.scan_topic)
        if to_body is None:  # Its height matters little, so the body need not lie on the floor.
            to_body = self._mounts.follow(frame, "base_link")
        origin = "TF"
        if given(self._args, Mount, "scan_mount_"):
            to_body = _fixed(settings_from(self._args, Mount, "scan_mount_").scanner_matrix)
            origin = "the flags"
        if to_body is None:
            base = self._names.base_frame
            cause = f"TF does not join {frame} to {base}: give --base-frame or --scan-mount-z"
            if not self.topics.depth_topic:
                raise ValueError(cause)
            self._leave_out("scan_topic", cause)
            return None
        first = to_body(START)
        heading = round(math.degrees(math.atan2(first[1, 0], first[0, 0])))
        way_up = "upright" if first[2, 2] > 0 else "upside down"
        print(f"By {origin}, the scanner is {first[2, 3]:.2f} m high, {way_up}, yaw {heading}°.")
        return to_body

    def _read_scan(self, message: Any) -> PlanarScan:
        assert self._scanner_to_body is not None
        stamp = stamp_of(message)
        return scan_from(message, self._scanner_to_body(stamp), stamp)

    def _leave_out(self, name: str, cause: str) -> None:
        """Unless the user asked for that topic."""
        if getattr(self._args, name):
            raise ValueError(cause)
        print(f"{getattr(self.topics, name)} is left out, as {cause}")

    def _placed(self, topic: str) -> tuple[str, ToBody | None]:
        """Its frame, and that frame's pose on the body if TF gives one."""
        frame = self.bag.first(topic).header.frame_id
        return frame, self._mounts.follow(frame, self._names.base_frame)

    def _depth_of(self) -> sources.DepthOf:
        """A new reader, which starts at the bag's beginning."""
        topic = self.topics.depth_topic
        right_topic = self.topics.right_topic
        raw = self._is_raw(topic)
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


def _fixed(value: Value) -> Callable[[float], Value]:
    return lambda stamp: value


def _optical(to_body: ToBody, frame: str) -> sources.MountAt:
    """A frame that cannot be a camera's is refused at once."""
    mount_from(to_body(START), frame)
    return lambda stamp: mount_from(to_body(stamp), frame)
