"""What a policy's distance head says of where the robot is."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.priors.topomap_localiser import TopomapLocaliserSettings
from pathlift_core.routes.localisation.evidence import Sight, Verdict
from pathlift_core.routes.localisation.place_evidence import facing_any_way
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.sensing.snapshot import Snapshot

Measure = Callable[[Snapshot, Sequence[int]], Array]  # a view's distances to keyframes, in frames
_AT_NEAR = math.log(100)  # log ratio of a keyframe that has been reached


class DistanceEvidence:
    """A keyframe at `lost_frames` is as likely as being off the map, and a nearer one likelier.

    The network is slow, so `judge` asks it only about the `window` keyframes around the likeliest
    place. Any other place is judged by what `propose` found for this view, or not at all.
    """

    def __init__(self, measure: Measure, count: int, settings: TopomapLocaliserSettings) -> None:
        """For a chain of `count` keyframes."""
        self._measure = measure
        self._count = count
        self._settings = settings
        self._view: Snapshot | None = None
        self._distances: dict[int, float] = {}  # from that view, by keyframe

    def propose(self, sight: Sight, among: Sequence[int]) -> Iterator[MapPose | None]:
        self._look(sight.view, among)
        near = [number for number in among if self._distances[number] < self._settings.lost_frames]
        near.sort(key=self._distances.__getitem__)
        yield from map(facing_any_way, near[: self._settings.window])

    def judge(self, sight: Sight, places: Sequence[MapPose]) -> Iterator[Verdict | None]:
        """The likeliest place comes first."""
        if places:
            window = self._settings.window
            first = max(places[0].keyframe - (window - 1) // 2, 0)
            self._look(sight.view, range(first, min(first + window, self._count)))
        yield from (Verdict(place, self._log_ratio(place.keyframe)) for place in places)

    def has_reached(self, keyframe: int) -> bool:
        """Whether the last view was within `near_frames` of it."""
        return self._distances.get(keyframe, math.inf) < self._settings.near_frames

    def _log_ratio(self, keyframe: int) -> float:
        """A head errs in proportion to the distance, so the ratio is a power of that."""
        if keyframe not in self._distances:
            return 0.0
        lost = self._settings.lost_frames + 1
        near = min(self._settings.near_frames + 1, lost / 2)
        distance = min(self._distances[keyframe] + 1, lost * lost / near)
        return _AT_NEAR * math.log(lost / distance) / math.log(lost / near)

    def _look(self, view: Snapshot, keyframes: Iterable[int]) -> None:
        if view is not self._view:
            self._view, self._distances = view, {}
        if new := [number for number in keyframes if number not in self._distances]:
            distances = np.nan_to_num(self._measure(view, new), nan=np.inf).clip(0)
            self._distances.update(zip(new, distances.tolist(), strict=True))
