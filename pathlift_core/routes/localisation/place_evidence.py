"""What an image's place descriptors say of where it was taken."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.evidence import Sight, Verdict
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot

_SAMPLE = 50  # pairs of successive keyframes that show how a view scores where it was not taken
_FEWEST_WRONG = 8  # pairs beyond the best stretch
_LOOK_ALIKE = 0.9  # quantile of the wrong scores that speaks neither for a stretch nor against it
_STRETCH = 1.6  # m along edges to each side of a keyframe: three edges that have no poses
_TAIL = 8.0  # spreads above that quantile, beyond which a score says ever less
_UNRECOGNISED = math.log(0.2)  # the chance that a place looks unlike itself, as when it is blocked
_SHARPNESS = 1.5  # of the fall in log likelihood from a stretch's best keyframe, for each step
_PROPOSALS = 12
_HEADING_DEVIATION = 0.1  # rad


class _Wrong(NamedTuple):
    """How one view scores at keyframes where it was not taken."""

    usual: float
    look_alike: float
    spread: float
    step: float  # the usual difference between neighbours


class PlaceEvidence:
    """Each view is measured against its own wrong matches on this map.

    So the light, the season and how much the building repeats itself need no settings. A stretch
    is likely as far as its best score stands out from those. Within a stretch, neighbours share
    most of their error, so much smaller differences tell them apart.
    """

    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self._stretch = lru_cache(maxsize=1024)(lambda one: route.graph.distances(one, _STRETCH))
        self._image: Array | None = None
        self._fits: dict[int, tuple[float, float]] = {}  # that view's score and shift, by keyframe
        self._wrong: _Wrong | None = None

    def propose(self, sight: Sight, among: Sequence[int]) -> Iterator[MapPose | None]:
        image = sight.view.image
        numbers = [] if image is None else self._route.index.shortlist(image, among)
        self._compare(image, numbers)
        numbers.sort(key=lambda number: -self._fits[number][0])
        yield from map(facing_any_way, numbers[:_PROPOSALS])

    def judge(self, sight: Sight, places: Sequence[MapPose]) -> Iterator[Verdict | None]:
        view = sight.view
        self._compare(view.image, (n for place in places for n in self._stretch(place.keyframe)))
        yield from (self._verdict(view, place.keyframe) for place in places)

    def _verdict(self, view: Snapshot, keyframe: int) -> Verdict:
        if view.image is None or keyframe not in self._fits:
            return Verdict(facing_any_way(keyframe), 0.0)
        wrong = self._wrong = self._wrong or self._calibrate(view.image)
        score, shift = self._fits[keyframe]
        best = max(self._fits[n][0] for n in self._stretch(keyframe) if n in self._fits)
        excess = _TAIL * math.asinh((best - wrong.look_alike) / wrong.spread / _TAIL)
        shortfall = _TAIL * math.asinh((best - score) / wrong.step / _TAIL)
        log_ratio = float(np.logaddexp(excess, _UNRECOGNISED)) - _SHARPNESS * shortfall
        taught = self._route.keyframes[keyframe]
        if score <= wrong.usual or not (
            taught.camera and taught.mount and view.camera and view.mount
        ):
            return Verdict(facing_any_way(keyframe), log_ratio)
        then = _bearing(taught.camera, taught.mount, -shift / 2)
        yaw = wrap_angle(then - _bearing(view.camera, view.mount, shift / 2))
        pose = UncertainPose.within(Pose(yaw=yaw), 0.0, _HEADING_DEVIATION)
        return Verdict(MapPose(keyframe, pose), log_ratio)

    def _compare(self, image: Array | None, numbers: Iterable[int]) -> None:
        if image is None:
            return
        if image is not self._image:
            self._image, self._fits, self._wrong = image, {}, None
        found = self._route.index.compare(image, set(numbers) - self._fits.keys())
        for number, score, shift in zip(*(column.tolist() for column in found), strict=True):
            self._fits[number] = (score, shift)

    def _calibrate(self, image: Array) -> _Wrong:
        """From an even sample of the map, of which next to all is somewhere else."""
        index = self._route.index
        numbers = index.keyframes
        stride = math.ceil(len(numbers) / _SAMPLE)
        pairs = list(zip(numbers[::stride], numbers[1::stride], strict=False))
        self._compare(image, (number for pair in pairs for number in pair))
        best = max(self._fits, key=self._fits.__getitem__)
        far = [pair for pair in pairs if self._stretch(best).keys().isdisjoint(pair)]
        is_short = len(far) < _FEWEST_WRONG
        pairs = far if is_short else [pair for pair in pairs if best not in pair]
        scores = np.reshape([self._fits[number][0] for pair in pairs for number in pair], (-1, 2))
        if is_short:  # On a short route, the view turned over stands in.
            count = 2 * math.ceil(_FEWEST_WRONG / len(numbers))
            rolls = np.linspace(0, len(image), count, endpoint=False).astype(int)
            turned = (np.roll(image[::-1, ::-1], (n, n), axis=(0, 1)) for n in rolls)
            extra = np.transpose([index.compare(one, numbers).scores for one in turned])
            scores = np.vstack([scores, extra.reshape(-1, 2)])
        usual, look_alike = np.quantile(scores, (0.5, _LOOK_ALIKE))
        step = np.abs(np.diff(scores)).mean() + 1e-3
        spread = math.sqrt(step * (np.abs(scores - usual).mean() + 1e-3))
        return _Wrong(usual, look_alike, spread, step)


def heading_of(place: MapPose) -> float:
    """From its keyframe, in radians; NaN if no image has shown it."""
    return place.pose.mean.yaw if place.pose.covariance[2, 2] < 1 else math.nan


def facing_any_way(keyframe: int) -> MapPose:
    return MapPose(keyframe, UncertainPose.within(Pose(), 0.0, math.pi))


def _bearing(camera: Camera, mount: Mount, across: float) -> float:
    """In the body frame, of what lies this share of the image's width right of its middle."""
    pixel = np.array([(0.5 + across) * camera.width, camera.height / 2]) - 0.5
    return bearing_of(mount.rotation @ camera.unproject(pixel))
