"""Where a photo was taken, from landmarks in it. Its lens, height and tilt need not be known."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.geometry.uncertain_pose import UncertainPose

_FEWEST_INLIERS = 8
_FOCALS = np.geomspace(0.35, 2.0, 7)  # image widths: views from 110° to 28°
_FEATURE_NOISE = 0.003  # image widths
_RANGE_NOISE = 0.02  # share of a landmark's range
_GATE = 3.0  # deviations
_INDEPENDENT = 15  # Landmarks share their keyframes' errors, so more than this many add nothing.
_OWN_LENS = 0.01  # deviation of the focal length's logarithm, where that is known
_BARRELS = (1e-3, 0.1)  # deviations of the radial distortion k1: in a rectified photo, a raw one


class Sightings(NamedTuple):
    """Features of the photo, each with a landmark that it may show. One may come several times."""

    pixels: Array  # (N, 2) from the photo's middle, in its widths
    landmarks: Array  # (N, 3), with z up from the floor
    rays: Array  # (N, 3) to each landmark from where its range was measured


class Resection(NamedTuple):
    pose: UncertainPose  # on the floor under the camera, facing as it did
    height: float  # m
    inliers: int  # distinct features
    rest: Sightings  # those that disagree


def resect(seen: Sightings, focal: float | None = None) -> Resection | None:
    """In the landmarks' frame, or None if too few agree. `focal` is in image widths."""
    if _distinct(seen.pixels) < _FEWEST_INLIERS:
        return None
    guesses = [_guess(seen, one) for one in ([focal] if focal else _FOCALS)]
    cameras = [camera for camera in guesses if camera is not None]
    rectified, raw = (
        _likeliest([fit for camera in cameras if (fit := _refined(seen, camera, focal, barrel))])
        for barrel in _BARRELS
    )
    # A free distortion leaves the place vaguer, so it must explain clearly more of the photo.
    if rectified and raw and raw.inliers <= rectified.inliers + math.sqrt(rectified.inliers) / 2:
        return rectified
    return raw or rectified


def _likeliest(found: list[Resection]) -> Resection | None:
    if not found:
        return None
    best = max(found, key=lambda fit: (fit.inliers, -fit.pose.deviation))
    # Other lenses may fit nearly as well from elsewhere, which the best one's curvature hides.
    rivals = [fit for fit in found if fit.inliers >= best.inliers - math.sqrt(best.inliers) / 2]
    gaps = np.array([fit.pose.mean.position - best.pose.mean.position for fit in rivals])
    covariance = best.pose.covariance.copy()
    covariance[:2, :2] += gaps.T @ gaps / len(gaps)
    return best._replace(pose=UncertainPose(best.pose.mean, covariance))


def _guess(seen: Sightings, focal: float) -> Array | None:
    """A camera is its position, rotation vector into the optical frame, log focal, and k1."""
    ransac = cv2.UsacParams()
    ransac.threshold = _GATE
    lens = np.diag([focal / _FEATURE_NOISE, focal / _FEATURE_NOISE, 1])
    is_found, _, turn, shift, _ = cv2.solvePnPRansac(
        seen.landmarks, seen.pixels / _FEATURE_NOISE, lens, np.zeros(4), params=ransac
    )
    if not (is_found and np.isfinite([turn, shift]).all()):
        return None
    position = -Rotation.from_rotvec(turn.ravel()).inv().apply(shift.ravel())
    return np.array([*position, *turn.ravel(), math.log(focal), 0.0])


def _refined(
    seen: Sightings, camera: Array, focal: float | None, barrel: float
) -> Resection | None:
    """Least squares on the sightings that agree, each weighted by its own noise."""
    lens = (math.log(focal), _OWN_LENS) if focal else (np.log(_FOCALS).mean(), 1.0)

    def residuals(camera: Array, weights: Array) -> Array:
        errors = np.einsum("nij,nj->ni", weights, _pixels(camera, seen.landmarks) - seen.pixels)
        return np.append(errors, [(camera[6] - lens[0]) / lens[1], camera[7] / barrel])

    for gate in (2 * _GATE, _GATE, _GATE):
        weights = _weights(camera, seen)
        agrees = np.linalg.norm(residuals(camera, weights)[:-2].reshape(-1, 2), axis=1) < gate
        inliers = _distinct(seen.pixels[agrees])
        if inliers < _FEWEST_INLIERS:
            return None
        weights *= agrees[:, None, None]
        fit = least_squares(residuals, camera, args=(weights,), loss="soft_l1", max_nfev=15)
        camera = fit.x
    repeats = agrees.sum() / min(inliers, _INDEPENDENT)
    spread = repeats * np.linalg.inv(fit.jac.T @ fit.jac + 1e-9 * np.eye(len(camera)))
    right, down, ahead = Rotation.from_rotvec(camera[3:6]).as_matrix()
    if camera[2] < 0 or abs(right[2]) > -down[2]:  # under the floor, or not upright
        return None
    covariance = np.diag([0, 0, np.trace(spread[3:6, 3:6])])
    covariance[:2, :2] = spread[:2, :2]
    pose = Pose(float(camera[0]), float(camera[1]), bearing_of(ahead))
    rest = Sightings(*(column[~agrees] for column in seen))
    return Resection(UncertainPose(pose, covariance), float(camera[2]), inliers, rest)


def _weights(camera: Array, seen: Sightings) -> Array:
    """(N, 2, 2), which turn errors into deviations. A wrong range shows only from the side."""
    farther = seen.landmarks + _RANGE_NOISE * seen.rays
    slide = _pixels(camera, farther) - _pixels(camera, seen.landmarks)
    slide = slide.clip(-_GATE * _FEATURE_NOISE, _GATE * _FEATURE_NOISE)
    covariances = _FEATURE_NOISE**2 * np.eye(2) + slide[:, :, None] * slide[:, None]
    return np.linalg.inv(np.linalg.cholesky(covariances))


def _pixels(camera: Array, points: Array) -> Array:
    """What lies behind the camera lands far outside the image, so distortion must not fold back."""
    optical = (points - camera[:3]) @ cv2.Rodrigues(camera[3:6])[0].T
    flat = optical[:, :2] / np.maximum(optical[:, 2:], 1e-3)
    squared = np.square(flat).sum(axis=1, keepdims=True)
    return np.exp(min(camera[6], 5)) * flat * (1 + squared) ** camera[7].clip(-0.45, 0.45)


def _distinct(pixels: Array) -> int:
    return len(np.unique(pixels, axis=0))
