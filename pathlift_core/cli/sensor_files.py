"""A depth image, a stereo pair or a scan, with its calibration, to one depth image."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
from pydantic import Field

from pathlift_core.cli.calibration_file import Cameras, read_calibration
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.common.arrays import Array, as_floats
from pathlift_core.common.settings import Settings
from pathlift_core.depth.calibration import Calibration
from pathlift_core.depth.frame import from_millimetres
from pathlift_core.depth.lidar import MAX_POINTS, LidarSettings
from pathlift_core.depth.points import from_points
from pathlift_core.depth.stereo_rig import StereoRig, StereoSettings
from pathlift_core.geometry.cameras import Camera, DoubleSphereCamera, PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.io.files import check_size, read_image, read_picture, read_text

_SCANS = (".bin", ".npy")
_POINT_BYTES = 16


class _Options(Settings):
    raw: bool = Field(default=False, description="The images are not rectified")
    depth_unit: float = Field(default=0.001, gt=0, le=0.1, description="One count of depth, m")
    right_cx: float | None = Field(default=None, description="The right view's, if it differs, px")


def add_camera(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--calibration",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="A ROS, Kalibr or Basalt file, or ROS's left and right; or use --fx ...",
    )
    add_settings(parser, DoubleSphereCamera, only=("fx", "fy", "cx", "cy", "xi", "alpha"))
    add_settings(parser, StereoSettings)


def add_sensor_files(parser: ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=Path,
        help="16-bit depth as a PNG; a pair's left image; or a scan, as KITTI's .bin or .npy",
    )
    parser.add_argument("right", type=Path, nargs="?", help="The pair's right image")
    add_camera(parser)
    add_settings(parser, _Options)
    add_settings(parser, DoubleSphereCamera, only=("width", "height"))
    parser.add_argument(
        "--scan-to-camera",
        type=Path,
        metavar="FILE",
        help="A 4x4 matrix into the optical frame. Without it, the mount is the LiDAR's",
    )
    add_settings(parser, LidarSettings, only=("projection", "image_size", "field_of_view"))


def read_depth(args: Namespace) -> tuple[Array, Camera]:
    options = settings_from(args, _Options)
    if args.right:
        return _from_pair(args, options)
    if args.input.suffix.lower() in _SCANS:
        return _from_scan(args)
    image = read_image(args.input)
    if not image.mode.startswith("I"):
        raise ValueError(f"{args.input} is a picture in mode {image.mode}, not 16-bit depth")
    depth = from_millimetres(np.asarray(image)) * np.float32(1000 * options.depth_unit)
    (lens, *_), raw = cameras_from(args, depth.shape)
    return lens.undistorted(depth, raw or options.raw), lens.camera(raw or options.raw)


def has_camera(args: Namespace) -> bool:
    return bool(args.calibration or given(args, DoubleSphereCamera))


def cameras_from(args: Namespace, shape: tuple[int, ...] = ()) -> Cameras:
    """`shape` is the images', for flags that leave it out."""
    flags = given(args, DoubleSphereCamera)
    if bool(flags) == bool(args.calibration):
        raise ValueError("give either --calibration, or --fx, --fy, --cx and --cy")
    if args.calibration:
        files = [read_calibration(path) for path in args.calibration]
        return Cameras([lens for file in files for lens in file.lenses], files[0].raw)
    model = DoubleSphereCamera if flags.keys() & {"xi", "alpha"} else PinholeCamera
    camera = settings_from(args, model, "", **dict(zip(("height", "width"), shape, strict=False)))
    return Cameras([Calibration.of(camera)], raw=False)


def stereo_rig(args: Namespace) -> StereoRig:
    rig = StereoRig(settings_from(args, StereoSettings))
    print(f"Stereo: {rig.description}. {rig.warning}".strip(), file=sys.stderr)
    return rig


def _from_pair(args: Namespace, options: _Options) -> tuple[Array, Camera]:
    left, right = (read_picture(path) for path in (args.input, args.right))
    lenses, raw = cameras_from(args, left.shape)
    if len(lenses) == 1:
        if raw or options.raw:
            raise ValueError("a pair that is not rectified needs both cameras' calibrations")
        if not args.baseline:
            raise ValueError("give --baseline, or the right camera's calibration too")
        camera = lenses[0].rectified
        cx = camera.cx if options.right_cx is None else options.right_cx
        lenses = [lenses[0], Calibration.of(camera.model_copy(update={"cx": cx}))]
    return stereo_rig(args).depth((left, right), (lenses[0], lenses[1]), raw or options.raw)


def _from_scan(args: Namespace) -> tuple[Array, Camera]:
    camera = settings_from(args, LidarSettings).camera()
    if has_camera(args):
        camera = cameras_from(args).lenses[0].camera(raw=False)
    level = Mount(z=1)
    to_optical = np.linalg.inv(level.matrix) @ level.scanner_matrix
    if args.scan_to_camera:
        to_optical = _read_matrix(args.scan_to_camera)
    return from_points(_read_scan(args.input), to_optical, camera), camera


def _read_scan(path: Path) -> Array:
    check_size(path, 2 * _POINT_BYTES * MAX_POINTS)
    try:
        if path.suffix.lower() == ".npy":
            return as_floats(np.load(path), "it", ("N", 3), ("N", 4))[:, :3]
        if path.stat().st_size % _POINT_BYTES:
            raise ValueError("it must hold x, y, z and intensity, as 32-bit floats")
        return np.fromfile(path, "<f4").reshape(-1, 4)[:, :3]
    except (ValueError, EOFError) as error:
        raise ValueError(f"cannot read the scan {path}: {error}") from error


def _read_matrix(path: Path) -> Array:
    words = read_text(path).translate(str.maketrans(",;[]", "    ")).split()
    try:
        if len(words) not in (12, 16):
            raise ValueError(f"it holds {len(words)} values")
        return np.vstack([np.array(words, float).reshape(-1, 4), (0, 0, 0, 1)])[:4]
    except ValueError as error:
        raise ValueError(f"cannot read {path} as a 4x4 or 3x4 matrix: {error}") from error
