"""The obstacles that sensors of one kind have seen, as labelled points in odom."""

from enum import IntEnum

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Memory, Tracking
from pathlift_core.perception.floor_memory import FloorMemory
from pathlift_core.perception.movers import MoverTracker
from pathlift_core.perception.scan import Label, Scan, at_height
from pathlift_core.perception.settings import PerceptionSettings


class _Column(IntEnum):
    X = 0
    Y = 1
    HEIGHT = 2  # m above the ground
    LABEL = 3
    LAST_PRESENT = 4  # s, when it last did not seem gone
    SEEN_FROM = 5  # m
    TRACK = 6  # the number of the track that it belongs to; these count from 1


class ObstaclePoints:
    def __init__(self, robot: Robot, settings: PerceptionSettings) -> None:
        self._robot = robot
        self._forget_after = settings.forget_after
        self._rows = np.empty((0, len(_Column)))

    @property
    def points(self) -> Array:
        """(N, 3)."""
        return self._rows[:, :3]

    def drop_tracks(self, numbers: list[int]) -> None:
        """What moves is no obstacle, and leaves none where it was."""
        self._rows = _without_tracks(self._rows, numbers)

    def update(
        self, scan: Scan, floor: FloorMemory, tracker: MoverTracker, vouches: bool
    ) -> tuple[Array, Array]:
        """Returns the places that this scan has added, and those that are now out of range.

        `vouches` says whether the floor was seen by sensors of this kind.
        """
        old = self._rows
        new = self._new_rows(scan, floor if vouches else None, tracker)
        new = _without_tracks(new, tracker.moving_numbers)
        in_body = old[:, :3].copy(order="F")
        in_body[:, :2] = scan.pose.to_body(old[:, :2])
        ranges = lengths(in_body)
        labels = old[:, _Column.LABEL]
        is_drop = labels == Label.DROP.value
        in_view, is_gone, seems_gone = scan.absence(in_body, is_drop)
        last_present = old[:, _Column.LAST_PRESENT]
        np.copyto(last_present, scan.stamp, where=~seems_gone)
        is_near = ranges < Memory.RANGE
        is_kept = ~is_gone & is_near & (np.abs(scan.stamp - last_present) < self._forget_after)
        cells = floor.cells(old)
        is_beside_new = floor.near(Memory.SAME_SURFACE, floor.cells(new)).take(cells)

        # When someone walks off, their feet may be out of view. Those become unseen floor, which
        # the robot does not enter either, but goes to look at.
        has_left = in_view & ~is_kept & ~is_drop
        if scan.sees_floor and has_left.any():
            is_remnant = floor.near(Memory.FLOOR_CELL, cells[has_left]).take(cells)
            is_remnant &= ~(in_view | is_drop | is_beside_new)
            if is_remnant.any():
                is_remnant &= ~floor.near(Memory.SAME_SURFACE, cells[in_view & is_kept]).take(cells)
                floor.forget(cells[is_remnant])
                is_kept &= ~is_remnant

        # Kept for good, the noise of many far readings would thicken things and close gaps.
        is_reread = is_beside_new & in_view & (labels == Label.SOLID.value)
        is_reread &= old[:, _Column.SEEN_FROM] > np.maximum(ranges, Memory.FAR) - Memory.FLOOR_CELL
        is_reread[is_reread] = scan.rereads(in_body.compress(is_reread, axis=0))

        kept = old.compress(is_kept & ~is_reread, axis=0)
        rows = np.concatenate([kept, new, *self._last_sightings(scan, tracker)])
        self._rows = rows.compress(_is_newest_in_its_voxel(rows, scan.pose), axis=0)
        return new[:, :2], old[~is_near, :2]

    def _new_rows(self, scan: Scan, floor: FloorMemory | None, tracker: MoverTracker) -> Array:
        found, labels = scan.obstacles()
        is_newest = _is_newest_in_its_voxel(found, Pose())
        found = found.compress(is_newest, axis=0)
        rows = _rows_of(found, labels[is_newest], scan)
        rows[:, _Column.TRACK] = tracker.numbers_at(rows, scan)
        if floor is None:
            return rows
        behind, sources = self._far_sides(found, rows, scan, floor)
        if not len(behind):
            return rows
        far_sides = _rows_of(behind, Label.FAR_SIDE, scan)
        far_sides[:, _Column.TRACK] = rows[sources, _Column.TRACK]
        return np.concatenate([rows, far_sides])

    def _far_sides(
        self, points: Array, rows: Array, scan: Scan, floor: FloorMemory
    ) -> tuple[Array, Array]:
        """Whoever stands on floor that was seen clear has moved in, and hides more of it.

        Returns those hidden points, and the index of the point before each.
        """
        level = np.abs(points[:, 2] - self._level_of(scan)) < Memory.SAME_SURFACE
        sources = np.flatnonzero(level)
        sources = sources[floor.is_well_seen(rows.take(sources, axis=0))]
        if not len(sources):
            return points[:0], sources
        sources = sources[np.unique(floor.cells(rows[sources]), return_index=True)[1]]
        rays = points[sources] - scan.eye
        depths = np.arange(Memory.SAME_SURFACE, 2 * Tracking.RADIUS, Memory.SAME_SURFACE)
        stretches = 1 + depths[:, None] / lengths(rays)
        # A table's leg has seen floor all round it too, but is too thin to hide anyone.
        aside = Memory.SAME_SURFACE * np.cross(rays, (0, 0, 1)) / lengths(rays)[:, None]
        fans = rays + np.multiply.outer((0, 1, -1), aside)
        probes = scan.eye + (stretches[..., None] * fans[:, None]).reshape(-1, 3)
        behind = probes[: len(probes) // 3]
        is_gone = scan.absence(probes, np.zeros(len(probes), bool)).is_gone
        here, right, left = ~is_gone.reshape(3, -1)
        is_hidden = here & (right | left)
        return behind[is_hidden], np.tile(sources, len(depths))[is_hidden]

    def _last_sightings(self, scan: Scan, tracker: MoverTracker) -> list[Array]:
        """Someone who came nearer as they left the view may have stopped right there."""
        return [
            _rows_of(at_height(places, self._level_of(scan)), Label.FAR_SIDE, scan)
            for places in tracker.lost_while_nearing
        ]

    def _level_of(self, scan: Scan) -> float:
        """The height at which a sensor is surest to see through a point again."""
        return float(scan.eye[2] if scan.is_planar else min(scan.eye[2], self._robot.height))


def _rows_of(points: Array, labels: Array | Label, scan: Scan) -> Array:
    """From (N, 3) body-frame points."""
    rows = np.zeros((len(points), len(_Column)))
    rows[:, :2] = scan.pose.to_world(points[:, :2])
    rows[:, _Column.HEIGHT] = points[:, 2]
    rows[:, _Column.LABEL] = labels
    rows[:, _Column.LAST_PRESENT] = scan.stamp
    rows[:, _Column.SEEN_FROM] = lengths(points)
    return rows


def _is_newest_in_its_voxel(points: Array, centre: Pose) -> Array:
    """It keeps the memory from growing."""
    size = Memory.OBSTACLE_CELL, Memory.SAME_SURFACE
    return kernels.is_last_in_box(points, complex(centre.x, centre.y), *size)


def _without_tracks(rows: Array, numbers: list[int]) -> Array:
    return rows[~np.isin(rows[:, _Column.TRACK], numbers)] if numbers else rows
