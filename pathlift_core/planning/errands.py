"""Ways that leave the prior's for a while: out of a dead end, and out of someone's way."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.paths import (
    arc_lengths,
    canonicalise,
    points_at,
    progress_along,
    resample,
)
from pathlift_core.geometry.poses import bearing_of
from pathlift_core.perception.local_map import DistanceField, Mover
from pathlift_core.planning.behaviour import Behaviour, Fallback
from pathlift_core.planning.follow import Follow, Manoeuvre
from pathlift_core.planning.intent import Intent
from pathlift_core.planning.look import GLANCE, Look, MakeRoom, Wait
from pathlift_core.planning.progress import PATIENCE
from pathlift_core.planning.reverse import Reverse
from pathlift_core.planning.scene import Scene
from pathlift_core.planning.search import REACH, Ends, Search, among, toward
from pathlift_core.safety.sweep import Sweeper
from pathlift_core.types import UNDER_WAY, Plan, Status

_CELL = 0.15  # m, of the search; it then reaches 7 m
_LOOKAHEAD = 1.3  # m
_PERIOD = 1.0  # s between searches
_BEYOND = 2.5  # m along the prior, to where a way out must lead


def getting_there() -> Behaviour:
    """All that the robot does to get along a line, or to wait where it cannot."""
    return Fallback(Look(), Manoeuvre(), Follow(), Reverse(), MakeRoom(), Wait())


class Errand(Behaviour):
    """It takes floor that was never seen to be free, and searches again as it sees more."""

    status: Status

    def __init__(self) -> None:
        self._getting_there = getting_there()
        self._ends: Ends | None = None
        self._way = np.empty((0, 2))
        self._searched_at = -math.inf  # s
        self._known = np.empty((0, 2))  # obstacles, as a dead end may fade from the memory

    def cancel(self) -> None:
        self._end()

    def _end(self) -> None:
        self._getting_there.cancel()
        self._ends = None
        self._known = np.empty((0, 2))

    @property
    def is_under_way(self) -> bool:
        return self._ends is not None

    @abstractmethod
    def _call(self, scene: Scene) -> Ends | None:
        """Where it should go, if it should set out now."""

    def _at_the_end(self, scene: Scene) -> Plan | None:
        return None

    def step(self, scene: Scene) -> Plan | None:
        now = scene.local_map.stamp
        if self._ends is None:
            self._ends = self._call(scene)
            if self._ends is None:
                return None
            self._search(scene, self._ends)
            if len(self._way) < 2:
                self._end()
                return None
            scene.clock.restart()
        elif abs(now - self._searched_at) >= _PERIOD:
            self._search(scene, self._ends)
        plan = self._go_on(scene) if scene.clock.stuck < 3 * PATIENCE else None
        if plan is None:
            self._end()
        return plan

    def _search(self, scene: Scene, ends: Ends) -> None:
        """For the inscribed disc, among all the obstacles known since it set out."""
        local_map = scene.local_map
        around = partial(
            DistanceField.from_points,
            centre=scene.pose.position,
            far=local_map.obstacles.far,
            cell=_CELL / 2,
        )
        nothing = around(self._known[:0])
        obstacles = around(np.concatenate([self._known, local_map.places, local_map.distant]))
        is_in_reach = lengths(obstacles.places - scene.pose.position) < REACH * _CELL
        self._known = obstacles.places[is_in_reach]
        wide = replace(local_map, obstacles=obstacles, unseen=nothing, unseeable=nothing)
        body = Footprint(scene.sweeper.body.inner_radius)
        self._way = Search(Sweeper(wide, body, -_CELL / 2), ends, cell=_CELL).way()
        self._searched_at = local_map.stamp

    def _go_on(self, scene: Scene) -> Plan | None:
        pose = scene.pose
        if len(self._way) < 2:
            return self._at_the_end(scene)
        ahead = progress_along(self._way, pose.position) + np.linspace(0.3, 1, 8) * _LOOKAHEAD
        line = np.vstack([pose.position, points_at(self._way, ahead)])
        if math.dist(line[-1], pose.position) < _CELL:
            return self._at_the_end(scene)
        priors = canonicalise(pose.to_body(line[1:]))[None]
        nearness = float(ahead[-1] > arc_lengths(self._way)[-1])
        intent = Intent(priors, scene.intent.max_speed, nearness, line=line)
        plan = self._getting_there.step(replace(scene, intent=intent))
        is_plain = plan and plan.reason in UNDER_WAY - {Status.REVERSING}
        return replace(plan, reason=self.status) if plan and is_plain else plan


class Escape(Errand):
    """Leaves a dead end that is deeper than the search for a detour. It tries once in each place.

    A route map has branches of its own to take, and whoever blocks the way may leave it again.
    """

    status = Status.ESCAPING

    def __init__(self) -> None:
        super().__init__()
        self.cancel()

    def cancel(self) -> None:
        super().cancel()
        self._tried_at = np.full(2, math.inf)

    def _call(self, scene: Scene) -> Ends | None:
        here = scene.pose.position
        if not scene.settings.escape or scene.intent.line is not None:
            return None
        if scene.clock.stuck < PATIENCE or scene.is_met:
            return None
        if math.dist(here, self._tried_at) < _LOOKAHEAD or scene.way:
            return None
        self._tried_at = here
        goal = scene.pose.to_world(_BEYOND * scene.intent.direction)
        return among(lambda places: lengths(places - goal) < _LOOKAHEAD / 2)

    def _go_on(self, scene: Scene) -> Plan | None:
        """The prior takes over again near the end."""
        is_near = len(self._way) < 2 or arc_lengths(self._way)[-1] < _LOOKAHEAD
        return None if is_near else super()._go_on(scene)


class GiveRoom(Errand):
    """Two who wait for each other would wait for good. One goes back to where they can pass.

    Two robots run the same code and cannot talk. So each waits for a time drawn by lot, and
    watches what the other does before it has gone far itself.
    """

    status = Status.YIELDING

    def __init__(self) -> None:
        super().__init__()
        self._end()

    def _end(self) -> None:
        super()._end()
        self._due: float | None = None  # s, at which it stops waiting
        self._track: list[Array] = []  # from where it was blocked to the passing place
        self._has_waited = False  # there; from then on it keeps to that track
        self._is_returning = False
        self._has_passed = False  # whether someone has come by

    def _call(self, scene: Scene) -> Ends | None:
        now = scene.local_map.stamp
        is_leaving = any(not _is_coming(mover, scene) for mover in scene.local_map.movers)
        if scene.clock.stuck < PATIENCE / 2 or is_leaving or not scene.is_met:
            if self._due is not None:
                self._end()
            return None
        if self._due is None:  # Whoever has less far to go is likelier to go first.
            ends = _passing_places(scene)
            self._search(scene, ends)
            way = arc_lengths(self._way)[-1] + ends(self._way[-1:])[0] if len(self._way) else 0
            self._due = now + PATIENCE * _lot(scene) * min(way / _LOOKAHEAD, 2)
        if now < self._due or now - scene.hindsight.met_at < 2 * _PERIOD:
            return None
        if scene.way and (scene.clock.stuck < PATIENCE or scene.way.status is Status.DRIVING):
            return None  # A detour gets its chance, until it has proved to lead nowhere.
        self._end()
        self._track = [scene.pose.position]
        return _passing_places(scene)

    def _search(self, scene: Scene, ends: Ends) -> None:
        """Whoever came by may have left marks in the memory, which a search would go round."""
        if not self._has_waited:
            super()._search(scene, ends)

    def _go_on(self, scene: Scene) -> Plan | None:
        here = scene.pose.position
        left, last = self._track[0], self._track[-1]
        gone = math.dist(here, left)
        if not self._has_waited and gone > math.dist(last, left) + _CELL:
            self._track.append(here)
        for mover in scene.local_map.movers:
            is_coming = _is_coming(mover, scene)
            apart = math.dist(mover.position, here)
            if not self._is_returning:
                if gone < 2 * _CELL and apart < 2 * _LOOKAHEAD and not is_coming:
                    return None  # The other has left first.
                if self._due is not None:
                    self._has_passed |= apart < _LOOKAHEAD or (apart < gone and not is_coming)
            elif is_coming and not self._has_passed and math.dist(here, last) < gone:
                self._retrace(scene, is_returning=False)  # Both went back, and it set off later.
        return super()._go_on(scene)

    def _at_the_end(self, scene: Scene) -> Plan | None:
        """It waits until someone has come by, and returns to see whether the way has cleared."""
        if self._is_returning:
            return None
        now = scene.local_map.stamp
        self._due = self._due or now + PATIENCE * (0.5 + 2 * _lot(scene))
        is_coming = any(_is_coming(mover, scene) for mover in scene.local_map.movers)
        if is_coming or (now < self._due and not self._has_passed):
            return scene.face(self._track[0], GLANCE / 2) or Plan.stop(Status.YIELDING)
        self._retrace(scene, is_returning=True)
        return super()._go_on(scene)

    def _retrace(self, scene: Scene, is_returning: bool) -> None:
        self._way = np.array(self._track[:: -1 if is_returning else 1])
        self._has_waited, self._is_returning, self._due = True, is_returning, None
        scene.clock.restart()


def _is_coming(mover: Mover, scene: Scene) -> bool:
    return bool(mover.velocity @ (scene.pose.position - mover.position) > 0)


def _passing_places(scene: Scene) -> Ends:
    """Aside from where it came, within 20 m; or else a step back."""
    lane = KDTree(np.vstack([scene.local_map.trail[:, :2], resample(scene.line, _CELL)]))
    width = 2 * scene.sweeper.body.outer_radius + 3 * _CELL
    # It faces along its way, as the robot itself may be looking aside.
    pose = scene.pose.advanced(0, bearing_of(scene.intent.direction))
    step_back = toward(pose.to_world(np.array([-_LOOKAHEAD, 0])))

    def ends(places: Array) -> Array:
        ahead, left = pose.to_body(places).T
        is_aside = (ahead < 0) & (np.abs(left) > width)
        is_aside &= np.isinf(lane.query(places, distance_upper_bound=width)[0])
        return np.where(is_aside, 0, 20 + step_back(places))

    return ends


def _lot(scene: Scene) -> float:
    """From 0 to 1, by a draw that a replay repeats."""
    return hash(scene.pose) % 100 / 100
