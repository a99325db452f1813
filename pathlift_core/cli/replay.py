"""`pathlift replay`: the pipeline on a recorded bag."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from pathlift_core import Lifter, Mount, Pilot, Robot
from pathlift_core.cli.calibration_file import Cameras
from pathlift_core.cli.lift import Heading
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.sensor_files import add_camera, cameras_from, has_camera, stereo_rig
from pathlift_core.depth import floor
from pathlift_core.depth.calibration import Calibration, is_raw
from pathlift_core.depth.decoding import depth_from, rgb_from
from pathlift_core.depth.lidar import LidarSettings
from pathlift_core.files import read_image
from pathlift_core.geometry.conversions import mount_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.priors.navigator import Navigator, NavigatorSettings
from pathlift_core.priors.topomap import read_topomap
from pathlift_core.replay import guides, sources
from pathlift_core.replay.bag import Bag, Cursor
from pathlift_core.replay.motion import Motion, sensor_to_body
from pathlift_core.replay.run import TABLE, VIDEO, Replay
from pathlift_core.replay.topics import Topics, find_topics, info_topic


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="A ROS 2 bag's folder, or an .mcap, .db3 or .bag")
    for group in (Topics, FrameNames, Heading):
        add_settings(parser, group)
    parser.add_argument("--goal", type=Path, help="A goal image, for --prior to head for")
    parser.add_argument("--topomap", type=Path, help="The route to that goal")
    add_settings(parser, NavigatorSettings, only=("prior",))
    add_camera(parser)
    add_settings(parser, LidarSettings)
    add_settings(parser, Mount, "mount_")
    add_settings(parser, Robot, "robot_")
    add_settings(parser, LifterSettings)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "replay"),
        help="The folder for the video and the table (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    bag, robot = Bag(args.bag), settings_from(args, Robot, "robot_")
    topics, names = find_topics(bag, settings_from(args, Topics)), settings_from(args, FrameNames)
    print("\n".join(f"{name}: {topic}" for name, topic in topics if topic))
    motion = Motion(bag, topics.odom_topic, names)
    if not motion.is_known:
        print("There is no odometry, so each frame is judged alone.")
    source = _source(args, bag, topics, robot, motion)
    pilot = Pilot(robot, Lifter.load(**dict(settings_from(args, LifterSettings))))
    replay = Replay(bag, topics, source, motion, _guide(args, bag, topics, motion), pilot)
    replay.write(args.out)
    print("\n".join(f"{count:6} {status}" for status, count in replay.statuses.most_common()))
    print(f"Wrote {args.out / VIDEO} and {args.out / TABLE}")
    if replay.warning:
        print(f"pathlift: warning: {replay.warning}", file=sys.stderr)
    return 0


def _source(
    args: Namespace, bag: Bag, topics: Topics, robot: Robot, motion: Motion
) -> sources.Source:
    topic, first = topics.depth_topic, bag.first(topics.depth_topic)
    frame, base = first.header.frame_id, settings_from(args, FrameNames).base_frame
    stated = settings_from(args, Mount, "mount_") if given(args, Mount, "mount_") else None
    in_tf = sensor_to_body(bag, frame, base)
    if bag.kind(topic) == "PointCloud2":
        if (to_body := stated.scanner_matrix if stated else in_tf) is None:
            raise ValueError(f"TF does not join {frame} to {base}: give --base-frame or --mount-z")
        return sources.clouds(to_body, settings_from(args, LidarSettings), robot.outline, motion)

    if has_camera(args):
        lenses, raw = cameras_from(
            args, (rgb_from if topics.right_topic else depth_from)(first).shape
        )
    else:
        lenses, raw = Cameras(
            [_lens(bag, one) for one in (topic, topics.right_topic) if one], False
        )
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


def _lens(bag: Bag, topic: str) -> Calibration:
    if not (info := info_topic(bag, topic)):
        raise ValueError(
            f"the bag holds no camera_info for {topic}: give --calibration, or --fx and the rest"
        )
    return Calibration.from_info(bag.first(info))


def _guide(args: Namespace, bag: Bag, topics: Topics, motion: Motion) -> guides.Guide:
    if not (args.prior or args.goal or args.topomap):
        if args.heading is None and motion.is_known:
            print("The prior is the way that the robot went next.")
            return guides.hindsight(motion)
        return guides.heading(settings_from(args, Heading).heading)
    if args.heading is not None:
        raise ValueError("give a heading or a prior, not both")
    if not topics.rgb_topic:
        raise ValueError("a prior needs colour images, and the bag holds none")
    navigator, lens = Navigator(settings_from(args, NavigatorSettings)), None
    if navigator.needs_calibration:
        frame = bag.first(topics.rgb_topic).header.frame_id
        to_body = sensor_to_body(bag, frame, settings_from(args, FrameNames).base_frame)
        mount = (
            settings_from(args, Mount, "mount_") if to_body is None else mount_from(to_body, frame)
        )
        lens = _lens(bag, topics.rgb_topic).camera(is_raw(topics.rgb_topic)), mount
    route = list(read_topomap(args.topomap)) if args.topomap else []
    goal = (
        np.asarray(read_image(args.goal).convert("RGB"))
        if args.goal
        else next(reversed(route), None)
    )
    return guides.images(
        Cursor(bag, topics.rgb_topic), navigator, navigator.mission(goal, route, lens)
    )
