"""Where on a topomap the robot is, from a policy's noisy distances to its nodes, in frames."""

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings

_SMOOTHING = 0.5  # weight of the newest distance
_HYSTERESIS = 0.7  # frames by which another node must be nearer
_LONGEST_STEP = 2  # nodes in one tick
_CONFIRMATIONS = 3  # ticks in a row


class TopomapLocaliserSettings(Settings):
    window: int = Field(default=10, ge=3, le=40, description="Nodes compared with each frame")
    near_frames: float = Field(
        default=3.0, gt=0, le=15, description="A node this near has been reached, in frames"
    )
    lost_frames: float = Field(
        default=15.0, gt=0, le=100, description="With no node this near, it is lost, in frames"
    )


class TopomapLocaliser:
    def __init__(self, node_count: int, settings: TopomapLocaliserSettings) -> None:
        self._settings = settings
        self._last = node_count - 1
        self._distances = np.full(node_count, np.nan)  # smoothed; NaN outside the window
        self.node: int | None = None  # the nearest
        self.ticks_lost = 0
        self._ticks_at_goal = 0

    def candidates(self) -> range:
        """The whole route at the start, and now and then while lost. Else the nodes around it."""
        if self.node is None or self.ticks_lost % 8 == 7:
            return range(self._last + 1)
        first = max(self.node - (self._settings.window - 1) // 2, 0)
        return range(first, min(first + self._settings.window, self._last + 1))

    def update(self, distances: Array) -> None:
        """With the distances to `candidates()`."""
        nodes = self.candidates()
        settings = self._settings
        is_searching = self.node is None or self.ticks_lost > 0
        before = self._distances[nodes]
        self._distances[:] = np.nan
        if not distances.min() < settings.lost_frames:
            self.ticks_lost = self.ticks_lost + 1
            self._ticks_at_goal = 0
            return
        smoothed = np.where(np.isnan(before), distances, before + _SMOOTHING * (distances - before))
        self._distances[nodes] = smoothed
        self.ticks_lost = 0
        nearest = nodes[int(smoothed.argmin())]
        if self.node is None or is_searching:
            self.node = nearest
        elif smoothed.min() < self._distances[self.node] - _HYSTERESIS:
            self.node += max(-1, min(nearest - self.node, _LONGEST_STEP))
        is_at_goal = self.node >= self._last - 1 and self._distances[-1] < settings.near_frames
        self._ticks_at_goal = self._ticks_at_goal + 1 if is_at_goal else 0

    @property
    def has_arrived(self) -> bool:
        return self._ticks_at_goal >= _CONFIRMATIONS

    @property
    def subgoal(self) -> int:
        """The first node ahead that has not been reached."""
        node = min((self.node or 0) + 1, self._last)
        last = self.candidates()[-1]
        while node < last and self._distances[node] < self._settings.near_frames:
            node += 1
        return node

    @property
    def progress(self) -> float:
        return (self.node or 0) / max(self._last, 1)

    @property
    def goal_proximity(self) -> float:
        is_next = self.subgoal == self._last
        return max(0.0, 1 - self._distances[-1] / self._settings.lost_frames) if is_next else 0.0
