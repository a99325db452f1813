"""A world from a mesh file in metres, such as an HM3D scene."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
import trimesh

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.mount import rotation_about
from pathlift_core.io.files import check_size
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.world import World

MESH_SUFFIXES = (".glb", ".ply", ".obj")
_MAX_BYTES = 1_000_000_000
_LEVEL_STEP = 0.04  # m


def load_mesh(path: Path, up: Literal["y", "z"]) -> World:
    """Stand the mesh upright, with its lowest large level surface as the floor."""
    check_size(path, _MAX_BYTES)
    try:
        geometry = trimesh.load_scene(path, process=False).dump()
    except Exception as error:  # Each of trimesh's parsers fails in its own way.
        raise ValueError(f"cannot read the mesh {path}: {error!r}") from error
    meshes = [mesh for mesh in geometry if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
    if not meshes:
        raise ValueError(f"{path} holds no triangles")
    turn = rotation_about(0, math.pi / 2 if up == "y" else 0.0)
    parts = [np.array(mesh.triangles) @ turn.T for mesh in meshes]
    if not all(np.isfinite(triangles).all() for triangles in parts):
        raise ValueError(f"{path} has vertices that are not finite")
    floor = (0, 0, _floor_height(np.concatenate(parts), path))
    surfaces = [_dress(mesh, part - floor) for mesh, part in zip(meshes, parts, strict=True)]
    return World(Surface.join(surfaces), floor_in_file=floor[2])


def _floor_height(triangles: Array, path: Path) -> float:
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    level = np.abs(normals[:, 2]) > 0.95 * areas
    if not level.any():
        raise ValueError(f"{path} has no level surface for a floor: is the other axis up?")
    heights = triangles[level, :, 2].mean(axis=1)
    areas = areas[level]
    steps, step_of = np.unique(np.rint(heights / _LEVEL_STEP), return_inverse=True)
    area_at = np.bincount(step_of, areas)
    large = steps[area_at >= 0.3 * area_at.max()]
    floor = large[large <= large[0] + 0.35 / _LEVEL_STEP][-1]  # A slab's top, not its underside.
    near = np.abs(heights / _LEVEL_STEP - floor) <= 1
    return float(np.average(heights[near], weights=areas[near]))


def _dress(mesh: trimesh.Trimesh, triangles: Array) -> Surface:
    """Use the mesh's own texture or colours, or else the built-in pattern."""
    visual = mesh.visual
    count = len(triangles)
    if isinstance(visual, trimesh.visual.TextureVisuals):
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if image is None or visual.uv is None:
            return Surface.patterned(triangles, material.main_color[:3] / 255)
        uv = visual.uv[mesh.faces] * (1, -1)
        texture = np.asarray(image.convert("RGB"))
        factor = getattr(material, "baseColorFactor", None)  # glTF multiplies the texture by it.
        tint = np.ones(3, np.float32) if factor is None else factor[:3] / np.float32(255)
        colours = np.broadcast_to(tint, triangles.shape)
        return Surface(triangles, colours, uv, np.zeros(count, int), (texture,))
    if isinstance(visual, trimesh.visual.ColorVisuals) and visual.defined:
        return Surface.plain(triangles, visual.vertex_colors[mesh.faces, :3] / np.float32(255))
    return Surface.patterned(triangles, (0.9, 0.9, 0.9))
