"""Which keyframe the robot is at, from images alone: a Bayes filter over the sequence."""

import math

import numpy as np
from scipy.sparse import csr_matrix

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import bearing_of, wrap_angle
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.place_index import Likeness
from pathlift_core.routes.sensing.snapshot import Snapshot

_BACK = 0.03  # the chance of going one keyframe back between two new views
_ONWARD = (0.22, 0.55, 0.15, 0.05)  # and of going on by none, one, two and three
_LEAVING = 0.02
_REJOINING = 0.03
_NEW_VIEW = 0.6  # likeness to the last new view, below which an image is fresh evidence
# A keyframe counts when it is more alike than a wrong one would be. That level is taken from the
# keyframes elsewhere, so it rises where a route repeats itself.
_WRONG_QUANTILE = 0.8
_WRONG_MARGIN = 1.2
_LEAST_WRONG = 0.04
_FEWEST_ELSEWHERE = 4  # keyframes; with fewer, the level is _USUAL_WRONG
_USUAL_WRONG = 0.12
_SHARPNESS = 3
_ODDS = (0.02, 300.0)  # the range of what one image can say
# Metres along edges, at 0.5 m a keyframe where there are no poses:
_ELSEWHERE = 1.6
_HERE = 1.1
_SURE = 0.8
_SAMPLE = 25  # keyframes


class SequenceFilter:
    """What the belief in the keyframes lacks of 1 is the belief that the robot is off the map."""

    def __init__(self, route: RouteMap) -> None:
        self._route = route
        count = len(route)
        ends = np.reshape([(edge.end, edge.start) for edge in route.graph.edges], (-1, 2)).astype(
            int
        )
        shares = 1 / np.bincount(ends[:, 1], minlength=count)[ends[:, 1]]
        self._onward = csr_matrix((shares, tuple(ends.T)), (count, count))
        self._belief = np.full(count, 0.5 / max(count, 1))
        self._expected = self._belief
        self._view: list[Array] | None = None  # the last new one's patches
        self._image: Array = np.empty(0)
        self._place: tuple[int, float] | None = None

    def update(self, snapshot: Snapshot) -> tuple[int, float] | None:
        """The keyframe and the robot's heading from it, or None.

        A view that has hardly changed replaces the last one's evidence, and does not add to it.
        """
        if not np.array_equal(snapshot.image, self._image):
            self._image = snapshot.image
            self._place = self._locate(snapshot)
        return self._place

    def _locate(self, snapshot: Snapshot) -> tuple[int, float] | None:
        index = self._route.index
        patches = index.patches_of(snapshot.image)
        if self._view is None or index.likeness(patches, self._view)[0] < _NEW_VIEW:
            self._expected = self._predicted()
            self._view = patches
        likely = np.flatnonzero(self._expected > 0.002)
        # While it tracks, a sample of the keyframes is enough to show how alike wrong ones are.
        stride = len(self._route) // _SAMPLE + 1 if self._expected[likely].sum() > _SURE else 1
        likeness = index.compare(snapshot.image, range(0, len(self._route), stride), likely)
        belief = self._expected * self._odds(likeness)
        self._belief = belief / (belief.sum() + 1 - self._expected.sum())

        best = int(self._belief.argmax())
        if self._belief[list(self._route.graph.distances(best, _HERE))].sum() < _SURE:
            return None
        return best, self._heading(snapshot, best, likeness)

    def _predicted(self) -> Array:
        moved = self._belief
        expected = _BACK * (self._onward.T @ moved)
        for chance in _ONWARD:
            expected += chance * moved
            moved = self._onward @ moved
        expected *= (1 - _LEAVING) / max(expected.sum(), 1)
        return expected + _REJOINING * (1 - expected.sum()) / len(expected)

    def _odds(self, likeness: Likeness) -> Array:
        """For each keyframe, against being off the map."""
        odds = np.full(len(self._belief), _ODDS[0])
        keyframes, scores, _ = likeness
        near = self._route.graph.distances(int(keyframes[scores.argmax()]), _ELSEWHERE)
        elsewhere = scores[~np.isin(keyframes, list(near))]
        wrong = _USUAL_WRONG
        if len(elsewhere) >= _FEWEST_ELSEWHERE:
            wrong = max(
                _WRONG_MARGIN * float(np.quantile(elsewhere, _WRONG_QUANTILE)), _LEAST_WRONG
            )
        odds[keyframes] = np.clip((scores / wrong) ** _SHARPNESS, *_ODDS)
        return odds

    def _heading(self, live: Snapshot, keyframe: int, likeness: Likeness) -> float:
        """From how far the scenery has moved across the image."""
        taught = self._route.snapshot(keyframe)
        is_it = likeness.keyframes == keyframe
        if taught is None or not (likeness.scores[is_it] > 1.5 * _LEAST_WRONG).any():
            return math.nan
        shift = float(likeness.shifts[is_it][0])
        return wrap_angle(_bearing(taught, 0.5 - shift / 2) - _bearing(live, 0.5 + shift / 2))


def _bearing(snapshot: Snapshot, across: float) -> float:
    """In the body frame, of what lies at this share of the image's width."""
    camera = snapshot.camera
    ray = camera.unproject(np.array([across * camera.width, camera.height / 2]) - 0.5)
    return bearing_of(snapshot.mount.rotation @ ray)
