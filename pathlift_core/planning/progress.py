"""The one clock: how long the robot has got nowhere."""

import math
from collections import deque

from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.local_map import LocalMap

PATIENCE = 10.0  # s without progress
_PROGRESS = 0.3  # m


class ProgressClock:
    """Progress is coming to a place that is none of the last few, so going to and fro is none."""

    def __init__(self) -> None:
        self.stuck = 0.0  # s
        self.speed = 0.0  # m/s forward, since the last frame
        self._places: deque[Pose] = deque(maxlen=4)
        self._last: LocalMap | None = None

    def restart(self) -> None:
        self.stuck = 0.0

    def advance(self, local_map: LocalMap) -> None:
        pose = local_map.pose
        last = self._last or local_map
        self._last = local_map
        elapsed = local_map.stamp - last.stamp
        if elapsed > 0:
            self.stuck += elapsed
            self.speed = max(pose.relative_to(last.pose).x / elapsed, 0.0)
        if all(math.dist(pose[:2], place[:2]) > _PROGRESS for place in self._places):
            self._places.append(pose)
            self.restart()
