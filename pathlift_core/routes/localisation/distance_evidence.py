"""What a policy's distance head says of where the robot is."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.priors.distance_head import DistanceSettings
from pathlift_core.routes.localisation.belief import SURE
from pathlift_core.routes.localisation.evidence import Sight, Verdict
from pathlift_core.routes.localisation.place_evidence import facing_any_way
from pathlift_core.routes.map.map_pose import MapPose

Measure = Callable[[Sequence[int]], Array]  # the present view's distances to keyframes, in frames
_SWEEP_SPACING = 8  # views between two looks at the whole route


class DistanceEvidence:
    """A keyframe at `lost_frames` is as likely as being off the map, and a nearer one likelier.

    The network is slow, so it is asked only about the `window` keyframes around the likeliest
    place, and now and then about all while none of those is near. Other places are not judged.
    """

    def __init__(self, measure: Measure, count: int, settings: DistanceSettings) -> None:
        """For a chain of `count` keyframes."""
        self._measure = measure
        self._count = count
        self._settings = settings
        self._sight: Sight | None = None
        self._distances: dict[int, float] = {}  # from there, by keyframe
        self._window = range(0)
        self._since_sweep = _SWEEP_SPACING

    def propose(self, sight: Sight, among: Sequence[int]) -> Iterator[MapPose | None]:
        self._take(sight, ())
        if self._since_sweep >= _SWEEP_SPACING and not any(map(self.is_in_reach, self._distances)):
            self._since_sweep = 0
            self._look(among)
        near = sorted(filter(self.is_in_reach, among), key=self.distance)
        yield from map(facing_any_way, near[: self._settings.window])

    def judge(self, sight: Sight, places: Sequence[MapPose]) -> Iterator[Verdict | None]:
        """The likeliest place comes first."""
        self._take(sight, places)
        yield from (Verdict(place, self._log_ratio(place.keyframe)) for place in places)

    def distance(self, keyframe: int) -> float:
        """From the last view, in frames. Inf if it was not measured."""
        return self._distances.get(keyframe, math.inf)

    def is_in_reach(self, keyframe: int) -> bool:
        return self.distance(keyframe) < self._settings.lost_frames

    def has_reached(self, keyframe: int) -> bool:
        return self.distance(keyframe) < self._settings.near_frames

    def _log_ratio(self, keyframe: int) -> float:
        """A head errs in proportion to the distance, so the ratio is a power of that."""
        if keyframe not in self._distances:
            return 0.0
        lost = self._settings.lost_frames + 1
        near = min(self._settings.near_frames + 1, lost / 2)
        distance = min(self._distances[keyframe] + 1, lost * lost / near)
        reached = -math.log(1 - SURE)  # the log ratio at `near`
        return reached * math.log(lost / distance) / math.log(lost / near)

    def _take(self, sight: Sight, places: Sequence[MapPose]) -> None:
        """The window goes to the likeliest place, unless only others were in reach last time."""
        if sight is self._sight:
            return
        near = sorted(filter(self.is_in_reach, self._distances), key=self.distance)
        likeliest = [place.keyframe for place in places[:1]]
        centres = [*filter(self.is_in_reach, likeliest), *near, *likeliest]
        if centres and (near or not self._window):
            first = max(centres[0] - (self._settings.window - 1) // 2, 0)
            self._window = range(first, min(first + self._settings.window, self._count))
        self._sight, self._distances = sight, {}
        self._since_sweep += 1
        self._look(self._window)

    def _look(self, keyframes: Iterable[int]) -> None:
        if new := [number for number in keyframes if number not in self._distances]:
            distances = np.nan_to_num(self._measure(new), nan=np.inf).clip(0)
            self._distances.update(zip(new, distances.tolist(), strict=True))
