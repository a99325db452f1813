"""Coloured, textured triangles: what every kind of world is made of."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np
import trimesh
from numpy.typing import ArrayLike

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.mount import rotation_about
from pathlift_core.geometry.poses import Pose

PATTERN = -1  # the texture index of the built-in pattern
_PATTERN_PIXELS = 2048
_PATTERN_SIZE = 25.0  # m covered before it repeats
_UNIT_BOX = np.array(trimesh.creation.box().triangles)
_UNIT_CYLINDER = np.array(trimesh.creation.cylinder(radius=0.5, height=1, sections=16).triangles)


@dataclass(frozen=True)
class Surface:
    """A point's colour is its corners' colours, blended, times its texture's."""

    triangles: Array  # (F, 3, 3) m, z up, with the floor at z = 0
    colours: Array  # (F, 3, 3) RGB from 0 to 1 at each corner
    uv: Array  # (F, 3, 2) texture coordinates, which wrap at 1; v runs down the image
    texture_index: Array  # (F,) into `textures`, or PATTERN
    textures: tuple[Array, ...] = ()  # uint8 RGB images

    @classmethod
    def patterned(cls, triangles: Array, colours: ArrayLike) -> "Surface":
        """Give bare triangles the built-in pattern, so that a camera finds features on them."""
        sides = triangles[:, 1:] - triangles[:, :1]
        facing = np.abs(np.cross(sides[:, 0], sides[:, 1])).argmax(axis=1)[:, None]
        x, y, z = np.moveaxis(triangles, -1, 0)
        u = np.where(facing == 0, y, x)
        # Parallel walls get different strips of the pattern, or places would look alike.
        v = np.choose(facing, [z + 2.9 * x + 1.3, z + 2.9 * y, y + 7.7 * z])
        return cls(
            triangles,
            np.broadcast_to(np.asarray(colours, np.float32), triangles.shape),
            np.stack([u, v], axis=-1) / _PATTERN_SIZE,
            np.full(len(triangles), PATTERN),
        )

    @classmethod
    def plain(cls, triangles: Array, colours: ArrayLike) -> "Surface":
        """Paint triangles with no texture at all."""
        count = len(triangles)
        corners = np.broadcast_to(np.asarray(colours, np.float32), triangles.shape)
        white = np.full((1, 1, 3), 255, np.uint8)
        return cls(triangles, corners, np.zeros((count, 3, 2)), np.zeros(count, int), (white,))

    @classmethod
    def join(cls, parts: list["Surface"]) -> "Surface":
        textures: tuple[Array, ...] = ()
        indices = []
        for part in parts:
            own = part.texture_index != PATTERN
            indices.append(part.texture_index + own * len(textures))
            textures += part.textures
        return cls(
            np.concatenate([part.triangles for part in parts]),
            np.concatenate([part.colours for part in parts]),
            np.concatenate([part.uv for part in parts]),
            np.concatenate(indices),
            textures,
        )

    def moved(self, pose: Pose) -> "Surface":
        """With its origin at `pose`. Its textures move with it."""
        return replace(self, triangles=moved(self.triangles, pose))

    def colour_at(self, faces: Array, weights: Array) -> Array:
        """(N, 3) RGB from 0 to 1, at barycentric `weights` (N, 3) on `faces` (N,)."""
        corners = self._corners.take(faces, axis=0)
        blended = np.einsum("ni,nij->nj", weights, corners)
        uv = blended[:, 3:] - np.floor(blended[:, 3:])
        texels, layout = self._atlas
        first, height, width = layout.take(self.texture_index.take(faces), axis=1)
        columns = np.rint(uv[:, 0] * (width - 1)).astype(np.intp)
        rows = np.rint(uv[:, 1] * (height - 1)).astype(np.intp)
        shade = texels.take(first + rows * width + columns, axis=0) / np.float32(255)
        return blended[:, :3] * shade

    @cached_property
    def _corners(self) -> Array:
        """(F, 3, 5): each corner's colour and texture coordinates."""
        return np.concatenate([self.colours, self.uv], axis=-1, dtype=np.float32)

    @cached_property
    def _atlas(self) -> tuple[Array, Array]:
        """All texels in one list; and each texture's first texel, height and width, as (3, T)."""
        images = [*self.textures, _pattern()]  # PATTERN indexes the last.
        sizes = np.array([image.shape[:2] for image in images])
        counts = sizes.prod(axis=1)
        texels = [image.reshape(-1, 3) for image in images]
        joined = np.concatenate(texels) if self.textures else texels[0]
        return joined, np.vstack([counts.cumsum() - counts, sizes.T])


def box(pose: Pose, length: float, width: float, bottom: float, top: float) -> Array:
    """The triangles of an upright box centred on `pose`."""
    return _place(_UNIT_BOX, pose, (length, width, top - bottom), (bottom + top) / 2)


def cylinder(pose: Pose, diameter: float, bottom: float, top: float) -> Array:
    return _place(_UNIT_CYLINDER, pose, (diameter, diameter, top - bottom), (bottom + top) / 2)


def moved(triangles: Array, pose: Pose) -> Array:
    return _place(triangles, pose, (1, 1, 1), 0)


def _place(unit: Array, pose: Pose, size: tuple[float, float, float], middle: float) -> Array:
    return (unit * size) @ rotation_about(2, pose.yaw).T + (pose.x, pose.y, middle)


@cache
def _pattern() -> Array:
    """Overlapping pale polygons of many sizes, so that there are corners at any distance."""
    rng = np.random.default_rng(0)
    image = np.full((_PATTERN_PIXELS, _PATTERN_PIXELS, 3), 225, np.uint8)
    for size, count in ((50, 1500), (22, 4000), (10, 7000)):
        for _ in range(count):
            corners = rng.uniform(0, _PATTERN_PIXELS, 2) + rng.uniform(-size, size, (4, 2))
            colour = np.clip(rng.uniform(105, 255) + rng.normal(0, 9, 3), 0, 255)
            cv2.fillConvexPoly(image, cv2.convexHull(corners.astype(np.int32)), colour.tolist())
    return cv2.GaussianBlur(image, (3, 3), 0)
