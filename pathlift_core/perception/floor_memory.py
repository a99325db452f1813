"""Which floor the robot has seen, as a grid in odom that moves with it."""

import cmath
import math
from collections.abc import Sequence

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.paths import nearest_on_segments
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.perception.constants import Holes, Memory
from pathlift_core.perception.ground_cells import SECTORS, sectors_of
from pathlift_core.perception.local_map import DistanceField, flat_cells
from pathlift_core.perception.scan import Scan
from pathlift_core.perception.settings import PerceptionSettings
from pathlift_core.perception.strip import Strip
from pathlift_core.perception.trail import extended

_CELL = Memory.FLOOR_CELL
_HALF = round(Memory.RANGE / _CELL)  # cells from the grid's centre to its edge
_OFFSETS = _CELL * (np.moveaxis(np.indices((2 * _HALF + 1,) * 2), 0, -1) - _HALF).copy()
_RANGES = np.linalg.norm(_OFFSETS, axis=-1)
# What is known of a cell. A suspect one was assumed, but a hole in the view speaks against it.
# A refuted one is unseen too, and is never assumed again.
_UNSEEN, _REFUTED, _SUSPECT, _ASSUMED, _SEEN = range(5)


class FloorMemory:
    def __init__(self, body: Footprint, settings: PerceptionSettings) -> None:
        self._body = body
        self._dead_zone = settings.dead_zone
        self._in_sight = settings.sight - 0.2 > _RANGES
        self._states = np.zeros(_RANGES.shape, np.uint8)
        self._centre = np.zeros(2)  # in cells
        self._corner = _CELL * (self._centre - _HALF)  # the centre of the first cell, in odom
        self._strip: Strip | None = None
        self._strip_body = body
        self._may_turn = False  # The first strip was obstructed.
        self._is_at_start = True
        self._doubter: str | None = None  # the sensor to which cells are suspect
        self._pivot: Pose | None = None  # where a scanner vouches for room to turn
        self.trail = np.empty((0, 4))  # x, y, yaw and stamp

    def centre_on(self, pose: Pose) -> None:
        """Shift the grid by whole cells."""
        centre = np.rint(pose.position / _CELL)
        if centre.tolist() == self._centre.tolist():
            return
        shift = (centre - self._centre).clip(-3 * _HALF, 3 * _HALF)
        self._centre, self._corner = centre, _CELL * (centre - _HALF)
        move = np.array([[1, 0, -shift[1]], [0, 1, -shift[0]]])
        size = self._states.shape
        self._states = cv2.warpAffine(self._states, move, size, flags=cv2.INTER_NEAREST)
        # The leading edges are new, and the trail may cross them.
        past_middle = np.sign(shift) * (self.trail[:, :2] - pose.position) - Memory.RANGE
        reach = self._body.outer_radius + _CELL * (2 + np.abs(shift))
        for x, y, yaw, _ in self.trail[(np.abs(past_middle) < reach).any(axis=1)]:
            self._cover(Pose(x, y, yaw), always=True)

    def follow(self, pose: Pose, stamp: float) -> None:
        """The robot has come here."""
        self.centre_on(pose)
        if self._states[_HALF, _HALF] <= _REFUTED:  # It has just started, or was moved by hand.
            self.allow_strip(self._body)
            self.trail = self.trail[:0]
        if self._pivot is None or math.dist(self._pivot[:2], pose[:2]) > _CELL:
            self._pivot = pose
        self.trail, count = extended(self.trail, pose, stamp)
        if self._is_seen_within(self._body.outer_radius + _CELL * (count + 1)):
            return
        passed = [Pose(*row[:3]) for row in self.trail[len(self.trail) - count :]]
        was_put_there = False
        for place in [*passed, pose]:
            was_put_there |= self._cover(place, always=was_put_there)

    def allow_strip(self, body: Footprint) -> None:
        """As at the start, for a body that wide."""
        self._strip_body = body
        self._strip, self._may_turn, self._is_at_start = None, False, True

    def lay_strip(self, end: float, pose: Pose, obstacles: Array) -> None:
        """Once, up to `end` metres ahead, where the sensors cover the lane.

        If that strip is obstructed, the robot must leave it. Until it is that far from its start,
        it then gets another wherever it faces.
        """
        strip = self._strip
        if strip and self._is_at_start:
            self._is_at_start = math.dist(pose[:2], self.trail[0, :2]) < strip.end
        if not (self._is_at_start and math.isfinite(end)):
            return
        states = self._states
        if strip:
            self._may_turn = self._may_turn or self._is_obstructed(strip, obstacles)
            swing = abs(wrap_angle(pose.yaw - strip.pose.yaw)) * strip.end
            if end < strip.end - Memory.HIDDEN:  # A further sensor has started late.
                states[states == _ASSUMED] = _UNSEEN
                pose = strip.pose
            elif not (self._may_turn and swing > _CELL / 4):
                return
        self._strip = Strip(self._strip_body, pose, end + 2 * _CELL)
        states[self._on(self._strip) & (states == _UNSEEN)] = _ASSUMED

    def add(self, scan: Scan, obstacles: Array) -> None:
        """`obstacles` are the (N, 2) places in odom that are remembered so far."""
        self._doubt_screened(scan, obstacles)
        cells = self._unseen_cells_before(scan)
        self._states.put(cells[scan.shows(self._in_body(cells, scan.pose))], _SEEN)

    def forget(self, cells: Array) -> None:
        self._states.put(cells, _REFUTED)

    def is_well_seen(self, places: Array) -> Array:
        """Which places in odom have seen floor all round them."""
        cells = self.cells(places)
        is_seen = self._states.take(cells) == _SEEN
        around = (np.arange(-2, 3)[:, None] * len(self._states) + np.arange(-2, 3)).reshape(-1, 1)
        is_seen[is_seen] = (
            self._states.take(around + cells[is_seen], mode="clip").min(axis=0) == _SEEN
        )
        return np.asarray(is_seen)

    def fields(
        self, blind_range: float, far: float, scanners: Sequence[Scan]
    ) -> list[DistanceField]:
        """The unseen, the unseeable and the assumed. `scanners` vouch only for room to turn."""
        states = self._states
        if scanners and self._body.swing:
            states = states.copy()
            states.put(self._room_to_turn(scanners), _ASSUMED)
        is_unseen = states <= _SUSPECT
        marks = is_unseen, is_unseen & (blind_range > _RANGES), states == _ASSUMED
        return [DistanceField(marked, self._corner, _CELL, far) for marked in marks]

    def cells(self, points: Array) -> Array:
        """Flat indices into the grid, for rows that begin with x and y in odom."""
        return flat_cells(points, self._corner, _CELL, len(self._states))

    def near(self, reach: float, cells: Array) -> Array:
        """A grid that is true within `reach` metres of these cells, along each axis."""
        marked = np.zeros_like(self._states)
        marked.ravel()[cells] = 1
        window = np.ones((2 * round(reach / _CELL) + 1,) * 2, np.uint8)
        return cv2.dilate(marked, window).view(bool)

    def _is_seen_within(self, reach: float) -> bool:
        """Of the grid's centre."""
        low = max(_HALF - math.ceil(reach / _CELL), 0)
        window = slice(low, len(self._states) - low)
        return bool(self._states[window, window].min() == _SEEN)

    def _unseen_cells_before(self, scan: Scan) -> Array:
        """Those that it may show. Most lie outside its view, and are not worth asking about."""
        y, x = ((scan.pose.to_world(scan.eye[:2]) - self._corner) / _CELL).tolist()
        first, last = (90 - math.degrees(scan.pose.yaw + side) for side in scan.bearings())
        # Its apex lies two cells behind the eye, so that rounding loses nothing.
        middle = cmath.rect(2, math.radians(first + last) / 2)
        apex = round(x - middle.real), round(y - middle.imag)
        wedge = np.zeros(self._states.shape, np.uint8)
        cv2.ellipse(wedge, apex, self._states.shape, 0, last - 1, first + 1, _SEEN, cv2.FILLED)
        return np.flatnonzero((wedge > self._states) & self._in_sight)

    def _room_to_turn(self, scanners: Sequence[Scan]) -> Array:
        """The cells that the corners sweep on the spot, if a scanner sees them free.

        They are not kept, and the lane ahead is not among them, so they lead nowhere.
        """
        assert self._pivot is not None
        reach = self._body.outer_radius + 2 * _CELL
        cells = np.flatnonzero((self._states == _UNSEEN) & (reach + 2 * _CELL > _RANGES))
        x, y = self._in_body(cells, self._pivot).T
        across = self._body.border[:, 1]
        is_ahead = (x > 0) & (y > across.min()) & (y < across.max())
        cells = cells[(np.hypot(x, y) < reach) & ~is_ahead]
        return cells[
            np.any([one.shows(self._in_body(cells, one.pose)) for one in scanners], axis=0)
        ]

    def _cover(self, pose: Pose, always: bool) -> bool:
        """The floor under the body is known. Returns whether some of it was not.

        Only then is a rim of half a cell added, in which the outline can move. A rim at each step
        would let the body creep on for ever.
        """
        reach = math.ceil(self._body.outer_radius / _CELL) + 1
        x, y = np.rint(pose.position / _CELL - self._centre).astype(int) + _HALF
        window = tuple(slice(max(at - reach, 0), max(at + reach + 1, 0)) for at in (x, y))
        states = self._states[window]
        is_open = states != _SEEN
        if not is_open.any():
            return False
        places = pose.to_body(_OFFSETS[window][is_open] + _CELL * self._centre)
        is_covered = self._body.contains(places)
        was_unseen = bool((states[is_open][is_covered] <= _SUSPECT).any())
        if was_unseen or always:
            is_covered |= _is_on_the_rim(self._body, places)
        states[is_open] = np.where(is_covered, _SEEN, states[is_open])
        return was_unseen

    def _is_obstructed(self, strip: Strip, obstacles: Array) -> bool:
        """By something that leaves no room to go round it, or that is too near to be measured."""
        if strip.holds(obstacles, beyond=3 * self._body.outer_radius).any():
            return True
        return bool((self._states[self._on(strip)] == _REFUTED).any())

    def _on(self, strip: Strip) -> Array:
        places = _OFFSETS.reshape(-1, 2) + _CELL * self._centre
        return strip.holds(places).reshape(self._states.shape)

    def _doubt_screened(self, scan: Scan, obstacles: Array) -> None:
        """Something too near to be measured may stand anywhere from the body on."""
        screened, by_person = scan.screened_sectors()
        if not len(screened) and scan.sensor != self._doubter:
            return
        self._doubter = scan.sensor if len(screened) else None
        was_suspect = self._states == _SUSPECT  # Gloss flickers, and a box does not.
        self._states[was_suspect] = _ASSUMED
        if not len(screened):
            return
        pose, eye = scan.pose, scan.eye[:2]
        surely_too_near, reach = np.multiply(Holes.TOO_NEAR, self._dead_zone)
        sides = (-1.5 * _CELL, 0, 1.5 * _CELL)  # Unlike an obstacle, unseen floor has no margin.
        known = pose.to_body(obstacles) - eye
        is_near = (self._states == _SEEN) & (reach + np.linalg.norm(eye) > _RANGES)
        # The far end of a box can be in range, and does not explain the hole before it.
        for is_candidate, sectors, explaining in (
            (self._states == _ASSUMED, screened, surely_too_near),
            (is_near, by_person, reach),
        ):
            explained = sectors_of(known[lengths(known) < explaining])[:, None] + (-1, 0, 1)
            doubted = np.setdiff1d(sectors, explained % SECTORS)
            cells = np.flatnonzero(is_candidate)
            places = self._in_body(cells, pose)
            is_screened = np.any(
                [np.isin(sectors_of(places - eye + (0, side)), doubted) for side in sides], axis=0
            )
            inward = 1 - 1.5 * _CELL / np.maximum(lengths(places), 1.5 * _CELL)
            is_screened &= ~self._body.contains(places * inward[:, None])
            cells = cells[is_screened]
            is_first = (self._states.take(cells) == _ASSUMED) & ~was_suspect.take(cells)
            self._states.put(cells, np.where(is_first, _SUSPECT, _REFUTED))

    def _in_body(self, cells: Array, pose: Pose) -> Array:
        x, y = pose.position - _CELL * self._centre
        return Pose(x, y, pose.yaw).to_body(_OFFSETS.reshape(-1, 2).take(cells, axis=0))


def _is_on_the_rim(body: Footprint, places: Array) -> Array:
    """Which (N, 2) body-frame places lie within half a cell of the outline."""
    if not body.swing:  # An arc bulges between two cells.
        return np.asarray(lengths(places) <= math.hypot(body.outer_radius + _CELL / 2, _CELL / 2))
    gaps = nearest_on_segments(body.border[:-1], body.border[1:], places[:, None])[1]
    return np.asarray(gaps.min(axis=1) <= _CELL / 2)
