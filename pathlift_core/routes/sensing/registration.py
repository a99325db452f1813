"""Fits surface points to a submap."""

import math
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose, difference, shifted
from pathlift_core.routes.sensing.scan import SurfacePoints
from pathlift_core.routes.sensing.submap import PIECE, Submap

_ITERATIONS = 8
_PAIRING_REACH = 0.4  # m, beyond the prior's uncertainty
# Neighbouring readings err together, so no number of them makes a fit surer than this.
_BEST_FIT = np.diag([0.02, 0.02, 0.008]) ** 2
# Deviations beyond which a pair is ignored, as even a faint pull adds up over many frames.
_GATE = 2.0
_FREE = np.diag([0.4, 0.4, 0]) ** 2  # a covariance that leaves the position to the points
_GLANCING = 0.45  # share of a normal along the weakest direction that may be only noise


class Alignment(NamedTuple):
    pose: UncertainPose
    information: Array  # 3x3, what the points alone say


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


def track(live: Submap, submap: Submap, prior: UncertainPose) -> UncertainPose:
    """As `align`, for one frame after another. Furniture that has moved does not drag it along.

    In a corridor, one piece may be all that tells the distance along it. So the points first say
    where they would put the robot. If that is farther than odometry can have erred, and few of
    them say so, that direction is left to odometry.
    """
    points = live.points
    fit = align(points, submap, prior).pose
    free = align(points, submap, UncertainPose(prior.mean, prior.covariance + _FREE)).pose
    shift = difference(free.mean, prior.mean) * (1, 1, 0)
    distance = max(float(np.linalg.norm(shift)), 1e-9)
    direction = shift / distance
    variance = max(float(direction @ prior.covariance @ direction), 0.0)
    if distance < _GATE * math.sqrt(variance + _BEST_FIT[0, 0]) + 0.02:
        return fit
    along = np.outer(direction, direction)
    across = np.eye(3) - along
    held = align(points, submap, UncertainPose(prior.mean, across @ prior.covariance @ across)).pose
    if submap.gain(live, free.mean, held.mean) > PIECE:
        return fit
    return UncertainPose(held.mean, held.covariance + variance * along)


def _normal_equations(
    points: SurfacePoints, submap: Submap, pose: Pose, prior: UncertainPose, slack: Array
) -> tuple[Array, Array]:
    """`slack` is the covariance within which the pose may still be wrong."""
    reach = _PAIRING_REACH + 2 * prior.deviation + 4 * math.sqrt(prior.covariance[2, 2])
    information, gradient = submap.compiled.normal_equations(
        points, complex(pose.x, pose.y), pose.yaw, prior.covariance, slack, reach, _GATE, _GLANCING
    )
    damping = np.linalg.inv(np.eye(3) + information @ _BEST_FIT)
    return damping @ information, damping @ gradient
