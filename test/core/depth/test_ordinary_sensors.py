"""Encodings, scans, clouds and mounts as real drivers and robots have them."""

import gzip
import io
import math
import struct

import cv2
import messages
import numpy as np
import pytest
from backports import zstd
from PIL import Image
from scenes import CAMERA, ORIGIN, ROBOT, STRAIGHT, block, frame_of, wall

from pathlift_core import (
    DepthFrame,
    DoubleSphereCamera,
    Mount,
    Pilot,
    PinholeCamera,
    PlanarScan,
    Status,
)
from pathlift_core.depth.calibration import Calibration
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.decoding import depth_from
from pathlift_core.depth.lidar import Cloud
from pathlift_core.depth.stereo_rig import StereoRig, StereoSettings
from pathlift_core.geometry.conversions import mount_from
from pathlift_core.perception import mount_check

ORANGE = (200, 120, 40)
Y, U, V = 132, 81, 169  # the same, by BT.601


def tiled(cell, kind="u1"):
    cell = np.array(cell, kind)
    return np.tile(cell, (4, 4, 1)[: cell.ndim])


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("yuv422_yuy2", tiled([[[Y, U], [Y, V]]])),
        ("yuv422", tiled([[[U, Y], [V, Y]]])),
        ("bayer_rggb8", tiled([[200, 120], [120, 40]])),
        ("bayer_bggr8", tiled([[40, 120], [120, 200]])),
        ("bayer_gbrg8", tiled([[120, 40], [200, 120]])),
        ("bayer_grbg16", 256 * tiled([[120, 200], [40, 120]], "u2")),
        ("rgb16", 257 * tiled([[ORANGE]], "u2")),
        ("8UC3", tiled([[ORANGE[::-1]]])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_encoding_gives_the_same_orange(encoding, pixels):
    assert rgb_from(messages.image(pixels, encoding))[2, 2] == pytest.approx(ORANGE, abs=3)


def test_planar_and_compressed_colour_gives_it_too():
    planar = messages.image(np.vstack([np.full((8, 8), Y, "u1"), tiled([[V, U]])]), "nv21")
    planar.height = 8
    mosaic = cv2.imencode(".png", tiled([[200, 120], [120, 40]]))[1]
    for message in (planar, messages.compressed("bayer_rggb8; png compressed bayer_rggb8", mosaic)):
        assert rgb_from(message)[2, 2] == pytest.approx(ORANGE, abs=3)


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_depth_comes_through_the_zstd_and_the_plain_png_transport(pack):
    millimetres = np.full((2, 3), 1500, "u2")
    zipped = struct.pack("<IIBII", 2, 3, 0, 6, 5) + b"16UC1" + pack(millimetres.tobytes())
    png = cv2.imencode(".png", millimetres)[1]
    for label, content in (("zstd", zipped), ("16UC1; png compressed mono16", png)):
        assert depth_from(messages.compressed(label, content)).tolist() == [[1.5] * 3] * 2
    with pytest.raises(ValueError, match="zstd transport"):
        depth_from(messages.compressed("zstd", zipped[:22] + b"rubbish"))


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_a_photo_is_set_upright(orientation, turns, rng):
    picture, file, exif = rng.integers(0, 256, (4, 6, 3), np.uint8), io.BytesIO(), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(picture, turns)).save(file, "PNG", exif=exif)
    assert np.array_equal(rgb_from(messages.compressed("png", file.getvalue())), picture)


@pytest.mark.parametrize("nothing", [np.inf, 3.0])
def test_rays_that_meet_nothing_make_no_obstacle(lifter, nothing):
    scan = PlanarScan(np.full(360, nothing), 0, math.radians(1), Mount(z=0.2), range_max=1.0)
    pilot = Pilot(ROBOT, lifter)
    pilot.remember(scan.ends(), (0, 0, 0.2), ORIGIN)
    step = pilot.step(STRAIGHT, frame_of(wall(5)), ORIGIN)
    assert (step.status, pilot.clearance(step.path)) == (Status.DRIVING, math.inf)


@pytest.mark.parametrize(
    ("name", "kind", "first", "unit"),
    [
        ("timestamp", "f8", 1.7e9 - 0.1, 1),
        ("timestamp", "f8", 1.7e9 - 0.1, 1e9),
        ("time", "f8", 1.7e9 - 0.1, 1),
        ("time", "f4", -0.1, 1),
    ],
)
def test_a_cloud_that_is_stamped_at_its_end_keeps_its_times(name, kind, first, unit):
    fields = np.ones(5, [*((axis, "f4") for axis in "xyz"), (name, kind)])
    fields[name] = (first + np.linspace(0, 0.1, 5)) * unit
    times = Cloud.from_fields(fields, 1.7e9).times - 1.7e9
    assert times == pytest.approx(np.linspace(-0.1, 0, 5), abs=1e-5)


def test_turning_a_frame_upright_moves_no_point(rng):
    lens = {"width": 40, "height": 30, "fx": 31, "fy": 33, "cx": 17, "cy": 12}
    for camera in (PinholeCamera(**lens), DoubleSphereCamera(**lens, xi=-0.1, alpha=0.5)):
        for roll in rng.uniform(-6, 6, 20):
            mount = Mount(z=1, roll=roll, pitch=rng.uniform(-1, 1), yaw=rng.uniform(-1, 1))
            frame = DepthFrame(rng.uniform(1, 3, (30, 40)), camera, mount)
            turned = frame.upright()
            assert abs(math.remainder(turned.mount.roll, math.tau)) <= math.pi / 4
            assert np.sort(turned.points(), 0) == pytest.approx(
                np.sort(frame.points(), 0), abs=1e-4
            )


@pytest.mark.parametrize("roll", [3.1416, math.pi / 2, -math.pi / 2])
def test_a_camera_that_is_not_upright_behaves_as_one_that_is(lifter, roll):
    camera, ceiling = PinholeCamera.from_fov(120, 120, 1.5), block(0, 0, 16, 16, 1.2, 1.3)
    upright, rolled = (
        frame_of(block(2.0, 0.4), wall(5), ceiling, camera=camera, mount=Mount(z=0.4, roll=angle))
        for angle in (0, roll)
    )
    assert lifter.lift(STRAIGHT, rolled) == pytest.approx(lifter.lift(STRAIGHT, upright), abs=0.02)
    paths = [Pilot(ROBOT, lifter).step(STRAIGHT, frame, ORIGIN).path for frame in (upright, rolled)]
    assert paths[1][-1] == pytest.approx(paths[0][-1], abs=0.05)
    assert mount_check.disagreement(rolled) == ""
    assert mount_check.estimate_mount(rolled.depth, camera, roll + 0.3).z == pytest.approx(
        0.4, abs=0.01
    )


@pytest.mark.parametrize("roll", [0, math.pi])
@pytest.mark.parametrize("pitch", np.radians([-30, 0, 20, 40]))
def test_a_link_frame_is_refused_at_any_pitch(pitch, roll):
    mount = Mount(z=0.4, pitch=pitch, roll=roll)
    with pytest.raises(ValueError, match="must be an optical one"):
        mount_from(mount.scanner_matrix, "camera")
    assert mount_from(mount.matrix, "camera").pitch == pytest.approx(pitch)


def test_a_baseline_in_the_left_calibration_counts_with_either_sign(rng):
    """As OAK's driver publishes it."""
    texture = cv2.resize(rng.integers(0, 256, (60, 90), np.uint8), (180, 120))
    pair, right = (texture[:, :160], texture[:, 8:168]), Calibration.of(CAMERA)
    for sign in (1, -1):
        left = Calibration.from_info(messages.info(CAMERA, 0.1 * sign))
        depth, _ = StereoRig(StereoSettings()).depth(pair, (left, right), raw=False)
        assert np.nanmedian(depth) == pytest.approx(1, rel=0.02)
