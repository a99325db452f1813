"""Depth images as real drivers publish them."""

import math
import struct
from dataclasses import replace

import cv2
import messages
import numpy as np
import pytest
import real_frames
from scenes import CAMERA, MOUNT, ORIGIN, ROBOT, STRAIGHT, block, frame_of, wall

from pathlift_core import Mount, Pilot, Status
from pathlift_core.depth.calibration import Calibration, is_raw
from pathlift_core.depth.decoding import depth_from
from pathlift_core.geometry.conversions import mount_from
from pathlift_core.perception import mount_check

MILLIMETRES = np.array([[0, 1500, 1501, 0], [250, 40000, 0, 0]], np.uint16)


def compressed_depth(encoding, codec, payload, scale=1.0, offset=0.0):
    content = struct.pack("<iff", 0, scale, offset) + bytes(payload)
    return messages.compressed(f"{encoding}; compressedDepth {codec}", content)


def rvl(image):
    numbers, previous, values = [], 0, image.ravel().tolist()
    while values:
        zeros = next((i for i, value in enumerate(values) if value), len(values))
        end = next((i for i in range(zeros, len(values)) if not values[i]), len(values))
        numbers += [zeros, end - zeros]
        for value in values[zeros:end]:
            step, previous = value - previous, value
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
        values = values[end:]
    nibbles = ""
    for number in numbers:
        digits = [int(digit) for digit in reversed(f"{number:o}")]
        nibbles += "".join(f"{digit + 8:x}" for digit in digits[:-1]) + str(digits[-1])
    words = [int(nibbles[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(nibbles), 8)]
    return struct.pack(f"<{len(words) + 2}I", *image.shape[::-1], *words)


@pytest.mark.parametrize("codec", ["png", ""])
def test_compressed_millimetres_keep_16_bits_whatever_the_header_claims(codec):
    """vision_opencv#206 and image_transport_plugins#44."""
    message = compressed_depth("16UC1", codec, cv2.imencode(".png", MILLIMETRES)[1], 10100, -1009)
    assert depth_from(message) == pytest.approx(MILLIMETRES / 1000)


def test_compressed_metres_are_inverse_depth():
    png = cv2.imencode(".png", np.array([[0, 4041, 9091]], np.uint16))[1]
    depth = depth_from(compressed_depth("32FC1", "png", png, 10100, -1009))
    assert depth[0] == pytest.approx([np.nan, 2, 1], nan_ok=True)


def test_rvl_survives_any_image_and_refuses_any_cut(rng):
    for _ in range(100):
        image = rng.integers(0, 9000, rng.integers(1, 9, 2), np.uint16)
        image[rng.random(image.shape) < rng.random()] = 0
        assert depth_from(compressed_depth("16UC1", "rvl", rvl(image))) == pytest.approx(
            image / 1e3
        )
        with pytest.raises(ValueError, match="RVL"):
            depth_from(compressed_depth("16UC1", "rvl", rvl(image)[:-4]))


def test_binning_and_roi_give_the_image_that_is_published():
    full = frame_of(wall(2))
    lens = Calibration.from_info(messages.info(CAMERA, binning=2, roi=(40, 20, 80, 100)))
    part = replace(full, depth=full.depth[20:100:2, 40:140:2], camera=lens.camera(raw=False))
    x, _, z = part.points().T
    assert np.minimum(np.abs(x - 2), np.abs(z)).max() < 1e-3


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.15, 0.03, 0.002, -0.001, 0]),
        ("rational_polynomial", [0.3, 0.02, 0, 0, 0, 0.45, 0.05, 0]),
        ("equidistant", [0.1, 0.02, 0, 0]),
        ("equidistant", [0, 0, 0, 0]),
    ],
)
def test_raw_depth_is_undistorted(model, d):
    lens = Calibration.from_info(messages.info(CAMERA, distortion_model=model, d=d))
    pixels = np.mgrid[: CAMERA.height, : CAMERA.width][::-1].reshape(2, -1).T[:, None].astype(float)
    undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    rays = undistort(pixels, np.reshape(lens.k, (3, 3)), np.array(d, float))
    raw = (3 + rays[..., 0]).reshape(CAMERA.height, CAMERA.width)  # It says where it looks.
    error = np.abs(lens.undistorted(raw, raw=True) - 3 - CAMERA.depth_rays()[..., 0])
    assert error.max() < 0.02 < np.abs(raw - 3 - CAMERA.depth_rays()[..., 0]).max() / 4
    assert lens.undistorted(raw, raw=False) is raw


def test_topic_names_tell_raw_from_rectified():
    assert is_raw("/oak/stereo/image_raw")
    assert not any(map(is_raw, ["/camera/depth/image_rect_raw", "/zed/depth/depth_registered"]))


def test_depth_of_another_size_than_its_calibration_is_named():
    """depthai-ros-examples#18."""
    with pytest.raises(ValueError, match=r"640x400, but its calibration .* 160x120"):
        Calibration.of(CAMERA).undistorted(np.ones((400, 640)), raw=False)


def test_an_image_in_a_body_frame_is_named():
    """gz-sensors#545."""
    with pytest.raises(ValueError, match="must be an optical one"):
        mount_from(Mount(z=0.4).scanner_matrix, "camera_link")


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_depth_in_the_wrong_unit_stops_the_robot(lifter, factor):
    frame = frame_of(wall(3))
    step = Pilot(ROBOT, lifter).step(STRAIGHT, replace(frame, depth=factor * frame.depth), ORIGIN)
    assert (step.linear, step.status) == (0, Status.WRONG_UNIT)


def test_a_mast_in_view_is_no_obstacle(lifter):
    frames = frame_of(wall(4)), frame_of(wall(4), block(0.17, 0.1, 0.04, 0.04, top=1))
    free, masted = (Pilot(ROBOT, lifter).step(STRAIGHT, frame, ORIGIN) for frame in frames)
    assert masted.linear > 0
    assert masted.path[-1, 0] > 0.7 * free.path[-1, 0]


def test_the_floor_gives_the_mount(rng):
    for _ in range(20):
        mount = Mount(z=rng.uniform(0.15, 1.2), pitch=rng.uniform(0, 0.5), roll=rng.normal(0, 0.1))
        frame = frame_of(wall(4), block(2, 0.5, 0.8, 0.8), mount=mount)
        assert dict(mount_check.estimate_mount(frame.depth, CAMERA)) == pytest.approx(
            dict(mount), abs=0.01
        )
    with pytest.raises(ValueError, match="no floor"):
        mount_check.estimate_mount(frame_of(wall(0.3)).depth, CAMERA)


def test_real_floors_agree_with_their_labels(data, manifest):
    for real in real_frames.load(data, manifest):
        assert mount_check.disagreement(real.frame) == "", real.name


@pytest.mark.parametrize(
    ("change", "warns"), [({}, False), ({"z": 0.55}, True), ({"pitch": 0}, True)]
)
def test_a_wrong_mount_is_reported_after_several_looks(change, warns):
    check, frame = mount_check.MountCheck(), frame_of(wall(3))
    for stamp in range(5):
        assert not check.warning
        check.update(replace(frame, mount=MOUNT.model_copy(update=change), stamp=stamp))
    assert (f"0.40 m high, pitch {math.degrees(MOUNT.pitch):.1f}°" in check.warning) == warns
