"""Runs any set of the nodes in one process."""

import argparse
import importlib
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from pathlift_core.common.extras import naming_extras
from pathlift_core.common.settings import explain
from pathlift_core.common.threads import limit_threads

NODES = ("simulator", "prior", "lifter", "tracker")  # of the simulated drive
DEPTH_NODES = {
    "rgbd": (),
    "stereo": ("stereo",),
    "lidar": ("lidar",),
    "livox": ("lidar",),
    "scan": (),
}
ALL_NODES = (*NODES, "stereo", "lidar", "recorder", "viewer", "habitat", "bridge", "web")
BAD_SETTINGS = 2  # exit status
LAST_JOINS = 300  # s that the recorder may take after Ctrl-C
_LAST_WORDS = 5  # s that any other node may
_SIMULATORS = {"simulator", "habitat"}


def main() -> int:
    """Under a node's name, run that node; under any other, run those on the command line."""
    names = [os.path.basename(sys.argv[0])]
    if names[0] not in ALL_NODES:
        parser = argparse.ArgumentParser(description=__doc__, epilog="Add --ros-args as usual.")
        parser.add_argument("nodes", nargs="+", choices=ALL_NODES)
        names = list(dict.fromkeys(parser.parse_args(remove_ros_args()[1:]).nodes))
        if "web" in names and len(names) > 1:
            parser.error("web needs a process of its own, so that no client can delay the drive")
    limit_threads()
    logging.getLogger("pathlift_core").addHandler(_RosLog())
    try:
        with naming_extras():
            _spin(names)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"error: {explain(error)}", file=sys.stderr)
        return BAD_SETTINGS
    return 0


class _RosLog(logging.Handler):
    """Puts the core's warnings into the ROS log."""

    def emit(self, record: logging.LogRecord) -> None:
        get_logger("pathlift").warning(record.getMessage())


def _stop_on_signals(patience: int) -> threading.Event:
    """A launch kills a node that does not end. If the launch has gone, an alarm does."""
    stop = threading.Event()
    parent = os.getppid()

    def on_signal(*_: object) -> None:
        stop.set()
        if os.getppid() != parent:
            signal.alarm(patience)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, on_signal)
    return stop


def _spin(names: Sequence[str]) -> None:
    # rclpy's own handlers would close the context before the tracker could send its last zeros.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    stop = _stop_on_signals(LAST_JOINS if "recorder" in names else _LAST_WORDS)
    executor = SingleThreadedExecutor()
    try:
        for name in names:
            module = importlib.import_module(f"pathlift_ros.nodes.{name}_node")
            executor.add_node(getattr(module, f"{name.title()}Node")())
        while not stop.is_set():
            try:
                executor.spin_once(timeout_sec=0.1)
            except Exception:
                if _SIMULATORS & set(names):
                    raise
                # No message may end a node. What it failed to publish expires, and the robot stops.
                get_logger("pathlift").error(traceback.format_exc(), throttle_duration_sec=5.0)
    finally:
        for node in sorted(executor.get_nodes(), key=lambda node: node.get_name() != "tracker"):
            node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    sys.exit(main())
