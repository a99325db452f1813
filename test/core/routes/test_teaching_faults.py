"""Teaching that is cut short, badly sensed or wasteful, and mending a map afterwards."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from loop_scene import CORNERS, HALL, curved
from map_files import room_for, run_sql
from scenes import scan_of

from pathlift_core.geometry.paths import arc_lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import Observation, RouteMap, RouteRecorder
from pathlift_core.routes.map import writing
from pathlift_core.routes.map.storage import read_history, read_map
from pathlift_core.sim.scenario import pose_along

LINE = curved(*CORNERS)
LAP = [pose_along(LINE, along) for along in np.arange(0, arc_lengths(LINE)[-1], 0.125)]
VERSION_1 = Path(__file__).parents[2] / "maps/version_1"


def frames(poses, start=100):
    return [
        Observation(pose=pose, stamp=stamp, scan=scan_of(HALL, pose, stamp=stamp))
        for stamp, pose in zip(start + np.arange(len(poses)) / 4, poses, strict=True)
    ]


def feed(recorder, observations, **names):
    """Each name is given after the frame of that index."""
    for index, seen in enumerate(observations):
        recorder.add(seen)
        for name in (name for name, at in names.items() if at == index):
            recorder.name(name)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    with RouteRecorder(folder) as recorder:
        feed(recorder, frames(LAP[:40]), dock=0, east=39)
    return folder


@pytest.fixture
def folder(taught, pathlift):
    return shutil.copytree(taught, Path("map"))


def killed(folder, observations, **names):
    """What is on the disk while the recorder is still open."""
    with RouteRecorder(shutil.copytree(folder, "live")) as recorder:
        feed(recorder, observations, **names)
        shutil.copy("live/map.sqlite", folder)


def test_a_killed_drive_harms_nothing_until_it_is_finished_or_dropped(folder, pathlift):
    count = len(RouteMap.load(folder))
    killed(folder, frames(LAP[:20], 200), dock=0)
    assert RouteMap.load(folder).places["dock"] == 0
    status, output = pathlift("map check map")
    assert (status, "unfinished" in output, "no way leads" in output) == (1, True, False)

    pathlift("map rename map east far")
    assert pathlift("map finish map") == (0, "Finished the drive.\n")
    route = RouteMap.load(folder)
    assert route.places == {"far": count - 1, "dock": count}
    assert route.poses[count] == pytest.approx([0, 0, 0], abs=0.05)
    assert pathlift("map check map")[0] == 0
    assert "no unfinished drive" in pathlift("map finish map")[1]
    pathlift("map undo map --to 2")
    assert (len(RouteMap.load(folder)), pathlift("map check map")[0]) == (count, 0)


def test_a_killed_drive_is_resumed_from_about_where_it_stopped(tmp_path, pathlift):
    RouteRecorder("map").close()
    killed(Path("map"), frames(LAP[:30]), dock=0)
    elsewhere = Pose(3, -2, 1)  # Odometry has started again.
    rest = [replace(s, pose=elsewhere.compose(s.pose)) for s in frames(LAP[27:60], 200)]
    with RouteRecorder("map", resume=True) as recorder:
        feed(recorder, rest, north=32)
    route = RouteMap.load("map")
    assert route.poses[-1] == pytest.approx(LAP[59].relative_to(LAP[0]), abs=0.06)
    assert route.ways_from(0)[-1] == pytest.approx(59 / 8, abs=0.5)


@pytest.mark.parametrize("cause", ["cannot write", "is full"])
def test_a_drive_that_could_not_be_written_whole_stays_unfinished(folder, monkeypatch, cause):
    observations = frames(LAP[:30], 200)
    recorder = RouteRecorder(folder)
    feed(recorder, observations[:10], dock=0)
    if cause == "is full":
        monkeypatch.setattr(writing, "MAX_KEYFRAMES", len(recorder.route))
    room = 100 if cause == "cannot write" else 10**9
    with room_for(room), pytest.raises((OSError, ValueError), match=cause):
        feed(recorder, observations[10:])
    monkeypatch.setattr(writing, "MAX_KEYFRAMES", 100)
    recorder.close()
    route = RouteMap.load(folder)
    assert (route.places["dock"], read_history(folder).unfinished) == (0, [3])
    assert np.isfinite(route.ways_from(0)).all()  # It has been joined all the same.


def frozen(observations):
    ranges = observations[0].scan.ranges
    return [replace(seen, scan=replace(seen.scan, ranges=ranges)) for seen in observations]


def blank(observations):
    ranges = np.full(360, np.nan)
    return [replace(seen, scan=replace(seen.scan, ranges=ranges)) for seen in observations]


@pytest.mark.parametrize(("spoil", "cause"), [(frozen, "is frozen"), (blank, "has no readings")])
def test_a_failed_sensor_is_warned_of_and_names_nothing(tmp_path, caplog, spoil, cause):
    observations = frames(LAP[:30])
    observations[12:22] = spoil(observations[12:22])
    with RouteRecorder(tmp_path) as recorder:
        feed(recorder, observations[:22])
        assert cause in recorder.warning
        with pytest.raises(ValueError, match="gave nothing sound there"):
            recorder.name("lab")
        feed(recorder, observations[22:], lab=7)
        assert recorder.warning == ""
    assert f"3 s into the drive, the scanner {cause}" in caplog.text
    assert RouteMap.load(tmp_path).ways_from(0)[-1] == pytest.approx(29 / 8, abs=0.15)


def test_frozen_odometry_is_warned_of_while_the_scans_go_on(tmp_path, caplog):
    observations = frames(LAP[:24])
    observations[12:] = [replace(seen, pose=LAP[12]) for seen in observations[12:]]
    with RouteRecorder(tmp_path) as recorder:
        feed(recorder, observations)
    assert "3 s into the drive, odometry is frozen" in caplog.text
    assert recorder.route.ways_from(0)[-1] == pytest.approx(23 / 8, abs=0.15)


def test_no_way_leads_across_a_long_gap(tmp_path, caplog):
    observations = frames(LAP[:70])
    with RouteRecorder(tmp_path) as recorder:
        feed(recorder, observations[:10] + observations[50:])
    assert "no way leads on from it" in caplog.text
    assert max(edge.length for edge in RouteMap.load(tmp_path).graph.edges) < 1


def test_thirty_turns_on_one_spot_are_kept_as_one(tmp_path):
    turn = frames([LAP[8]._replace(yaw=yaw) for yaw in np.arange(1, 17) * math.tau / 16])
    observations = frames(LAP[:9]) + 30 * turn + frames(LAP[9:20])
    with RouteRecorder(tmp_path) as recorder:
        for index, seen in enumerate(observations):
            stamp = 100 + index / 2
            recorder.add(replace(seen, stamp=stamp, scan=replace(seen.scan, stamp=stamp)))
    route = RouteMap.load(tmp_path)
    assert 16 < len(route) < 24
    assert route.poses[-1] == pytest.approx(LAP[19].relative_to(LAP[0]), abs=0.05)


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        (lambda _: {"jpeg": b"", "camera": None}, "keyframes 2 to 3 lack colour"),
        (lambda _: {"depth_png": b"", "depth_camera": None}, "keyframes 2 to 3 lack depth"),
        (lambda last: {"jpeg": last.jpeg}, "keyframes 2 to 3 repeat the colour before them"),
        (lambda last: {"depth_png": last.depth_png}, "2 to 3 repeat the depth before them"),
    ],
)
def test_check_finds_where_a_sensor_had_failed(pathlift, fields, fault):
    contents = read_map(VERSION_1)
    keyframes = contents.keyframes
    keyframes[2:] = [replace(keyframe, **fields(keyframes[1])) for keyframe in keyframes[2:]]
    writing.create_map(Path("map"), contents)
    status, output = pathlift("map check map")
    assert (status, fault in output) == (1, True)


def test_check_finds_an_old_map_whose_streams_had_gaps_or_no_depth(pathlift):
    contents = read_map(VERSION_1)
    contents.keyframes = [replace(k, depth_png=b"", depth_camera=None) for k in contents.keyframes]
    contents.places |= {"lab": 3, "end": 3}
    writing.create_map(Path("map"), contents)
    run_sql(Path("map"), "UPDATE edges SET x = 5 WHERE start = 0")
    output = pathlift("map check map")[1]
    assert "keyframes 0 to 3 have neither depth nor a planar scan" in output
    assert "nothing was seen for 5.0 m between keyframes 0 and 1" in output
    assert '"lab", "end" all lie at keyframe 3' in output


def test_two_pieces_are_joined_only_where_the_scans_agree(folder, pathlift):
    (cut,) = RouteMap.load(folder).graph.way(4, 5)
    assert "joined already" in pathlift("map join map 4 5")[1]
    assert "the map has them 3." in pathlift("map join map dock 8")[1]
    pathlift("map cut map 4 5")
    assert "the scans do not show" in pathlift("map join map dock east")[1]
    assert pathlift("map join map 5 4")[0] == pathlift("map check map")[0] == 0
    edge = RouteMap.load(folder).graph.edges[-1]
    assert (edge.start, edge.end) == (4, 5)
    assert edge.pose.mean == pytest.approx(cut.pose.mean, abs=0.03)


def test_a_missed_loop_is_closed_by_hand(taught_loop, pathlift):
    contents = read_map(taught_loop.folder)
    joins = [edge for edge in contents.graph.edges if edge.end != edge.start + 1]
    for edge in joins:
        contents.graph.remove(edge)
    writing.create_map(Path("map"), contents)
    assert pathlift(f"map join map {joins[-1].start} {joins[-1].end}")[0] == 0
    edge = RouteMap.load("map").graph.edges[-1]
    truth = taught_loop.keyframes[edge.end].relative_to(taught_loop.keyframes[edge.start])
    assert (edge.end - edge.start > 20, edge.pose.mean) == (True, pytest.approx(truth, abs=0.06))
