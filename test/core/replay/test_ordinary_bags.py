"""Recordings as they really come, and output that cannot be written."""

import csv
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import messages
import numpy as np
import pytest
from bags import WALL, depth_images, record
from scenes import CAMERA, frame_of

from pathlift_core.geometry.mount import rigid, rotation_about
from pathlift_core.geometry.poses import Pose
from pathlift_core.replay import run


def rows(name="frames.csv"):
    return list(csv.DictReader(Path("out/replay", name).read_text().splitlines()))


@pytest.mark.parametrize("as_tf", [False, True])
def test_odometry_of_a_camera_that_faces_back_is_moved_to_the_body(pathlift, as_tf):
    tracker = rigid(rotation_about(2, np.pi), (0.4, 0.1, 0.2))

    def turning(pose, stamp):
        yield from depth_images(Pose(), stamp)
        yield "/tf_static", messages.transforms("base_footprint", "tracker", tracker)
        in_odom = rigid(rotation_about(2, pose.x / 2), (1, 2, 0)) @ tracker
        tf = messages.transforms("odom", "tracker", in_odom, stamp)
        yield ("/tf", tf) if as_tf else ("/odom", messages.odometry(tf.transforms[0]))

    record(turning, has_tf=False)
    assert pathlift("replay bag --heading 0")[0] == 0
    poses = np.array([[row[name] for name in ("x", "y", "yaw")] for row in rows()], float)
    assert poses == pytest.approx(np.linspace((1, 2, 0), (1, 2, 1), 8), abs=0.002)


@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_bag_that_was_cut_short_is_replayed_as_far_as_it_goes(pathlift, caplog, has_metadata):
    record(depth_images)
    (file,) = Path("bag").glob("*.mcap")
    os.truncate(file, round(0.7 * file.stat().st_size))
    if not has_metadata:
        Path("bag/metadata.yaml").unlink()
    assert pathlift("replay bag --heading 0")[0] == 0
    assert (len(rows()), rows()[0]["reason"], "cut short" in caplog.text) == (5, "DRIVING", True)


def test_a_bag_without_metadata_is_replayed_whole(pathlift, caplog):
    record(depth_images, storage="SQLITE3")
    Path("bag/metadata.yaml").unlink()
    assert (pathlift("replay bag")[0], len(rows()), "metadata" in caplog.text) == (0, 8, True)


def test_a_change_of_calibration_is_followed_and_bad_colour_is_passed_over(pathlift, caplog):
    def decimated(pose, stamp):
        camera = CAMERA.resized(80) if pose.x > 1 else CAMERA
        info = messages.info(camera)
        info.header = messages.header(stamp)
        yield "/camera/depth/camera_info", info
        depth = frame_of(WALL, pose=pose, camera=camera).depth
        yield "/camera/depth/image", messages.image(depth, "32FC1", stamp)
        yield "/camera/color/image", messages.image(np.zeros((4, 4), "u1"), "h264", stamp)

    record(decimated)
    assert pathlift("replay bag --heading 0 --robot-radius 0.2")[0] == 0
    assert "INPUT_BAD" not in [row["reason"] for row in rows()]
    assert float(rows()[-1]["clearance"]) == pytest.approx(0.2, abs=0.16)
    assert "h264" in caplog.text


def test_a_hang_up_keeps_the_part_and_the_earlier_whole(pathlift, monkeypatch):
    record(depth_images)
    pathlift("replay bag")
    draw, frames = run.frame_picture, iter(range(3))

    def hang_up_later(*arguments):
        if next(frames, None) is None:
            signal.raise_signal(signal.SIGHUP)
        return draw(*arguments)

    monkeypatch.setattr(run, "frame_picture", hang_up_later)
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    output = pathlift("replay bag")[1]
    signal.signal(signal.SIGHUP, before)
    assert (len(rows()), len(rows("frames.partial.csv"))) == (8, 3)
    assert "replay.partial.mp4" in output


def test_a_video_that_does_not_fit_is_an_error_and_the_table_is_kept(pathlift):
    record(depth_images)
    done = subprocess.run(
        [Path(sys.executable).with_name("pathlift"), "replay", "bag"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # It would be cut short, and kept.
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Wrote" in done.stdout, "cannot write" in done.stderr) == (
        2,
        False,
        True,
    )
    assert (os.listdir("out/replay"), len(rows())) == (["frames.csv"], 8)


@pytest.mark.parametrize("command", ["bench --speed", "replay bag", "collect bag"])
def test_a_folder_that_cannot_be_written_is_refused_first(pathlift, command):
    Path("file").touch()
    status, output = pathlift(f"{command} --out file/out")
    assert (status, "cannot write in file/out" in output) == (2, True)
