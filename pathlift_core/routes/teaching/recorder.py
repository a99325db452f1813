"""Teaches a route map while the user drives."""

import logging
from collections import deque
from dataclasses import replace
from pathlib import Path
from types import TracebackType

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.routes.localisation.scan_odometry import ScanOdometry
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.map_view import MapView
from pathlift_core.routes.map.names import checked_name
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.writing import MapWriter
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.teaching.joins import WINDOW, Drive, Joiner
from pathlift_core.types import Observation

_SAME_SPOT = KeyframeSpacing(node_distance=0.05, node_turn=0.05)
_IMAGE_PERIOD = 1.0  # s between keyframes, without odometry
_SEARCH_SPACING = 1.5  # m between searches of a map that the drive is not yet joined to
_log = logging.getLogger(__name__)


class RouteRecorder:
    """Writes a new map, or extends one and joins the new drive to it wherever the two meet.

    While `one_way` is true, what is driven may be repeated only in the same direction.
    """

    def __init__(
        self, folder: str | Path, *, one_way: bool = False, spacing: KeyframeSpacing | None = None
    ) -> None:
        self.one_way = one_way
        self._spacing = spacing or KeyframeSpacing()
        self._writer = MapWriter(Path(folder).expanduser())
        try:
            self.route = RouteMap(self._writer.contents)
        except BaseException:
            self._writer.close()
            raise
        for line in self.route.damage:
            _log.warning(line)
        self._odometry = ScanOdometry()
        self._latest: Snapshot | None = None
        self._pose: Pose | None = None  # of `_latest`, in odom
        self._stamp = 0.0  # s, of `_latest`
        self._is_saved = False  # `_latest` is a keyframe.
        self._has_odometry: bool | None = None
        self._saved_at = 0.0  # s
        self._moved = UncertainPose()  # since the last keyframe
        self._start_drive()

    def __enter__(self) -> "RouteRecorder":
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    def add(self, seen: Observation) -> None:
        """Take the next observation. Give it every frame: it chooses the keyframes."""
        self._check(seen)
        snapshot = Snapshot.of(seen)
        if seen.odometry is None:
            is_due = not 0 < seen.stamp - self._saved_at < _IMAGE_PERIOD
        else:
            motion = self._odometry.update(seen.stamp, seen.odometry, snapshot.scan)
            if motion.is_broken and self._drive.along:
                _log.warning("the robot was carried, or its view was blocked: a new drive begins")
                self._finish_drive()
                self._start_drive()
            self._moved = self._moved.compose(motion.step)
            is_due = self._spacing.is_due(Pose(), self._moved.mean)
        self._latest = snapshot
        self._stamp = seen.stamp
        self._pose = seen.odometry
        self._is_saved = False
        if is_due or not self._drive.along:
            self._save()
            self._saved_at = seen.stamp
            self._join(self._drive.along[-1] - WINDOW)

    def name(self, name: str) -> None:
        """Name where the robot is now, and the way that it faces. A known name moves here."""
        known = self.route.find_place(name)
        name = checked_name(name)
        if not self._writer.is_open or self._latest is None:
            raise ValueError("a place can be named only while teaching, after the first frame")
        self._save_if_moved()
        places = dict(self.route.places)
        number = len(self.route) - 1
        if known is not None:
            self._joiner.hints[number] = places.pop(known)
        places[name] = number
        self._writer.write(places=places)
        self.route.places = places

    def view(self) -> MapView | None:
        """The map around the robot, in odom. None before the first keyframe."""
        if not self._drive.along or self._pose is None:
            return None
        place = MapPose(len(self.route) - 1, self._moved)
        return MapView.around(self.route, place, self._pose)

    def close(self) -> None:
        """Keep where the drive ended, and make its last joins."""
        if self._writer.is_open:
            try:
                self._finish_drive()
                self._writer.finish(self.route.poses)
            finally:
                self._writer.close()

    def _check(self, seen: Observation) -> None:
        if not self._writer.is_open:
            raise ValueError("the recorder is closed")
        if not isinstance(seen, Observation):
            raise ValueError(f"seen must be an Observation, not {type(seen).__name__}")
        if seen.pose is not None and seen.odometry is None:
            raise ValueError("the pose is not finite")
        has_odometry = seen.odometry is not None
        if self._has_odometry is None and len(self.route) > 1:
            self._has_odometry = self.route.has_poses
        if self._has_odometry not in (None, has_odometry):
            raise ValueError("a map is taught either with a pose in every observation, or in none")
        self._has_odometry = has_odometry

    def _start_drive(self) -> None:
        self._drive = Drive(len(self.route))
        self._joiner = Joiner(self.route, self._drive)
        self._moved = UncertainPose()
        self._waiting: deque[int] = deque()  # keyframes that have yet to be tried for a join
        self._searched_at = -_SEARCH_SPACING  # m along the drive
        self._is_joined = self._drive.first == 0

    def _finish_drive(self) -> None:
        if not self._drive.along:
            return
        self._save_if_moved()
        self._join(self._drive.along[-1])
        while edge := self._joiner.last_resort():
            self._add_join(edge)
            self._join(self._drive.along[-1])
        if not self._is_joined:
            _log.warning(
                "this drive was not joined to the rest of the map: they were not seen to meet"
            )

    def _save_if_moved(self) -> None:
        has_moved = not self._has_odometry or _SAME_SPOT.is_due(Pose(), self._moved.mean)
        if has_moved and not self._is_saved:
            self._save()

    def _save(self) -> None:
        assert self._latest is not None
        drive = self._drive
        number = len(self.route)
        keyframe = replace(Keyframe.of(self._latest), stamp=self._stamp)
        edges = []
        if drive.along and self._has_odometry:
            edges.append(Edge(number - 1, number, self._moved, self.one_way))
        elif drive.along:
            edges.append(Edge(number - 1, number, one_way=True))
        self._writer.write(keyframe, edges)
        self.route.extend(keyframe, *edges)
        drive.along.append(drive.along[-1] + edges[0].length if edges else 0.0)
        for edge in edges:
            drive.graph.add(edge)
        if self._has_odometry:
            self._waiting.append(number)
        self._moved = UncertainPose()
        self._is_saved = True

    def _join(self, until: float) -> None:
        """Try the keyframes up to this distance along the drive."""
        drive = self._drive
        while self._waiting and (along := drive.along[self._waiting[0] - drive.first]) <= until:
            number = self._waiting.popleft()
            may_search = along >= self._searched_at + _SEARCH_SPACING
            if may_search:
                self._searched_at = along
            may_search |= self._joiner.hints.get(number) is not None
            edge = self._joiner.join(number, may_search)
            if edge:
                self._add_join(edge)

    def _add_join(self, edge: Edge) -> None:
        self._writer.write(edges=[edge])
        self.route.extend(None, edge)
        if not self._is_joined and edge.start < self._drive.first:
            # The graph now predicts where the rest of the drive meets the map.
            self._is_joined = True
            earlier = range(edge.end - 1, self._drive.first - 1, -1)
            self._waiting = deque([*earlier, *range(edge.end + 1, len(self.route))])
