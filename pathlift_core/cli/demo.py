"""`pathlift demo`: the drive of `make demo`, without ROS. Exits with 0 only on arrival."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from pathlift_core import Pilot, Robot
from pathlift_core.cli.options import PRIOR_FLAGS, add_settings, settings_from
from pathlift_core.common.arrays import Array
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.demo import DEMO_MOUNT, DemoSettings, Tour, teach_route_map
from pathlift_core.sim.drive import Driver, goal_guide
from pathlift_core.sim.simulation import Simulation
from pathlift_core.stack import no_goal

# Stereo needs patterned walls, and the learned priors were trained in generated buildings.
_NOT_THE_SHOWROOM = ("world", "seed", "min_route", "max_route", "depth", "prior")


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


def demo_settings(args: Namespace) -> DemoSettings:
    """In the showroom, unless a flag chooses the world, the route, the sensor or the prior."""
    is_usual = all(getattr(args, name) is None for name in _NOT_THE_SHOWROOM)
    return settings_from(args, DemoSettings, showroom=is_usual)


def run(args: Namespace) -> int:
    if args.serve is not None:
        from pathlift_core.cli.serve import serve

        return serve(args.serve)
    navigator = Navigator(settings_from(args, NavigatorSettings))
    demo = demo_settings(args)
    simulation = demo.simulation(Robot(), DEMO_MOUNT)
    animation = Animation(simulation, args.animation, demo.paper)
    lifter = settings_from(args, LifterSettings).load_if_named()
    pilot = Pilot(simulation.rig.robot, lifter, guard=not demo.paper)
    has_map = navigator.settings.uses_map and not demo.paper
    with TemporaryDirectory() as folder:
        photo = _teach(simulation, navigator, Path(folder) if has_map else None, animation)
        tour = Tour(simulation, animation, photo)
        driver = Driver(simulation, pilot, no_goal)
        driver.animate(animation)
        for goal in tour:
            driver.follow(goal_guide(navigator, goal))
            tour.outcome = driver.drive(each_tick=tour.show_progress)
    return tour.conclude()


def _teach(
    simulation: Simulation, navigator: Navigator, folder: Path | None, animation: Animation
) -> Array | None:
    """With no folder for a map, it follows images, and cannot come home. Returns their last."""
    if folder is None:
        images = simulation.teach()
        navigator.use(images)
        return images[-1]
    teach_route_map(simulation, folder, animation)
    navigator.use(folder)
    return None
