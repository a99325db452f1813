"""`pathlift lift`: the paper's single pass, on one depth image, stereo pair or scan."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import Field

from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.sensor_files import add_sensor_files, read_depth
from pathlift_core.cli.waypoint_file import read_waypoints
from pathlift_core.common.settings import Settings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import arc_lengths, from_origin
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.geometry.robot import Robot
from pathlift_core.io.files import check_writable, write_image
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.perception import mount_check
from pathlift_core.pilot import Pilot
from pathlift_core.viz.frame_picture import frame_picture

_FROM_THE_FLOOR = {"z", "pitch"}  # A roll may be given too, to say which way up the camera is.


class Heading(Settings):
    heading: float = Field(
        default=0.0, ge=-3.15, le=3.15, description="Which way to go; left is positive, rad"
    )


def add_arguments(parser: ArgumentParser) -> None:
    add_sensor_files(parser)
    add_settings(parser, Mount, "mount_")
    parser.add_argument(
        "--estimate-mount", action="store_true", help="Take height, pitch and roll from the floor"
    )
    add_settings(parser, Heading)
    parser.add_argument("--waypoints", type=Path, help="In place of a heading: lines of x, y")
    add_settings(parser, LifterSettings)
    parser.add_argument(
        "--guard", action="store_true", help="Check the path, as any --robot-... flag also does"
    )
    add_settings(parser, Robot, "robot_")
    parser.add_argument("--json", action="store_true", help="Print JSON, not a table")
    parser.add_argument(
        "--picture",
        type=Path,
        default=Path("out", "lift.png"),
        help="Where to draw the path (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    check_writable(args.picture.parent)
    heading = settings_from(args, Heading).heading
    if args.waypoints and args.heading is not None:
        raise ValueError("give a heading or --waypoints, not both")
    if any(path and args.picture.resolve() == path.resolve() for path in (args.input, args.right)):
        raise ValueError("--picture would overwrite the input")
    prior = read_waypoints(args.waypoints) if args.waypoints else unit_vector(heading)[None]
    frame = _frame(args)
    lifter = settings_from(args, LifterSettings).load()
    verdict: dict[str, Any] = {}
    if args.guard or given(args, Robot, "robot_"):
        pilot = Pilot(settings_from(args, Robot, "robot_"), lifter)
        step = pilot.step(prior, frame, Pose())
        path = step.path
        clearance = pilot.clearance(path)
        verdict = {
            "status": str(step.status),
            "clearance": round(clearance, 3) if math.isfinite(clearance) else None,
        }
    else:
        path = lifter.lift(prior, frame)
    write_image(args.picture, Image.fromarray(frame_picture(frame, prior[None], path)))
    length = float(arc_lengths(from_origin(path))[-1])
    if args.json:
        result = {"length": round(length, 4), "path": path.astype(float).round(4).tolist()}
        print(json.dumps({"version": 1, **result, "mount": frame.mount.model_dump(), **verdict}))
    else:
        print(f"# The camera is {mount_check.describe(frame.mount)}")
        print(f"# {length:.2f} m long; x is ahead and y left, in metres; drawn in {args.picture}")
        if verdict:
            print(f"# The guard says: {verdict['status']}; clearance {clearance:.2f} m")
        print("\n".join(f"{x:6.3f} {y:6.3f}" for x, y in path))
    return 0


def _frame(args: Namespace) -> DepthFrame:
    stated = given(args, Mount, "mount_").keys()
    if (stated & _FROM_THE_FLOOR) if args.estimate_mount else ("z" not in stated):
        raise ValueError("give either --mount-z, with any pitch and roll, or --estimate-mount")
    depth, camera = read_depth(args)
    unplaced = DepthFrame(depth, camera, Mount(z=1))
    if not shows_enough(unplaced):
        raise ValueError(f"{args.input} gives almost no depth readings")
    if not unplaced.is_in_metres:
        raise ValueError(f"{args.input} is in the wrong unit: see --depth-unit and --baseline")
    mount = settings_from(args, Mount, "mount_", z=1)
    if args.estimate_mount:
        seen = mount_check.estimate_mount(depth, camera, mount.roll)
        mount = mount.model_copy(update={"z": seen.z, "pitch": seen.pitch, "roll": seen.roll})
    frame = DepthFrame(depth, camera, mount)
    doubt = mount_check.disagreement(frame)
    if doubt:
        print(f"pathlift: warning: {doubt}", file=sys.stderr)
    return frame
