"""Moves the body along a path, and finds how far it gets."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d

from pathlift_core.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.paths import arc_lengths, points_at, resample
from pathlift_core.safety.surroundings import Surroundings

STEP = 0.025  # m that any part of the body moves between two checks
_ESCAPE = 0.15  # m of gap to be won in each metre, by a robot that starts inside its margin


@dataclass(frozen=True, eq=False)
class Sweep:
    polyline: Array
    poses: Array  # (N, 3) at each check
    along: Array  # (N,) m along the polyline
    spare: Array  # (N,) m of gap beyond what is required, to obstacles
    spare_seen: Array  # (N,) the same, to what was never seen

    @property
    def length(self) -> float:
        return float(self.along[-1])

    @property
    def clear_length(self) -> float:
        return self._until(self.spare < 0)

    @property
    def safe_length(self) -> float:
        """Both clear and seen."""
        return self._until((self.spare < 0) | (self.spare_seen < 0))

    def first_unseen(self, around: Surroundings) -> Array | None:
        """The unseen spot that ends the safe part, if one does."""
        if self.safe_length >= self.clear_length:
            return None
        places, stopped_at = around.unseen.places, self.poses[(self.spare_seen < 0).argmax(), :2]
        return places[np.square(places - stopped_at).sum(axis=1).argmin()]

    def safe_part(self) -> tuple[Array, Array]:
        """That much of the polyline, and the least spare gap near each of its points."""
        length, vertices = self.safe_length, arc_lengths(self.polyline)
        polyline = self.polyline
        if length < self.length:
            vertices = np.append(vertices[vertices < length], length)
            polyline = points_at(polyline, vertices)
        window = 2 * int(np.diff(vertices).max() / STEP) + 1
        spare = minimum_filter1d(np.minimum(self.spare, self.spare_seen), window)
        return polyline, np.interp(vertices, self.along, spare).clip(min=0)

    def _until(self, fails: Array) -> float:
        return float(self.along[max(int(fails.argmax()) - 1, 0)]) if fails.any() else self.length


def sweep(polyline: Array, around: Surroundings, footprint: Footprint, margin: float) -> Sweep:
    """The robot first turns on the spot to face along the polyline, and turns at its corners."""
    points = resample(polyline, STEP)
    steps = np.diff(points, axis=0)
    yaws = np.unwrap(np.append(around.pose.yaw, np.arctan2(steps[:, 1], steps[:, 0])))
    along = np.linspace(0, arc_lengths(polyline)[-1], len(points))
    # Each point twice: on arrival, and on departure.
    states = np.column_stack([points, yaws, along]).repeat(2, axis=0)[:-1]
    states[1::2, 2] = yaws[1:]
    moved = states[:, 3] + footprint.swing * np.abs(np.diff(states[:, 2], prepend=yaws[0])).cumsum()
    checks = np.linspace(0, moved[-1], int(moved[-1] / STEP) + 2)
    states = np.column_stack([np.interp(checks, moved, column) for column in states.T])
    return Sweep(
        polyline,
        states[:, :3],
        states[:, 3],
        *spare_gaps(states[:, :3], states[:, 3], around, footprint, margin),
    )


def spare_gaps(
    poses: Array, along: Array, around: Surroundings, footprint: Footprint, margin: float
) -> tuple[Array, Array]:
    """To obstacles and to the unseen, for (N, 3) poses that start with the robot's own."""
    obstacles, unseen = (
        around.obstacles.gaps(footprint, poses),
        around.unseen.gaps(footprint, poses),
    )
    return (
        obstacles - required_gap(obstacles[0], along, margin),
        unseen - required_gap(unseen[0], along, 0.0),
    )


def required_gap(present: float, distances: Array, margin: float) -> Array:
    return np.minimum(margin, present - 0.002 + _ESCAPE * distances)
