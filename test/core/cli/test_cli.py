import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scenes import CAMERA, frame_of, simulation_of, wall

from pathlift_core.geometry.poses import unit_vector
from pathlift_core.planning.arbiter import Arbiter
from pathlift_core.sim.demo import DemoSettings
from pathlift_core.viz import drawing

LENS = f"--fx {CAMERA.fx} --fy {CAMERA.fy} --cx {CAMERA.cx} --cy {CAMERA.cy}"
LIFT = f"lift depth.png {LENS} --mount-z 0.4 --mount-pitch 0.1"
FRAME = frame_of(wall(1.5))


@pytest.fixture(autouse=True)
def images(tmp_path):
    millimetres = np.nan_to_num(1000 * FRAME.depth, posinf=0).round().astype(np.uint16)
    Image.fromarray(millimetres).save(tmp_path / "depth.png")
    Image.fromarray(0 * millimetres).save(tmp_path / "empty.png")
    Image.new("L", (160, 120)).save(tmp_path / "grey.png")


def test_lift_prints_and_draws_the_librarys_path(pathlift, lifter):
    status, output = pathlift(f"{LIFT} --heading-deg -15 --json")
    expected = lifter.lift(unit_vector(np.radians(-15))[None], FRAME)
    assert status == 0
    assert np.array(json.loads(output)["path"]) == pytest.approx(expected, abs=0.005)
    assert (np.asarray(Image.open("out/lift.png")) == drawing.PATH).all(axis=-1).sum() > 200


def test_lift_runs_the_guard_for_a_robots_size(pathlift):
    for radius in (0.2, 0.5):
        result = json.loads(pathlift(f"{LIFT} --robot-radius {radius} --json")[1])
        reach = max((x for x, _ in result["path"]), default=0)
        assert result["clearance"] == pytest.approx(1.5 - reach - radius, abs=0.03)
        assert result["clearance"] > 0.04
        assert result["status"].startswith("driving")


def test_lift_takes_files_in_place_of_flags(pathlift, tmp_path):
    matrix = [CAMERA.fx, 0, CAMERA.cx, 0, CAMERA.fy, CAMERA.cy, 0, 0, 1]
    (tmp_path / "camera.yaml").write_text(f"width: 160\nheight: 120\nk: {matrix}")
    (tmp_path / "way.csv").write_text("x,y\n3,0\n7,0")
    with_files = LIFT.replace(LENS, "--calibration camera.yaml --waypoints way.csv")
    assert pathlift(with_files) == pathlift(LIFT)
    assert np.loadtxt(pathlift(LIFT)[1].splitlines()).shape == (24, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LIFT.replace("depth.png", "lost.png"), "lost.png"),
        (LIFT.replace("depth.png", "grey.png"), "16-bit"),
        (LIFT.replace("depth.png", "empty.png"), "no depth readings"),
        (LIFT.replace(LENS, ""), "--calibration"),
        (LIFT.replace(LENS, "--fx 80"), "--fy"),
        (LIFT.replace("--mount-z 0.4", ""), "--mount-z"),
        (LIFT + " --heading 20", "--heading"),
        (LIFT + " --picture depth.png", "overwrite"),
        ("demo --animation drive.txt", ".gif"),
        ("demo --world room.ply", "which axis"),
        ("bench --trials 0", "--trials"),
        ("train --device tpu", "device"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(pathlift, line, cause):
    status, message = pathlift(line)
    assert status == 2
    assert cause in message


def test_the_demo_arrives_and_records_the_drive(pathlift):
    status, output = pathlift("demo --min-route 4 --max-route 6 --slow-depth")
    assert (status, output.count("Outcome: arrived")) == (0, 2)
    assert Image.open("out/demo.gif").n_frames > 80  # 16 m take 40 s, at 2 frames a second.


def test_the_papers_demo_drives_to_an_image_with_the_lift_alone(pathlift, monkeypatch):
    monkeypatch.setattr(DemoSettings, "simulation", lambda *_: simulation_of(wall(4), length=1.5))
    monkeypatch.delattr(Arbiter, "plan")
    status, output = pathlift("demo --paper")
    assert (status, output.count("Driving to"), "a goal image" in output) == (0, 1, True)
    assert Image.open("out/demo.gif").height > 500


def test_a_robot_needs_neither_ros_nor_the_simulators_libraries():
    program = (
        "import sys, pathlift_core, pathlift_core.cli.lift, pathlift_core.navigator;"
        "print({'rclpy', 'embreex', 'trimesh', 'pytorch_mppi', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
