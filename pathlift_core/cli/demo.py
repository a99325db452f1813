"""`pathlift demo`: the drive of `make demo`, without ROS. Exits with 0 only on arrival."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathlift_core import Pilot, Robot
from pathlift_core.cli.options import add_settings, settings_from
from pathlift_core.priors.navigator import Navigator, NavigatorSettings
from pathlift_core.sim.demo import DEMO_MOUNT, DemoSettings, conclude
from pathlift_core.sim.drive import drive, image_guide
from pathlift_core.sim.recording import Recording


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser, DemoSettings)
    add_settings(parser, NavigatorSettings, only=("prior",))
    parser.add_argument(
        "--animation",
        type=Path,
        default=Path("out", "demo.gif"),
        help="A .gif or .webp file to write (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    robot, navigator = Robot(), Navigator(settings_from(args, NavigatorSettings))
    simulation = settings_from(args, DemoSettings).simulation(robot, DEMO_MOUNT)
    recording = Recording(simulation, args.animation)
    print(f"Driving to a goal image {simulation.scenario.length:.1f} m away...", flush=True)
    outcome = drive(simulation, image_guide(simulation, navigator), Pilot(robot), recording)
    return conclude(simulation, outcome, recording)
