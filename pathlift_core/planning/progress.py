"""The one clock: how long the robot has got nowhere."""

import math
from collections import deque

import numpy as np

from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.local_map import LocalMap

PATIENCE = 10.0  # s without progress
_PROGRESS = 0.3  # m
_STILL = 1e-4  # m and rad


class ProgressClock:
    """Progress is coming to a place that is none of the last few, so going to and fro is none."""

    def __init__(self) -> None:
        self.stuck = 0.0  # s
        self.speed = 0.0  # m/s forward, since the last frame
        self.is_moving = False  # by the last plan
        self._places: deque[Pose] = deque(maxlen=4)
        self._last: LocalMap | None = None

    def restart(self) -> None:
        self.stuck = 0.0

    def advance(self, local_map: LocalMap) -> None:
        pose = local_map.pose
        last = self._last or local_map
        self._last = local_map
        elapsed = local_map.stamp - last.stamp
        step = pose.relative_to(last.pose)
        if elapsed > 0:
            self.speed = max(step.x / elapsed, 0.0)
            is_held = self.is_moving and np.abs(step).max() < _STILL  # by a pause, say
            self.stuck += 0.0 if is_held else min(elapsed, 1.0)
        if all(math.dist(pose[:2], place[:2]) > _PROGRESS for place in self._places):
            self._places.append(pose)
            self.restart()
