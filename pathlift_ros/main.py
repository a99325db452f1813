"""Runs any set of the nodes in one process."""

import argparse
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from pathlift_core.settings import explain

NODES = ("simulator", "prior", "lifter", "tracker")  # of the simulated drive
DEPTH_NODES = {"rgbd": (), "stereo": ("stereo",), "lidar": ("lidar",), "livox": ("lidar",)}
_ALL = (*NODES, "stereo", "lidar", "recorder", "viewer", "habitat")


def main() -> int:
    """Under a node's name, run that node; under any other, run those on the command line."""
    names = [os.path.basename(sys.argv[0])]
    if names[0] not in _ALL:
        parser = argparse.ArgumentParser(description=__doc__, epilog="Add --ros-args as usual.")
        parser.add_argument("nodes", nargs="+", choices=_ALL)
        names = list(dict.fromkeys(parser.parse_args(remove_ros_args()[1:]).nodes))
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # PyTorch would take every core of the robot.
    try:
        _spin(names)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"error: {explain(error)}", file=sys.stderr)
        return 2
    return 0


def _spin(names: Sequence[str]) -> None:
    # rclpy's own handlers would close the context before the tracker could send its last zeros.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    executor = SingleThreadedExecutor()
    try:
        for name in names:
            module = importlib.import_module(f"pathlift_ros.{name}_node")
            executor.add_node(getattr(module, f"{name.title()}Node")())
        while not stop.is_set():
            executor.spin_once(timeout_sec=0.1)
    finally:
        for node in executor.get_nodes():
            node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    sys.exit(main())
