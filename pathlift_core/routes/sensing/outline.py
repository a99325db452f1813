"""Reduces a depth image or a planar LiDAR's sweep to a Scan, by way of its outline.

An outline is the nearest surface in each direction, as seen from the sensor, in order of bearing.
"""

import math

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.sensing.scan import BINS, PAINT, PLANE, Scan, SurfacePoints

BAND_EDGES = np.array([0.1, 0.32, 0.7, 1.2, 1.9])  # m above the floor
_DEPTH_RANGE = 7.0  # m; a camera's error grows with its square
_FLOOR_SLACK = 0.012  # m of height for each metre of range
_LONGEST_SEGMENT = 1.0  # m between two readings of a wall that is seen at a grazing angle
_STRAIGHT = 0.15  # rad between two segments of such a wall
_SHORT_SEGMENT = 0.05  # m; the direction of a shorter one is mostly noise
_PERSON_WIDTH = 0.7  # m


def scan_of_depth(points: Array, eye: Array) -> tuple[Scan, Array]:
    """From (3, N) body-frame readings, and the position of the sensor that took them.

    Also its outline in the body frame, (PLANE, BINS), with NaN where there is no surface.
    """
    origin = complex(eye[0], eye[1])
    outline, farthest, *slopes = kernels.sort_readings(
        points.T, origin, eye[2], BAND_EDGES, BINS, _FLOOR_SLACK, _DEPTH_RANGE
    )
    ranges = np.abs(outline)
    reach = np.fmin(ranges, _reach(farthest, eye[2]))
    # A band is known to be empty only from where the view spans its whole height.
    above = (BAND_EDGES[1:] - eye[2]) / np.max(slopes, initial=1e-3)
    below = (BAND_EDGES[:-1] - eye[2]) / np.min(slopes, initial=-1e-3)
    near = np.clip(np.maximum(above, below), 0.3, _DEPTH_RANGE)
    surface = surface_points(outline, 0.02 + 0.0015 * ranges**2, origin)
    scan = Scan.of(surface, slice(PLANE), origin, near, reach - 0.05 - 0.005 * reach**2)
    return scan, outline + origin


def scan_of_sweep(sweep: PlanarScan) -> Scan:
    """A beam that met nothing shows no free space, as dark and shiny things return none."""
    origin = complex(sweep.mount.x, sweep.mount.y)
    points = sweep.points()
    offsets = points[:, 0] + 1j * points[:, 1] - origin
    offsets[~(points[:, 2] > sweep.mount.z / 4)] = np.nan  # A tilted one meets the floor.
    directions = sweep.directions()
    bearings = np.arctan2(directions[:, 1], directions[:, 0])
    # The nearest of each group of beams stands for it, so that a fine scanner costs no more.
    group = max(round(math.tau / BINS / abs(sweep.angle_increment)), 1)
    order = np.argsort(bearings)[: max(len(bearings) // group, 1) * group]
    groups = order.reshape(-1, min(group, len(order)))
    nearest = np.nan_to_num(np.abs(offsets[groups]), nan=np.inf).argmin(axis=1)
    beams = groups[np.arange(len(groups)), nearest]
    ranges = np.abs(offsets[beams])

    step = group * abs(sweep.angle_increment)
    centres = math.tau * ((np.arange(BINS) + 0.5) / BINS - 0.5)
    known = np.nan_to_num(ranges)
    after = np.searchsorted(bearings[beams], centres) % len(beams)
    gaps = (bearings[beams[after]] - bearings[beams[after - 1]]) % math.tau
    reach = np.minimum(known[after], known[after - 1]) * (gaps < 2.5 * step)
    # A gap in the sweep, such as the blind side, parts the surfaces on its two sides.
    blind = np.flatnonzero(
        np.diff(bearings[beams], prepend=bearings[beams[-1]] - math.tau) > 3 * step
    )
    outline = np.insert(offsets[beams], blind, np.nan)[None]
    surface = surface_points(outline, 0.02 + 0.003 * np.abs(outline), origin)
    surface = surface._replace(bands=surface.bands + PLANE)
    return Scan.of(surface, slice(PLANE, PAINT), origin, sweep.range_min, 0.98 * reach - 0.05)


def _reach(farthest: Array, eye_height: float) -> Array:
    """(PLANE, BINS): how far rays have gone that passed through each band, m.

    `farthest` holds the range of those that ended in each, with the floor and the ceiling.
    """
    from_below = np.maximum.accumulate(farthest)[1:-1]
    from_above = np.maximum.accumulate(farthest[::-1])[::-1][1:-1]
    from_below[BAND_EDGES[:-1] > eye_height] = 0
    from_above[BAND_EDGES[1:] < eye_height] = 0
    return np.maximum(from_below, from_above)


def surface_points(outline: Array, deviations: Array, eye: complex) -> SurfacePoints:
    """Normals come from the neighbours on the same surface. A pole's faces the sensor."""
    ranges = np.abs(outline)
    segments = np.roll(outline, -1, axis=1) - outline
    lengths = np.abs(segments)
    is_straight = np.abs(np.angle(segments * np.roll(segments, 1, axis=1).conj())) < _STRAIGHT
    is_straight |= np.roll(is_straight, -1, axis=1)
    is_joined = (lengths < 0.05 + 0.045 * ranges) | (is_straight & (lengths < _LONGEST_SEGMENT))
    joined = np.where(is_joined, segments, 0)
    short = np.where(lengths < _SHORT_SEGMENT, segments, 0)
    tangents = joined + np.roll(joined, 1, axis=1)
    further = sum(np.roll(short, shift, axis=1) for shift in (-2, -1, 2, 3))
    tangents += np.where(np.abs(tangents) < 2 * _SHORT_SEGMENT, further, 0) * (tangents != 0)

    is_hidden = (np.roll(ranges, 1, axis=1) < ranges) | (np.roll(ranges, -1, axis=1) < ranges)
    is_kept = np.isfinite(ranges) & ((tangents != 0) | ~is_hidden)
    normals = np.where(tangents != 0, 1j * tangents, -outline)[is_kept]
    columns = (np.nonzero(is_kept)[0], deviations[is_kept], _is_loose(outline)[is_kept])
    points = SurfacePoints(outline[is_kept], normals / np.abs(normals), *columns)
    return points.moved(Pose(eye.real, eye.imag)).thinned()


def _is_loose(outline: Array) -> Array:
    """Which readings lie on a narrow thing that stands clear in front of what is on either side."""
    places = outline.ravel()
    ranges = np.abs(places)
    is_joined = np.abs(np.diff(places)) < 0.15 + 0.03 * ranges[1:]
    first = np.flatnonzero(np.append(True, ~is_joined))
    last = np.append(first[1:], len(places)) - 1
    is_hidden = (ranges[first - 1] < ranges[first]) | (np.roll(ranges, -1)[last] < ranges[last])
    is_narrow = np.abs(places[last] - places[first]) < _PERSON_WIDTH
    return np.repeat(is_narrow & ~is_hidden, last - first + 1).reshape(outline.shape)
