"""`pathlift demo`: the drive of `make demo`, without ROS. Exits with 0 only on arrival."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from pathlift_core import Pilot, Robot
from pathlift_core.cli.options import PRIOR_FLAGS, add_settings, settings_from
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.navigator import Goal, Navigator, NavigatorSettings
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.demo import AWAY, DEMO_MOUNT, HOME, DemoSettings, Tour, teach_route_map
from pathlift_core.sim.drive import Driver, goal_guide
from pathlift_core.sim.simulation import Simulation
from pathlift_core.stack import no_goal


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser, DemoSettings)
    add_settings(parser, NavigatorSettings, only=PRIOR_FLAGS)
    add_settings(parser, LifterSettings, only=("weights",))
    parser.add_argument(
        "--animation",
        type=Path,
        default=Path("out", "demo.gif"),
        help="A .gif or .webp file to write (default: %(default)s)",
    )
    parser.add_argument(
        "--serve",
        nargs="?",
        const="",
        metavar="[ADDRESS:]PORT",
        help="Or run a robot in a taught office from a web page; no other option counts then",
    )


def run(args: Namespace) -> int:
    if args.serve is not None:
        from pathlift_core.cli.serve import serve

        return serve(args.serve)
    navigator = Navigator(settings_from(args, NavigatorSettings))
    demo = settings_from(args, DemoSettings)
    simulation = demo.simulation(Robot(), DEMO_MOUNT)
    animation = Animation(simulation, args.animation, demo.paper)
    lifter = settings_from(args, LifterSettings).load_if_named()
    pilot = Pilot(simulation.rig.robot, lifter, guard=not demo.paper)
    has_map = navigator.settings.uses_map and not demo.paper
    with TemporaryDirectory() as folder:
        tour = Tour(simulation, _teach(simulation, navigator, Path(folder) if has_map else None))
        driver = Driver(simulation, pilot, no_goal)
        driver.animate(animation)
        for goal in tour:
            driver.follow(goal_guide(navigator, goal))
            tour.outcome = driver.drive()
    return tour.conclude(animation)


def _teach(simulation: Simulation, navigator: Navigator, folder: Path | None) -> Sequence[Goal]:
    """Returns the goals. With no folder for a map, it follows images, and cannot come home."""
    if folder is None:
        images = simulation.teach()
        navigator.use(images)
        return images[-1:]
    teach_route_map(simulation, folder)
    navigator.use(folder)
    return AWAY, HOME
