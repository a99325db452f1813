"""Finds the place on a map that a goal image shows, whatever camera took it."""

from typing import NamedTuple

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, check_rgb
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.matching import find_features, match_indices
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.feature_pose import fit_features
from pathlift_core.routes.sensing.snapshot import Snapshot, brightened, shrunk

_SHORTLIST = 60
_THUMBNAIL = (64, 40)  # px
_SAME_IMAGE = 1.5  # grey levels of difference that compression leaves in a thumbnail
_FEWEST_INLIERS = 15
_TOLERANCES = (0.7, 3.0)  # px: for the very view that was taught, and for one from near it
_SAME_PLACE = 3.0  # m along edges
_RIVAL_SHARE = 0.75
_LONGEST_OFFSET = 0.6  # m
_ZOOMS = (0.45, 2.2)  # beyond these, it shows the keyframe's scenery but from another place


class Target(NamedTuple):
    keyframe: int
    offset: Pose = Pose()  # in that keyframe's body frame


def find_image(route: RouteMap, image: Array) -> Target:
    """Raises ValueError if the image shows no place on the map, or more than one."""
    check_rgb(image)
    image = shrunk(image)
    alike = route.index.most_alike(image, range(len(route)), _SHORTLIST)
    taught = {number: route.keyframes[number].image() for number in alike}
    differences = {number: _difference(image, other) for number, other in taught.items()}
    least = min(differences.values())
    if least < _SAME_IMAGE:
        copies = [number for number in alike if differences[number] < 1.3 * least + 0.05]
        return Target(_one_place(route, sorted(copies, key=differences.__getitem__)))

    goal = find_features(brightened(image))
    if len(goal[0]) < _FEWEST_INLIERS:
        raise ValueError("the goal image has too little texture to be recognised")
    counts = {n: _inliers(goal, find_features(brightened(taught[n]))) for n in alike}
    ranked = sorted(
        (n for n in alike if counts[n][1] >= _FEWEST_INLIERS), key=lambda n: -sum(counts[n])
    )
    if not ranked:
        raise ValueError("the goal image shows no place on the map")
    rivals = [n for n in ranked if sum(counts[n]) >= _RIVAL_SHARE * sum(counts[ranked[0]])]
    keyframe = _one_place(route, rivals)
    return Target(keyframe, _offset(route, keyframe, image, max(counts[keyframe])))


def _difference(image: Array, other: Array) -> float:
    first, second = (
        cv2.resize(i, _THUMBNAIL, interpolation=cv2.INTER_AREA) for i in (image, other)
    )
    return float(np.sqrt(np.mean(np.square(first.astype(float) - second).mean(axis=2))))


def _one_place(route: RouteMap, ranked: list[int]) -> int:
    near = route.graph.distances(ranked[0], _SAME_PLACE)
    for other in ranked:
        if other not in near:
            raise ValueError(
                "the goal image fits more than one place on the map:"
                f" keyframes {ranked[0]} and {other}"
            )
    return ranked[0]


def _inliers(goal: tuple[Array, Array], taught: tuple[Array, Array]) -> tuple[int, int]:
    """How many features one homography explains, at each tolerance.

    From one spot, any two cameras' images differ by a homography. From another, near and far
    things move apart, and fewer fit.
    """
    ours, theirs = match_indices(goal[1], taught[1])
    pairs = np.unique(np.hstack([goal[0][ours], taught[0][theirs]]), axis=0)
    if len(pairs) < _FEWEST_INLIERS:
        return 0, 0
    counts = []
    for tolerance in _TOLERANCES:
        inliers = cv2.findHomography(pairs[:, :2], pairs[:, 2:], cv2.RANSAC, tolerance)[1]
        agreeing = pairs[inliers.ravel() > 0] if inliers is not None else pairs[:0]
        counts.append(len(agreeing))
    if len(agreeing) < _FEWEST_INLIERS:
        return 0, 0
    zoom = np.sqrt(agreeing[:, :2].var(axis=0).sum() / max(agreeing[:, 2:].var(axis=0).sum(), 1))
    return (counts[0], counts[1]) if _ZOOMS[0] < zoom < _ZOOMS[1] else (0, 0)


def _offset(route: RouteMap, keyframe: int, image: Array, inliers: int) -> Pose:
    """Where it was taken, if it fits best as an image by the map's own camera."""
    taught = route.snapshot(keyframe)
    if taught is None or taught.image.shape != image.shape:
        return Pose()
    fit = fit_features(Snapshot(image, taught.camera, taught.mount), taught)
    is_own = fit and fit.inliers > inliers / 2 and fit.pose.mean.distance < _LONGEST_OFFSET
    return fit.pose.mean if fit and is_own else Pose()
