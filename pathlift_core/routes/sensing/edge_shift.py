"""How far along a corridor the upright edges in taught images say that the robot is off.

A door that lies far ahead in a flat wall has no features, and depth meets it at too flat an angle
for a scan to hold its edges. The image still shows them to the pixel.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, to_complex
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.sensing.paint_edges import CONTRAST, DARK
from pathlift_core.routes.sensing.snapshot import Snapshot

_SHIFTS = np.linspace(-2.5, 2.5, 101)  # m
_HERE = len(_SHIFTS) // 2
_SHORTEST = 11  # px of an edge; dirt on the lens and a projector's dots are shorter
_TOLERANCE = 0.012  # rad between two edges that are the same
_ON_WALL = (0.5, 0.12)  # m from a scan's point: along the corridor, and across it
_MOST = 0.75  # of the edges' pixels
_FEWEST_VOTES = 4  # as from a whole door in two views; one view may fit by chance


def edge_shift(
    live: Snapshot, taught: Sequence[tuple[Pose, Snapshot]], pose: Pose, axis: complex
) -> float:
    """Metres along that unit axis, or 0. `pose` is the live view's, and all are in one frame.

    Any one view may show half a door, or the teacher before it. So each has a vote by its edges to
    a darker shade, and one by those to a lighter. A shift needs both kinds, and must outvote 0.
    """
    views = [(place, view) for place, view in taught if view.image is not None]
    if live.image is None or not views:
        return 0.0
    kinds = []
    for sign in (1, -1):
        is_near = _near_edges(live, sign)
        edges = (_edge_points(view, place, sign) for place, view in views)
        kinds.append(np.sum([_vote(one, live, is_near, pose, axis) for one in edges], axis=0))
    votes = np.sum(kinds, axis=0)
    others = votes * np.all(kinds, axis=0) * (votes > votes[_HERE])
    best = np.convolve(others, np.ones(5), "same").argmax()
    return float(_SHIFTS[best]) if others.max() >= _FEWEST_VOTES else 0.0


def _vote(points: Array, live: Snapshot, is_near: Array, pose: Pose, axis: complex) -> Array:
    """For 0 alone if most edges in view fit there, or else for each shift at which the rest do."""
    points = points[_is_on_wall(points, live, pose, axis)]
    moved = points - np.outer(_SHIFTS, (axis.real, axis.imag, 0))[:, None]
    pixels, is_inside = _pixels(moved.reshape(-1, 3), live, pose)
    columns, rows = np.where(is_inside, pixels.T, 0)
    is_inside = is_inside.reshape(moved.shape[:2])
    fits = is_inside & (is_near[rows, columns] > 0).reshape(moved.shape[:2])

    def mostly_fit(among: Array) -> Array:
        return np.asarray((fits & among).sum(1) > _MOST * np.maximum(among.sum(1), _SHORTEST))

    if mostly_fit(is_inside)[_HERE]:
        return np.arange(len(_SHIFTS)) == _HERE
    return mostly_fit(is_inside & ~fits[_HERE])


def _edges(image: Array, sign: int) -> Array:
    """Where the image grows lighter toward the right, or with a sign of -1 darker."""
    grey = cv2.blur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (1, 3)).astype(np.float32)
    steps = sign * cv2.Sobel(np.log(grey + DARK), cv2.CV_32F, 1, 0, ksize=1)
    is_edge = (steps > CONTRAST) & (steps >= cv2.dilate(steps, np.ones((1, 5), np.uint8)))
    wide = cv2.dilate(is_edge.astype(np.uint8), np.ones((1, 3), np.uint8))
    is_upright = cv2.morphologyEx(wide, cv2.MORPH_OPEN, np.ones((_SHORTEST, 1), np.uint8))
    return np.asarray(is_edge & (is_upright > 0))


def _edge_points(view: Snapshot, pose: Pose, sign: int) -> Array:
    """(N, 3) in the frame of its pose, of those that depth places."""
    image, camera, mount = _picture(view)
    pixels = np.argwhere(_edges(image, sign))[:, ::-1].astype(float)
    points = view.placed(camera.unproject(pixels) @ mount.rotation.T)
    points = points[np.isfinite(points[:, 0])]
    return np.column_stack([pose.to_world(points[:, :2]), points[:, 2]])


def _is_on_wall(points: Array, live: Snapshot, pose: Pose, axis: complex) -> Array:
    """A piece of furniture that has been moved leaves no surface where it stood."""
    places = live.scan.points.places if live.scan else np.empty(0)
    surfaces = complex(pose.x, pose.y) + places * np.exp(1j * pose.yaw)
    offsets = (to_complex(points[:, :2])[:, None] - surfaces) / axis
    along, across = _ON_WALL
    return np.asarray(
        ((np.abs(offsets.real) < along) & (np.abs(offsets.imag) < across)).any(axis=1)
    )


def _pixels(points: Array, view: Snapshot, pose: Pose) -> tuple[Array, Array]:
    """Where a view from that pose shows the points, and whether it does."""
    _, camera, mount = _picture(view)
    body = np.column_stack([pose.to_body(points[:, :2]), points[:, 2]])
    pixels = np.nan_to_num(camera.project(mount.to_optical(body)), nan=-1).round().astype(int)
    is_inside = (pixels >= 0) & (pixels < (camera.width, camera.height))
    return pixels, np.asarray(is_inside.all(axis=1))


def _near_edges(view: Snapshot, sign: int) -> Array:
    image, camera, _ = _picture(view)
    centre, beside = camera.project(np.array([(0, 0, 1), (_TOLERANCE, 0, 1)]))
    size = 2 * round(beside[0] - centre[0]) + 1
    return cv2.dilate(_edges(image, sign).astype(np.uint8), np.ones((size, size), np.uint8))


def _picture(view: Snapshot) -> tuple[Array, Camera, Mount]:
    assert view.image is not None
    assert view.camera is not None
    assert view.mount is not None
    return view.image, view.camera.resampled(*view.image.shape[1::-1]), view.mount
