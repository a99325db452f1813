"""Local maps that are drawn, and not perceived."""

import itertools

import numpy as np

from pathlift_core import Robot
from pathlift_core.geometry.poses import Pose, rotate
from pathlift_core.perception.local_map import DistanceField, LocalMap

ORIGIN = Pose()
CELL = 0.05
_CELLS = CELL * (np.moveaxis(np.indices((141, 141)), 0, -1) - 70)


def local_map_of(obstacles=(), is_unseen=None, pose=ORIGIN, **rest):
    """Around the origin. `is_unseen` takes (..., 2) places."""
    places = np.reshape(obstacles, (-1, 2)).astype(float)
    nothing = np.zeros(_CELLS.shape[:2], bool)
    unseen = is_unseen(_CELLS) if is_unseen else nothing
    near = np.linalg.norm(_CELLS - pose.position, axis=-1) < 0.6
    fields = [
        DistanceField(one, _CELLS[0, 0], CELL, 1.3) for one in (unseen, unseen & near, nothing)
    ]
    field = DistanceField.from_points(places, pose.position, 1.3)
    return LocalMap(
        pose, rest.pop("stamp", 0.0), False, 0.6, field, *fields, places, places[:0], **rest
    )


def any_robot(rng):
    """A disc, a rectangle with its axle anywhere, or a polygon with a dent."""
    kind = rng.integers(3)
    if kind == 0:
        return Robot(radius=rng.uniform(0.15, 0.4))
    front, rear, left, right = rng.uniform(0.15, (0.55, 0.55, 0.3, 0.3))
    corners = [(front, left), (front, -right), (-rear, -right), (-rear, left)]
    return Robot(footprint=corners + [(0, left / 2)] * int(kind == 2))


def body_points(robot, poses):
    """(N, K, 2) along the outline, 1 cm apart, at (N, 3) poses."""
    border = robot.outline.border
    points = np.concatenate(
        [
            np.linspace(a, b, int(np.linalg.norm(b - a) / 0.01) + 2)
            for a, b in itertools.pairwise(border)
        ]
    )
    return poses[:, None, :2] + rotate(points, poses[:, 2:])


def poses_along(polyline, yaw, is_reverse=False):
    """Turning on the spot at each point, in steps of 1 cm or 0.02 rad."""
    poses = [(*polyline[0], yaw)]
    for start, end in itertools.pairwise(polyline):
        step = complex(*(end - start))
        if abs(step) > 1e-6:
            turn = np.angle(step * np.exp(-1j * yaw) * (-1 if is_reverse else 1))
            poses += [
                (*start, yaw + one) for one in np.linspace(0, turn, int(abs(turn) / 0.02) + 2)
            ]
            yaw += turn
            poses += [(*place, yaw) for place in np.linspace(start, end, int(abs(step) / 0.01) + 2)]
    return np.array(poses)
