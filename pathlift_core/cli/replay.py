"""`pathlift replay`: the pipeline on a recorded bag."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from pathlift_core import Pilot, Robot
from pathlift_core.cli.bag_options import OpenBag, add_bag
from pathlift_core.cli.lift import Heading
from pathlift_core.cli.options import add_settings, settings_from
from pathlift_core.cli.prior_options import add_prior, has_prior, prior_guide
from pathlift_core.io.files import check_writable
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.replay import priors
from pathlift_core.replay.incident import Incident
from pathlift_core.replay.run import Replay


def add_arguments(parser: ArgumentParser) -> None:
    add_bag(parser)
    add_prior(parser)
    add_settings(parser, Heading)
    add_settings(parser, LifterSettings)
    parser.add_argument(
        "--paper",
        action="store_true",
        help="The method as published: a goal image, a unitless prior, one lift, no guard",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "replay"),
        help="The folder for the video and the table (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    check_writable(args.out)
    incident = Incident.beside(args.bag)
    opened = OpenBag(args, incident.robot if incident else None)
    if not opened.odometry.is_known:
        print("There is no odometry, so each frame is judged alone.")
    scanner = opened.scanner()
    source = opened.guard_source()
    guide = _guide(args, opened, incident)
    pilot = _pilot(args, opened.robot, incident)
    replay = Replay(opened.bag, opened.topics, source, opened.odometry, guide, pilot, scanner)
    replay.compares = args.paper
    if incident:
        print(f"This is an incident: {incident.reason}")
        replay.scanned = lambda stamp: np.reshape(incident.at(stamp).scanned, (-1, 2))
    video, table = replay.write(args.out)
    print("\n".join(f"{count:6} {status}" for status, count in replay.statuses.most_common()))
    opened.print_lacks()
    if incident:
        decided = incident.decisions[-1].decided
        print(f'At the last frame it said "{decided}"; now it says "{replay.last_status}".')
    print(f"Wrote {video} and {table}")
    return 0


def _pilot(args: Namespace, robot: Robot, incident: Incident | None) -> Pilot:
    """With an incident's own settings, unless flags give others."""
    if incident is None or args.paper:
        lifter = settings_from(args, LifterSettings).load_if_named()
        return Pilot(robot, lifter, guard=not args.paper)
    lifter = settings_from(args, LifterSettings, weights=incident.weights).load_if_named()
    return Pilot(
        robot, lifter, guard=incident.guard, planner=incident.planner, tracker=incident.tracker
    )


def _guide(args: Namespace, opened: OpenBag, incident: Incident | None) -> priors.ReplayPrior:
    if has_prior(args) and args.heading is not None:
        raise ValueError("give a heading or a prior, not both")
    if args.paper and (args.map or args.place):
        raise ValueError("--paper drives to a goal image: give --topomap or --goal, not a map")
    colour = opened.topics.rgb_topic
    can_teach = colour and opened.odometry.is_known
    if args.paper and can_teach and args.heading is None and not (args.topomap or args.goal):
        print("The topomap is taught by the bag itself, and its last image is the goal.")
        return prior_guide(args, opened, priors.taught_by(opened.bag, colour, opened.new_odometry))
    if has_prior(args):
        return prior_guide(args, opened)
    if args.heading is None and incident:
        return priors.as_recorded(incident)
    if args.heading is None and opened.odometry.is_known:
        print("The prior is the way that the robot went next.")
        return priors.hindsight(opened.odometry)
    return priors.heading(settings_from(args, Heading).heading)
