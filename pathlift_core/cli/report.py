"""`pathlift report`."""

from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path

from pathlift_core.rounds.goal_log import read_log
from pathlift_core.rounds.report import report
from pathlift_core.rounds.settings import usual_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, help="The robot's rounds.folder (default: ~/.ros/pathlift)"
    )
    parser.add_argument("--hours", type=float, help="Only the last so many (default: all)")


def run(args: Namespace) -> int:
    if args.hours is not None and not args.hours > 0:
        raise ValueError("--hours must be above 0")
    entries = read_log(args.folder or usual_folder())
    if args.hours:
        now = datetime.now().astimezone()
        entries = [one for one in entries if (now - one.time).total_seconds() < 3600 * args.hours]
    print(report(entries))
    return 0
