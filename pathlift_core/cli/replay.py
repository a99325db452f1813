"""`pathlift replay`: the pipeline on a recorded bag."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathlift_core import Lifter, Pilot
from pathlift_core.cli.bag_options import OpenBag, add_bag
from pathlift_core.cli.lift import Heading
from pathlift_core.cli.options import add_settings, settings_from
from pathlift_core.cli.prior_options import add_prior, has_prior, prior_guide
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.replay import priors
from pathlift_core.replay.run import TABLE, VIDEO, Replay


def add_arguments(parser: ArgumentParser) -> None:
    add_bag(parser)
    add_prior(parser)
    add_settings(parser, Heading)
    add_settings(parser, LifterSettings)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "replay"),
        help="The folder for the video and the table (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    opened = OpenBag(args)
    if not opened.odometry.is_known:
        print("There is no odometry, so each frame is judged alone.")
    pilot = Pilot(opened.robot, Lifter.load(**dict(settings_from(args, LifterSettings))))
    source = opened.source()
    guide = _guide(args, opened)
    replay = Replay(opened.bag, opened.topics, source, opened.odometry, guide, pilot)
    replay.write(args.out)
    print("\n".join(f"{count:6} {status}" for status, count in replay.statuses.most_common()))
    print(f"Wrote {args.out / VIDEO} and {args.out / TABLE}")
    if replay.warning:
        print(f"pathlift: warning: {replay.warning}", file=sys.stderr)
    return 0


def _guide(args: Namespace, opened: OpenBag) -> priors.ReplayPrior:
    if has_prior(args):
        if args.heading is not None:
            raise ValueError("give a heading or a prior, not both")
        return prior_guide(args, opened)
    if args.heading is None and opened.odometry.is_known:
        print("The prior is the way that the robot went next.")
        return priors.hindsight(opened.odometry)
    return priors.heading(settings_from(args, Heading).heading)
