"""Pointing the sensors: where the prior asks, at unseen floor, and about a blocked way."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.poses import bearing_of, rotate, wrap_angle
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.behaviour import Behaviour
from pathlift_core.planning.follow import driving
from pathlift_core.planning.scene import Scene, Way
from pathlift_core.planning.search import among
from pathlift_core.types import Plan, Status

_LAST_CHANCE = 0.3  # m beyond the blind range; any nearer, and a spot would be too near to see
GLANCE = 0.8  # rad to each side of a blocked way
_LACK = 200.0  # m that are worth driving for each metre of room to turn
_FIRST_WAIT = 2.0  # s; each wait in the same place is twice as long as the last


class MakeRoom(Behaviour):
    """A body that must turn, and has no room to, drives over seen floor to where it has more."""

    def __init__(self) -> None:
        self._driving = driving()

    def cancel(self) -> None:
        self._driving.cancel()

    def step(self, scene: Scene) -> Plan | None:
        heading = scene.intent.heading
        angle = scene.bearing(scene.target) if heading is None else heading - scene.pose.yaw
        angle = wrap_angle(angle)
        is_needed = heading is not None or abs(angle) > scene.turn_angle
        if not is_needed or scene.intent.nearness or scene.turn(angle, Status.TURNING, math.pi):
            self.cancel()
            return None
        local_map = scene.local_map
        radius = scene.sweeper.body.outer_radius + 2 * scene.settings.margin

        def lack(places: Array) -> Array:
            room = np.minimum(local_map.obstacles.at(places), local_map.unseen.at(places))
            return np.asarray(_LACK * np.maximum(radius - room, 0))

        plan = self._driving.step(replace(scene, ends=lack))
        return plan and replace(plan, reason=Status.DETOURING)


class Turn(Behaviour):
    """Faces where the prior asks."""

    def __init__(self) -> None:
        self._make_room = MakeRoom()

    def cancel(self) -> None:
        self._make_room.cancel()

    def step(self, scene: Scene) -> Plan | None:
        heading = scene.intent.heading
        if heading is None:
            return self._toward_the_prior(scene)
        scene.clock.restart()
        angle = wrap_angle(heading - scene.pose.yaw)
        plan = self._make_room.step(scene) or scene.turn(angle, Status.TURNING)
        return plan or Plan.stop(Status.BLOCKED)

    def _toward_the_prior(self, scene: Scene) -> Plan | None:
        """A policy must see where it points, unless a detour is what faces away from there."""
        bearing = bearing_of(scene.intent.direction)
        target = scene.hindsight.target
        if scene.intent.line is not None or abs(bearing) <= scene.turn_angle:
            return None
        if target is not None and abs(wrap_angle(scene.bearing(target) - bearing)) < GLANCE:
            return None
        return scene.turn(bearing, Status.TURNING, least=math.pi)


class Look(Behaviour):
    """Faces unseen floor on the way, after backing off over seen floor if that is too near."""

    def __init__(self) -> None:
        self._driving = driving()
        self._spot: Array | None = None

    def cancel(self) -> None:
        self._driving.cancel()
        self._spot = None

    @property
    def is_under_way(self) -> bool:
        return self._spot is not None

    def step(self, scene: Scene) -> Plan | None:
        local_map = scene.local_map
        hindsight = scene.hindsight
        hindsight.invisible = hindsight.invisible[local_map.is_unseen(hindsight.invisible)]
        if self._spot is not None and not local_map.is_unseen(self._spot[None])[0]:
            scene.clock.restart()  # To have seen more is progress too.
            self.cancel()
        if self._spot is None and scene.way:
            self._spot = _spot_to_look_at(scene.way, local_map)
        if self._spot is None:
            return None
        spot = self._spot
        plan = None
        if not _viewpoints(spot, local_map, 0.0)(scene.pose.position[None])[0]:
            ends = among(_viewpoints(spot, local_map, _LAST_CHANCE / 2))
            plan = self._driving.step(replace(scene, ends=ends))
        if plan := plan or scene.face(spot):
            return plan
        hindsight.invisible = np.vstack(
            [hindsight.invisible, spot, _in_plain_view(spot, local_map)]
        )
        self.cancel()
        return None


class Wait(Behaviour):
    """Stands and faces the way. Now and then it looks to both sides, for whoever may have left."""

    def __init__(self) -> None:
        self.cancel()

    def cancel(self) -> None:
        self._glances: list[Array] = []
        self._due = _FIRST_WAIT  # s on the progress clock
        self._stuck = 0.0  # s

    def step(self, scene: Scene) -> Plan:
        stuck = scene.clock.stuck
        if stuck < self._stuck:
            self.cancel()
        self._stuck = stuck
        here = scene.pose.position
        if stuck >= self._due and not self._glances:
            self._glances = list(here + rotate(scene.target - here, GLANCE * np.array([1, -1, 0])))
            invisible = scene.hindsight.invisible  # What no glance can show gets another try.
            is_far = lengths(invisible - here) > scene.local_map.blind_range
            scene.hindsight.invisible = invisible[is_far]
        while self._glances:
            self._due = 2 * stuck
            if plan := scene.face(self._glances[0]):
                return plan
            del self._glances[0]
        return scene.face(scene.target, GLANCE) or Plan.stop(Status.BLOCKED)


def _spot_to_look_at(way: Way, local_map: LocalMap) -> Array | None:
    """The unseen floor that ends the way's safe part, unless driving on will show it in time."""
    sweep = way.sweep
    stop = sweep.last_safe + 1
    if stop == len(sweep.poses) or sweep.spare_seen[stop] >= 0:
        return None
    places = local_map.unseen.places
    spot = places[lengths(places - sweep.poses[stop, :2]).argmin()]
    here = local_map.pose.position
    distance = math.dist(spot, here) - local_map.blind_range
    is_in_sight = local_map.in_line_of_sight(here[None], spot)[0]
    is_urgent = distance < 0 or (distance < _LAST_CHANCE and is_in_sight)
    return spot if is_urgent or not way.can_set_off else None


def _in_plain_view(spot: Array, local_map: LocalMap) -> Array:
    """The unseen floor about a spot that a robot which faces it should have seen."""
    places = local_map.unseen.places
    places = places[lengths(places - spot) < 2 * _LAST_CHANCE]
    ahead, left = local_map.pose.to_body(places).T
    places = places[(ahead > local_map.blind_range) & (np.abs(left) < ahead / 2)]
    return np.asarray(places[local_map.in_line_of_sight(places, local_map.pose.position)])


def _viewpoints(spot: Array, local_map: LocalMap, spare: float) -> Callable[[Array], Array]:
    """Which places it can be seen from, by turning on the spot."""

    def is_viewpoint(places: Array) -> Array:
        beyond = lengths(places - spot) - local_map.blind_range
        fits = (beyond > spare) & (beyond < 3 * _LAST_CHANCE)
        fits[fits] = local_map.in_line_of_sight(places[fits], spot)
        return np.asarray(fits)

    return is_viewpoint
