"""`pathlift teach`, and the commands that follow or measure a route map."""

import csv
import json
from pathlib import Path

import bags
import numpy as np
import pytest
from PIL import Image

from pathlift_core import Status
from pathlift_core.bench.real_routes import read_truth
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.routes import RouteMap, RouteRecorder

TRUTH = "taught,repeat,frame,taught_frame\nday,night,0,1\nday,night,1,2\n"


@pytest.mark.parametrize("sensor", [bags.colour_and_depth, bags.depth_images, bags.scans])
def test_a_bag_becomes_a_map_that_replay_follows(pathlift, sensor):
    bags.record(sensor, frames=21)
    status, output = pathlift("teach bag --map map --start dock --at 3 wall --end end")
    route = RouteMap.load("map")
    assert (status, "Places: dock, wall, end" in output) == (0, True)
    along = route.graph.distances(0)
    assert [along[number] for number in route.places.values()] == pytest.approx(
        [0, 1.2, 2], abs=0.1
    )

    is_told = sensor is not bags.colour_and_depth  # A bare wall could be anywhere.
    start = "--start dock" * is_told
    assert pathlift(f"replay bag --map map --place wall --robot-radius 0.2 {start}")[0] == 0
    with Path("out/replay/frames.csv").open() as table:
        rows = list(csv.DictReader(table))
    # With no start, it stands for the one frame that it takes to look the image up.
    expected = [Status.SEARCHING.name] * (not is_told) + [Status.DRIVING.name] * 11
    assert [row["reason"] for row in rows[: len(expected)]] == expected
    status, output = pathlift("replay bag --map map --place attic")
    assert (status, '"dock", "wall", "end"' in output) == (2, True)


@pytest.mark.parametrize(
    ("sensor", "has_tf", "flags", "cause"),
    [
        (bags.colour_and_depth, False, "", "no odometry"),
        (bags.depth_images, True, "--depth-topic none", "no depth image"),
        (bags.colour_and_depth, True, "--at 99 late", "not within the bag"),
    ],
)
def test_teach_refuses_before_it_writes(pathlift, sensor, has_tf, flags, cause):
    bags.record(sensor, has_tf=has_tf)
    status, output = pathlift(f"teach bag --map map {flags}")
    assert (status, cause in output, Path("map").exists()) == (2, True, False)


def test_the_map_is_loaded_once_until_it_changes(pathlift):
    bags.record(bags.colour_and_depth)
    pathlift("teach bag --map map")
    navigator = Navigator(NavigatorSettings())
    navigator.use(Path("map"))
    first = navigator.map_prior()
    RouteRecorder("map").close()
    assert navigator.map_prior() is first
    pathlift("teach bag --map map --end wall")
    assert navigator.map_prior() is not first


def test_a_mission_is_taught_driven_and_resumed(pathlift):
    command = "bench --missions return --trials 1 --tuning --workers 1"
    status, output = pathlift(command)
    (trial,) = json.loads(Path("out/bench/missions.json").read_text())["trials"]
    assert (status, trial["outcome"], trial["distance"] > 11) == (0, "arrived", True)
    assert pathlift(command)[1].splitlines()[:4] == output.splitlines()[:4]
    assert "difficulty is fixed" in pathlift(f"{command} --people 2")[1]


def test_real_routes_are_scored(pathlift, taught_loop):
    images = list(RouteMap.load(taught_loop.folder).images())[:24]
    for name, gain in (("day", 1), ("dusk", 0.5)):
        Path("loop", name).mkdir(parents=True)
        for number, image in enumerate(images):
            Image.fromarray((image * gain).astype(np.uint8)).save(f"loop/{name}/{number}.jpg")
    Path("loop/camera.json").write_text('{"fov_deg": 69}')
    rows = [
        f"day,{name},{n},{(n + lie) % 24}"
        for name, lie in (("dusk", 0), ("day", 12))
        for n in range(24)
    ]
    Path("loop/truth.csv").write_text("\n".join([TRUTH.split()[0], *rows]))
    assert pathlift("bench --routes loop --workers 1")[0] == 0
    right, wrong = json.loads(Path("out/bench/routes.json").read_text())["pairs"]
    assert right["tracked"] > 0.8 > 0.1 > right["misplaced"] + right["foreign"]
    assert wrong["misplaced"] > 0.8 > 0.1 > wrong["tracked"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TRUTH.replace("\n", "\r\n"),
        TRUTH.replace(",2\n", ",2.0\n"),
        "My route\n\n" + TRUTH.replace(",", "; ") + ";;;\n",
        TRUTH.replace("taught,repeat,frame,taught_frame", "Taught,Repeat,Frame,Taught_Frame"),
    ],
)
def test_the_truth_is_read_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "truth.csv").write_text(text, encoding="utf-8")
    assert read_truth(tmp_path / "truth.csv") == {("day", "night"): {0: 1, 1: 2}}
