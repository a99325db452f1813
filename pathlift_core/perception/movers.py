"""Things that move, with their velocities in odom.

A thing counts as moving only if it stands where another frame saw empty space, or has left space
that is now seen to be empty. A wall that slides into view as the robot turns does neither.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import count, permutations
from typing import NamedTuple

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths, to_points
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.perception.constants import Tracking
from pathlift_core.perception.depth_observation import DepthObservation
from pathlift_core.perception.local_map import Mover, flat_cells

_SIDE = 2 * round(Tracking.RANGE / Tracking.CELL) + 1
_CORNER = np.full(2, -Tracking.RANGE)


class _Silhouette(NamedTuple):
    """One thing's readings, in the body frame. Places are x + iy, and lengths in metres."""

    near_side: complex  # their mean
    height: float  # their mean
    ray: complex  # of length 1, from the eye to the near side
    right: float  # the least offset to the left of that ray
    left: float  # the greatest
    span: float  # in height
    samples: Array  # (N, 3), spread evenly from right to left


class _Sighting(NamedTuple):
    stamp: float  # s
    centre: Array
    radius: float  # m
    samples: Array  # (N, 3) in odom
    view: DepthObservation
    pose: Pose
    is_whole: bool  # The edge of the view does not cut it, which would shift its centre.

    def share_seen_through(self, other: "_Sighting") -> float:
        """Of its samples, by the other's frame."""
        points = self.samples.copy()
        points[:, :2] = other.pose.to_body(points[:, :2])
        noise = max(Tracking.SEEN_THROUGH[1], other.view.range_noise)
        slack = Tracking.SEEN_THROUGH[0] + noise * lengths(points) ** 2
        return float(np.mean(other.view.depths_beyond(points) > slack))


@dataclass(eq=False)
class Track:
    number: int
    sightings: deque[_Sighting]
    velocity: Array = field(default_factory=lambda: np.zeros(2))  # m/s
    is_moving: bool = False
    proven_at: float = -np.inf  # s, when it was last seen to move

    @property
    def last(self) -> _Sighting:
        return self.sightings[-1]

    def position_at(self, stamp: float) -> Array:
        return self.last.centre + self.velocity * (stamp - self.last.stamp)

    def add(self, sighting: _Sighting) -> None:
        sightings = self.sightings
        if self.is_moving and not sighting.is_whole:
            expected = self.position_at(sighting.stamp)
            if np.linalg.norm(sighting.centre - expected) < sighting.radius:
                sightings.append(sighting._replace(centre=expected))
                sightings.popleft()
                return
        sightings.append(sighting)
        while len(sightings) > 2 and sightings[0].stamp < sighting.stamp - Tracking.HISTORY:
            sightings.popleft()
        recent = [one for one in sightings if one.stamp > sighting.stamp - Tracking.RECENT]
        recent = recent if len(recent) > 1 else list(sightings)[-2:]
        times = np.array([one.stamp - sighting.stamp for one in recent], float)
        times -= times.mean()
        self.velocity = times @ np.array([one.centre for one in recent]) / (times @ times)
        is_quick = bool(np.linalg.norm(self.velocity) > Tracking.SLOWEST)
        if is_quick and (_show_a_walk(recent) or _show_a_walk(list(sightings))):
            self.proven_at = sighting.stamp
        self.is_moving = is_quick and sighting.stamp - self.proven_at < Tracking.PROOF_LASTS


def _show_a_walk(sightings: list[_Sighting]) -> bool:
    """Noise jumps, and so does a track that slips to a neighbour. A walk goes on evenly."""
    if len(sightings) < 3:
        return False
    first = sightings[0]
    last = sightings[-1]
    distance = math.dist(last.centre, last.pose.position)
    misplaced = Tracking.TURN_ERROR * abs(wrap_angle(last.pose.yaw - first.pose.yaw)) * distance
    moved = math.dist(last.centre, first.centre)
    if moved < np.dot(Tracking.LEAST_MOVE, (1, distance)) + misplaced:
        return False
    shares = np.array([one.stamp - first.stamp for one in sightings]) / (last.stamp - first.stamp)
    even = first.centre + np.outer(shares, last.centre - first.centre)
    if lengths(even - [one.centre for one in sightings]).max() > Tracking.UNEVEN * moved:
        return False
    pairs = permutations((first, sightings[len(sightings) // 2], last), 2)
    return any(one.share_seen_through(other) > Tracking.EVIDENCE for one, other in pairs)


class MoverTracker:
    def __init__(self) -> None:
        self._numbers = count(1)
        self._stamp = -np.inf
        self.tracks: list[Track] = []
        self.lost: list[Track] = []  # the moving ones that the last frame was the first to miss

    def update(self, view: DepthObservation, pose: Pose, stamp: float) -> None:
        if stamp <= self._stamp:
            self.tracks = []
        sightings = _sightings(view, pose, stamp)
        missed = []
        for track in sorted(self.tracks, key=lambda track: not track.is_moving):
            elapsed = stamp - track.last.stamp
            gate = Tracking.GATE + elapsed * (Tracking.FASTEST if len(track.sightings) < 2 else 0.4)
            expected = track.position_at(stamp)
            distances = [np.linalg.norm(one.centre - expected) for one in sightings]
            if min(distances, default=np.inf) < gate:
                track.add(sightings.pop(int(np.argmin(distances))))
            else:
                missed.append(track)
        self.lost = [one for one in missed if one.is_moving and one.last.stamp == self._stamp]
        ended = [track for track in missed if not _may_coast(track, view, pose, stamp)]
        self.tracks = [track for track in self.tracks if track not in ended]
        self.tracks += [Track(next(self._numbers), deque([one])) for one in sightings]
        self._stamp = stamp

    def movers(self) -> tuple[Mover, ...]:
        return tuple(
            Mover(track.position_at(self._stamp), track.velocity, track.last.radius)
            for track in self.tracks
            if track.is_moving
        )

    def numbers_at(self, places: Array) -> Array:
        """The track in view that each of (N, 2) places belongs to, or 0."""
        numbers = np.zeros(len(places))
        for track in self.tracks:
            if track.last.stamp == self._stamp:
                low = track.last.samples[:, :2].min(axis=0) - Tracking.CELL
                high = track.last.samples[:, :2].max(axis=0) + Tracking.CELL
                x, y = places.T
                numbers[(x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])] = track.number
        return numbers


def _may_coast(track: Track, view: DepthObservation, pose: Pose, stamp: float) -> bool:
    """A moving thing goes on unseen for a while, unless the place where it should be is empty."""
    if not track.is_moving or stamp - track.last.stamp > Tracking.COAST:
        return False
    place = pose.to_body(track.position_at(stamp))
    height = np.median(track.last.samples[:, 2])
    return not view.depths_beyond(np.array([[*place, height]]))[0] > 2 * track.last.radius


def _sightings(view: DepthObservation, pose: Pose, stamp: float) -> list[_Sighting]:
    """Of the things that stand alone, and are no wider than a person."""
    points = view.upright_points()[::2]
    cells = flat_cells(points, _CORNER, Tracking.CELL, _SIDE)
    owners, diagonals = kernels.clusters(cells, _SIDE, _SIDE)
    sizes = Tracking.CELL * diagonals
    counts = np.bincount(owners)
    small = np.flatnonzero((sizes < Tracking.WIDEST) & (counts >= Tracking.FEWEST_POINTS))
    things = (points.compress(owners == label, axis=0) for label in small)
    found = (_sighting(thing, view, pose, stamp) for thing in things)
    return [sighting for sighting in found if sighting]


def _sighting(own: Array, view: DepthObservation, pose: Pose, stamp: float) -> _Sighting | None:
    """From one thing's (N, 3) readings. None for what is flat, or a piece of a wall."""
    eye = complex(view.eye[0], view.eye[1])
    shape = _Silhouette(*kernels.silhouette(own, eye, Tracking.SAMPLES))
    if shape.span < Tracking.SHORTEST:
        return None
    leftward = 1j * shape.ray
    offsets = (shape.right - Tracking.CLEARING, shape.left + Tracking.CLEARING)
    beside = [shape.near_side + offset * leftward for offset in offsets]
    beyond = view.depths_beyond(np.array([(one.real, one.imag, shape.height) for one in beside]))
    if (np.abs(beyond) < Tracking.CLEARING).all():
        return None
    half_width = (shape.left - shape.right) / 2
    is_whole = view.holds(own)
    cut_off = 0.0 if is_whole else max(0.9 * Tracking.RADIUS - half_width, 0)
    outward = math.copysign(cut_off, shape.ray.imag) * leftward
    centre = pose.to_world(to_points(shape.near_side + 0.7 * Tracking.RADIUS * shape.ray + outward))
    samples = shape.samples
    samples[:, :2] = pose.to_world(samples[:, :2])
    return _Sighting(stamp, centre, max(half_width, Tracking.RADIUS), samples, view, pose, is_whole)
