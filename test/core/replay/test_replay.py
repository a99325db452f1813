import csv
import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from bags import clouds, colour_and_depth, depth_images, pairs, record, scans
from scenes import CAMERA

from pathlift_core import Status
from pathlift_core.depth.decoding import depth_from
from pathlift_core.replay.bag import Bag
from pathlift_core.replay.topics import Topics, find_topics


def rows():
    return list(csv.DictReader(Path("out/replay/frames.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    ("sensor", "storage"),
    [(depth_images, "SQLITE3"), (pairs, "MCAP"), (clouds, "MCAP"), (scans, "MCAP")],
)
def test_each_source_is_found_and_no_path_reaches_the_wall(pathlift, sensor, storage):
    record(sensor, storage=storage)
    assert pathlift("replay bag --heading 0")[0] == 0
    assert cv2.VideoCapture("out/replay/replay.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 8
    first, *_, last = rows()
    assert 0.8 < float(first["path_length"]) < 2.2
    assert (float(last["x"]), float(last["linear"])) == (2, 0)


def test_the_prior_is_where_the_robot_went_next(pathlift):
    record(depth_images)
    assert "By TF, the camera is 0.40 m high" in pathlift("replay bag")[1]
    assert [rows()[i]["status"] for i in (0, -1)] == [Status.DRIVING, "the drive ends here"]


def test_the_floor_stands_in_for_tf(pathlift):
    record(depth_images, has_tf=False)
    assert "By the floor, the camera is 0.40 m high, pitch 5." in pathlift("replay bag")[1]


def test_a_prior_runs_on_the_bags_images(pathlift, small_prior):
    record(pairs)
    cv2.imwrite("goal.png", np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8))
    assert pathlift(f"replay bag --goal goal.png --prior {small_prior('small-vint')}")[0] == 0
    assert pathlift("replay bag --goal goal.png")[0] == 0
    assert rows()[0]["status"] == Status.TURNING  # It looks for the goal.


def test_memory_does_not_grow_with_the_bag(pathlift):
    peaks = []
    for frames in (4, 20, 60):  # Perception keeps the scans of its last half metre.
        record(depth_images, f"bag{frames}", frames, "SQLITE3")
        tracemalloc.start()
        pathlift(f"replay bag{frames}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 20 * 4 * CAMERA.width * CAMERA.height


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("replay lost.mcap", "lost.mcap"),
        ("replay bag --depth-topic /nothing", "holds no /nothing, only /camera"),
        ("replay bag --depth-topic /tf", "holds TFMessage"),
        ("replay bag --prior features", "needs colour images"),
    ],
)
def test_bad_input_names_the_cause(pathlift, line, cause):
    record(depth_images, frames=2)
    status, output = pathlift(line)
    assert (status, Path("out").exists()) == (2, False)
    assert cause in output


def test_real_bags_give_a_result_or_name_what_they_lack(pathlift, data):
    realsense, spot = data / "bags/realsense_depth_color.bag", data / "bags/spot_raw.bag"
    assert "no floor is in view: give --mount-z" in pathlift(f"replay {realsense}")[1]
    assert "rgb_topic: /device_0/sensor_1/Color_0" in pathlift(f"replay {realsense} --mount-z 1")[1]
    assert find_topics(Bag(spot), Topics(), "odom").rgb_topic == "/spot/camera/frontleft/image"
    assert [float(row["valid_depth"]) > 0.5 for row in rows()] == [True, True]
    packed = data / "bags/spot_compressed_depth.bag"
    for bag in (spot, packed):
        assert "no camera_info for /spot/depth/frontleft" in pathlift(f"replay {bag}")[1]
    raw = depth_from(Bag(spot).first(topic := "/spot/depth/frontleft/image"))
    unpacked = depth_from(Bag(packed).first(f"{topic}/compressedDepth"))
    assert np.array_equal(unpacked, np.where(raw > 10, 0, raw))


def test_real_pairs_and_scans_show_their_floors(pathlift, data, manifest):
    for item in (item for item in manifest if item["kind"] in ("stereo", "lidar")):
        folder = data / item["kind"] / item["id"]
        line = " ".join(f"--{name} {item[name]}" for name in ("fx", "fy", "cx", "cy"))
        if item["kind"] == "lidar":
            Path("T.txt").write_text(str(item["T_camera_lidar"]))
            line += f" {folder}/points.bin --scan-to-camera T.txt"
            line += f" --width {item['width']} --height {item['height']}"
        elif "lab_floor" in item["id"]:
            line = f"{folder}/left.jpg {folder}/right.jpg"
            line += f" --calibration {folder}/left_calib.yaml {folder}/right_calib.yaml"
        else:
            line += f" {folder}/left.png {folder}/right.png --baseline {item['baseline_m']}"
            line += f" --right-cx {item['cx'] + item['doffs_px']}"
        _, output = pathlift(f"lift {line} --estimate-mount --json")
        if "camera_height_m" in item:
            mount = json.loads(output.splitlines()[0])["mount"]
            assert mount["z"] == pytest.approx(item["camera_height_m"], rel=0.1), item["id"]
            assert np.degrees(mount["pitch"]) == pytest.approx(item["pitch_deg"], abs=1.5)


def test_the_papers_method_follows_the_bags_own_images_and_draws_three_ways(pathlift):
    record(colour_and_depth)
    status, output = pathlift("replay bag --paper")
    assert (status, "taught by the bag itself" in output, "driving" in output) == (0, True, True)
    assert cv2.VideoCapture("out/replay/replay.mp4").get(cv2.CAP_PROP_FRAME_HEIGHT) > 800
    assert "not a map" in pathlift("replay bag --paper --map somewhere")[1]
