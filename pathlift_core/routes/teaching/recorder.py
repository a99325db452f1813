"""Teaches a route map while the user drives."""

import logging
from collections.abc import Sequence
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
from pathlift_core.routes.teaching.drive import Drive
from pathlift_core.routes.teaching.joiner import Joiner
from pathlift_core.types import Observation

_SAME_SPOT = KeyframeSpacing(node_distance=0.05, node_turn=0.05)
_IMAGE_PERIOD = 1.0  # s between keyframes, without odometry
_DOUBT = UncertainPose.within(Pose(), 0.5, 0.3)  # of a step that the scans could not follow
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
        self._is_loose = False  # The scans have lost hold since then.
        self._drive = Drive(self.route, len(self.route))
        self._joiner = Joiner(self._drive, self._change_edges)

    def __enter__(self) -> "RouteRecorder":
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    def add(self, seen: Observation) -> None:
        """Take the next observation. Give it every frame: it chooses the keyframes."""
        self._check(seen)
        if seen.odometry is None:
            snapshot = Snapshot.of(seen)
            is_due = not 0 < seen.stamp - self._saved_at < _IMAGE_PERIOD
        else:
            motion = self._odometry.update(seen)
            snapshot = motion.view
            self._is_loose |= motion.is_broken
            self._moved = self._moved.compose(motion.step)
            is_due = self._spacing.is_due(Pose(), self._moved.mean)
        self._latest = snapshot
        self._stamp = seen.stamp
        self._pose = seen.odometry
        self._is_saved = False
        if is_due or not self._drive.along:
            self._save()
            self._saved_at = seen.stamp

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
            self._drive.hints[number] = places.pop(known)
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

    def _finish_drive(self) -> None:
        if self._drive.along:
            self._save_if_moved()
            self._joiner.finish()

    def _save_if_moved(self) -> None:
        has_moved = self._is_loose or _SAME_SPOT.is_due(Pose(), self._moved.mean)
        if (has_moved or not self._has_odometry) and not self._is_saved:
            self._save()

    def _save(self) -> None:
        assert self._latest is not None
        drive = self._drive
        number = len(self.route)
        keyframe = replace(Keyframe.of(self._latest), stamp=self._stamp)
        edges = []
        if drive.along and self._has_odometry:
            moved = self._moved.compose(_DOUBT) if self._is_loose else self._moved
            edges.append(Edge(number - 1, number, moved, self.one_way))
        elif drive.along:
            edges.append(Edge(number - 1, number, one_way=True))
        self._writer.write(keyframe, edges)
        self.route.extend(keyframe, edges)
        drive.along.append(drive.along[-1] + edges[0].length if edges else 0.0)
        if edges and self._is_loose:
            drive.loose[number] = edges[0]
        elif edges:
            drive.graph.add(edges[0])
        self._moved = UncertainPose()
        self._is_loose = False
        self._is_saved = True
        if self._has_odometry:
            self._joiner.add(number)

    def _change_edges(self, added: Sequence[Edge], removed: Sequence[Edge]) -> None:
        self._writer.write(edges=added, removed=removed)
        self.route.extend(None, added, removed)
