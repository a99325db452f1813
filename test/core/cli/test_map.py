"""`pathlift map`."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from loop_scene import Drive, teach
from scenes import block

from pathlift_core.priors.topomap import read_topomap
from pathlift_core.routes import RouteMap, RouteRecorder
from pathlift_core.routes.map.editing import keyframe_at
from pathlift_core.routes.map.inspection import weak_keyframes
from pathlift_core.routes.map.storage import read_map
from pathlift_core.routes.map.writing import create_map
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.world import World
from pathlift_core.viz.floor_plan import UNKNOWN, floor_plan


@pytest.fixture
def folder(taught_loop, pathlift):
    return shutil.copytree(taught_loop.folder, Path("map"))


def test_places_are_listed_renamed_and_removed(folder, pathlift):
    assert pathlift("map rename map EAST <b>東</b>")[0] == 0
    assert pathlift("map remove map north")[0] == 0
    assert pathlift("map list map")[1].split()[-3::2] == ["dock", "<b>東</b>"]
    assert pathlift("map draw map")[0] == 0
    drawing = ElementTree.parse("out/map.svg")
    assert "<b>東</b>" in [text.text for text in drawing.iterfind("{*}text")]
    assert len(drawing.findall("{*}image")) > 15


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rename map east Dock", "already called"),
        ("remove map attic", '"east", "north", "dock"'),
        ("cut map 3 999", "no keyframe 999"),
        ("close map 3 3", "no stretch"),
        ("export map dock east --out map", "not empty"),
        ("undo map --to 9", "no change 9"),
        ("redo map", "nothing to redo"),
        ("undo .", "not a route map"),
        ("list mpa", "not a folder"),
    ],
)
def test_a_bad_request_changes_nothing(folder, pathlift, line, cause):
    before = (folder / "map.sqlite").read_bytes()
    status, output = pathlift(f"map {line}")
    assert (status, (folder / "map.sqlite").read_bytes()) == (2, before)
    assert cause in output


def test_an_undo_names_what_goes_and_can_be_undone(folder, pathlift):
    def state():
        route = RouteMap.load(folder)
        edges = {(edge.start, edge.end) for edge in route.graph.edges}
        return route.places, edges, route.zones.all, route.poses.tolist()

    states = [state()]
    pathlift("map close map 4 6")
    states.append(state())
    assert "Opened 0 edges" in pathlift("map open map 1 2")[1]  # It is no change.
    teach(folder, [(0.5, 0), (2, 0)], {"lab": (1.8, 0)})
    states.append(state())
    assert states[0] != states[1] != states[2]

    assert re.match(r'Undid +4 .* drive; keyframes \d+ to \d+; "lab"', pathlift("map undo map")[1])
    assert state() == states[1]
    assert "close 4 to 6" in pathlift("map undo map")[1]
    assert state() == states[0]
    assert "Redid" in pathlift("map redo map")[1]
    assert state() == states[1]

    pathlift("map remove map east")
    lines = pathlift("map history map")[1].splitlines()
    assert [line.endswith("(undone)") for line in lines] == [False, False, False, True, False]
    assert 'remove "east"' in pathlift("map undo map --to 4")[1]
    assert state() == states[2]


def test_only_a_new_layout_moves_the_keyframes(folder, pathlift):
    before = RouteMap.load(folder).poses
    pathlift("map cut map 8 9")
    assert np.array_equal(RouteMap.load(folder).poses, before)
    assert pathlift("map layout map")[0] == 0
    assert 0 < np.abs(RouteMap.load(folder).poses - before)[:, :2].max() < 0.3
    pathlift("map undo map")
    assert np.array_equal(RouteMap.load(folder).poses, before)


def test_a_number_that_is_also_a_name_must_say_which_it_is(folder, pathlift):
    pathlift("map rename map north 5")
    status, output = pathlift("map close map 3 5")
    assert (status, "place:5 or keyframe:5" in output) == (2, True)
    route = RouteMap.load(folder)
    found = [keyframe_at(route, where) for where in ("place:5", "keyframe:5", "6")]
    assert found == [route.places["5"], 5, 6]


def test_a_map_that_is_being_taught_is_not_edited(folder, pathlift):
    with RouteRecorder(folder):
        assert "another recorder" in pathlift("map remove map east")[1]


def test_a_closed_stretch_is_driven_round_until_it_is_opened(folder, pathlift, lifter, taught_loop):
    east = RouteMap.load(folder).places["east"]
    assert pathlift("map close map 4 6")[0] == 0
    drive = Drive(RouteMap.load(folder), lifter, (0.5, 0, 0))
    drive.follower.go_to("east", start="dock")
    drive.run(15)  # It first drives on a little, to look at the floor behind it.
    assert drive.follower.distance_left > 6
    assert drive.pose.x < 0.5
    assert pathlift("map open map 4 6")[0] == 0
    assert RouteMap.load(folder).ways_from(0)[east] < 5


def test_check_names_a_place_that_is_cut_off(folder, pathlift):
    assert pathlift("map check map") == (0, "No fault was found.\n")
    east = RouteMap.load(folder).places["east"]
    pathlift(f"map cut map {east - 1} {east + 1}")
    status, output = pathlift("map check map")
    assert status == 1
    assert 'no way leads to "east" from "north", "dock"' in output


def test_a_bare_corridor_is_weak_until_its_end_comes_into_view(tmp_path):
    parts = [block(5, 0, 16, 4, -0.1, 0), block(10, 0, 0.1, 4, top=2.5)]
    parts += [block(5, y, 16, 0.1, top=2.5) for y in (1, -1)]
    teach(
        tmp_path,
        [(1, 0), (8, 0)],
        {},
        world=World(Surface.plain(np.concatenate(parts), (0.7,) * 3)),
    )
    route = RouteMap.load(tmp_path)
    weak = weak_keyframes(route)
    assert weak[:4] == [0, 1, 2, 3]
    assert weak[-1] < len(route) - 4


def test_the_floor_plan_has_the_walls_where_they_stand(taught_loop):
    plan = floor_plan(RouteMap.load(taught_loop.folder))

    def greys(*spots):
        cells = plan.cells(taught_loop.keyframes[0].to_body(np.array(spots))).astype(int)
        return [plan.greys[row - 2 : row + 3, at - 2 : at + 3].min() for at, row in cells]

    assert greys((3, -0.85), (4.85, 1), (1, 3.85), (-0.85, 2), (2.5, 0.8)) == [0] * 5
    assert greys((3, 0), (4, 3), (0, 1.5)) == [255] * 3
    assert greys((2, 1.5), (2, -1.4)) == [UNKNOWN] * 2


def test_a_map_with_no_images_and_an_odd_name_is_drawn_but_not_exported(taught_loop, pathlift):
    contents = read_map(taught_loop.folder)
    contents.keyframes = [replace(k, jpeg=b"", camera=None, mount=None) for k in contents.keyframes]
    contents.places["two\nlines\ufffe"] = 3
    create_map(Path("map"), contents)
    assert "two\ufffdlines\ufffd\n" in pathlift("map list map")[1]
    assert pathlift("map check map")[0] == pathlift("map draw map")[0] == 0
    route = RouteMap.load("map")
    with pytest.raises(ValueError, match="two\ufffdlines") as refusal:
        route.keyframe_of("a\nb" * 50_000)
    assert (str(refusal.value) + route.describe(3)).isprintable()
    assert len(str(refusal.value)) < 400
    assert len(ElementTree.parse("out/map.svg").findall("{*}image")) == 1
    status, output = pathlift("map export map north east --out round")
    assert (status, "no images" in output, Path("round").exists()) == (2, True, False)


def test_a_route_is_exported_as_its_images_face(folder, pathlift):
    route = RouteMap.load(folder)
    assert pathlift("map export map north east --out round")[0] == 0
    images = list(read_topomap(Path("round")))
    ends = [route.keyframes[route.places[name]].image() for name in ("north", "east")]
    assert np.array_equal([images[0], images[-1]], ends)
    assert len(images) > len(route) / 2  # It goes on round the loop, and not back.
