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
from pathlift_core.perception.local_map import DistanceField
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

    Two robots run the same code, so each draws by lot how long it waits for the other.
    """

    status = Status.YIELDING

    def __init__(self) -> None:
        super().__init__()
        self._patience: float | None = None  # s
        self._left: Array | None = None  # where it was blocked, until it sets off back there

    def _end(self) -> None:
        super()._end()
        self._patience = None

    def _call(self, scene: Scene) -> Ends | None:
        local_map = scene.local_map
        stuck = scene.clock.stuck
        if stuck < PATIENCE / 2 or not scene.is_met:
            self._patience = None
            return None
        self._patience = self._patience or PATIENCE * (0.5 + 2 * _lot(scene))
        stood = min(stuck, local_map.stamp - scene.hindsight.met_at)  # The other may be leaving.
        if stood < self._patience or scene.way:
            return None
        self._patience = None
        self._left = scene.pose.position
        lane = KDTree(np.vstack([local_map.trail[:, :2], resample(scene.line, _CELL)]))
        width = 2 * scene.sweeper.body.outer_radius + 3 * _CELL
        pose = scene.pose
        step_back = toward(pose.to_world(np.array([-_LOOKAHEAD, 0])))

        def ends(places: Array) -> Array:
            """Aside from where it came, within 20 m; or else a step back."""
            ahead, left = pose.to_body(places).T
            is_aside = (ahead < 0) & (np.abs(left) > width)
            is_aside &= np.isinf(lane.query(places, distance_upper_bound=width)[0])
            return np.where(is_aside, 0, 20 + step_back(places))

        return ends

    def _at_the_end(self, scene: Scene) -> Plan | None:
        """It waits until someone has come by, and returns to see whether the way has cleared.

        Both may have gone back. So by lot, it waits long enough for the other to come all the way.
        """
        if self._left is None:
            return None
        # The longer wait ends just before an errand that gets nowhere does.
        self._patience = self._patience or PATIENCE * (0.5 if _lot(scene) < 0.5 else 2.9)
        waited = scene.clock.stuck
        has_passed = 0 < scene.local_map.stamp - scene.hindsight.met_at < waited - _PERIOD
        if waited < self._patience and not has_passed:
            return scene.face(self._left, GLANCE / 2) or Plan.stop(Status.YIELDING)
        self._ends, self._left = toward(self._left), None
        self._search(scene, self._ends)
        scene.clock.restart()
        return self._go_on(scene)


def _lot(scene: Scene) -> float:
    """From 0 to 1, by a draw that a replay repeats."""
    return hash(scene.pose) % 100 / 100
