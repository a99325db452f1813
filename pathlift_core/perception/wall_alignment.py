"""Takes the wheels' errors out from between two planar scans. Places are x + iy.

Real odometry lags and slips by degrees in a turn, which would set all the furniture moving.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array, to_complex, to_points
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Memory, Tracking


class Walls(NamedTuple):
    """The returns from surfaces that are wider than any person. Body frame."""

    places: Array
    normals: Array

    @classmethod
    def of(cls, returns: Array, eye: Array) -> "Walls":
        places = to_complex(returns[:, :2])
        places = places[np.argsort(np.angle(places - complex(*eye[:2])))]
        starts = np.flatnonzero(np.abs(np.diff(places, prepend=np.inf)) > Memory.HIDDEN)
        counts = np.diff(starts, append=len(places))
        first, last = starts.repeat(counts), (starts + counts - 1).repeat(counts)
        beams = np.arange(len(places))
        along = places[np.minimum(beams + 2, last)] - places[np.maximum(beams - 2, first)]
        is_wall = (np.abs(places[last] - places[first]) > Tracking.WIDEST) | (
            last - first > beams.size / 2
        )
        is_wall &= along != 0
        return cls(places[is_wall], 1j * along[is_wall] / np.abs(along[is_wall]))

    def step_from(self, earlier: "Walls", guess: Pose) -> Pose | None:
        """This body's pose in the earlier one's frame. What no wall shows stays as guessed.

        None if most of the near walls do not fit: then the guess was too far off.
        """
        if min(len(self.places), len(earlier.places)) < Tracking.FEWEST_POINTS[1]:
            return guess
        tree = KDTree(to_points(earlier.places))
        step = np.array(guess)
        for tolerance in np.geomspace(Memory.HIDDEN, Memory.OBSTACLE_CELL, 5):
            turned = self.places * np.exp(1j * step[2])
            places = turned + complex(step[0], step[1])
            gaps, nearest = tree.query(to_points(places))
            normals = earlier.normals[nearest]
            misses = ((places - earlier.places[nearest]) * normals.conj()).real
            weights = (gaps < Memory.HIDDEN + tolerance) / (1 + (misses / tolerance) ** 2) ** 2
            slopes = np.array([normals.real, normals.imag, (1j * turned * normals.conj()).real])
            # The guess counts for as much as a few returns.
            inertia = Tracking.FEWEST_POINTS[0]
            pull = (slopes * weights) @ misses + inertia * (step - guess)
            step -= np.linalg.solve((slopes * weights) @ slopes.T + inertia * np.eye(3), pull)
        is_near = np.abs(self.places) < Tracking.RANGE[0]
        is_off = (gaps > Memory.HIDDEN) | (np.abs(misses) > Tracking.CELL)
        most = max(np.count_nonzero(is_near) / 2, Tracking.FEWEST_POINTS[1])
        return None if np.count_nonzero(is_off & is_near) > most else Pose(*step.tolist())
