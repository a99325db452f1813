"""Moves the body along a path, and finds how far it gets."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_complex
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.paths import arc_lengths, points_at, resample
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.constants import Manoeuvre, Moving


@dataclass(frozen=True, eq=False)
class SweptPath:
    polyline: Array
    poses: Array  # (N, 3) at each check
    along: Array  # (N,) m along the polyline
    spare: Array  # (N,) m of gap beyond what is required, to obstacles
    spare_seen: Array  # (N,) the same, to what was never seen

    @property
    def length(self) -> float:
        return float(self.along[-1])

    @cached_property
    def clear_length(self) -> float:
        return self._until(self.spare < 0)

    @cached_property
    def safe_length(self) -> float:
        """Both clear and seen."""
        return self._until((self.spare < 0) | (self.spare_seen < 0))

    @cached_property
    def bends(self) -> Array:
        """(N,) rad by which the heading changes within the next stretch."""
        yaws = np.unwrap(self.poses[:, 2])
        return np.asarray(np.abs(np.interp(self.along + Moving.BEND, self.along, yaws) - yaws))

    @property
    def has_tight_turn(self) -> bool:
        gap, angle = Manoeuvre.TIGHT
        is_tight = (np.minimum(self.spare, self.spare_seen) < gap) & (self.bends > angle)
        return bool((is_tight | (self.spare < 0))[self.along < Manoeuvre.NEAR].any())

    def first_unseen(self, local_map: LocalMap) -> Array | None:
        """The unseen spot that ends the safe part, if one does."""
        if self.safe_length >= self.clear_length:
            return None
        places = local_map.unseen.places
        stopped_at = self.poses[(self.spare_seen < 0).argmax(), :2]
        return places[lengths(places - stopped_at).argmin()]

    def safe_part(self) -> tuple[Array, Array]:
        """That much of the polyline, and the least spare gap near each of its points."""
        length = self.safe_length
        vertices = arc_lengths(self.polyline)
        polyline = self.polyline
        if length < self.length:
            vertices = np.append(vertices[vertices < length], length)
            polyline = points_at(polyline, vertices)
        window = np.ones(
            (1, 2 * int((vertices[1:] - vertices[:-1]).max() / Moving.CHECK_STEP) + 1), np.uint8
        )
        spare = cv2.erode(np.minimum(self.spare, self.spare_seen)[None], window)[0]
        return polyline, np.interp(vertices, self.along, spare).clip(min=0)

    def _until(self, fails: Array) -> float:
        return float(self.along[max(int(fails.argmax()) - 1, 0)]) if fails.any() else self.length


def sweep(
    polyline: Array, local_map: LocalMap, footprint: Footprint, margin: float, is_reverse: bool
) -> SweptPath:
    """The robot first turns on the spot to face along the polyline, and turns at its corners."""
    places = to_complex(resample(polyline, Moving.CHECK_STEP))
    length = arc_lengths(polyline)[-1]
    along = np.arange(len(places)) * (length / (len(places) - 1))
    yaws = np.empty(len(places))  # with which the robot arrives at each
    yaws[0] = local_map.pose.yaw
    yaws[1:] = np.angle(places[1:] - places[:-1]) + np.pi * is_reverse
    if footprint.swing:
        places, yaws, along = _with_turns(places, np.unwrap(yaws), along, footprint.swing)
    poses = np.array([places.real, places.imag, yaws]).T
    return SweptPath(
        polyline, poses, along, *spare_gaps(poses, along, local_map, footprint, margin)
    )


def _with_turns(places: Array, yaws: Array, along: Array, swing: float) -> list[Array]:
    """With checks during each turn too, as a polygon's corners then move."""
    places = places.repeat(2)[:-1]
    yaws = yaws.repeat(2)[1:]
    along = along.repeat(2)[:-1]
    moved = along + swing * np.abs(np.diff(yaws, prepend=yaws[0])).cumsum()
    checks = np.linspace(0, moved[-1], int(moved[-1] / Moving.CHECK_STEP) + 2)
    return [np.interp(checks, moved, values) for values in (places, yaws, along)]


def spare_gaps(
    poses: Array, along: Array, local_map: LocalMap, footprint: Footprint, margin: float
) -> tuple[Array, Array]:
    """To obstacles and to the unseen, for (N, 3) poses that start with the robot's own."""
    obstacles = local_map.obstacles.gaps(footprint, poses)
    unseen = local_map.unseen.gaps(footprint, poses)
    return (
        obstacles - required_gap(obstacles[0], along, margin),
        unseen - required_gap(unseen[0], along, 0.0),
    )


def required_gap(present: float, distances: Array, margin: float) -> Array:
    return np.minimum(margin, present - 0.002 + Moving.ESCAPE * distances)
