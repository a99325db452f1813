"""Fits scans to a submap, and judges the fit."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.geometry.uncertain_pose import UncertainPose, difference, shifted
from pathlift_core.routes.sensing.band_scan import PAINT, SurfacePoints
from pathlift_core.routes.sensing.submap import CELL, Submap, cells_of

# What a fit by shape alone must reach:
FEWEST_MATCHED = 50
MOST_CONFLICT = 0.1
_LEAST_OVERLAP = 0.15
# And what convinces: so many points, or fewer that are much of the view, with little conflict.
_MANY_MATCHED = 250
_WIDE_OVERLAP = 0.45
_LITTLE_CONFLICT = 0.045
_ITERATIONS = 8
_PAIRING_REACH = 0.4  # m, beyond the prior's uncertainty
# Neighbouring readings err together, so no number of them makes a fit surer than this.
_BEST_FIT = np.diag([0.02, 0.02, 0.008]) ** 2
# Deviations beyond which a pair is ignored, as even a faint pull adds up over many frames.
_GATE = 2.0
_FREE = np.diag([0.4, 0.4, 0]) ** 2  # a covariance that leaves the position to the points
_LIKELY = 2.0  # deviations by which odometry may have erred
_LEAST_SHIFT = 0.05  # m, beyond those
_PIECE_POINTS = 40  # that one piece of furniture shows in a frame, at most
_GLANCING = 0.45  # share of a normal along the weakest direction that may be only noise
_MATCH_REACH = 0.35  # m
_MATCH_TOLERANCE = 0.07  # m along the normal, beyond the points' deviations
_BOX_POINTS = 40  # that one or two things put down on the route add
_SEARCH_POINTS = 120
_SEARCH_YAWS = np.linspace(-math.pi, math.pi, 72, endpoint=False)
_NEAR_YAWS = _SEARCH_YAWS[np.abs(_SEARCH_YAWS) < 0.65]
_SEARCH_STRIDE = 2  # cells
_SEARCH_STEPS = 7  # strides to each side
_SEARCH_BLUR = 0.2  # m


class Alignment(NamedTuple):
    pose: UncertainPose
    information: Array  # 3x3, what the points alone say


class Agreement(NamedTuple):
    """Counts of surface points, each about 0.1 m of one band."""

    total: int  # in the live submap
    matched: int  # of those, the ones that the map has too
    added: int  # of those, the ones in the map's empty space
    missing: int  # the map's that the live scans saw through

    @property
    def overlap(self) -> float:
        """The share of the live points that the map has too."""
        return self.matched / max(self.total, 1)

    @property
    def conflict(self) -> float:
        """The share of the evidence that speaks against the fit.

        Things are put down more often than walls go, so an added point counts half.
        """
        against = self.missing + self.added / 2
        return against / max(against + self.matched, 1)

    @property
    def score(self) -> float:
        """Roughly the logarithm of the odds for the fit. Walls match in many wrong places too."""
        return 0.015 * min(self.matched, 500) - 0.3 * self.missing - 0.15 * self.added

    @property
    def repeated_score(self) -> float:
        """The same, for a view that is scored again and again.

        Summed, a box or a better mapped wall would otherwise decide between two like places.
        """
        return self.without_boxes()._replace(matched=min(self.matched, 250)).score

    @property
    def is_plausible(self) -> bool:
        is_shown = self.matched >= FEWEST_MATCHED and self.overlap >= _LEAST_OVERLAP
        return is_shown and self.conflict < MOST_CONFLICT

    @property
    def is_unopposed(self) -> bool:
        return self.without_boxes().conflict < MOST_CONFLICT

    @property
    def is_convincing(self) -> bool:
        is_shown = self.matched >= 2 * FEWEST_MATCHED and self.overlap >= _WIDE_OVERLAP
        is_shown |= self.matched >= _MANY_MATCHED
        return is_shown and self.conflict < _LITTLE_CONFLICT

    def without_boxes(self) -> "Agreement":
        return self._replace(added=max(self.added - _BOX_POINTS, 0))


def align(points: SurfacePoints, submap: Submap, prior: UncertainPose) -> Alignment:
    """An iterated Kalman update, point to line. `prior` is the points' frame in the submap's."""
    prior_information = np.linalg.inv(prior.covariance + 1e-8 * np.eye(3))
    pose = prior.mean
    for iteration in range(_ITERATIONS):
        slack = prior.covariance * 0.3**iteration
        information, gradient = _normal_equations(points, submap, pose, prior, slack)
        gradient += prior_information @ difference(pose, prior.mean)
        step = -np.linalg.solve(information + prior_information, gradient)
        pose = shifted(pose, step)
        if np.abs(step).max() < 0.003 and slack.diagonal().max() < 0.03**2:
            break
    covariance = np.linalg.inv(information + prior_information)
    return Alignment(UncertainPose(pose, covariance), information)


def track(points: SurfacePoints, submap: Submap, prior: UncertainPose) -> UncertainPose:
    """As `align`, for one frame after another. Furniture that has moved does not drag it along.

    In a corridor, one piece may be all that tells the distance along it. So the points first say
    where they would put the robot. If that is farther than odometry can have erred, and few of
    them say so, that direction is left to odometry.
    """
    fit = align(points, submap, prior).pose
    free = align(points, submap, UncertainPose(prior.mean, prior.covariance + _FREE)).pose
    shift = difference(free.mean, prior.mean) * (1, 1, 0)
    distance = max(float(np.linalg.norm(shift)), 1e-9)
    direction = shift / distance
    variance = max(float(direction @ prior.covariance @ direction), 0.0)
    if distance < _LIKELY * math.sqrt(variance) + _LEAST_SHIFT:
        return fit
    along = np.outer(direction, direction)
    across = np.eye(3) - along
    held = align(points, submap, UncertainPose(prior.mean, across @ prior.covariance @ across)).pose
    gain = is_matched(points.moved(free.mean), submap).sum()
    gain -= is_matched(points.moved(held.mean), submap).sum()
    if gain > _PIECE_POINTS:
        return fit
    return UncertainPose(held.mean, held.covariance + variance * along)


def _normal_equations(
    points: SurfacePoints, submap: Submap, pose: Pose, prior: UncertainPose, slack: Array
) -> tuple[Array, Array]:
    """`slack` is the covariance within which the pose may still be wrong."""
    reach = _PAIRING_REACH + 2 * prior.deviation + 4 * math.sqrt(prior.covariance[2, 2])
    information, gradient = submap.index.normal_equations(
        points, complex(pose.x, pose.y), pose.yaw, prior.covariance, slack, reach, _GATE, _GLANCING
    )
    damping = np.linalg.inv(np.eye(3) + information @ _BEST_FIT)
    return damping @ information, damping @ gradient


def is_matched(points: SurfacePoints, submap: Submap) -> Array:
    """Which points, given in the submap's frame, lie on its surfaces."""
    return submap.index.is_matched(points, _MATCH_REACH, _MATCH_TOLERANCE)


def compare(live: Submap, submap: Submap, pose: Pose) -> Agreement:
    """`pose` is the live submap's frame in the other's."""
    points = live.points.moved(pose)
    return Agreement(
        total=len(live),
        matched=int(is_matched(points, submap).sum()),
        added=int(submap.is_empty_at(points).sum()),
        missing=int(live.is_empty_at(submap.points.moved(pose.inverse())).sum()),
    )


def search(
    live: Submap, submap: Submap, count: int, heading: float | None = None
) -> list[tuple[float, UncertainPose]]:
    """The best poses of `live` within 1.4 m of the submap's origin, with scores.

    At any heading, or near a given one. At a crossing, the two corridors would fit best end to end.
    """
    yaws = _SEARCH_YAWS if heading is None else heading + _NEAR_YAWS
    points = live.points.select(live.points.bands != PAINT)
    points = points.select(slice(None, None, len(points.places) // _SEARCH_POINTS + 1))
    coarse = (slice(None), *[slice(None, None, _SEARCH_STRIDE)] * 2)
    nearness = np.exp(-0.5 * (submap.distances[coarse].astype(np.float32) / _SEARCH_BLUR) ** 2)
    rewards = (100 * nearness - 100 * submap.empty[coarse] * (1 - nearness)).astype(np.int16)
    rewards = np.pad(rewards, ((0, 0), *[(_SEARCH_STEPS, _SEARCH_STEPS)] * 2))
    windows = sliding_window_view(rewards, (2 * _SEARCH_STEPS + 1,) * 2, axis=(1, 2))
    cells = cells_of(np.exp(1j * yaws)[:, None] * points.places) // _SEARCH_STRIDE
    scores = windows[points.bands, cells[..., 1], cells[..., 0]].sum(axis=1, dtype=np.int16)

    found = []
    for _ in range(count):
        turn, row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
        x, y = (np.array([column, row]) - _SEARCH_STEPS) * _SEARCH_STRIDE * CELL
        pose = UncertainPose.within(Pose(x, y, wrap_angle(yaws[turn])), 0.2, 0.06)
        found.append((float(scores[turn, row, column]), pose))
        like_yaws = np.arange(turn - 3, turn + 4) % len(yaws)
        scores[like_yaws, max(row - 4, 0) : row + 5, max(column - 4, 0) : column + 5] = -20_000
    return found
