"""What the robot has seen around it, in odom: obstacles as points, the floor, and what moves."""

import math
from collections import defaultdict
from functools import partial

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_complex, to_points
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Memory, Readings, Tracing
from pathlift_core.perception.depth_observation import DepthObservation
from pathlift_core.perception.floor_memory import FloorMemory
from pathlift_core.perception.ground_estimator import GroundEstimator
from pathlift_core.perception.lidar_memory import LidarMemory
from pathlift_core.perception.local_map import DistanceField, LocalMap
from pathlift_core.perception.movers import MoverTracker
from pathlift_core.perception.settings import PerceptionSettings
from pathlift_core.perception.strip import lane_half_width
from pathlift_core.perception.voxel_filter import newest_in_each_voxel

_PERSON_DEPTHS = np.array(Memory.PERSON_DEPTHS)
# The columns of a remembered point:
_PLACE = slice(0, 2)  # x and y in odom, m
_HEIGHT = 2  # m above the ground
_LAST_PRESENT = 3  # s, when it last did not seem gone
_SEEN_FROM = 4  # m
_TRACK = 5  # the number of the track that it belongs to, or 0
_COLUMNS = 6


class ObstacleMemory:
    view: DepthObservation  # of the last frame

    def __init__(self, robot: Robot, settings: PerceptionSettings | None = None) -> None:
        self._robot = robot
        self._settings = settings or PerceptionSettings()
        self._ground = GroundEstimator(robot, self._settings.max_tilt)
        self._ramp_seen_at = np.full(2, math.inf)
        self._floor = FloorMemory(robot.outline, self._settings)
        self._tracker = MoverTracker()
        self._points = np.empty((0, _COLUMNS))
        new_scanner = partial(LidarMemory, robot, self._settings.sight)
        self.scanners: dict[str, LidarMemory] = defaultdict(new_scanner)  # by name
        self.places = np.empty((0, 2))  # of all obstacles, at the last update
        self.distant = np.empty((0, 2))  # coarse places of those that the robot has left behind

    def update(self, frame: DepthFrame, pose: Pose, extra: Array | None = None) -> LocalMap:
        """`extra` is (N, 2) body-frame obstacles, which hold for this frame only."""
        view = self._observe(frame, pose)
        self._floor.update(view, pose, frame.stamp, self.places)
        if self._settings.predict:
            self._tracker.update(view, pose, frame.stamp)
        self._update_points(view, pose, frame.stamp)
        self.places = self._all_places(view, pose, extra)
        self.view = view

        blind_range = (
            min(view.lane_start(0.0), Readings.LONGEST_BLIND_RANGE) + Memory.FLOOR_CELL / 2
        )
        far_sides = self._points[self._points[:, _SEEN_FROM] == 0, _PLACE]
        far = self._robot.outline.outer_radius + Memory.WIDEST_GAP
        return LocalMap(
            pose,
            frame.stamp,
            view.is_crowded,
            blind_range,
            obstacles=DistanceField.from_points(self.places, pose.position, far),
            places=self.places,
            distant=self.distant,
            is_blinded=False,
            has_company=bool((lengths(far_sides - pose.position) < Memory.COMPANY).any()),
            movers=self._tracker.movers(),
            trail=self._floor.trail,
            **self._floor.fields(blind_range, far),
        )

    @property
    def sees_ahead(self) -> bool:
        """Whether a sensor covers the lane that the robot would drive along."""
        return math.isfinite(self.view.lane_start(lane_half_width(self._robot.outline)))

    def _observe(self, frame: DepthFrame, pose: Pose) -> DepthObservation:
        """A short ramp can lie wholly below the view. The floor past it was seen before."""

        def was_driveable(places: Array) -> Array:
            return self._floor.is_well_seen(pose.to_world(places))

        is_at_a_ramp = math.dist(pose.position, self._ramp_seen_at) < Tracing.RAMP_MEMORY
        witness = was_driveable if is_at_a_ramp else None
        view = DepthObservation(frame, self._robot, self._ground, self._settings, witness)
        if view.ground.has_ramp:
            self._ramp_seen_at = pose.position
        return view

    def _update_points(self, view: DepthObservation, pose: Pose, now: float) -> None:
        floor = self._floor
        moving = [track.number for track in self._tracker.tracks if track.is_moving]
        old = _without_tracks(self._points, moving)
        new = _without_tracks(self._new_points(view, pose, now), moving)
        in_body = old[:, :_LAST_PRESENT].copy(order="F")
        in_body[:, _PLACE] = pose.to_body(old[:, _PLACE])
        ranges = lengths(in_body)
        in_view, is_gone, seems_gone = view.absence(in_body)
        np.copyto(old[:, _LAST_PRESENT], now, where=~seems_gone)
        is_recent = np.abs(now - old[:, _LAST_PRESENT]) < self._settings.forget_after
        is_kept = ~is_gone & is_recent & (ranges < Memory.RANGE)
        self._leave_behind(old[ranges >= Memory.RANGE, _PLACE], pose)

        # When someone walks off, their feet may be out of view. Those become unseen floor, which
        # the robot does not enter either, but goes to look at.
        cells = floor.cells(old)
        is_solid = old[:, _HEIGHT] != 0
        has_stayed = floor.near(3, floor.cells(new), cells[in_view & is_kept])
        has_left = floor.near(1, cells[in_view & ~is_kept & is_solid])
        is_remnant = ~in_view & is_solid & (has_left > has_stayed).take(cells)
        floor.forget(cells[is_remnant])

        # Kept for good, the noise of many far readings would thicken things and close gaps.
        is_reread = floor.near(Memory.SAME_SURFACE, floor.cells(new)).take(cells) > 0
        is_reread &= (
            in_view & is_solid & (old[:, _SEEN_FROM] > np.maximum(ranges, Memory.FAR) - 0.05)
        )
        is_reread[is_reread] = view.rereads(in_body[is_reread])

        is_kept &= ~(is_remnant | is_reread)
        points = np.concatenate([old.compress(is_kept, axis=0), new, self._last_sightings(now)])
        self._points = newest_in_each_voxel(points, pose)

    def _new_points(self, view: DepthObservation, pose: Pose, now: float) -> Array:
        found = view.obstacles()
        behind, sources = self._far_sides(found, view, pose)
        points = np.empty((len(found) + len(behind), _COLUMNS), order="F")
        points[: len(found), :_LAST_PRESENT] = found
        points[len(found) :, :_LAST_PRESENT] = behind
        points[:, _SEEN_FROM] = lengths(points)
        points[len(found) :, _SEEN_FROM] = 0  # No later reading stands for a far side.
        points[:, _PLACE] = pose.to_world(points[:, _PLACE])
        points[:, _LAST_PRESENT] = now
        numbers = self._tracker.numbers_at(points[: len(found), _PLACE])
        points[:, _TRACK] = np.concatenate([numbers, numbers[sources]])
        return newest_in_each_voxel(points, pose)

    def _far_sides(self, points: Array, view: DepthObservation, pose: Pose) -> tuple[Array, Array]:
        """Whoever stands on floor that was seen clear has moved in, and hides more of it.

        Returns those hidden points, and the index of the point before each.
        """
        eye = view.eye
        level = np.flatnonzero(np.abs(points[:, _HEIGHT] - min(eye[2], self._robot.height)) < 0.1)
        places = pose.to_world(points[level, _PLACE])
        was_clear = self._floor.is_well_seen(places)
        if not was_clear.any():
            return points[:0], level[:0]
        one_in_each_cell = np.unique(self._floor.cells(places[was_clear]), return_index=True)[1]
        sources = level[was_clear][one_in_each_cell]
        rays = points[sources] - eye
        stretches = 1 + _PERSON_DEPTHS[:, None] / lengths(rays)
        behind = eye + (stretches[..., None] * rays).reshape(-1, 3)
        is_hidden = ~view.absence(behind)[1]
        return behind[is_hidden], np.tile(sources, len(stretches))[is_hidden]

    def _last_sightings(self, now: float) -> Array:
        """Someone who came nearer as they left the view may have stopped right there."""
        parts = [np.empty((0, _COLUMNS))]
        for track in self._tracker.lost:
            last = track.last
            if track.velocity @ (last.centre - last.pose.position) < 0:
                points = np.zeros((len(last.samples), _COLUMNS))
                points[:, _PLACE] = last.samples[:, _PLACE]
                points[:, _HEIGHT] = min(last.view.eye[2], self._robot.height)
                points[:, _LAST_PRESENT] = now
                parts.append(points)
        return np.concatenate(parts)

    def _leave_behind(self, places: Array, pose: Pose) -> None:
        if len(places):
            cells = np.rint(np.concatenate([self.distant, places]) / Memory.FLOOR_CELL / 2)
            distant = 2 * Memory.FLOOR_CELL * to_points(np.unique(to_complex(cells)))
            self.distant = distant[lengths(distant - pose.position) < Memory.DISTANT]

    def _all_places(self, view: DepthObservation, pose: Pose, extra: Array | None) -> Array:
        layers = [self._points[:, _PLACE]]
        for scanner in self.scanners.values():
            places = scanner.points[:, _PLACE]
            ground = view.ground.height_at(pose.to_body(places))  # A scanner sees a ramp as a wall.
            is_ramp = (ground > 0) & (
                np.abs(scanner.points[:, _HEIGHT] - ground) < self._robot.step_height
            )
            layers.append(places[~is_ramp])
        if extra is not None:
            layers.append(pose.to_world(extra))
        return np.concatenate(layers)


def _without_tracks(points: Array, numbers: list[int]) -> Array:
    return points[~np.isin(points[:, _TRACK], numbers)] if numbers else points
