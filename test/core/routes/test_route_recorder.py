"""Teaching a route map, and what it leaves on disk."""

import shutil

import pytest
from loop_scene import simulation_at, teach, with_jump

from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.routes import RouteMap, RouteRecorder


def assert_edges_are_true(route, poses):
    for edge in route.graph.edges:
        error = poses[edge.end].relative_to(poses[edge.start]).relative_to(edge.pose.mean)
        assert error.distance < 0.1
        assert abs(error.yaw) < 0.06


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copied(taught_loop, tmp_path):
    return shutil.copytree(taught_loop.folder, tmp_path / "map")


@pytest.fixture(scope="module")
def seen():
    return simulation_at((1, 0, 0)).observe()


def test_a_loop_closes_and_every_edge_is_true(taught_loop):
    route = RouteMap.load(taught_loop.folder)
    assert_edges_are_true(route, taught_loop.keyframes)
    assert route.graph.distances(0)[len(route) - 1] < 2
    assert (taught_loop.folder / "map.sqlite").stat().st_size < 5e6 * 14 / 100


def test_a_second_drive_the_other_way_is_joined(taught_loop, copied):
    poses, _ = teach(copied, [(4, 2.6), (4, 0), (1.5, 0)], {})
    route = RouteMap.load(copied)
    assert_edges_are_true(route, taught_loop.keyframes + poses)
    assert len(route.graph.ways_to(0)) == len(route) > len(taught_loop.keyframes)


def test_a_jump_in_odometry_does_not_enter_the_map(tmp_path):
    poses, _ = teach(tmp_path, [(0.5, 0), (3.5, 0)], {}, change=with_jump(3, Pose(5, 1, 2)))
    route = RouteMap.load(tmp_path)
    assert_edges_are_true(route, poses)
    assert route.graph.distances(0)[len(route) - 1] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("name", ["Küche", "台所", "../../etc", "a/b\\c", "=1+1", "007"])
def test_names_are_text_and_never_paths(tmp_path, seen, name):
    with RouteRecorder(tmp_path / "map") as recorder:
        recorder.add(seen)
        recorder.name(name)
    assert RouteMap.load(tmp_path / "map").keyframe_of(f" {name.upper()}") == 0
    assert sorted(path.name for path in files_of(tmp_path)) == ["map.sqlite"]


@pytest.mark.parametrize(
    "name", ["", " ", "two\nlines", "x" * 201, "\ud800", "\ufffe", "a\u2028b", 7]
)
def test_a_bad_name_is_refused(tmp_path, seen, name):
    with RouteRecorder(tmp_path) as recorder:
        recorder.add(seen)
        with pytest.raises(ValueError, match="a place's name must be"):
            recorder.name(name)


def test_two_recorders_cannot_share_a_map_nor_one_take_another_folder(tmp_path):
    with RouteRecorder(tmp_path / "map"), pytest.raises(ValueError, match="another recorder"):
        RouteRecorder(tmp_path / "map")
    with pytest.raises(ValueError, match="not empty"):
        RouteRecorder(tmp_path)


def test_a_topomap_loads_as_a_one_way_chain(taught_loop, tmp_path):
    write_topomap(tmp_path, list(RouteMap.load(taught_loop.folder).images())[:4])
    route = RouteMap.load(tmp_path)
    assert (len(route), list(route.graph.ways_to(1))) == (4, [1, 0])
