"""The observations that a bag's mix of colour, depth and scans gives."""

import csv
from argparse import ArgumentParser
from pathlib import Path

import cv2
import messages
import numpy as np
import pytest
from bags import HANGING, colour_and_depth, depth_images, record, scans
from scenes import CAMERA, RAMPS, block, scan_of, through_a_lens, world_of

from pathlift_core.cli.bag_options import OpenBag, add_bag
from pathlift_core.depth.calibration import Calibration

LENSES = [
    ("plumb_bob", (-0.2, 0.05, 0.002, -0.001, 0)),
    ("rational_polynomial", (0.3, 0.02, 0, 0, 0, 0.5, 0.03, 0)),
    ("equidistant", (0.1, 0.05, 0, 0)),
    ("equidistant", (0, 0, 0, 0)),
]


@pytest.fixture
def observe(tmp_path):
    def observe(sensor, flags="", frames=8):
        record(sensor, tmp_path / "bag", frames)
        add_bag(parser := ArgumentParser())
        opened = OpenBag(parser.parse_args([str(tmp_path / "bag"), *flags.split()]))
        seen = list(opened.sensors().observations(opened.odometry))
        opened.print_lacks()
        return seen

    return observe


def everything(pose, stamp):
    return [*colour_and_depth(pose, stamp), *scans(pose, stamp)]


def without(*words, sensor=everything):
    return lambda *moment: [one for one in sensor(*moment) if not any(w in one[0] for w in words)]


def mix_of(seen):
    parts = {"c": seen.image, "d": seen.depth, "s": seen.scan}
    return "".join(letter for letter, part in parts.items() if part is not None)


@pytest.mark.parametrize(
    ("sensor", "flags", "mix", "words"),
    [
        (scans, "", "s", "scan_topic: /scan\nBy TF, the scanner is 0.20 m high, upside down"),
        (depth_images, "", "d", "depth_topic: /camera/depth/image"),
        (everything, "", "cds", "rgb_topic: /camera/color/image"),
        (without("depth"), "", "cs", "rgb_topic: /camera/color/image"),
        (everything, "--depth-topic none --rgb-topic none", "s", "scan_topic"),
        (everything, "--scan-topic none", "cd", "depth_topic"),
        (without("tf_static"), "", "cd", "/scan is left out, as TF does not join laser"),
        (without("color/camera_info"), "", "ds", "image is left out, as the bag holds no camera"),
        (
            without("tf_static", sensor=scans),
            "--scan-mount-z 0.2 --scan-mount-x 0.1"
            " --scan-mount-roll-deg 180 --scan-mount-yaw-deg 180",
            "s",
            "By the flags",
        ),
    ],
)
def test_each_mix_of_sensors_is_found_and_placed(observe, capsys, sensor, flags, mix, words):
    observations = observe(sensor, flags)
    assert [mix_of(seen) for seen in observations] == [mix] * 8
    assert words in capsys.readouterr().out
    for seen in (seen for seen in observations if seen.scan):
        points = seen.scan.points()
        assert points[np.isfinite(points[:, 0]), 0] + seen.pose.x == pytest.approx(2.4, abs=1e-3)


@pytest.mark.parametrize(("word", "left"), [("color", "ds"), ("depth", "cs"), ("scan", "cd")])
def test_a_sensor_that_drops_out_is_named_and_the_others_go_on(observe, capsys, word, left):
    def failing(pose, stamp):
        return (without(word) if 2 < stamp < 5 else everything)(pose, stamp)

    mixes = {seen.stamp: mix_of(seen) for seen in observe(failing, frames=24)}
    assert {mixes[stamp] for stamp in (3, 3.25, 3.5, 3.75, 4, 4.25)} == {left}
    assert {mixes[stamp] for stamp in (1, 2, 5.25, 5.5, 6.75)} == {"cds"}
    assert word in capsys.readouterr().out.partition("frames lack")[2]


def test_a_scanner_that_nothing_places_is_refused_if_it_is_needed_or_asked_for(pathlift):
    record(without("tf_static"))
    for flags in ("--scan-topic /scan", "--depth-topic none"):
        status, output = pathlift(f"teach bag --map map {flags}")
        assert (status, "--scan-mount-z" in output, Path("map").exists()) == (2, True, False)


def test_replay_heeds_a_scanner_beside_the_camera(pathlift):
    def with_a_hidden_wall(pose, stamp):
        scan = scan_of(world_of(block(0.5, 0, 0.1, 12)), pose, HANGING, stamp)
        return [*without("/scan")(pose, stamp), ("/scan", messages.laser_scan(scan))]

    record(with_a_hidden_wall, frames=2)
    lengths = []
    for flags in ("", "--scan-topic none"):
        assert pathlift(f"replay bag --heading 0 {flags}")[0] == 0
        first = next(csv.DictReader(Path("out/replay/frames.csv").read_text().splitlines()))
        lengths.append(float(first["path_length"]))
    assert lengths[0] < 0.2 < 1 < lengths[1]


def error_in(image):
    return np.abs(image.astype(int) - RAMPS).max()


@pytest.mark.parametrize(("model", "terms"), LENSES)
def test_raw_colour_is_undistorted_at_any_resolution(model, terms):
    lens = Calibration.from_info(messages.info(CAMERA, distortion_model=model, d=terms))
    raw = through_a_lens(RAMPS, model, terms)
    assert error_in(lens.undistorted_colour(raw, raw=True)) <= 2 < 10 < error_in(raw)
    doubled = lens.undistorted_colour(cv2.resize(raw, (320, 240)), raw=True)
    assert error_in(cv2.resize(doubled, (160, 120))) <= 2


@pytest.mark.parametrize(
    ("name", "flags", "is_raw"),
    [("image_raw", "", True), ("image_rect_raw", "", False), ("image", "--images raw", True)],
)
def test_a_bags_colour_is_undistorted_once(observe, name, flags, is_raw):
    model, terms = LENSES[0]

    def camera(pose, stamp):
        image = through_a_lens(RAMPS, model, terms) if is_raw else RAMPS
        yield "/color/camera_info", messages.info(CAMERA, distortion_model=model, d=terms)
        yield f"/color/{name}", messages.image(image, "rgb8", stamp)
        yield from scans(pose, stamp)

    seen = observe(camera, flags, frames=2)[0]
    assert (error_in(seen.image) <= 2, seen.camera) == (True, CAMERA)
