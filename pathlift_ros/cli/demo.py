"""Teach a simulated robot a route, and drive it out and home, with a process for each node."""

import argparse
import json
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from pathlift_core.cli.demo import add_arguments, demo_settings
from pathlift_core.cli.options import given, settings_from
from pathlift_core.common.settings import explain
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.navigator import NavigatorSettings
from pathlift_ros.main import DEPTH_NODES, NODES
from pathlift_ros.sim.sandbox import Sandbox


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    args = parser.parse_args()
    try:
        parameters = demo_settings(args).model_dump()
    except ValueError as error:
        parser.error(explain(error))
    parameters |= given(args, NavigatorSettings) | given(args, LifterSettings)
    parameters["guard.enabled"] = not args.paper
    parameters |= {"animation": str(args.animation), "real_time_factor": 1000, "wait_for_map": True}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Either way, the nodes end too.

    with TemporaryDirectory() as scratch, Sandbox() as sandbox:
        uses_map = settings_from(args, NavigatorSettings).uses_map and not args.paper
        parameters["map" if uses_map else "topomap"] = str(Path(scratch, "route"))
        ros_args = ["--log-level", "warn"]  # The simulator tells how the drive goes.
        for name, value in parameters.items():
            ros_args += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        names = [*NODES, *DEPTH_NODES[parameters["depth"]]] + ["recorder"] * uses_map
        processes = {name: sandbox.start([name], ros_args) for name in names}
        try:
            while all(process.poll() is None for process in processes.values()):
                time.sleep(0.1)
        except KeyboardInterrupt:
            return 130
        code = processes["simulator"].poll()
        if code is None:
            ended = [name for name, process in processes.items() if process.poll() is not None]
            print(f"error: the {ended[0]} node ended early", file=sys.stderr)
            return 2
        return code


if __name__ == "__main__":
    sys.exit(main())
