"""The metric pose between two snapshots, from the image features that both show."""

from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.geometry.uncertain_pose import UncertainPose, shifted
from pathlift_core.priors.matching import match_indices, relate_rays
from pathlift_core.routes.sensing.snapshot import Snapshot

FEWEST_INLIERS = 8
AGREEING = 4.0  # deviations, within which a fit may correct another estimate
_SAMPLES = 150
_TOLERANCE = 0.012  # rad
_STILL = 0.004  # rad
_BEST_FIT = np.diag([0.04, 0.04, 0.012]) ** 2
_SCENERY = 8.0  # m to features that have no depth, give or take as much


class FeatureFit(NamedTuple):
    pose: UncertainPose
    inliers: int
    is_placed: bool = True  # by depth; or else only the heading is sharp


def fit_features(live: Snapshot, taught: Snapshot) -> FeatureFit | None:
    """The live body frame in the taught one, or None if too few features agree."""
    if taught.depth is None:
        fit = fit_features(taught, live) if live.depth else None
        return fit and fit._replace(pose=fit.pose.inverse())
    # This saves finding the other's features.
    if live.mount is None or len(live.view.rays) < FEWEST_INLIERS:
        return None
    here, there = match_indices(live.view.descriptors, taught.view.descriptors)
    if len(here) < FEWEST_INLIERS:
        return None
    landmarks = taught.landmarks[there]
    # What lies in just the same direction in both may be dirt, or a part of the robot.
    has_moved = np.linalg.norm(live.view.rays[here] - taught.view.rays[there], axis=1) > _STILL
    is_placed = np.isfinite(landmarks[:, 0]) & has_moved
    fit = _resect(landmarks[is_placed], live.view.rays[here[is_placed]], live.mount.position)
    if fit:
        return fit._replace(pose=fit.pose.inverse())
    is_far = has_moved & ~is_placed
    return _orient(taught.view.rays[there[is_far]], live.view.rays[here[is_far]], live.mount)


def _orient(taught: Array, live: Array, mount: Mount) -> FeatureFit | None:
    """From matched rays to what lies beyond the range of depth, as across a hall."""
    relation = relate_rays(taught, live)
    if relation is None:
        return None
    distance = relation.offset * _SCENERY
    x, y = (distance * unit_vector(relation.bearing)).tolist()
    # A step sideways passes for a turn, the more so the longer it is.
    between = UncertainPose.within(Pose(x, y, relation.yaw), 0.3 + distance, relation.offset / 3)
    eye = UncertainPose(Pose(*mount.position[:2].tolist()))
    pose = eye.compose(between).compose(eye.inverse())
    return FeatureFit(
        UncertainPose(pose.mean, pose.covariance + _BEST_FIT), relation.matches, False
    )


def _resect(landmarks: Array, rays: Array, eye: Array) -> FeatureFit | None:
    """The planar motion that puts each landmark on its ray from `eye`, by RANSAC."""
    if len(rays) < FEWEST_INLIERS:
        return None
    guesses = _guesses(landmarks, rays, eye)
    errors = np.linalg.norm(_directions(guesses, landmarks, eye) - rays, axis=-1)
    pose = Pose(*guesses[np.minimum(errors, 3 * _TOLERANCE).sum(axis=1).argmin()])
    nudges = np.vstack([np.zeros(3), 1e-4 * np.eye(3)])
    for tolerance in _TOLERANCE * np.array([3, 2, 1, 1, 1]):
        directions = _directions(np.array(pose) + nudges, landmarks, eye)
        residuals = directions[0] - rays
        is_inlier = np.linalg.norm(residuals, axis=1) < tolerance
        # The detector gives one feature for each orientation of a spot.
        inliers = len(np.unique(rays[is_inlier], axis=0))
        if inliers < FEWEST_INLIERS:
            return None
        jacobian = ((directions[1:] - directions[0])[:, is_inlier] / 1e-4).reshape(3, -1)
        spread = np.linalg.inv(jacobian @ jacobian.T + 1e-9 * np.eye(3))
        pose = shifted(pose, -spread @ jacobian @ residuals[is_inlier].ravel())
    return FeatureFit(UncertainPose(pose, spread * _TOLERANCE**2 + _BEST_FIT), inliers)


def _guesses(landmarks: Array, rays: Array, eye: Array) -> Array:
    """(K, 3) poses from random triples. Ray × point = 0 is linear in (cos, sin, x, y)."""
    x, y, z = landmarks.T
    zero = np.zeros_like(x)
    one = np.ones_like(x)
    terms = np.array(
        [(x, y, zero), (-y, x, zero), (one, zero, zero), (zero, one, zero), (zero, zero, z)]
    ).transpose(2, 0, 1)
    terms[:, 4] -= eye
    rows = np.cross(rays[:, None], terms)
    triples = np.random.default_rng(0).integers(len(rays), size=(_SAMPLES, 3))
    products = (rows @ rows.transpose(0, 2, 1))[triples].sum(axis=1)
    solutions = np.linalg.solve(products[:, :4, :4] + 1e-9 * np.eye(4), -products[:, :4, 4:])
    cos, sin, shift_x, shift_y = solutions[..., 0].T
    return np.column_stack([shift_x, shift_y, np.arctan2(sin, cos)])


def _directions(poses: Array, landmarks: Array, eye: Array) -> Array:
    """(K, N, 3) unit vectors from the eye to the landmarks, once each pose has moved them."""
    places = (landmarks[:, 0] + 1j * landmarks[:, 1]) * np.exp(1j * poses[:, 2:])
    places += poses[:, :1] + 1j * poses[:, 1:2]
    offsets = np.stack(np.broadcast_arrays(places.real, places.imag, landmarks[:, 2]), -1) - eye
    return offsets / np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True), 1e-9)
