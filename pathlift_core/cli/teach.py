"""`pathlift teach`: a route map from a recorded bag."""

import logging
import math
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator
from itertools import chain, dropwhile
from pathlib import Path

from pathlift_core.cli.bag_options import OpenBag, add_bag
from pathlift_core.io.files import check_writable
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import Observation, RouteRecorder
from pathlift_core.routes.map.names import checked_name, folded, listed, printable
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.teaching.recorder import UnseenPlaceError
from pathlift_core.routes.teaching.sensor_watch import OUTAGE, uselessness

_log = logging.getLogger(__name__)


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
    parser.add_argument(
        "--station",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "METRES"),
        help="A tolerance for one of those names, which makes it a station; may be repeated",
    )
    parser.add_argument("--one-way", action="store_true", help="Never drive it the other way")
    parser.add_argument("--resume", action="store_true", help="Go on with an unfinished drive")


def run(args: Namespace) -> int:
    check_writable(args.map)
    opened = OpenBag(args)
    if not opened.odometry.is_known:
        raise ValueError("the bag holds no odometry, which a route map needs")
    names = _timed_names(args, opened.bag.duration)
    tolerances = _tolerances(args, [name for _, name in names])
    sensors = opened.sensors()
    frames = sensors.observations(opened.odometry)
    start, first = _first_with_ranges(frames, opened)
    frames = chain([first], frames)
    odometry = opened.new_odometry()

    def pass_unseen(stamp: float) -> None:
        """Without a frame, only odometry can tell whether the robot has stayed."""
        known_until, pose = odometry.last_until(stamp)
        recorder.passes(stamp, pose if stamp - known_until < OUTAGE else None)

    def give_names(until: float, is_unseen: bool) -> None:
        while names and names[0][0] <= until - start:
            seconds, name = names.popleft()
            if is_unseen:
                pass_unseen(min(start + seconds, until))
            try:
                recorder.name(name, tolerances.get(folded(name), 0.0))
            except UnseenPlaceError as error:
                _log.warning(error)

    with RouteRecorder(args.map, one_way=args.one_way, resume=args.resume) as recorder:
        stamps = recorder.route.stamps[recorder.first_keyframe :]
        if first.stamp in stamps[:1]:  # This very bag was being taught.
            frames = dropwhile(lambda seen: seen.stamp < stamps[-1], frames)
            names = deque(one for one in names if one[0] > stamps[-1] - start - PRIOR_PERIOD)
        for seen in frames:
            give_names(seen.stamp - OUTAGE, is_unseen=True)
            recorder.add(seen)
            give_names(seen.stamp, is_unseen=False)
        end = max(sensors.last_stamp, opened.odometry.last_until(math.inf)[0])
        give_names(end, is_unseen=True)
        pass_unseen(end)
        give_names(math.inf, is_unseen=False)
    opened.print_lacks()
    route = recorder.route
    print(f"{args.map} holds {len(route)} keyframes. Places: {listed(route.places)}")
    return 0


def _first_with_ranges(frames: Iterator[Observation], opened: OpenBag) -> tuple[float, Observation]:
    """The stamp of the first frame of all, and the first whose depth or scan can be used."""
    start = math.inf
    for seen in frames:
        start = min(start, seen.stamp)
        faults = [uselessness(ranges) for ranges in (seen.depth, seen.scan) if ranges]
        if "" in faults:
            return start, seen
        opened.lacks.update(f"were skipped: {fault}" for fault in faults)
    raise ValueError(f"no frame could be used: they {'; '.join(opened.lacks)}")


def _tolerances(args: Namespace, names: list[str]) -> dict[str, float]:
    for name, metres in args.station:
        Tolerance.given(float(metres))
        if folded(name) not in map(folded, names):
            raise ValueError(f'--station: this drive names no place "{printable(name)}"')
    return {folded(name): float(metres) for name, metres in args.station}


def _timed_names(args: Namespace, duration: float) -> deque[tuple[float, str]]:
    """Seconds into the drive and a name, in order."""
    names = [(0.0, args.start), (math.inf, args.end)]
    for seconds, name in args.at:
        if not 0 <= float(seconds) <= duration:
            raise ValueError(f"--at {seconds} is not within the bag's {duration:.1f} s")
        names.append((float(seconds), name))
    return deque(sorted((time, checked_name(name)) for time, name in names if name is not None))
