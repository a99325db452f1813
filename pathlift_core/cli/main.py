"""PathLift: a navigation policy's direction, plus depth, to a path in metres."""

import argparse
import importlib
import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pathlift_core.common.extras import MissingExtra, naming_extras
from pathlift_core.common.settings import explain

COMMANDS = {
    "demo": "Teach a simulated robot a route, drive it out and home, and record an animation",
    "lift": "Lift a heading or waypoints to a path in metres, on one image, pair or scan",
    "replay": "Show what the robot would have done on a recorded bag, as a video and a table",
    "teach": "Turn a recorded bag with odometry into a route map, or extend one",
    "map": "List, draw, check, edit or export a route map",
    "round": "Check a round's file, and say what it would do",
    "report": "Sum up the goal log: rounds, distance, and where the robot had trouble",
    "bench": "Compare the lift and the guard with baselines, in closed loop",
    "collect": "Turn a recorded bag into examples to train a lifter on",
    "export": "Write a learned prior as an ONNX file, which runs without PyTorch",
    "train": "Generate data and train a lifter or a prior; run it again to resume",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Exits with 2 for bad input."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        with naming_extras():
            args = _parser(arguments[:1]).parse_args(arguments)
            with _plain_warnings(), _interruptible():
                return int(args.run(args))
    except (ValueError, OSError, MissingExtra) as error:
        cause = explain(error)
    except KeyboardInterrupt:
        return 130
    print(f"pathlift: error: {cause}", file=sys.stderr)
    return 2


def _parser(chosen: Sequence[str]) -> argparse.ArgumentParser:
    """Only the chosen command is imported: the others may need libraries that a robot lacks."""
    parser = argparse.ArgumentParser(prog="pathlift", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name in chosen:
            module = importlib.import_module(f"pathlift_core.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


@contextmanager
def _plain_warnings() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("pathlift: warning: %(message)s"))
    logger = logging.getLogger("pathlift_core")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _interruptible() -> Iterator[None]:
    """A closed terminal or a kill acts as Ctrl-C does, so that finished work is kept."""
    numbers = [n for n in (signal.SIGHUP, signal.SIGTERM) if signal.getsignal(n) == signal.SIG_DFL]
    numbers *= threading.current_thread() is threading.main_thread()
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
