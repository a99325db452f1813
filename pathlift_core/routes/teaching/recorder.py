"""Teaches a route map while the user drives."""

import logging
import math
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.routes.localisation.scan_odometry import ScanOdometry
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.map_pose import LONGEST_GAP, MapPose
from pathlift_core.routes.map.map_view import MapView
from pathlift_core.routes.map.names import checked_name
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.teaching.drive import DOUBT
from pathlift_core.routes.teaching.drive_writer import DriveWriter
from pathlift_core.routes.teaching.sensor_watch import OUTAGE, SensorWatch
from pathlift_core.types import Observation

_SAME_SPOT = KeyframeSpacing(node_distance=0.05, node_turn=0.05)
_IMAGE_PERIOD = 1.0  # s between keyframes, without odometry
_log = logging.getLogger(__name__)


class UnseenPlaceError(ValueError):
    """A name was given where the map has nothing."""


class _Frame(NamedTuple):
    view: Snapshot
    stamp: float  # s
    pose: Pose | None  # in odom


class RouteRecorder:
    """Writes a new map, or extends one and joins the new drive to it wherever the two meet.

    While `one_way` is true, what is driven may be repeated only in the same direction.

    A drive stays unfinished if it is killed, ends in an exception or could not be written whole.
    `resume` goes on with it: from the frame that made its last keyframe, or from about that spot.
    """

    def __init__(
        self,
        folder: str | Path,
        *,
        one_way: bool = False,
        spacing: KeyframeSpacing | None = None,
        resume: bool = False,
    ) -> None:
        self.one_way = one_way
        self._spacing = spacing or KeyframeSpacing()
        self._sensors = SensorWatch()
        self._odometry = ScanOdometry()
        self._has_odometry: bool | None = None
        self._latest: _Frame | None = None
        self._is_saved = False  # `_latest` is a keyframe.
        self._is_unseen = False  # The robot has driven on since then, for longer than a dropout.
        self._moved: UncertainPose | None = None  # since the last keyframe, if that is known
        self._is_loose = False  # The scans have lost hold since then.
        self._spot: list[Pose] = []  # the last keyframes, as far as they lie at one spot
        self._writer = DriveWriter(Path(folder).expanduser(), resume)
        self.route = self._writer.route

    def __enter__(self) -> "RouteRecorder":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._writer.is_whole = False
            with suppress(OSError, ValueError):  # The first error names the cause.
                self.close()

    @property
    def first_keyframe(self) -> int:
        """Of this drive."""
        return self._writer.drive.first

    @property
    def warning(self) -> str:
        """What is wrong with the sensors at present, if anything."""
        return "; ".join(self._sensors.faults.values())

    def add(self, seen: Observation) -> None:
        """Take the next observation. Give it every frame: it chooses the keyframes."""
        self._check(seen)
        sound = self._sensors.sound(seen)
        if sound is None:
            self.passes(seen.stamp, seen.odometry)
            return
        step = UncertainPose()
        if seen.odometry is None:
            view = Snapshot.of(sound)
        else:
            motion = self._odometry.update(sound)
            view, step = motion.view, motion.step
            self._is_loose |= motion.is_broken
            self._sensors.check_odometry(seen, step.mean)
        self._moved = self._moved and self._moved.compose(step)
        has_keyframes = len(self.route) > self.first_keyframe
        is_resumed = has_keyframes and self._latest is None
        self._latest = _Frame(view, seen.stamp, seen.odometry)
        self._is_saved = self._is_unseen = False
        if is_resumed and seen.stamp == self.route.keyframes[-1].stamp:
            self._mark_keyframe()
        elif self._is_due(seen.stamp):
            self._save()

    def passes(self, stamp: float, pose: Pose | None) -> None:
        """Where odometry has the robot at a time with no frame; None if it cannot say either."""
        if latest := self._latest:
            has_moved = pose is None or _SAME_SPOT.is_due(latest.pose, pose)
            self._is_unseen = has_moved and stamp - latest.stamp > OUTAGE

    def name(self, name: str, tolerance: float = 0.0, turn_tolerance: float = 0.0) -> None:
        """Name where the robot is now, and the way that it faces. A known name moves here.

        A tolerance in metres makes it a station. The one in radians is 3° unless it is given.
        """
        name = checked_name(name)
        given = Tolerance.given(tolerance, turn_tolerance)
        if not self._writer.is_open or self._latest is None:
            raise UnseenPlaceError(
                f'"{name}" can be named only while teaching, after the first frame'
            )
        if self._is_unseen:
            raise UnseenPlaceError(
                f'"{name}" is not named, as the sensors gave nothing sound there'
            )
        known = self.route.find_place(name)
        if not self._is_saved and (given or known in self.route.stations):
            self._save()  # A station is this very view, however near the last keyframe lies.
        self._save_if_moved()
        self._writer.name(name, given)

    def view(self) -> MapView | None:
        """The map around the robot, in odom. None before the first keyframe."""
        if not (self._moved and self._latest and self._latest.pose):
            return None
        place = MapPose(len(self.route) - 1, self._moved)
        return MapView.around(self.route, place, self._latest.pose)

    def close(self) -> None:
        """Keep where the drive ended, and make its last joins."""
        if not self._writer.is_open:
            return
        if self._is_unseen:
            _log.warning("the map ends before the drive does, as the sensors gave nothing sound")
        try:
            self._save_if_moved()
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

    def _is_due(self, stamp: float) -> bool:
        if self._moved is None:
            return True
        if not self._has_odometry:
            return not 0 < stamp - self.route.keyframes[-1].stamp < _IMAGE_PERIOD
        return self._spacing.is_due(Pose(), self._moved.mean) and not self._adds_nothing()

    def _adds_nothing(self) -> bool:
        """It has turned so much on this spot that a keyframe there has this view already."""
        spacing = self._spacing
        is_known = any(not spacing.is_due(pose, self._odometry.pose) for pose in self._spot)
        turned = sum(abs(wrap_angle(b.yaw - a.yaw)) for a, b in pairwise(self._spot))
        return is_known and turned > math.tau - spacing.node_turn

    def _save_if_moved(self) -> None:
        if self._latest is None or self._is_saved:
            return
        has_moved = self._moved is None or _SAME_SPOT.is_due(Pose(), self._moved.mean)
        if has_moved or self._is_loose or not self._has_odometry:
            self._save()

    def _save(self) -> None:
        assert self._latest is not None
        number = len(self.route)
        step = None
        if self._moved and not self._has_odometry:
            step = Edge(number - 1, number, one_way=True)
        elif self._moved and self._moved.mean.distance < self._spacing.node_distance + LONGEST_GAP:
            moved = self._moved.compose(DOUBT) if self._is_loose else self._moved
            step = Edge(number - 1, number, moved, self.one_way)
        keyframe = replace(Keyframe.of(self._latest.view), stamp=self._latest.stamp)
        self._writer.add(keyframe, step, is_at_the_last=self._moved is None)
        if self._moved and not step:
            gap = f"nothing was taught for {self._moved.mean.distance:.1f} m"
            _log.warning(f"{gap} after keyframe {number - 1}: no way leads on from it")
        self._mark_keyframe()
        if self._has_odometry:
            self._writer.try_joins(number)

    def _mark_keyframe(self) -> None:
        self._moved = UncertainPose()
        self._is_loose = False
        self._is_saved = True
        here = self._odometry.pose
        reach = self._spacing.node_distance
        self._spot = [pose for pose in self._spot if pose.relative_to(here).distance < reach]
        self._spot.append(here)
