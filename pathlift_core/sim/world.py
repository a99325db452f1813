"""A surface that rays can be cast into."""

from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from pathlift_core.common.arrays import Array
from pathlift_core.sim.surface import Surface


class Hits(NamedTuple):
    distance: Array  # (N,) in lengths of the direction; +Inf for a miss
    face: Array  # (N,) -1 for a miss
    weights: Array  # (N, 3) barycentric
    normal: Array  # (N, 3) not normalised, and facing either way


class World:
    def __init__(
        self, surface: Surface, doors: Array | None = None, floor_in_file: float = 0.0
    ) -> None:
        self.surface = surface
        self.doors = doors  # (N, 2) centres, where they are known
        self.floor_in_file = floor_in_file  # the height there of what is z = 0 here, m
        self._scene = EmbreeScene(robust=True)
        TriangleMesh(self._scene, surface.triangles.astype(np.float32))

    def with_added(self, surface: Surface) -> "World":
        return World(Surface.join([self.surface, surface]), self.doors, self.floor_in_file)

    def with_passing(self, surface: Surface) -> "World":
        """For rays alone, and quick enough to call for each frame: this world is not rebuilt."""
        return _Overlaid(self, surface)

    def colour_of(self, hits: Hits) -> Array:
        """(N, 3) RGB from 0 to 1, before any light."""
        return self.surface.colour_at(hits.face, hits.weights)

    def cast(self, origins: Array, directions: Array) -> Hits:
        """Cast (N, 3) rays; the two arguments broadcast. A NaN direction is a miss."""
        origins, directions = (
            np.array(part, np.float32) for part in np.broadcast_arrays(origins, directions)
        )
        blind = np.isnan(directions[:, 0])
        directions[blind] = 1
        found = self._scene.run(origins, directions, output=1)
        miss = blind | (found["geomID"] < 0)
        u = np.where(miss, 0, found["u"])
        v = np.where(miss, 0, found["v"])
        return Hits(
            np.where(miss, np.float32(np.inf), found["tfar"]),
            np.where(miss, -1, found["primID"]),
            np.stack([1 - u - v, u, v], axis=1),
            found["Ng"],
        )


class _Overlaid(World):
    """A small surface in a large world. Its faces are numbered after the world's."""

    def __init__(self, behind: World, surface: Surface) -> None:
        super().__init__(surface)
        self._behind = behind
        self._first_face = len(behind.surface.triangles)

    def colour_of(self, hits: Hits) -> Array:
        is_own = hits.face >= self._first_face
        colours = self._behind.colour_of(hits._replace(face=np.where(is_own, -1, hits.face)))
        faces = hits.face[is_own] - self._first_face
        colours[is_own] = self.surface.colour_at(faces, hits.weights[is_own])
        return colours

    def cast(self, origins: Array, directions: Array) -> Hits:
        hits = self._behind.cast(origins, directions)
        own = super().cast(origins, directions)
        nearer = np.flatnonzero(own.distance < hits.distance)
        for part, own_part in zip(hits, own, strict=True):
            part[nearer] = own_part[nearer]
        hits.face[nearer] += self._first_face
        return hits
