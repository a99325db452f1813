"""A closed stretch, as zones on the floor along it."""

import math
from collections.abc import Sequence

import numpy as np

from pathlift_core.common.arrays import to_complex, to_points
from pathlift_core.geometry.paths import arc_lengths, points_at
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.zones import Zone, Zones

_HALF_WIDTH = 0.75  # m
_INSET = 0.25  # m that stay open at each end, for the place or the fork that is there
_PIECE = 0.5  # m at most; short ones bend with the map, and can be opened one by one


def closure(start: int, way: Sequence[Edge]) -> list[Zone]:
    """A band along these edges, which lead on from the keyframe `start`."""
    numbers = [start]
    poses = [Pose()]
    for edge in way:
        step = edge.step if edge.start == numbers[-1] else edge.step.inverse()
        poses.append(poses[-1].compose(step))
        numbers.append(edge.other(numbers[-1]))
    line = np.array(poses)[:, :2]
    along = arc_lengths(line)
    inset = min(_INSET, along[-1] / 3)
    pieces = max(math.ceil((along[-1] - 2 * inset) / _PIECE), 1)
    stations = np.linspace(inset, along[-1] - inset, pieces + 1)
    middle = to_complex(points_at(line, stations))
    aside = _HALF_WIDTH * 1j * np.exp(1j * np.angle(np.gradient(middle)))
    left, right = middle + aside, middle - aside
    zones = []
    for index in range(pieces):
        nearest = int(np.abs(along - stations[index]).argmin())
        corners = to_points(
            np.array([right[index], right[index + 1], left[index + 1], left[index]])
        )
        corners = poses[nearest].to_body(corners).round(3)
        zones.append(Zone(kind="closed", keyframe=numbers[nearest], corners=corners.tolist()))
    return zones


def closed_stretches(zones: Zones) -> list[list[Zone]]:
    """The pieces of each. One begins where the one before it ends."""
    stretches: list[list[Zone]] = []
    end = (math.inf, math.inf)
    for piece in (zone for zone in zones.all if not zone.name):
        corners = zones.in_map_frame(piece)
        if math.dist(corners[0], end) > _INSET:
            stretches.append([])
        stretches[-1].append(piece)
        end = corners[1]
    return stretches
