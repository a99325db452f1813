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


def run(args: Namespace) -> int:
    navigator = Navigator(settings_from(args, NavigatorSettings))
    simulation = settings_from(args, DemoSettings).simulation(Robot(), DEMO_MOUNT)
    animation = Animation(simulation, args.animation)
    pilot = Pilot(simulation.rig.robot, settings_from(args, LifterSettings).load_if_named())
    with TemporaryDirectory() as folder:
        tour = Tour(simulation, _teach(simulation, navigator, Path(folder)))
        driver = Driver(simulation, pilot, no_goal)
        driver.animate(animation)
        for goal in tour:
            driver.follow(goal_guide(navigator, goal))
            tour.outcome = driver.drive()
    return tour.conclude(animation)


def _teach(simulation: Simulation, navigator: Navigator, folder: Path) -> Sequence[Goal]:
    """Returns the goals. A prior that follows images alone cannot come home."""
    if not navigator.settings.uses_map:
        images = simulation.teach()
        navigator.use(images)
        return images[-1:]
    teach_route_map(simulation, folder)
    navigator.use(folder)
    return AWAY, HOME
