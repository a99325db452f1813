"""How a belief moves along the map's edges when there is no odometry."""

import math
from collections import defaultdict

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap

_STEPS = np.arange(-1, 7)  # edges that the robot may pass between two new views
_SCATTER = 0.4  # edges, about a pace of one
_SLOWEST = 0.25  # edges for each new view
_LEARNING = 0.04  # weight of the latest step in the pace
_LEAVING = 5e-4  # the chance of leaving the route between two new views
_THUMBNAIL = (32, 24)  # px, at which a camera's noise has averaged out
_NEW_VIEW = 0.3  # of the usual change from one keyframe's image to the next one's
_SAMPLE = 16  # pairs of keyframes that show that change


class EdgeMotion:
    """The robot moves when its view changes, in the direction that was taught.

    How many edges it passes for each new view depends on its speed, its camera's rate and the
    keyframes' spacing, so that pace is learned from how the belief moves.
    """

    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self._onward: dict[int, list[int]] = defaultdict(list)
        self._back: dict[int, list[int]] = defaultdict(list)
        for edge in route.graph.edges:
            self._onward[edge.start].append(edge.end)
            self._back[edge.end].append(edge.start)
        self._pace = 1.0
        self._keyframe: int | None = None  # the likeliest, before the last move
        self._thumbnail: Array | None = None  # of the last new view
        self._usual_change = math.nan

    def is_new(self, image: Array) -> bool:
        """Whether the view has changed since the last one that was."""
        thumbnail = _thumbnail(image)
        if self._thumbnail is None:
            self._usual_change = self._change_between_keyframes()
        elif np.std(thumbnail - self._thumbnail) <= _NEW_VIEW * self._usual_change:
            return False
        self._thumbnail = thumbnail
        return True

    def move(self, belief: Belief) -> float:
        """On to a new view. Returns what that counts for: a keyframe's worth counts once."""
        self._learn_pace(belief)
        chances = np.exp(-np.abs(_STEPS - self._pace) / (_SCATTER * math.sqrt(self._pace)))
        chances /= chances.sum()
        moved: dict[int, Hypothesis] = {}
        for one in belief.hypotheses:
            for chance, ends in zip(chances, self._reached(one.place.keyframe), strict=True):
                for keyframe, share in ends.items():
                    place = MapPose(keyframe, one.place.pose)
                    there = moved.setdefault(keyframe, Hypothesis(place, 0.0))
                    there.weight += one.weight * chance * share
        # What has gone past the route's end is off the map.
        belief.elsewhere = max(1 - sum(one.weight for one in moved.values()), belief.elsewhere)
        belief.hypotheses = list(moved.values())
        belief.leak(_LEAVING)
        return min(self._pace, 1.0)

    def _reached(self, keyframe: int) -> list[dict[int, float]]:
        """For each of the steps: the keyframes that it leads to, with their shares at forks."""
        reached = [_followed({keyframe: 1.0}, self._back), {keyframe: 1.0}]
        while len(reached) < len(_STEPS):
            reached.append(_followed(reached[-1], self._onward))
        return reached

    def _learn_pace(self, belief: Belief) -> None:
        best = next(iter(belief.hypotheses), None)
        before, self._keyframe = self._keyframe, best.place.keyframe if best else None
        if best is None or before is None:
            return
        for step, ends in zip(_STEPS, self._reached(before), strict=True):
            if self._keyframe in ends:
                surprise = float(np.clip(step - self._pace, -1, 1))  # More is a correction.
                trust = _LEARNING * belief.share_at(best.place)
                self._pace = max(self._pace + trust * surprise, _SLOWEST)
                return

    def _change_between_keyframes(self) -> float:
        numbers = self._route.index.keyframes
        stride = len(numbers) // _SAMPLE + 1
        changes = [
            np.std(np.subtract(*(_thumbnail(self._route.keyframes[n].image()) for n in pair)))
            for pair in zip(numbers[::stride], numbers[1::stride], strict=False)
        ]
        return float(np.median(changes)) if changes else 1.0


def _followed(shares: dict[int, float], links: dict[int, list[int]]) -> dict[int, float]:
    onward: dict[int, float] = defaultdict(float)
    for keyframe, share in shares.items():
        for other in links[keyframe]:
            onward[other] += share / len(links[keyframe])
    return onward


def _thumbnail(image: Array) -> Array:
    """Grey, and with a deviation of about 1, so that exposure does not count as change."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return (small - small.mean()) / (small.std() + 1)
