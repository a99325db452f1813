"""The flags that give a bag's robot a prior and a goal."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from pathlift_core.cli.bag_options import OpenBag
from pathlift_core.cli.options import PRIOR_FLAGS, add_settings, settings_from
from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.io.files import read_picture
from pathlift_core.navigator import Goal, Navigator, NavigatorSettings, PriorLoop
from pathlift_core.replay import priors


def add_prior(parser: ArgumentParser) -> None:
    routes = parser.add_mutually_exclusive_group()
    routes.add_argument("--map", type=Path, help="A route map's folder")
    routes.add_argument("--topomap", type=Path, help="A folder of 0.png, 1.png, ...")
    goals = parser.add_mutually_exclusive_group()
    goals.add_argument("--goal", type=Path, help="A goal image (default: the route's last)")
    goals.add_argument("--place", help="A goal by its name on the map")
    parser.add_argument("--start", help="The place on the map at which the recording begins")
    add_settings(parser, NavigatorSettings, only=PRIOR_FLAGS)


def has_prior(args: Namespace) -> bool:
    return bool(args.prior or args.map or args.topomap or args.goal or args.place)


def prior_guide(
    args: Namespace, opened: OpenBag, route: Iterable[Array] = ()
) -> priors.ReplayPrior:
    """`route` gives the images to follow if no flag does. A bad goal is refused at once."""
    navigator = Navigator(settings_from(args, NavigatorSettings))
    navigator.use(args.map or args.topomap or route)
    if navigator.needs_odometry and not opened.odometry.is_known:
        raise ValueError("a route map is followed with odometry, and the bag holds none")
    loop = PriorLoop(navigator)
    loop.go_to(_goal(args, navigator), args.start)
    sensors = opened.sensors_for_prior(navigator.needs_calibration)
    try:
        loop.take_up(sensors.first())
    except ValueError as error:
        raise ValueError(f"cannot go to {args.goal or 'the goal'}: {explain(error)}") from error
    return priors.by_prior(sensors, loop)


def _goal(args: Namespace, navigator: Navigator) -> Goal:
    if args.place:
        return str(args.place)
    return read_picture(args.goal) if args.goal else navigator.last_image()
