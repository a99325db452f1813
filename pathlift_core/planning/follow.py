"""Driving a way: smoothly where there is room, and by stopping to turn where there is not."""

import numpy as np

from pathlift_core.common.arrays import Array, to_complex
from pathlift_core.geometry.paths import arc_lengths, part_of, points_at, progress_along
from pathlift_core.geometry.poses import wrap_angle
from pathlift_core.planning.behaviour import Behaviour, Fallback
from pathlift_core.planning.scene import Scene, Way
from pathlift_core.safety.sweep import CHECK_STEP
from pathlift_core.types import Plan, Status

_LONGEST_LEG = 0.4  # m that are driven before a new search
_ALIGNED = 0.03  # rad


def driving() -> Behaviour:
    return Fallback(Manoeuvre(), Follow())


class Follow(Behaviour):
    def step(self, scene: Scene) -> Plan | None:
        way = scene.way
        if way is None or not way.can_set_off:
            return None
        bearing = scene.bearing(points_at(way.polyline, CHECK_STEP))
        is_turning = abs(bearing) > scene.turn_angle
        if scene.local_map.is_blinded:  # A turn may bring something into view.
            return scene.face(way.polyline[-1]) or Plan.stop(Status.NO_DEPTH)
        if is_turning and (
            plan := scene.turn(bearing, way.status if scene.ends else Status.TURNING)
        ):
            return plan
        return scene.drive(part_of(way.polyline, 0, way.horizon), way.status)


class Manoeuvre(Behaviour):
    """Takes a body with corners through a tight turn: up to it, round on the spot, and on.

    The tracker's arcs stray too much there, and a way that changed each frame would never begin.
    """

    def __init__(self) -> None:
        self._status = Status.DETOURING
        self.cancel()

    def cancel(self) -> None:
        self._legs: list[Array] = []  # polylines
        self._is_aligned = False

    @property
    def is_under_way(self) -> bool:
        return bool(self._legs)

    def step(self, scene: Scene) -> Plan | None:
        plan = self._go_on(scene)
        if plan is None and scene.sweeper.body.swing and scene.way and scene.way.can_set_off:
            self._begin(scene.way, scene)
            plan = self._go_on(scene)
        return plan

    def _begin(self, way: Way, scene: Scene) -> None:
        along = arc_lengths(way.polyline)
        corners = along[:-1][_is_tight(way, scene)]
        if not len(corners) or corners[0] > min(_LONGEST_LEG, way.sweep.safe_length - CHECK_STEP):
            return
        end = min(corners[0] + _LONGEST_LEG, along[-1], *corners[1:])
        stretches = [(0, corners[0]), (corners[0], end)][int(corners[0] == 0) :]
        self._legs = [part_of(way.polyline, *stretch) for stretch in stretches]
        self._is_aligned = corners[0] > 0
        self._status = way.status

    def _go_on(self, scene: Scene) -> Plan | None:
        pose = scene.pose
        while self._legs:
            leg = self._legs[0]
            if not self._is_aligned:
                turn = wrap_angle(float(np.angle(np.diff(to_complex(leg[:2]))[0])) - pose.yaw)
                if abs(turn) > _ALIGNED:
                    return scene.turn(turn, self._status, _ALIGNED) or self._give_up()
                self._is_aligned = True
            done, length = progress_along(leg, pose.position), arc_lengths(leg)[-1]
            if length - done > CHECK_STEP:
                left = part_of(leg, done, length)
                left += pose.position - left[0]  # It cannot step aside, so it drives alongside.
                is_safe = scene.sweeper.along(left).safe_length >= CHECK_STEP
                return scene.drive(left, self._status) if is_safe else self._give_up()
            del self._legs[0]
            self._is_aligned = False
        return None

    def _give_up(self) -> Plan | None:
        self.cancel()
        return None


def _is_tight(way: Way, scene: Scene) -> Array:
    """For each point but the last: whether cutting its turn would take more room than there is."""
    yaws = np.angle(np.diff(to_complex(way.polyline)))
    turns = np.abs(np.diff(np.unwrap(np.append(scene.pose.yaw, yaws))))
    room = np.interp(arc_lengths(way.polyline)[:-1], way.sweep.along, way.sweep.room)
    return np.asarray((scene.sweeper.body.swing * turns / 2 > room) & (turns > 2 * _ALIGNED))
