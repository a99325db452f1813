import numpy as np
import pytest
import trimesh
from PIL import Image
from sample_files import MAP
from scenes import CAMERA, block, wall, world_of

from pathlift_core import Mount, Robot
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.map_world import load_map
from pathlift_core.sim.mesh_world import load_mesh
from pathlift_core.sim.scenario import Split
from pathlift_core.sim.sensors import render_rgb
from pathlift_core.sim.world_source import WorldSource

AXES = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, -1]])


def distances(world, x=0.0, y=0.0):
    """From 1 m above the floor: along +x, -x, +y and -y, and down."""
    return world.cast(np.array([x, y, 1.0]), AXES).distance


def write_map(folder, text, negate=False):
    """6 m by 4 m, with a wall from x = 3 on, and unknown space from y = 1.5 on."""
    pixels = np.full((40, 60), 254, np.uint8)
    pixels[:, 40:], pixels[:5] = 0, 205
    Image.fromarray(255 - pixels if negate else pixels).save(folder / "map.png")
    (folder / "map.yaml").write_text(text, encoding="utf-8")
    return folder / "map.yaml"


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        "\ufeff# office\r\n\r\n" + MAP.replace("\n", "\r\n"),
        MAP.replace("res", "Res") + "mode: Trinary",
    ],
)
def test_a_map_becomes_walls_where_it_is_not_free(tmp_path, text):
    assert distances(load_map(write_map(tmp_path, text))) == pytest.approx([3, 1, 1.5, 2, 1])


def test_a_robot_fits_only_where_the_map_is_free(tmp_path):
    plan = FloorPlan(load_map(write_map(tmp_path, MAP)), Robot())
    assert plan.clearance_at(np.array([(4.0, 0), (0, 1.75)])).tolist() == [0, 0]
    assert plan.clearance_at(np.array([1.0, -0.25])) == pytest.approx(1.75, abs=0.06)


def test_a_map_may_be_negated_and_turned(tmp_path):
    text = MAP.replace("negate: 0", "negate: 1").replace("-1.0, -2.0, 0.0", "0, 0, 1.5707963")
    world = load_map(write_map(tmp_path, text.replace("0.25", "0.19"), negate=True))
    assert distances(world, -2, 1) == pytest.approx([2, 1.5, 3, 1, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MAP.replace("0.1", "0,1"), "resolution"),
        (MAP.replace("map.png", "lost.png"), "lost.png"),
        (MAP.replace("0.25", "0"), "no free space"),
        (MAP + "a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (MAP + "#" * 2_000_000, "limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_map_names_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        load_map(write_map(tmp_path, text))


def mesh_of(*things, up="z"):
    triangles = world_of(*things).surface.triangles + np.array([0, 0, 7])
    triangles = triangles[..., [0, 2, 1]] * (1, 1, -1) if up == "y" else triangles
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False)


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize("suffix", ["glb", "ply", "obj"])
def test_a_mesh_stands_upright_on_its_floor(tmp_path, suffix, up):
    path = tmp_path / f"room.{suffix}"
    mesh_of(wall(2), block(0, 3.5, 1, 1, top=2), up=up).export(path)
    assert distances(load_mesh(path, up)) == pytest.approx([2, np.inf, 3, np.inf, 1], abs=1e-4)


def test_a_mesh_keeps_its_texture_the_right_way_up(tmp_path, rng):
    mesh = mesh_of(wall(1))
    red_over_blue = np.repeat([[[255, 0, 0]], [[0, 0, 255]]], 8, axis=0).astype(np.uint8)
    uv = np.column_stack([np.full(len(mesh.vertices), 0.5), (mesh.vertices[:, 2] - 7) / 2.5])
    mesh.visual = trimesh.visual.TextureVisuals(uv, image=Image.fromarray(red_over_blue))
    mesh.export(tmp_path / "room.glb")
    image = render_rgb(load_mesh(tmp_path / "room.glb", "z"), Pose(), CAMERA, Mount(z=1.25), rng)
    assert (image[10, 80].argmax(), image[110, 80].argmax()) == (0, 2)


def test_a_broken_mesh_is_refused(tmp_path):
    (tmp_path / "room.glb").write_bytes(b"not a mesh")
    with pytest.raises(ValueError, match="cannot read the mesh"):
        load_mesh(tmp_path / "room.glb", "y")


def test_a_route_is_taught_on_a_real_map(data):
    (path,) = (data / "maps" / "osnabrueck_cic").glob("*.yaml")
    assert 10 <= WorldSource(world=str(path)).scenario(Split.TUNING.rng(0), Robot()).length <= 20


def test_a_route_is_taught_in_a_real_scan(data):
    source = WorldSource(world=str(data / "meshes/office_large.ply"), up="y", min_route=3)
    assert source.scenario(Split.TUNING.rng(0), Robot(radius=0.2)).length >= 3
