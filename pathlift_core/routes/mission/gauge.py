"""Measures the robot's pose against one taught view, more finely than the localiser needs to."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_complex, to_points
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose, difference, shifted
from pathlift_core.routes.sensing.outline import surface_points
from pathlift_core.routes.sensing.scan import BINS, PAINT, PLANE, Scan, SurfacePoints
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

_BANDS = np.array([0.05, 0.2, 0.45, 0.9, 1.6])  # m above the floor
_FLOOR_SLACK = 0.02  # m of height for each metre of range
_BIN = math.tau / BINS  # rad
_RANGE = 6.0  # m
_NEAR = 2.0  # m within which a view tells what stands beside the robot
_ONE_SURFACE = (0.04, 0.05)  # m, and a share of the range
# Deviations of calibrated wheels: along, across and in heading; for each metre and each radian.
_ROLLING = np.array([[0.015, 0.006, 0.015], [0.004, 0.004, 0.02]])
LOOSE = UncertainPose.within(Pose(), 0.04, 0.03)  # how far off a fit may begin
# Metres to a partner, deviations of an error, and the share of a normal that may be noise
_PAIRING = (0.2, 2.5, 0.3)
_IMPLAUSIBLE = 12.0  # a squared Mahalanobis distance that is exceeded once in a hundred times
LEAST_SHARE = 0.3  # of a view that must fit


class Fit(NamedTuple):
    pose: UncertainPose
    share: float  # of the view that fits; NaN if either shows nothing


def rolled(step: Pose) -> UncertainPose:
    """A step of odometry. Its errors are steady, so they grow with its length."""
    deviations = np.array([step.distance, abs(step.yaw)]) @ _ROLLING
    return UncertainPose(step, np.diag(deviations**2))


class Marks:
    """What one view shows: its surfaces, and where they end against something farther off."""

    def __init__(self, view: Snapshot) -> None:
        self._view = view

    @cached_property
    def things(self) -> Array:
        """(N, 2) readings nearby that are not of the floor."""
        planar = self._view.planar
        places = to_points(self._outline.ravel() + self._eye)
        places = np.vstack([places, planar.points()[:, :2]]) if planar else places
        return np.asarray(places[lengths(places) < _NEAR])

    @property
    def is_blank(self) -> bool:
        return len(self._submap.points.places) < 3

    def fit(self, other: "Marks", prior: UncertainPose) -> Fit:
        """`prior` is the other view's body frame in this one's. A view may overrule it."""
        if self.is_blank or other.is_blank:
            return Fit(prior, math.nan)
        points = other._submap.points
        loose = prior.covariance + LOOSE.covariance
        pose = prior.mean
        for round_ in range(7):
            information, gradient = self._submap.compiled.normal_equations(
                points, complex(pose.x, pose.y), pose.yaw, loose, loose * 0.3**round_, *_PAIRING
            )
            pull = np.linalg.solve(loose, difference(pose, prior.mean))
            step = -np.linalg.solve(information + np.linalg.inv(loose), gradient + pull)
            pose = shifted(pose, step)
        matched = self._submap.compiled.closeness(other._submap.compiled, pose)[1]
        whole = max(min(one._whole for one in (self, other)), 1e-9)
        if matched < LEAST_SHARE * whole:
            return Fit(UncertainPose(prior.mean, loose), matched / whole)

        # Where the view and the prior cannot both be right, the view wins, but leaves a doubt.
        surprise = difference(pose, prior.mean)
        covariance = prior.covariance
        weighed = np.linalg.solve(np.eye(3) + information @ covariance, information @ surprise)
        doubt = np.outer(surprise, surprise) * (surprise @ weighed > _IMPLAUSIBLE)
        covariance = covariance + doubt
        covariance = covariance @ np.linalg.inv(np.eye(3) + information @ covariance)
        offset = covariance @ (information @ (surprise - step) - gradient)
        fitted = UncertainPose(shifted(prior.mean, offset), covariance + doubt / 4)
        return Fit(fitted, matched / whole)

    @cached_property
    def _whole(self) -> float:
        return float(self._submap.compiled.closeness(self._submap.compiled, Pose())[1])

    @cached_property
    def _submap(self) -> Submap:
        ranges = np.abs(self._outline)
        parts = [surface_points(self._outline, 0.004 + 0.004 * ranges, self._eye), self._edges()]
        if self._view.planar and (scan := self._view.scan):
            parts.append(scan.points.select(scan.points.bands == PLANE))
        points = SurfacePoints.join(parts)
        return Submap.of(Scan.of(points, slice(0), 0j, 0.0, np.zeros((0, BINS))))

    @property
    def _eye(self) -> complex:
        depth = self._view.depth
        return complex(depth.mount.x, depth.mount.y) if depth else 0j

    @cached_property
    def _readings(self) -> tuple[Array, Array]:
        """The camera's, row by row: their places as seen from it, and their heights."""
        points = self._view.depth.points() if self._view.depth else np.empty((0, 3))
        return to_complex(points[:, :2]) - self._eye, points[:, 2]

    @cached_property
    def _outline(self) -> Array:
        """(PLANE, BINS) from the camera: the main surface's mean in each band and direction."""
        outline = np.full(PLANE * BINS, np.nan, complex)
        offsets, heights = self._readings
        ranges = np.abs(offsets)
        bands = np.searchsorted(_BANDS, heights) - 1
        is_kept = (heights > _BANDS[0] + _FLOOR_SLACK * ranges) & (bands < PLANE)
        is_kept &= ranges < _RANGE
        bins = (np.angle(offsets) / _BIN + BINS / 2).astype(int) % BINS
        cells, offsets, ranges = (one[is_kept] for one in (bands * BINS + bins, offsets, ranges))
        order = np.argsort(cells * _RANGE + ranges)
        cells, offsets, ranges = cells[order], offsets[order], ranges[order]
        found, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
        middles = np.repeat(ranges[firsts + counts // 2], counts)
        is_on = np.abs(ranges - middles) < _ONE_SURFACE[0] / 2 + _ONE_SURFACE[1] * middles
        outline[found] = np.add.reduceat(offsets * is_on, firsts) / np.add.reduceat(is_on, firsts)
        return outline.reshape(PLANE, BINS)

    def _edges(self) -> SurfacePoints:
        """Head on, only a thing's upright edges tell how far to the side the camera is.

        They are points whose normals run across the view, as edges in paint are.
        """
        offsets, heights = self._readings
        ranges = np.abs(offsets)
        steps, turns = np.diff(ranges), np.angle(offsets[1:] * offsets[:-1].conj())
        nearer = np.arange(len(steps)) + (steps < 0)
        beside = np.minimum(*(np.abs(np.roll(steps, shift)) for shift in (1, -1)))
        is_edge = np.abs(steps) > _ONE_SURFACE[0] + _ONE_SURFACE[1] * ranges[nearer] + 2 * beside
        is_edge &= (np.abs(turns) < 2 * _BIN) & (heights[nearer] > _BANDS[0])
        nearer, turns = nearer[is_edge], turns[is_edge]
        places = offsets[nearer] * np.exp(0.5j * turns * np.sign(steps[is_edge]))
        sides = np.sign(turns * steps[is_edge])  # 1 where what lies behind is on the left
        cells = np.rint(np.angle(places) / _BIN) + BINS * np.rint(10 * np.log(np.abs(places)))
        order = np.lexsort([heights[nearer], cells, sides])
        _, firsts, counts = np.unique((cells + 1e6 * sides)[order], True, False, True)
        is_upright = heights[nearer[order[firsts + counts - 1]]] - heights[nearer[order[firsts]]]
        is_upright = is_upright > _ONE_SURFACE[0] + _ONE_SURFACE[1] * ranges[nearer[order[firsts]]]
        means = (np.add.reduceat(places[order], firsts) / counts)[is_upright]
        return SurfacePoints(
            places=self._eye + means,
            normals=1j * means / np.abs(means) * sides[order[firsts]][is_upright],
            bands=np.full(len(means), PAINT),
            deviations=0.002 + 0.3 * _BIN * np.abs(means),
            is_loose=np.zeros(len(means), bool),
        )
