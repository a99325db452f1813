"""`pathlift lift`: the paper's single pass, on one depth image."""

import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import Field

from pathlift_core import drawing
from pathlift_core.arrays import Array
from pathlift_core.cli.calibration_file import read_calibration
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.cli.waypoint_file import read_waypoints
from pathlift_core.depth.frame import DepthFrame, from_millimetres
from pathlift_core.drawing import FAINT, INK, PATH, PRIOR, captioned
from pathlift_core.files import read_image, write_image
from pathlift_core.geometry.cameras import Camera, DoubleSphereCamera, PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import arc_lengths, canonicalise, from_origin
from pathlift_core.geometry.poses import unit_vector
from pathlift_core.lift.free_space import OBSTACLE_HEIGHTS
from pathlift_core.lift.lifter import Lifter, LifterSettings
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.settings import Settings

_PICTURE_HEIGHT = 400  # px


class _Options(Settings):
    heading: float = Field(
        default=0.0, ge=-math.pi, le=math.pi, description="Which way to go; left is positive, rad"
    )
    depth_unit: float = Field(default=0.001, gt=0, le=0.1, description="One count of depth, m")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("depth", type=Path, help="A rectified 16-bit PNG; 0 is no reading")
    parser.add_argument("--calibration", type=Path, help="A ROS calibration file; or use --fx ...")
    add_settings(parser, DoubleSphereCamera, only=("fx", "fy", "cx", "cy", "xi", "alpha"))
    add_settings(parser, Mount, "mount_")
    add_settings(parser, _Options)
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
    options = settings_from(args, _Options)
    if args.waypoints and args.heading is not None:
        raise ValueError("give a heading or --waypoints, not both")
    if args.picture.resolve() == args.depth.resolve():
        raise ValueError("--picture would overwrite the depth image")
    prior = read_waypoints(args.waypoints) if args.waypoints else unit_vector(options.heading)[None]
    depth = _read_depth(args.depth, options.depth_unit)
    frame = DepthFrame(depth, _camera(args, depth), settings_from(args, Mount, "mount_"))
    if not shows_enough(frame):
        raise ValueError(f"{args.depth} holds almost no depth readings")

    path = Lifter.load(**dict(settings_from(args, LifterSettings))).lift(prior, frame)
    write_image(args.picture, Image.fromarray(_picture(frame, prior, path)))
    length = float(arc_lengths(from_origin(path))[-1])
    if args.json:
        rounded = path.astype(float).round(4).tolist()
        print(json.dumps({"version": 1, "length": round(length, 4), "path": rounded}))
    else:
        print(f"# {length:.2f} m long; x is ahead and y left, in metres; drawn in {args.picture}")
        print("\n".join(f"{x:6.3f} {y:6.3f}" for x, y in path))
    return 0


def _read_depth(path: Path, unit: float) -> Array:
    image = read_image(path)
    if not image.mode.startswith("I"):
        raise ValueError(f"{path} is a picture in mode {image.mode}, not 16-bit depth")
    return from_millimetres(np.asarray(image)) * np.float32(1000 * unit)


def _camera(args: Namespace, depth: Array) -> Camera:
    flags = given(args, DoubleSphereCamera)
    if bool(flags) == bool(args.calibration):
        raise ValueError("give either --calibration, or --fx, --fy, --cx and --cy")
    if args.calibration:
        return read_calibration(args.calibration)
    model = DoubleSphereCamera if flags.keys() & {"xi", "alpha"} else PinholeCamera
    return settings_from(args, model, height=depth.shape[0], width=depth.shape[1])


def _picture(frame: DepthFrame, prior: Array, path: Array) -> Array:
    shaded = drawing.shade_depth(frame)
    view = drawing.camera_panel(shaded, frame.camera, frame.mount, path, _PICTURE_HEIGHT)
    top = drawing.TopView(np.array([1.6, 0]), 4.0, (_PICTURE_HEIGHT, _PICTURE_HEIGHT))
    points = frame.points()
    points = points[points[:, 2] < OBSTACLE_HEIGHTS[1]]
    top.dots(points[:, :2], (222, 222, 222))
    top.dots(points[points[:, 2] > OBSTACLE_HEIGHTS[0], :2], INK)
    for metres in (1, 2, 3):
        top.circle(np.zeros(2), metres, FAINT)
    top.line(from_origin(canonicalise(prior)), PRIOR)
    top.line(from_origin(path), PATH, 3)
    legend = (("prior", PRIOR), ("lifted path", PATH), ("obstacles", INK), ("1 m rings", FAINT))
    return np.hstack([captioned(view, ("depth", INK)), captioned(top.image, *legend)])
