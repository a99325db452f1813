"""`pathlift teach`: a route map from a recorded bag."""

import math
from argparse import ArgumentParser, Namespace
from collections import deque
from itertools import chain
from pathlib import Path

from pathlift_core.cli.bag_options import OpenBag, add_bag
from pathlift_core.io.files import check_writable
from pathlift_core.routes import RouteRecorder
from pathlift_core.routes.map.names import checked_name


def add_arguments(parser: ArgumentParser) -> None:
    add_bag(parser)
    parser.add_argument("--map", type=Path, required=True, help="A new folder, or a map to extend")
    parser.add_argument("--start", metavar="NAME", help="A name for where the drive begins")
    parser.add_argument("--end", metavar="NAME", help="A name for where it ends")
    parser.add_argument(
        "--at",
        nargs=2,
        action="append",
        default=[],
        metavar=("SECONDS", "NAME"),
        help="A name for where the robot is that long after the first frame; may be repeated",
    )
    parser.add_argument("--one-way", action="store_true", help="Never drive it the other way")


def run(args: Namespace) -> int:
    check_writable(args.map)
    opened = OpenBag(args)
    if not opened.odometry.is_known:
        raise ValueError("the bag holds no odometry, which a route map needs")
    names = _timed_names(args, opened.bag.duration)
    observations = opened.sensors().observations(opened.odometry)
    first = next(observations, None)
    if first is None:
        raise ValueError(f"no frame could be used: they {'; '.join(opened.lacks)}")
    with RouteRecorder(args.map, one_way=args.one_way) as recorder:
        for seen in chain([first], observations):
            recorder.add(seen)
            while names and names[0][0] <= seen.stamp - first.stamp:
                recorder.name(names.popleft()[1])
        for _, name in names:
            recorder.name(name)
    opened.print_lacks()
    places = ", ".join(recorder.route.places) or "none"
    print(f"{args.map} holds {len(recorder.route)} keyframes. Places: {places}")
    return 0


def _timed_names(args: Namespace, duration: float) -> deque[tuple[float, str]]:
    """Seconds into the drive and a name, in order."""
    names = [(0.0, args.start), (math.inf, args.end)]
    for seconds, name in args.at:
        if not 0 <= float(seconds) <= duration:
            raise ValueError(f"--at {seconds} is not within the bag's {duration:.1f} s")
        names.append((float(seconds), name))
    return deque(sorted((time, checked_name(name)) for time, name in names if name is not None))
