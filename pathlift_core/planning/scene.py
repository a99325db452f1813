"""All that a behaviour decides by, for one frame; with the best way for its intent. All in odom."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.paths import arc_lengths, part_of, progress_along, resample
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.perception.local_map import DistanceField, LocalMap, Mover
from pathlift_core.planning.intent import Intent
from pathlift_core.planning.progress import PATIENCE, ProgressClock
from pathlift_core.planning.search import Ends, Search, toward
from pathlift_core.safety.check import ROOMY
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.safety.sweep import CHECK_STEP, Sweep, Sweeper
from pathlift_core.types import Mode, Plan, Status

FACING = 0.15  # rad within which the robot faces a place
_USEFUL_LENGTH = 0.8  # m; a path that is seen for less gets the robot nowhere
_LEAST_GAIN = 0.3  # m by which a way must get nearer to its target
_ONWARD = np.linspace(0, 1, 11)  # m past the end of a line, where its target may lie
_MOST_REGRET = 1.2  # times the cheapest way's cost, at which a lifted path is still driven


@dataclass(frozen=True, eq=False)
class Way:
    polyline: Array
    sweep: Sweep
    status: Status
    horizon: float = math.inf  # m of it that are driven; a search's last stretch hugs its target

    @property
    def can_set_off(self) -> bool:
        return self.sweep.safe_length >= min(3 * CHECK_STEP, self.sweep.length)


@dataclass(eq=False)
class Hindsight:
    """What earlier frames have left for the choice of a way."""

    way: Array | None = None  # It is favoured, so that two equal ones do not take turns.
    target: Array | None = None
    way_off: Array | None = None  # the last that was found to some `ends`
    invisible: Array = field(default_factory=lambda: np.empty((0, 2)))  # unseen, though faced
    met: tuple[Mover, ...] = ()  # whoever was last seen to move
    met_at: float = -np.inf  # s
    has_searched: bool = False  # in this frame


@dataclass(frozen=True, eq=False)
class Scene:
    sweeper: Sweeper
    intent: Intent
    settings: GuardSettings
    turn_angle: float  # rad, beyond which a way or a prior lies out of view
    clock: ProgressClock
    hindsight: Hindsight
    ends: Ends | None = None  # In place of the intent: the nearest of these, over seen floor.

    @property
    def local_map(self) -> LocalMap:
        return self.sweeper.local_map

    @property
    def pose(self) -> Pose:
        return self.local_map.pose

    @property
    def is_met(self) -> bool:
        """Whether someone has lately been seen to move where the robot wants to go."""
        if self.local_map.stamp - self.hindsight.met_at > 3 * PATIENCE:
            return False
        lane = self.pose.to_world(
            np.outer(np.linspace(0.3, 1.3, 5), self.intent.direction) * self.settings.reach
        )
        gaps = (lengths(lane - one.position).min() - one.radius for one in self.hindsight.met)
        return any(gap < self.sweeper.body.outer_radius + ROOMY for gap in gaps)

    def bearing(self, place: Array) -> float:
        return bearing_of(self.pose.to_body(place))

    def turn(self, angle: float, status: Status, least: float = FACING) -> Plan | None:
        """None unless the body has room for all of it, or for `least` radians."""
        free = self.sweeper.free_turn(angle)
        if abs(free) < min(abs(angle), least) - 1e-9:
            return None
        return Plan(Mode.TURN, status, heading=self.pose.yaw + free)

    def face(self, place: Array, tolerance: float = FACING) -> Plan | None:
        """None if the robot faces that place already, or has no room to turn further."""
        bearing = self.bearing(place)
        return self.turn(bearing, Status.LOOKING) if abs(bearing) > tolerance else None

    def drive(self, polyline: Array, status: Status) -> Plan:
        return Plan(Mode.DRIVE, status, polyline, max_speed=self.intent.max_speed)

    @cached_property
    def line(self) -> Array:
        """The polyline that the intent would have, if nothing were in the way."""
        intent = self.intent
        if intent.line is not None:
            return part_of(intent.line, 0, self.settings.reach)
        reach = max(self.settings.reach * (1 - intent.nearness), _USEFUL_LENGTH)
        return self.pose.to_world(np.outer((0, reach), intent.direction))

    @cached_property
    def target(self) -> Array:
        """The line's end. Inside an obstacle it moves on, or the robot would drive up to that."""
        is_free = self.local_map.obstacles.at(self._onward) > self.sweeper.body.inner_radius
        return np.asarray(self._onward[is_free.argmax()])

    @cached_property
    def _onward(self) -> Array:
        """Places from the line's end to 1 m beyond it, or less near the goal."""
        last = self.line[-1] - self.line[max(len(self.line) - 3, 0)]
        step = last / max(float(np.linalg.norm(last)), 1e-9) * (1 - self.intent.nearness)
        return np.asarray(self.line[-1] + np.outer(_ONWARD, step))

    @cached_property
    def way(self) -> Way | None:
        """None if there is none worth driving. It may cross unseen floor."""
        if self.ends:
            return self._way_off(self.ends)
        way = self._best_way()
        self.hindsight.way = way.polyline if way else None
        self.hindsight.target = self.target
        return way

    def _way_off(self, ends: Ends) -> Way | None:
        """On a strip that barely fits, the search finds a way from one spot and not the next."""
        here, last = self.pose.position, self.hindsight.way_off
        polyline = Search(self._wary, ends, is_seen_only=True).way()
        if len(polyline) > 1:
            self.hindsight.way_off = polyline
        elif last is not None and ends(last[-1:])[0] < ends(polyline)[0] == math.inf:
            onward = arc_lengths(last) > progress_along(last, here) + CHECK_STEP
            polyline = np.vstack([here, last[onward]])
        return self._as_way(polyline, Status.BACKING_OFF) if len(polyline) > 1 else None

    def _best_way(self) -> Way | None:
        """A lifted path that is good enough; or the line, where it is roomy; or the search's.

        A taught line is in metres already, so it comes first.
        """
        is_taught = self.intent.line is not None
        if not is_taught and (lifted := self._best_lifted()):
            return lifted
        line = self._as_way(resample(self.line, 3 * CHECK_STEP), Status.DRIVING)
        is_open = _is_open(line, min(_USEFUL_LENGTH, line.sweep.length))
        if is_open and line.sweep.spare.min() >= min(ROOMY, line.sweep.spare[0]):
            return line
        if is_taught and (lifted := self._best_lifted()):
            return lifted
        self.hindsight.has_searched = True
        is_at_start = self.local_map.assumed.is_marked(line.sweep.poses).any()
        is_plain = is_open or (line.sweep.is_clear and is_at_start)
        polyline = self._gaining(self._search, self.target)
        if polyline is None and (self._onward[-1] != self.target).any():  # Under a table, say.
            polyline = self._gaining(self._search_toward(self._onward[-1]), self._onward[-1])
        if polyline is None:
            return line if is_open else None
        status = Status.DRIVING if is_plain else Status.DETOURING
        return replace(self._as_way(polyline, status), horizon=self.settings.reach)

    def _best_lifted(self) -> Way | None:
        is_in_view = abs(bearing_of(self.intent.direction)) <= self.turn_angle
        proposals = self.intent.lift(self.intent.priors) if is_in_view else []
        lifted = [self._as_way(polyline, Status.DRIVING) for polyline in proposals]
        lifted = [way for way in lifted if _is_open(way, _USEFUL_LENGTH)]
        regrets = [self._search.regret(way.sweep, _USEFUL_LENGTH) for way in lifted]
        return lifted[int(np.argmin(regrets))] if lifted and min(regrets) < _MOST_REGRET else None

    def _gaining(self, search: Search, target: Array) -> Array | None:
        """Its way, if that gains enough.

        The robot then stops where it can see the foot of what blocks it, unless a prior with no
        unit says that its goal is near: that may be right there.
        """
        polyline = search.way()
        before, after = lengths(polyline[[0, -1]] - target)
        least = _LEAST_GAIN
        if self.intent.line is not None or self.is_met or not self.intent.nearness:
            least += max(self.local_map.blind_range - self.sweeper.body.inner_radius, 0.0)
            was_blocked = self.hindsight.way is None and self.hindsight.target is not None
            least += _LEAST_GAIN / 2 * was_blocked
        return polyline if before - after > min(least, before * 0.4) else None

    @cached_property
    def _search(self) -> Search:
        return self._search_toward(self.target)

    def _search_toward(self, target: Array) -> Search:
        taught = None if self.intent.line is None else self.line
        guides = [one for one in (taught, self.hindsight.way) if one is not None]
        return Search(self._wary, toward(target), [resample(one, 0.2) for one in guides])

    @cached_property
    def _wary(self) -> Sweeper:
        """With what stayed unseen though it was faced, as obstacles."""
        local_map = self.local_map
        invisible = self.hindsight.invisible
        if not len(invisible):
            return self.sweeper
        places = np.concatenate([local_map.places, invisible])
        obstacles = DistanceField.from_points(places, self.pose.position, local_map.obstacles.far)
        return replace(self.sweeper, local_map=replace(local_map, obstacles=obstacles))

    def _as_way(self, polyline: Array, status: Status) -> Way:
        return Way(polyline, self.sweeper.along(polyline), status)


def _is_open(way: Way, seen_length: float) -> bool:
    return way.sweep.is_clear and way.sweep.length > 0 and way.sweep.safe_length >= seen_length
