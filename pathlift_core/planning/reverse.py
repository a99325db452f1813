"""Backs a robot that has no room to turn along the floor that it has just driven. All in odom."""

import math
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.grid_graph import smoothed
from pathlift_core.geometry.paths import arc_lengths
from pathlift_core.planning.behaviour import Behaviour
from pathlift_core.planning.scene import Scene
from pathlift_core.safety.sweep import CHECK_STEP
from pathlift_core.types import Plan, Status

_SPEED = 0.2  # m/s
_FRESH = 90.0  # s for which floor counts as just driven
_PLANNED = 1.0  # m


class Reverse(Behaviour):
    def __init__(self) -> None:
        self.cancel()

    def cancel(self) -> None:
        self._track = np.empty((0, 2))  # what is left to back along

    @property
    def is_under_way(self) -> bool:
        return len(self._track) > 0

    def step(self, scene: Scene) -> Plan | None:
        if not scene.settings.reverse or _can_go_forward(scene):
            self.cancel()
            return None
        if not self.is_under_way and abs(scene.bearing(scene.line[-1])) > scene.turn_angle:
            self._track = _way_back(scene)
        is_behind = scene.pose.to_body(self._track)[:, 0] < -CHECK_STEP
        self._track = self._track[np.logical_or.accumulate(is_behind)]
        for polyline in self._ways(scene):
            if scene.sweeper.along(polyline, is_reverse=True).safe_length >= 3 * CHECK_STEP:
                plan = scene.drive(polyline, Status.REVERSING)
                return replace(plan, is_reverse=True, max_speed=min(plan.max_speed, _SPEED))
        self.cancel()
        return None

    def _ways(self, scene: Scene) -> list[Array]:
        """Along the track; or straight back, as far as the check finds that known."""
        if len(self._track) < 2:
            return []
        along = arc_lengths(self._track)
        near = self._track[(along > min(_PLANNED / 4, along[-1] / 2)) & (along <= _PLANNED)]
        straight = scene.pose.to_world(np.array([(0, 0), (-min(along[-1], _PLANNED), 0)]))
        return [smoothed(np.vstack([scene.pose.position, near]), 2 * CHECK_STEP, 2.5), straight]


def _way_back(scene: Scene) -> Array:
    """The trail from the robot on, without its doubling back, as far as it may reverse."""
    trail = scene.local_map.trail[::-1]
    places = trail[trail[:, 3] > scene.local_map.stamp - _FRESH, :2]
    distances = lengths(places - scene.pose.position) * (scene.pose.to_body(places)[:, 0] < 0)
    places = places[distances > np.append(0, np.maximum.accumulate(distances)[:-1])]
    return places[arc_lengths(places) <= scene.settings.reverse] if len(places) else places


def _can_go_forward(scene: Scene) -> bool:
    if scene.way and scene.way.sweep.safe_length >= _PLANNED:
        return True
    return any(scene.turn(side * math.pi, Status.TURNING, least=math.pi) for side in (1, -1))
