"""`pathlift lift`: the paper's single pass, on one depth image, stereo pair or scan."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from PIL import Image
from pydantic import Field

from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.sensor_files import add_sensor_files, read_depth
from pathlift_core.cli.waypoint_file import read_waypoints
from pathlift_core.common.settings import Settings
from pathlift_core.depth import floor
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import arc_lengths, from_origin
from pathlift_core.geometry.poses import unit_vector
from pathlift_core.io.files import write_image
from pathlift_core.lift.lifter import Lifter, LifterSettings
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.viz.frame_picture import frame_picture

_FROM_THE_FLOOR = {"z", "pitch", "roll"}


class Heading(Settings):
    heading: float = Field(
        default=0.0, ge=-math.pi, le=math.pi, description="Which way to go; left is positive, rad"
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
    parser.add_argument("--json", action="store_true", help="Print JSON, not a table")
    parser.add_argument(
        "--picture",
        type=Path,
        default=Path("out", "lift.png"),
        help="Where to draw the path (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    heading = settings_from(args, Heading).heading
    if args.waypoints and args.heading is not None:
        raise ValueError("give a heading or --waypoints, not both")
    if any(path and args.picture.resolve() == path.resolve() for path in (args.input, args.right)):
        raise ValueError("--picture would overwrite the input")
    prior = read_waypoints(args.waypoints) if args.waypoints else unit_vector(heading)[None]
    frame = _frame(args)
    path = Lifter.load(**dict(settings_from(args, LifterSettings))).lift(prior, frame)
    write_image(args.picture, Image.fromarray(frame_picture(frame, prior[None], path)))
    length = float(arc_lengths(from_origin(path))[-1])
    if args.json:
        result = {"length": round(length, 4), "path": path.astype(float).round(4).tolist()}
        print(json.dumps({"version": 1, **result, "mount": frame.mount.model_dump()}))
    else:
        print(f"# The camera is {floor.describe(frame.mount)}")
        print(f"# {length:.2f} m long; x is ahead and y left, in metres; drawn in {args.picture}")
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
    seen = dict(floor.estimate_mount(depth, camera)) if args.estimate_mount else {}
    frame = DepthFrame(depth, camera, settings_from(args, Mount, "mount_", **seen))
    doubt = floor.disagreement(frame)
    if doubt:
        print(f"pathlift: warning: {doubt}", file=sys.stderr)
    return frame
