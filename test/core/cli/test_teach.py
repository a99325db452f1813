"""`pathlift teach` and `replay` on bags whose streams fail, move or jump."""

import csv
from pathlib import Path

import bags
import messages
import numpy as np
import pytest
from scenes import CAMERA, MOUNT, frame_of

from pathlift_core.geometry.mount import rigid, rotation_about
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import RouteMap, RouteRecorder


def until(end, topic, sensor, then=lambda stamp: None):
    """From that stamp on, the topic's messages are what `then` gives."""

    def failing(pose, stamp):
        for name, message in sensor(pose, stamp):
            if message := (then(stamp) if name == topic and stamp > end else message):
                yield name, message

    return failing


def depth_of(pixels):
    return lambda stamp: messages.image(pixels, "32FC1", stamp)


DEPTH = "/camera/depth/image"
FIRST = frame_of(bags.WALL).depth


@pytest.mark.parametrize("then", [lambda _: None, depth_of(0 * FIRST), depth_of(1000 * FIRST)])
def test_no_name_is_given_where_the_only_sensor_has_failed(pathlift, caplog, then):
    bags.record(until(3, DEPTH, bags.depth_images, then), frames=21)
    status, output = pathlift("teach bag --map map --start dock --at 1 near --at 4 lab --end end")
    assert (status, output.endswith("Places: dock, near\n")) == (0, True)
    for warning in ('"lab" is not named', '"end" is not named', "ends before the drive does"):
        assert warning in caplog.text


@pytest.mark.parametrize(("topic", "kind"), [(DEPTH, "depth"), ("/camera/color/image", "colour")])
def test_the_other_sensor_goes_on_and_check_names_the_stretch(pathlift, caplog, topic, kind):
    bags.record(until(2, topic, bags.colour_and_depth), frames=21)
    assert pathlift("teach bag --map map --at 3 lab --end end")[0] == 0
    assert f"{kind} has stopped" in caplog.text
    route = RouteMap.load("map")
    assert route.ways_from(0)[list(route.places.values())] == pytest.approx([1.2, 2], abs=0.15)
    status, output = pathlift("map check map")
    assert (status, f"to {len(route) - 1} lack {kind}" in output) == (1, True)


def test_depth_that_is_all_in_the_wrong_unit_is_refused(pathlift):
    bags.record(until(0, DEPTH, bags.colour_and_depth, depth_of(1000 * FIRST)))
    status, output = pathlift("teach bag --map map")
    assert (status, "wrong unit" in output, Path("map").exists()) == (2, True, False)


def test_an_interrupted_bag_is_resumed_to_the_same_map(pathlift, monkeypatch):
    bags.record(bags.scans, frames=21)
    command = "teach bag --start dock --at 1 near --at 4 lab --end end --map"
    pathlift(f"{command} whole")
    add = RouteRecorder.add

    def interrupted(recorder, seen):
        if seen.stamp > 3.6:
            raise KeyboardInterrupt
        add(recorder, seen)

    with monkeypatch.context() as patch:
        patch.setattr(RouteRecorder, "add", interrupted)
        assert pathlift(f"{command} map")[0] == 130
    assert "unfinished" in pathlift("map check map")[1]
    assert pathlift(f"{command} map --resume")[0] == pathlift("map check map")[0] == 0
    whole, resumed = RouteMap.load("whole"), RouteMap.load("map")
    assert list(resumed.places) == list(whole.places)
    spots = [route.poses[list(route.places.values())] for route in (whole, resumed)]
    assert spots[1] == pytest.approx(spots[0], abs=0.02)
    assert len(resumed.graph.edges) == len(resumed) - 1 <= len(whole)


def link(parent, child, matrix, stamp):
    return stamp, "/tf", messages.transforms(parent, child, matrix, stamp)


def depth_at(x, stamp, mount=MOUNT):
    depth = frame_of(bags.WALL, mount=mount, pose=Pose(x)).depth
    yield stamp, "/camera/depth/camera_info", messages.info(CAMERA)
    yield stamp, DEPTH, messages.image(depth, "32FC1", stamp)


def test_each_frame_of_a_panning_head_has_its_own_mount(pathlift):
    entries = [(1, "/tf_static", messages.transforms("head", "camera", MOUNT.matrix))]
    for stamp in 1 + np.arange(14) / 4:
        x, pan = 0.5 * (stamp - 1), 0.2 * (stamp - 2)
        between = rigid(rotation_about(2, pan - 0.02), (0, 0, 0))
        entries.append(link("base_footprint", "head", between, stamp - 0.1))
        entries.append(link("odom", "base_footprint", rigid(np.eye(3), (x, 0, 0)), stamp))
        entries += depth_at(x, stamp, MOUNT.model_copy(update={"yaw": pan}))
    bags.write("bag", entries)
    assert pathlift("teach bag --map map")[0] == 0
    route = RouteMap.load("map")
    yaws = [keyframe.depth_mount.yaw for keyframe in route.keyframes]
    assert yaws[:-1] == pytest.approx(0.2 * (route.stamps[:-1] - 2), abs=1e-3)
    assert route.poses[-1] == pytest.approx([1.625, 0, 0], abs=0.04)


@pytest.mark.parametrize("speed", [0.3, 1.6])
def test_replay_does_not_take_a_reset_of_odometry_for_the_way_driven(pathlift, speed):
    entries = []
    for step in range(40):
        stamp, x = 1 + step / 4, speed * step / 4
        before = rigid(rotation_about(2, np.pi / 2), (0, x + 1, 0))
        pose = before if step < 4 else rigid(np.eye(3), (x - speed, 0, 0))
        entries += [link("odom", "base_footprint", pose, stamp)]
        entries += depth_at(x - 3, stamp) if step < 8 else []
    bags.write("bag", entries)
    assert pathlift("replay bag --mount-z 0.4 --mount-pitch 0.1")[0] == 0
    rows = list(csv.DictReader(Path("out/replay/frames.csv").read_text().splitlines()))
    assert [row["reason"] for row in rows] == ["DRIVING"] * 8
    assert max(abs(float(row["angular"])) for row in rows) < 0.2
