"""Which floor the robot has seen, as a grid in odom that moves with it."""

import math

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.paths import nearest_on_segments
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.perception.constants import Memory
from pathlift_core.perception.depth_observation import DepthObservation
from pathlift_core.perception.ground_cells import SECTORS, sectors_of
from pathlift_core.perception.local_map import DistanceField, flat_cells
from pathlift_core.perception.settings import PerceptionSettings
from pathlift_core.perception.strip import Strip, lane_half_width
from pathlift_core.perception.trail import extended

_CELL = Memory.FLOOR_CELL
_HALF = round(Memory.RANGE / _CELL)  # cells from the grid's centre to its edge
_OFFSETS = _CELL * (np.moveaxis(np.indices((2 * _HALF + 1,) * 2), 0, -1) - _HALF).copy()
_RANGES = np.linalg.norm(_OFFSETS, axis=-1)
_WIDEST_RAY = 1.4  # range over depth, at the edge of a view
_SURELY_TOO_NEAR = 0.85  # share of the dead zone
_SIDES = (-0.07, 0, 0.07)  # m; unlike an obstacle, unseen floor gets no margin of its own
# What is known of a cell:
_UNSEEN = 0
_SUSPECT = 1  # It was assumed, but a hole in this frame speaks against it.
_ASSUMED = 2
_SEEN = 3


class FloorMemory:
    def __init__(self, body: Footprint, settings: PerceptionSettings) -> None:
        self._body = body
        self._dead_zone = settings.dead_zone
        self._in_sight = settings.sight - 0.2 > _RANGES
        self._states = np.zeros(_RANGES.shape, np.uint8)
        self._centre = np.zeros(2)  # in cells
        self._strip: Strip | None = None
        self._may_turn = False  # The first strip was obstructed.
        self._is_at_start = True
        self.trail = np.empty((0, 4))  # x, y, yaw and stamp

    def update(self, view: DepthObservation, pose: Pose, stamp: float, obstacles: Array) -> None:
        """`obstacles` are the (N, 2) places in odom that are remembered so far."""
        self._move_to(pose, stamp)
        if self._is_at_start:
            self._lay_strip(view.lane_start(lane_half_width(self._body)), pose, obstacles)
        states = self._states
        self._doubt_screened(view, pose, obstacles)
        cells = np.flatnonzero(self._in_sight & (states != _SEEN))
        states.put(cells[view.shows(self._in_body(cells, pose))], _SEEN)

    def forget(self, cells: Array) -> None:
        self._states.put(cells, _UNSEEN)

    def is_well_seen(self, places: Array) -> Array:
        """Which places in odom have seen floor all round them."""
        inner = cv2.erode(self._states, np.ones((5, 5), np.uint8))
        return np.asarray(inner.take(self.cells(places)) == _SEEN)

    def fields(self, blind_range: float, far: float) -> dict[str, DistanceField]:
        """As a LocalMap names them."""
        is_unseen = self._states <= _SUSPECT
        marks = {
            "unseen": is_unseen,
            "unseeable": is_unseen & (blind_range > _RANGES),
            "assumed": self._states == _ASSUMED,
        }
        return {name: DistanceField(marks[name], self._corner, _CELL, far) for name in marks}

    def cells(self, points: Array) -> Array:
        """Flat indices into the grid, for rows that begin with x and y in odom."""
        return flat_cells(points, self._corner, _CELL, len(self._states))

    def near(self, reach: int, *groups: Array) -> Array:
        """A grid that is 1 within `reach` cells of these."""
        marked = np.zeros_like(self._states)
        for cells in groups:
            marked.ravel()[cells] = 1
        return cv2.dilate(marked, np.ones((2 * reach + 1,) * 2, np.uint8))

    def _move_to(self, pose: Pose, stamp: float) -> None:
        shift = self._centre_on(pose)
        if self._states[_HALF, _HALF] == _UNSEEN:  # It has just started, or was moved by hand.
            self._strip, self._may_turn, self._is_at_start = None, False, True
            self.trail = self.trail[:0]
        # The grid's leading edges are new, and the trail may cross them.
        inward = Memory.RANGE - np.sign(shift) * (self.trail[:, :2] - pose.position)
        is_new = inward < np.abs(shift) + self._body.outer_radius + 2 * _CELL
        is_new &= inward > -self._body.outer_radius - 2 * _CELL
        for x, y, yaw, _ in self.trail[is_new.any(axis=1)]:
            self._cover(Pose(x, y, yaw), always=True)
        self.trail, count = extended(self.trail, pose, stamp)
        passed = [Pose(*row[:3]) for row in self.trail[len(self.trail) - count :]]
        was_put_there = False
        for place in [*passed, pose]:
            was_put_there |= self._cover(place, always=was_put_there)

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

    def _lay_strip(self, end: float, pose: Pose, obstacles: Array) -> None:
        """Once. But a robot that starts before a wall must turn, and then its strip turns too."""
        strip = self._strip
        states = self._states
        if strip:
            self._is_at_start = not strip.is_left_by(pose)
            self._may_turn = self._may_turn or self._is_obstructed(strip, obstacles)
            has_turned = abs(wrap_angle(pose.yaw - strip.pose.yaw)) * strip.end > _CELL / 4
            if not (self._is_at_start and self._may_turn and has_turned):
                return
            states[(states == _ASSUMED) | (states == _SUSPECT)] = _UNSEEN
            pose = strip.pose._replace(yaw=pose.yaw)
        if math.isfinite(end):
            self._strip = Strip(self._body, pose, end + 2 * _CELL)
            states[self._on(self._strip) & (states == _UNSEEN)] = _ASSUMED

    def _is_obstructed(self, strip: Strip, obstacles: Array) -> bool:
        """By something that was measured, or that is too near to be."""
        if strip.holds(obstacles, beyond=self._body.outer_radius).any():
            return True
        return bool((self._states[self._on(strip)] == _UNSEEN).any())

    def _on(self, strip: Strip) -> Array:
        places = _OFFSETS.reshape(-1, 2) + _CELL * self._centre
        return strip.holds(places).reshape(self._states.shape)

    def _doubt_screened(self, view: DepthObservation, pose: Pose, obstacles: Array) -> None:
        """Something too near to be measured may stand anywhere from the body on."""
        was_suspect = self._states == _SUSPECT  # Gloss flickers, and a box does not.
        self._states[was_suspect] = _ASSUMED
        screened, by_person = view.screened_sectors()
        if not len(screened):
            return
        eye = view.eye[:2]
        reach = _WIDEST_RAY * self._dead_zone
        known = pose.to_body(obstacles) - eye
        is_near = (self._states == _SEEN) & (reach + np.linalg.norm(eye) > _RANGES)
        # The far end of a box can be in range, and does not explain the hole before it.
        for is_candidate, sectors, explaining in (
            (self._states == _ASSUMED, screened, _SURELY_TOO_NEAR * self._dead_zone),
            (is_near, by_person, reach),
        ):
            explained = sectors_of(known[lengths(known) < explaining])[:, None] + (-1, 0, 1)
            doubted = np.setdiff1d(sectors, explained % SECTORS)
            cells = np.flatnonzero(is_candidate)
            places = self._in_body(cells, pose)
            is_screened = np.any(
                [np.isin(sectors_of(places - eye + (0, side)), doubted) for side in _SIDES], axis=0
            )
            inward = 1 - 1.5 * _CELL / np.maximum(lengths(places), 1.5 * _CELL)
            is_screened &= ~self._body.contains(places * inward[:, None])
            cells = cells[is_screened]
            is_first = (self._states.take(cells) == _ASSUMED) & ~was_suspect.take(cells)
            self._states.put(cells, np.where(is_first, _SUSPECT, _UNSEEN))

    def _in_body(self, cells: Array, pose: Pose) -> Array:
        x, y = pose.position - _CELL * self._centre
        return Pose(x, y, pose.yaw).to_body(_OFFSETS.reshape(-1, 2).take(cells, axis=0))

    def _centre_on(self, pose: Pose) -> Array:
        """Shift the grid by whole cells. Returns how far it went, m."""
        centre = np.rint(pose.position / _CELL)
        shift = (self._centre - centre).clip(-3 * _HALF, 3 * _HALF)
        if shift.any():
            move = np.array([[1, 0, shift[1]], [0, 1, shift[0]]])
            size = self._states.shape
            self._states = cv2.warpAffine(self._states, move, size, flags=cv2.INTER_NEAREST)
        self._centre = centre
        return np.asarray(-_CELL * shift)

    @property
    def _corner(self) -> Array:
        """The centre of the first cell, in odom."""
        return _CELL * (self._centre - _HALF)


def _is_on_the_rim(body: Footprint, places: Array) -> Array:
    """Which (N, 2) body-frame places lie within half a cell of the outline."""
    if not body.swing:  # An arc bulges between two cells.
        return np.asarray(lengths(places) <= math.hypot(body.outer_radius + _CELL / 2, _CELL / 2))
    gaps = nearest_on_segments(body.border[:-1], body.border[1:], places[:, None])[1]
    return np.asarray(gaps.min(axis=1) <= _CELL / 2)
