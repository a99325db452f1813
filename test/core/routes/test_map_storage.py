"""A route map on disk: what it keeps, what it refuses, and what a fault leaves of it."""

import json
import math
import os
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from loop_scene import Drive
from map_files import room_for, run_sql

from pathlift_core import PlanarScan
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes import RouteMap, RouteRecorder
from pathlift_core.routes.map import writing
from pathlift_core.routes.map.derived import fingerprint
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.storage import changed_at, read_history, read_map
from pathlift_core.routes.map.writing import MapWriter

VERSION_1 = Path(__file__).parents[2] / "maps/version_1"  # as release a3ee3e5 wrote it
STEP = UncertainPose.within(Pose(0.5, 0, 0.1), 0.01, 0.01)
SCAN = PlanarScan([1.5, math.inf, math.nan, 20], -1, 0.5, Mount(z=0.2, roll=math.pi), stamp=7.25)


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "map")


@pytest.fixture
def new(old):
    route = RouteMap.load(old)
    route.revise(1, route.revisions[1])
    shutil.rmtree(old / "version-1")
    return old


def summary(folder):
    route = RouteMap.load(folder)
    edges = [
        (e.start, e.end, e.one_way, e.pose.mean, e.pose.covariance.tolist())
        for e in route.graph.edges
    ]
    views = fingerprint([*route.keyframes, *route.revisions.values()])
    return views, edges, route.places, list(route.revisions), route.poses.tolist(), route.zones.all


def test_version_1_opens_whole_and_drives_without_being_written(old, lifter):
    files = sorted(old.rglob("*"))
    route = RouteMap.load(old)
    assert (route.places, list(route.revisions), route.damage) == ({"dock": 0, "Küche": 2}, [1], [])
    assert np.isnan(route.stamps).all()
    assert route.ways_from(0)[2:] == pytest.approx([1.2, math.inf], abs=0.1)
    drive = Drive(route, lifter, (0.6, 0, 0))
    drive.follower.go_to("Küche", start="dock")
    drive.assert_arrives((1.8, 0))
    RouteRecorder(old).close()
    assert [path for path in sorted(old.rglob("*")) if ".cache" not in path.parts] == files


def test_learning_migrates_version_1_and_is_no_change(old):
    before = summary(old), changed_at(old)
    route = RouteMap.load(old)
    route.revise(1, route.revisions[1])
    assert sorted(path.name for path in old.glob("[!.]*")) == ["map.sqlite", "version-1"]
    assert (summary(old), changed_at(old)) == before
    assert summary(old / "version-1") == before[0]


def test_a_migration_that_fails_loses_nothing_and_damage_stays_named(old, pathlift):
    (old / "keyframes/2.png").write_bytes(b"rubbish")
    before = summary(old)
    with room_for(70_000):
        assert "cannot write the map" in pathlift("map remove map dock")[1]
    assert summary(old) == before
    assert pathlift("map remove map dock")[0] == pathlift("map undo map")[0] == 0
    assert summary(old) == before
    assert read_map(old).damage == ["keyframe 2 is bridged, as its depth is damaged"]


@pytest.mark.parametrize("step", ["_add_edges", "Path.replace", "os.fsync", "Path.rename"])
def test_a_kill_during_a_migration_loses_nothing(old, pathlift, step):
    """It dies just after that call."""
    before = summary(old)
    if not (child := os.fork()):
        owner, _, name = step.rpartition(".")
        owner = {"": writing, "Path": Path, "os": os}[owner]
        call = getattr(owner, name)
        setattr(owner, name, lambda *args: (call(*args), os._exit(9)))
        try:
            pathlift("map remove map dock")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert summary(old) == before
    assert pathlift("map remove map dock")[0] == pathlift("map undo map")[0] == 0
    assert summary(old) == before
    assert not list(old.glob(".map*"))


def test_an_edge_that_was_typed_into_version_1_is_refused(old, pathlift):
    index = json.loads((old / "map.json").read_bytes())
    index["edges"].append({"start": 0, "end": 3})
    (old / "map.json").write_text(json.dumps(index))
    status, output = pathlift("map check map")
    assert (status, "the edge from 0 to 3 has no pose" in output) == (2, True)


def test_an_edit_that_fails_or_changes_nothing_spends_no_undo(new, pathlift):
    before = summary(new)
    pathlift("map cut map 0 1")
    assert pathlift("map open map 1 2")[0] == pathlift("map close map 2 3")[0] == 0
    with room_for(100):
        assert pathlift("map rename map dock quay")[0] == 2
    assert "cut 0 to 1" in pathlift("map undo map")[1]
    assert summary(new) == before


def test_what_was_learned_is_forgotten_on_request(new, pathlift):
    before = changed_at(new)
    assert pathlift("map forget map")[0] == 0
    assert not read_map(new).revisions
    assert changed_at(new) != before


def test_a_keyframe_keeps_any_of_its_parts(tmp_path):
    seen = read_map(VERSION_1).keyframes[0]
    depth = replace(seen, jpeg=b"", camera=None, mount=None)
    keyframes = [Keyframe(planar=SCAN, stamp=1.7e9 + 0.125), depth, replace(seen, planar=SCAN)]
    with closing(MapWriter(tmp_path)) as writer:
        for keyframe in keyframes:
            writer.write(keyframe)
    found = read_map(tmp_path)
    assert (fingerprint(found.keyframes), found.damage) == (fingerprint(keyframes), [])
    assert found.keyframes[0].stamp == 1.7e9 + 0.125
    np.testing.assert_equal(vars(found.keyframes[0].planar), vars(SCAN))
    assert found.keyframes[1].depth_camera is found.keyframes[2].depth_camera


def test_an_edge_is_tightened_or_cut_while_a_reader_looks_on(tmp_path):
    loose, cut = (Edge(n, n + 1, UncertainPose.within(Pose(1), 2, 1)) for n in range(2))
    with closing(MapWriter(tmp_path)) as writer:
        for edges in ([], [loose], [cut]):
            writer.write(Keyframe(planar=SCAN), edges)
        assert len(read_map(tmp_path).graph.edges) == 2
        writer.write(edges=[Edge(0, 1, STEP, one_way=True)], removed=[loose, cut])
        (edge,) = read_map(tmp_path).graph.edges
    assert (edge.pose.mean, edge.pose.deviation, edge.one_way) == (STEP.mean, 0.01, True)


def test_a_full_disk_loses_only_the_last_keyframe(new):
    keyframe = read_map(new).keyframes[0]
    with closing(MapWriter(new)) as writer:
        writer.write(keyframe, [Edge(3, 4, STEP)])
        before = summary(new)
        with room_for((new / "map.sqlite").stat().st_size), pytest.raises(OSError, match="cannot"):
            writer.write(keyframe, [Edge(4, 5, STEP)], places={})
        assert summary(new) == before
        writer.write(keyframe, [Edge(4, 5, STEP)])
    assert np.isfinite(RouteMap.load(new).ways_from(5)).tolist() == [False] * 3 + [True] * 3


def test_a_writer_that_dies_in_a_transaction_leaves_the_map_as_it_was(new):
    before, content = summary(new), (new / "map.sqlite").read_bytes()
    script = "PRAGMA cache_size = 1; BEGIN; UPDATE parts SET content = zeroblob(90000);"
    program = f"import os, sqlite3; c = sqlite3.connect('map.sqlite'); c.executescript('{script}')"
    subprocess.run([sys.executable, "-c", f"{program}; os._exit(0)"], cwd=new, check=True)
    assert (new / "map.sqlite").read_bytes() != content
    assert summary(new) == before


@pytest.mark.parametrize("is_finished", [False, True])
def test_only_a_finished_drive_moves_a_place(new, is_finished):
    with closing(MapWriter(new)) as writer:
        writer.write(Keyframe(planar=SCAN), places={"Küche": 2, "DOCK": 4, "lab": 4})
        if is_finished:
            writer.finish(np.zeros((5, 3)), 4)
    route = RouteMap.load(new)
    assert read_history(new).current.is_finished == is_finished
    assert (route.keyframe_of("dock"), route.keyframe_of("lab")) == (4 * is_finished, 4)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PRAGMA user_version = 3", "has version 3, and this PathLift reads up to 2"),
        ("PRAGMA application_id = 0", "not a PathLift route map"),
        ("CREATE TRIGGER t AFTER INSERT ON state BEGIN DELETE FROM places; END", "its tables"),
        ("DROP TABLE learned; CREATE VIEW learned AS SELECT 1, 2", "its tables"),
        ("UPDATE places SET keyframe = 999", "no keyframe 999"),
        ("""UPDATE zones SET json = replace(json, 'me":2', 'me":9')""", "no keyframe 9"),
        ("UPDATE edges SET xx = NULL", "needs a covariance"),
        ("UPDATE edges SET xx = -1", "not negative"),
        ("UPDATE edges SET x = NULL WHERE start = 1", "from 1 to 2 has no pose"),
        ("UPDATE changes SET parent = id", "history is damaged"),
        ("DELETE FROM keyframes WHERE number = 1", "keyframes are missing"),
        (
            "WITH RECURSIVE n(i) AS (SELECT 4 UNION SELECT i + 1 FROM n WHERE i < 10000)"
            " INSERT INTO keyframes SELECT 1, i, 1 FROM n",
            "has 10001 keyframes, and a map may have at most 10000",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(new, script, cause):
    run_sql(new, script)
    for opening in (RouteMap.load, RouteRecorder):
        with pytest.raises(ValueError, match=cause):
            opening(new)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "has version 2, and should have 1"),
        ({"format": "other"}, "not a PathLift route map"),
        ({"places": {"dock": 999}}, "no keyframe 999"),
        ({"places": {"dock": 0, "Dock ": 1}}, "two places are called 'dock'"),
        ({"edges": [{"start": 0, "end": 1, "pose": [1, 0, 0]}]}, "needs a covariance"),
        ({"keyframes": [{}] * 10_001}, "has 10001 keyframes, and a map may have at most 10000"),
    ],
)
def test_a_bad_index_of_version_1_is_refused_with_its_cause(old, change, cause):
    index = old / "map.json"
    index.write_text(json.dumps(json.loads(index.read_bytes()) | change))
    for opening in (RouteMap.load, RouteRecorder):
        with pytest.raises(ValueError, match=cause):
            opening(old)


@pytest.mark.parametrize(("version", "name"), [("old", "map.json"), ("new", "map.sqlite")])
def test_a_mangled_file_opens_or_raises_value_error(request, version, name, rng):
    folder = request.getfixturevalue(version)
    original, noticed = np.fromfile(folder / name, np.uint8), 0
    written = np.flatnonzero(original[:60_000])  # The tables come first, and then the pictures.
    for _ in range(150):
        mangled = original.copy()
        mangled[rng.choice(written)] = rng.choice(list(b'-019e."{[,\xff\x00\x02'))
        mangled.tofile(folder / name)
        try:
            contents = read_map(folder)
            assert all(math.isfinite(edge.length) for edge in contents.graph.edges)
            noticed += bool(contents.damage)
        except ValueError:
            noticed += 1
    assert 50 < noticed < 150


def test_a_bad_page_among_the_pictures_costs_only_what_is_on_it(new):
    original = np.fromfile(new / "map.sqlite", np.uint8).reshape(-1, 4096)
    for page in range(len(original) - 12, len(original)):
        mangled = original.copy()
        mangled[page] = 0
        mangled.tofile(new / "map.sqlite")
        assert 1 <= len(RouteMap.load(new).damage) <= 3


def test_derived_data_is_kept_until_its_source_changes_and_is_never_needed(new):
    made = []

    def ask(recipe="1"):
        def make():
            made.append(recipe)
            return {"count": np.array([len(made)])}

        return RouteMap.load(new).cached("count", make, recipe)["count"].item()

    before = changed_at(new)
    assert [ask(), ask(), ask("2"), ask("2")] == [1, 1, 2, 2]
    route = RouteMap.load(new)
    route.revise(1, route.keyframes[2])
    assert [ask("2"), ask("2")] == [3, 3]
    (new / ".cache/count.npz").write_bytes(b"rubbish")
    with room_for(10):
        assert [ask("2"), ask("2")] == [4, 5]
    assert changed_at(new) == before
