"""`pathlift map zone`, and the export for Nav2."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import yaml
from loop_scene import Drive

from pathlift_core.geometry.polygons import crosses_itself, encloses
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.ros_map import RosMap
from pathlift_core.routes import RouteMap
from pathlift_core.routes.map.zone_masks import mask_polygons

ZONES = """\
version: 1
zones:
- name: <b>Küche</b>
  kind: slow
  percent: 50.0
  corners: [[1.5, -1.0], [3.0, -1.0], [3.0, 1.0], [1.5, 1.0]]
- name: '007'
  kind: closed
  corners: [[1.0, 2.5], [2.0, 2.5], [1.5, 3.8]]
"""


@pytest.fixture
def folder(taught_loop, pathlift):
    Path("zones.yaml").write_text(ZONES, encoding="utf-8")
    return shutil.copytree(taught_loop.folder, Path("map"))


def write_mask(greys, **values):
    cv2.imwrite("mask.png", greys)
    about = {"image": "mask.png", "resolution": 0.1, "origin": [-2, -2, 0], "free_thresh": 0.0}
    Path("mask.yaml").write_text(yaml.safe_dump(about | {"occupied_thresh": 1.0} | values))


def test_zones_are_loaded_listed_drawn_and_undone(folder, pathlift):
    pathlift("map close map 4 6")
    assert 'no way leads to "dock" from "east"' in pathlift("map zone load map zones.yaml")[1]
    assert pathlift("map zone list map") == (0, ZONES)
    assert "Zones: <b>Küche</b> (slow), 007 (closed)" in pathlift("map list map")[1]
    pathlift("map draw map")
    drawing = ElementTree.parse("out/map.svg")
    assert "<b>Küche</b>: 50 %" in [text.text for text in drawing.iterfind("{*}text")]
    assert len(drawing.findall("{*}polygon")) == len(RouteMap.load(folder).zones.all) > 2

    pathlift("map open map dock north")
    pathlift("map zone add map lab closed [[-9,0],[-8,0],[-8,1]]")
    assert '"lab"' in pathlift("map zone load map zones.yaml")[1]  # It has gone.
    assert pathlift("map zone remove map 007") == (0, "Removed it.\n")
    assert 'remove the zone "007"' in pathlift("map undo map")[1]
    assert pathlift("map zone list map")[1] == ZONES


def test_a_zone_moves_with_its_keyframe(folder, pathlift):
    pathlift("map zone load map zones.yaml")
    before = RouteMap.load(folder)
    pathlift("map cut map 8 9")
    pathlift("map layout map")
    after = RouteMap.load(folder)
    zone = after.zones.all[1]
    moved = after.zones.in_map_frame(zone) - before.zones.in_map_frame(zone)
    shift = (after.poses - before.poses)[zone.keyframe, :2]
    assert 0 < np.abs(moved - shift).max() < np.abs(shift).max()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "line 1: version"),
        ("kind: closed", "kind: lift", "line 8: kind: Input should be 'closed', 'keep_out'"),
        ("50.0", "0.5", "line 5: percent: Input should be greater than or equal to 5"),
        ("  percent: 50.0\n", "", "line 3: a zone: a slow zone needs a percent"),
        ("'007'", "007", "line 7: name: it must be text"),
        ("[3.0, -1.0], [3.0, 1.0]", "[3.0, 1.0], [3.0, -1.0]", "line 6: corners: its"),
        ("[1.5, 3.8]", "[3, 2.5]", "line 9: corners: they enclose nothing"),
        ("[1.5, 3.8]", "[1,5, 3,8]", "line 9: corners: Tuple should have at most 2"),
        ("[1.5, 3.8]", "[.nan, 3]", "line 9: corners"),
        ("[[1.0, 2.5], [2.0, 2.5], [1.5, 3.8]]", "[[100,250], [200,250], [150,380]]", "in metres?"),
        ("kind: slow", "kind: slow\n  speed: 1", "line 5: speed: Extra inputs"),
        ("kind: slow", "kind: slow\n  kind: closed", "gives kind twice"),
        ("kind: slow", "kind: [slow", "line 4"),
        ("- name: '007'", "---\n- name: '007'", "expected a single document"),
    ],
)
def test_a_bad_zone_file_is_refused_with_its_line(folder, pathlift, old, new, cause):
    before = (folder / "map.sqlite").read_bytes()
    Path("zones.yaml").write_text(ZONES.replace(old, new), encoding="utf-8")
    status, output = pathlift("map zone load map zones.yaml")
    assert (status, (folder / "map.sqlite").read_bytes() == before) == (2, True)
    assert cause in output


def test_the_robot_is_slow_from_before_a_slow_zone(folder, pathlift, lifter):
    drive = Drive(RouteMap.load(folder), lifter, (0.5, 0, 0))
    drive.follower.go_to("east", start="dock")
    drive.run(1)
    pathlift("map zone add map lobby slow [[1.8,-1],[3,-1],[3,1],[1.8,1]] --percent 50")
    drive.run(9)
    along = np.array([pose.x - 0.5 for pose in drive.trail])
    speeds = 4 * np.diff(along)
    assert speeds.max() > 0.3
    assert speeds[along[1:] > 1.5].max() == pytest.approx(0.2, abs=0.02)


def test_a_masks_polygons_cover_its_cells_and_leave_its_holes(pathlift, rng):
    for _ in range(5):
        blots = cv2.resize(rng.random((8, 10)), (100, 80), interpolation=cv2.INTER_CUBIC)
        blots[:6] = blots[-6:] = blots[:, :6] = blots[:, -6:] = 1
        origin = Pose(*rng.uniform(-3, 3, 3).tolist())
        write_mask(np.where(blots > 0.6, 0, 255).astype("u1"), origin=list(origin))
        polygons = [corners for _, corners in mask_polygons(Path("mask.yaml"), 100)]
        rows, columns = np.indices(blots.shape).reshape(2, -1)
        spots = origin.to_world(0.1 * np.column_stack([columns + 0.5, 79.5 - rows]))
        found = np.any([encloses(corners, spots) for corners in polygons], axis=0)
        marked, near = (blots > 0.6).astype("u1"), np.ones((3, 3), "u1")
        assert found[cv2.erode(marked, near, borderValue=0).ravel() > 0].all()
        assert not found[cv2.dilate(marked, near).ravel() == 0].any()
        assert not any(map(crosses_itself, polygons))


def test_a_speed_mask_and_a_keep_out_mask_are_imported(folder, pathlift):
    greys = np.full((70, 80), 255, "u1")
    greys[40:60, 30:40] = 153  # 40 % dark, from x = 1 to 2 m and y = -1 to 1 m
    greys[10:30, 35:37] = 0
    write_mask(greys, mode="scale")
    assert "needs --base" in pathlift("map zone import map aisle slow mask.yaml")[1]
    pathlift("map zone import map aisle slow mask.yaml --base 100 --multiplier -1")
    pathlift("map zone import map stairs keep_out mask.yaml")
    aisle, stairs = yaml.safe_load(pathlift("map zone list map")[1])["zones"]
    assert (aisle["percent"], sorted(aisle["corners"])) == (60, [[1, -1], [1, 1], [2, -1], [2, 1]])
    assert stairs["kind"] == "keep_out"
    assert sorted(stairs["corners"]) == [[1.5, 2], [1.5, 4], [1.7, 2], [1.7, 4]]
    assert "already called" in pathlift("map zone import map Stairs closed mask.yaml")[1]


def test_nav2_gets_the_walls_and_the_open_ways(folder, pathlift, taught_loop):
    pathlift("map zone load map zones.yaml")
    assert pathlift("map nav2 map --out nav2")[0] == 0
    about = RosMap.read(Path("nav2/map.yaml"))
    grid = about.occupancy(Path("nav2"))[::-1]

    def values(*spots):
        in_map = taught_loop.keyframes[0].to_body(np.array(spots))
        cells = ((in_map - about.origin[:2]) / about.resolution).astype(int)
        return [grid[row - 2 : row + 3, at - 2 : at + 3].max() for at, row in cells]

    assert values((3, -0.85), (4.85, 1), (1, 3.85), (-0.85, 2)) == [100] * 4
    assert values((3, 0), (4, 3), (0, 1.5), (2, 1.5)) == [0, 0, 0, -1]

    route = RouteMap.load(folder)
    features = json.loads(Path("nav2/graph.geojson").read_bytes())["features"]
    assert [feature["properties"]["id"] for feature in features] == list(range(len(features)))
    nodes, edges = features[: len(route)], [f["properties"] for f in features[len(route) :]]
    east = route.places["east"]
    assert nodes[east]["properties"]["metadata"] == {"name": "east"}
    assert nodes[east]["geometry"]["coordinates"] == pytest.approx(route.poses[east, :2], abs=1e-3)
    limits = {(edge["startid"], edge["endid"]): edge.get("metadata") for edge in edges}
    assert (limits[0, 1], repr(limits[4, 3])) == (None, "{'speed_limit': 50.0}")
    assert len(edges) == 2 * (len(route.graph.edges) - len(route.zones.barred.edges))
    assert route.zones.barred.edges
