"""Finds the place on a map that a goal image shows, whatever camera took it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, check_rgb
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.priors.matching import WORKING_WIDTH, find_features, match_indices
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.resection import Resection, Sightings, resect
from pathlift_core.routes.sensing.snapshot import brightened, shrunk

Features = tuple[Array, Array]  # as from `find_features`
_SHORTLIST = 60
_THUMBNAIL = (64, 40)  # px
_SAME_IMAGE = 1.5  # grey levels of difference that compression leaves in a thumbnail
_TOLERANCES = (0.7, 3.0)  # px: for the very view that was taught, and for one from near it
_ZOOMS = (0.45, 2.2)  # beyond these, it shows the keyframe's scenery but from another place
_FEWEST_INLIERS = 15
_SAME_PLACE = 3.0  # m along edges
_PLACES_TRIED = 6
_RIVAL_SHARE = 0.75
_VAGUEST = 0.17  # m of deviation; three of them stay within the half metre of an arrival
_LONGEST_OFFSET = 1.0  # m from a keyframe
_NOWHERE = "the goal image shows no place on the map"


class Target(NamedTuple):
    keyframe: int
    offset: Pose = Pose()  # in that keyframe's body frame


def find_image(route: RouteMap, image: Array) -> Target:
    """Where the image was taken. Raises ValueError, with the cause, if that is in doubt."""
    check_rgb(image)
    small = shrunk(image)
    alike = route.index.most_alike(small, range(len(route)), _SHORTLIST)
    if not alike:
        raise ValueError("the map was taught with no camera, so it cannot look up a goal image")
    taught = {number: route.keyframes[number].image() for number in alike}
    differences = {number: _difference(small, other) for number, other in taught.items()}
    least = min(differences.values())
    if least < _SAME_IMAGE:
        copies = [number for number in alike if differences[number] < 1.3 * least + 0.05]
        return Target(_one_place(route, sorted(copies, key=differences.__getitem__)))

    goal = find_features(brightened(image))
    if len(goal[0]) < _FEWEST_INLIERS:
        raise ValueError("the goal image has too little texture to be recognised")
    with_depth = [number for number in alike if route.keyframes[number].depth_png]
    if route.has_poses and with_depth:
        return _by_landmarks(route, image, goal, with_depth)
    return _by_likeness(route, goal, taught)


def _by_landmarks(route: RouteMap, image: Array, goal: Features, alike: list[int]) -> Target:
    """Fit a camera to the landmarks at each place that shares features with the image."""
    height, width = image.shape[:2]
    pixels = (goal[0] + 0.5) / WORKING_WIDTH - (0.5, 0.5 * height / width)
    sightings = {number: _sightings(route, number, pixels, goal[1]) for number in alike}
    left = sorted(alike, key=lambda number: -len(sightings[number].pixels))
    fits: list[tuple[int, Resection]] = []
    for _ in range(_PLACES_TRIED):
        if not left:
            break
        origin = left[0]
        around = route.graph.around(origin, _SAME_PLACE)
        left = [number for number in left if number not in around]
        seen = _gathered([(around[n].mean, sightings[n]) for n in alike if n in around])
        if fit := resect(seen):
            fits.append((origin, _with_own_lens(route, origin, image, seen, fit)))
            if second := resect(fit.rest):  # Shelves and doors repeat within a few metres.
                fits.append((origin, second))
    fits.sort(key=lambda pair: -pair[1].inliers)
    if not fits or fits[0][1].inliers < _FEWEST_INLIERS:
        raise ValueError(_NOWHERE)

    (origin, best), *others = fits
    poses = route.graph.around(origin)
    # Counts vary by about their root, so a rival needs fewer where the best has few.
    enough = _RIVAL_SHARE * best.inliers - math.sqrt(best.inliers)
    for other, fit in others:
        if fit.inliers >= enough and (
            other not in poses or _are_apart(best.pose, poses[other].compose(fit.pose))
        ):
            raise _two_places(origin, other)
    return _beside_keyframe(route, origin, best.pose)


def _beside_keyframe(route: RouteMap, origin: int, taken: UncertainPose) -> Target:
    """`taken` is in the body frame of `origin`."""
    around = route.graph.around(origin, 2 * (taken.mean.distance + _SAME_PLACE))
    nearest = min(around, key=lambda n: math.dist(around[n].mean.position, taken.mean.position))
    offset = taken.mean.relative_to(around[nearest].mean)
    if offset.distance > max(_LONGEST_OFFSET, 3 * taken.deviation):
        raise ValueError(
            f"the goal image was taken {offset.distance:.1f} m from the taught way,"
            f" which is nearest at {route.describe(nearest)}"
        )
    if taken.deviation > _VAGUEST:
        raise ValueError(
            f"the goal image shows the scenery at {route.describe(origin)}, but where it was"
            f" taken is uncertain by {3 * taken.deviation:.1f} m:"
            " take one that shows both near and far things"
        )
    return Target(nearest, offset)


def _sightings(route: RouteMap, keyframe: int, pixels: Array, descriptors: Array) -> Sightings:
    """The image's features that match one of the keyframe's landmarks, in its body frame."""
    taught = route.snapshot(keyframe)
    if taught is None or taught.mount is None:
        return Sightings(np.empty((0, 2)), np.empty((0, 3)), np.empty((0, 3)))
    ours, theirs = match_indices(descriptors, taught.view.descriptors)
    landmarks = taught.landmarks[theirs].astype(float)
    is_placed = np.isfinite(landmarks[:, 0])
    landmarks = landmarks[is_placed]
    return Sightings(pixels[ours[is_placed]], landmarks, landmarks - taught.mount.position)


def _gathered(parts: list[tuple[Pose, Sightings]]) -> Sightings:
    """In the frame of the poses."""

    def moved(pose: Pose, points: Array) -> Array:
        return np.column_stack([pose.to_world(points[:, :2]), points[:, 2]])

    return Sightings(
        np.concatenate([seen.pixels for _, seen in parts]),
        np.concatenate([moved(pose, seen.landmarks) for pose, seen in parts]),
        np.concatenate([moved(Pose(yaw=pose.yaw), seen.rays) for pose, seen in parts]),
    )


def _with_own_lens(
    route: RouteMap, keyframe: int, image: Array, seen: Sightings, fit: Resection
) -> Resection:
    """An image of the robot's own size, which fits its lens and height, is taken to be its own."""
    camera, mount = route.keyframes[keyframe].camera, route.keyframes[keyframe].mount
    is_sized = camera and image.shape[:2] == (camera.height, camera.width)
    if not (is_sized and isinstance(camera, PinholeCamera) and mount):
        return fit
    own = resect(seen, camera.fx / camera.width)
    if own is None or own.inliers < fit.inliers - math.sqrt(fit.inliers):
        return fit
    if abs(own.height - mount.z) > _VAGUEST / 2:
        return fit
    body = UncertainPose(Pose(mount.x, mount.y, mount.yaw).inverse())
    return own._replace(pose=own.pose.compose(body))


def _are_apart(one: UncertainPose, other: UncertainPose) -> bool:
    gap = math.dist(one.mean.position, other.mean.position)
    return gap > 3 * (_VAGUEST + min(other.deviation, _LONGEST_OFFSET))


def _by_likeness(route: RouteMap, goal: Features, taught: dict[int, Array]) -> Target:
    """With no depth, the keyframe whose image the goal is most nearly a turned copy of."""
    counts = {n: _inliers(goal, find_features(brightened(image))) for n, image in taught.items()}
    ranked = sorted((n for n in counts if counts[n][1]), key=lambda n: -sum(counts[n]))
    if not ranked:
        raise ValueError(_NOWHERE)
    rivals = [n for n in ranked if sum(counts[n]) >= _RIVAL_SHARE * sum(counts[ranked[0]])]
    return Target(_one_place(route, rivals))


def _difference(image: Array, other: Array) -> float:
    first, second = (
        cv2.resize(i, _THUMBNAIL, interpolation=cv2.INTER_AREA) for i in (image, other)
    )
    return float(np.sqrt(np.mean(np.square(first.astype(float) - second).mean(axis=2))))


def _one_place(route: RouteMap, ranked: list[int]) -> int:
    near = route.graph.distances(ranked[0], _SAME_PLACE)
    for other in ranked:
        if other not in near:
            raise _two_places(ranked[0], other)
    return ranked[0]


def _inliers(goal: Features, taught: Features) -> tuple[int, int]:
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


def _two_places(one: int, other: int) -> ValueError:
    where = f"near keyframe {one}" if one == other else f"keyframes {one} and {other}"
    return ValueError(f"the goal image fits more than one place on the map: {where}")
