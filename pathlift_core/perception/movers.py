"""Things that move, with their velocities in odom, from the scans of all sensors.

A thing counts as moving only if it stands where another scan saw empty space, or has left space
that is now seen to be empty; or if it has come onto free floor. A wall that slides into view as the
robot turns does none of these.
Places and velocities are x + iy, in a frame that is odom without the errors that walls show.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, permutations

import numpy as np
from scipy.optimize import linear_sum_assignment

from pathlift_core.common.arrays import Array, to_points
from pathlift_core.geometry.poses import Pose, rotate, wrap_angle
from pathlift_core.perception.constants import Readings, Tracking
from pathlift_core.perception.local_map import Mover
from pathlift_core.perception.scan import Scan
from pathlift_core.perception.sightings import Sighting, sightings_in
from pathlift_core.perception.wall_alignment import Walls


@dataclass(eq=False)
class Track:
    number: int
    last: Sighting
    histories: dict[str, list[Sighting]]  # by sensor, as each puts the centre a little elsewhere
    has_come: bool = False  # It has walked in at the edge of the view, onto floor that was free.
    was_whole: bool = False  # in some sighting before the last
    velocity: complex | None = None  # m/s
    is_moving: bool = False
    proven_at: float = -math.inf  # s, when it was last seen to move

    @property
    def radius(self) -> float:
        """Someone who has only shown at the view's edge may be that much off, in metres."""
        return self.last.radius + Tracking.RADIUS * (not (self.was_whole or self.last.is_whole))

    def position_at(self, stamp: float) -> complex:
        return self.last.centre + (self.velocity or 0) * (stamp - self.last.scan.stamp)

    def gate_at(self, stamp: float) -> float:
        """How far from its prediction it may be, m."""
        doubt = Tracking.FASTEST if self.velocity is None else Tracking.UNEVEN * Tracking.FASTEST
        return Tracking.RADIUS + Tracking.CELL + doubt * abs(stamp - self.last.scan.stamp)

    def add(self, sighting: Sighting) -> None:
        now = sighting.scan.stamp
        expected = self.position_at(now)
        # A cut sighting says less than a whole one did, but no less than other cut ones.
        self.was_whole |= self.last.is_whole
        is_cut = self.is_moving and self.was_whole and not sighting.is_whole
        is_cut = is_cut and abs(sighting.centre - expected) < sighting.radius
        self.last = sighting.nearest_to(expected) if is_cut else sighting
        history = [*self.histories.get(sighting.scan.sensor, []), self.last]
        history = _since(history, now - Tracking.HISTORY)
        self.histories[sighting.scan.sensor] = history
        if len(history) < 2:
            return
        since = now - Tracking.HISTORY / 2
        runs = [_since(one, since) for one in self.histories.values() if one[-1].scan.stamp > since]
        self.velocity = _velocity(runs)
        is_quick = abs(self.velocity) > Tracking.SLOWEST
        # No other scan may show the place of someone at the edge of the view, or not in time.
        self.has_come &= abs(self.velocity) > Tracking.WALK / 2
        spans = _since(history, since), history
        if is_cut or self.has_come or (is_quick and any(map(_show_a_walk, spans))):
            self.proven_at = now
        self.is_moving = is_quick and now - self.proven_at < Tracking.HISTORY


def _since(history: list[Sighting], stamp: float) -> list[Sighting]:
    """But no fewer than the last two."""
    return [one for one in history[:-2] if one.scan.stamp > stamp] + history[-2:]


def _velocity(runs: list[list[Sighting]]) -> complex:
    """The least-squares slope that all the runs share."""
    moment, spread = 0j, 0.0
    for run in runs:
        middle = sum(one.scan.stamp for one in run) / len(run)
        for one in run:
            moment += (one.scan.stamp - middle) * (one.centre - run[0].centre)
            spread += (one.scan.stamp - middle) ** 2
    return moment / spread


def _show_a_walk(sightings: list[Sighting]) -> bool:
    """Noise jumps, and so does a track that slips to a neighbour. A walk goes on evenly."""
    if len(sightings) < 3:
        return False
    first, last = sightings[0], sightings[-1]
    turn = abs(wrap_angle(last.pose.yaw - first.pose.yaw))
    misplaced = (Readings.BEAM + Tracking.TURN_ERROR * turn) * abs(last.offset)
    # The centre of what the view's edge cuts is a guess, which slides as more of it is cut.
    misplaced += Tracking.RADIUS * (not (first.is_whole and last.is_whole))
    moved = last.centre - first.centre
    if abs(moved) < Tracking.CELL + misplaced:
        return False
    velocity = moved / (last.scan.stamp - first.scan.stamp)
    for one in sightings:
        even = first.centre + velocity * (one.scan.stamp - first.scan.stamp)
        if abs(one.centre - even) > Tracking.UNEVEN * abs(moved):
            return False
    pairs = permutations((first, sightings[len(sightings) // 2], last), 2)
    return any(one.share_seen_through(other) > Tracking.EVIDENCE for one, other in pairs)


class MoverTracker:
    def __init__(self) -> None:
        self._numbers = count(1)
        self._stamps: dict[str, float] = {}  # of each sensor's last scan
        self._tracks: list[Track] = []
        self._odom = Pose()  # in the tracks' frame
        self._walls: tuple[Scan, Walls] | None = None  # of the scanner that keeps that frame
        # Body-frame places on whoever was coming nearer, and the last scan was the first to miss.
        self.lost_while_nearing: list[Array] = []

    @property
    def moving_numbers(self) -> list[int]:
        return [track.number for track in self._tracks if track.is_moving]

    def update(self, scan: Scan, was_free: Callable[[Array], bool] = lambda _: False) -> None:
        """`was_free` says whether (N, 3) points in odom stand where the floor was known free."""
        self.lost_while_nearing = []
        before = self._stamps.get(scan.sensor, -math.inf)
        if scan.stamp == before:
            return
        if scan.stamp < before:
            self._tracks, self._stamps, self._walls = [], {}, None
        self._stamps[scan.sensor] = scan.stamp
        pose = self._steadied(scan)
        sightings = sightings_in(scan, pose)
        pairs = self._pairs(sightings, scan.stamp)
        for track, index in pairs.items():
            track.add(sightings[index])
        for track in self._tracks:
            last = track.last
            was_in_the_last = (last.scan.sensor, last.scan.stamp) == (scan.sensor, before)
            is_lost = track.is_moving and was_in_the_last
            if is_lost and ((track.velocity or 0) * last.offset.conjugate()).real < 0:
                self.lost_while_nearing.append(pose.to_body(last.samples[:, :2]))
        self._tracks = [one for one in self._tracks if one in pairs or _may_coast(one, scan, pose)]
        for index, one in enumerate(sightings):
            if index not in pairs.values():
                has_come = not one.is_whole and was_free(self._in_odom(one))
                self._tracks.append(Track(next(self._numbers), one, {scan.sensor: [one]}, has_come))

    def shift(self, drift: Pose) -> None:
        """Odom has drifted by this. A planar scanner's walls show that by themselves."""
        if self._walls is None:
            self._odom = self._odom.compose(drift.inverse())

    def movers(self, stamp: float) -> tuple[Mover, ...]:
        """In odom. Whoever has just come may be walking at the robot."""
        return tuple(
            Mover(
                self._odom.to_body(to_points(track.position_at(stamp))),
                rotate(to_points(track.velocity or _toward_the_robot(track.last)), -self._odom.yaw),
                track.radius,
            )
            for track in self._tracks
            if track.is_moving or (track.has_come and track.velocity is None)
        )

    def _in_odom(self, sighting: Sighting) -> Array:
        samples = sighting.samples
        return np.column_stack([self._odom.to_body(samples[:, :2]), samples[:, 2]])

    def numbers_at(self, points: Array, scan: Scan) -> Array:
        """The track that each of a scan's points belongs to, or 0. Rows begin with x, y in odom."""
        numbers = np.zeros(len(points))
        x, y = self._odom.to_world(points[:, :2]).T
        for track in self._tracks:
            last = track.last
            if last.scan is scan:
                low = last.samples.min(axis=0) - Tracking.CELL
                high = last.samples.max(axis=0) + Tracking.CELL
                numbers[(x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])] = track.number
            elif track.is_moving and last.scan.stamp == self._stamps[last.scan.sensor]:
                gaps = np.abs(x + 1j * y - track.position_at(scan.stamp))  # Another sensor has it.
                numbers[gaps < last.radius + Tracking.CELL] = track.number
        return numbers

    def _steadied(self, scan: Scan) -> Pose:
        """The scan's pose in the tracks' frame."""
        before, earlier = self._walls or (scan, None)
        if scan.is_planar and scan.sensor == before.sensor:
            returns = scan.points()
            every = max(round(len(returns) * Readings.BEAM / math.tau), 1)
            walls = Walls.of(returns[::every], scan.eye)
            if earlier:
                by_wheels = scan.pose.relative_to(before.pose)
                step = walls.step_from(earlier, by_wheels)
                if step is None:  # Anything would seem to have moved since the earlier scans.
                    self._tracks = [track for track in self._tracks if track.is_moving]
                pose = self._odom.compose(before.pose).compose(step or by_wheels)
                self._odom = pose.compose(scan.pose.inverse())
            self._walls = scan, walls
        return self._odom.compose(scan.pose)

    def _pairs(self, sightings: list[Sighting], stamp: float) -> dict[Track, int]:
        """The nearest matches overall. What moves has the first claim."""
        tracks = self._tracks
        if not (tracks and sightings):
            return {}
        expected = np.array([track.position_at(stamp) for track in tracks])
        gaps = np.abs(expected[:, None] - [one.centre for one in sightings])
        gates = np.array([[track.gate_at(stamp)] for track in tracks])
        claims = np.array([[1 + track.is_moving] for track in tracks])
        gains = np.where(gaps < gates, claims * Tracking.WIDEST - gaps * Tracking.RADIUS / gates, 0)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        return {tracks[i]: int(j) for i, j in zip(rows, columns, strict=True) if gains[i, j]}


def _toward_the_robot(sighting: Sighting) -> complex:
    return -Tracking.WALK * sighting.offset / abs(sighting.offset)


def _may_coast(track: Track, scan: Scan, pose: Pose) -> bool:
    """A moving thing goes on unseen for a while, unless the place where it should be is empty."""
    last = track.last
    age = scan.stamp - last.scan.stamp
    if last.scan.sensor != scan.sensor and age < Tracking.HISTORY / 2:
        return True  # The sensor that has it decides.
    if not track.is_moving or age > Tracking.COAST:
        return False
    place = pose.to_body(to_points(track.position_at(scan.stamp)))
    height = scan.eye[2] if scan.is_planar else np.median(last.samples[:, 2])
    return not scan.depths_beyond(np.array([[*place, height]]))[0] > 2 * last.radius
