"""Lets a map take on the new shape of a place that has changed for good."""

from dataclasses import replace
from typing import NamedTuple

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.localisation.belief import Hypothesis
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.scan import Scan
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

_SURE = 0.06  # m of deviation
_SAME_VIEW = (0.35, 0.35)  # m and rad from a keyframe
_CHANGED = 1.5  # patches that one of two scans has in the other's empty space
_MOST_CHANGES = 500  # that wait for a second look; the oldest gives way


class _Change(NamedTuple):
    stamp: float  # s, when it was first seen
    pose: Pose  # in the keyframe's body frame
    scan: Scan


class MapLearner:
    """A change counts once a second pass, at least `delay` seconds later, shows the same."""

    def __init__(self, route: RouteMap, delay: float) -> None:
        self._route = route
        self._delay = delay
        self._changes: dict[int, _Change] = {}  # by keyframe
        self._last: int | None = None  # Each pass gets one look at a keyframe.

    def update(self, stamp: float, snapshot: Snapshot, sure: Hypothesis | None) -> None:
        if sure is None or sure.place.pose.deviation > _SURE:
            return
        number = sure.place.keyframe
        pose = sure.place.pose.mean
        has_its_view = pose.distance < _SAME_VIEW[0] and abs(pose.yaw) < _SAME_VIEW[1]
        if number == self._last or not has_its_view:
            return
        known = self._route.scan(number)
        if known is None or snapshot.scan is None:
            return
        self._last = number
        earlier = self._changes.pop(number, None)
        change = _Change(stamp, pose, snapshot.scan)
        if not _differs(change, Pose(), known):
            return
        if earlier is None or _differs(change, earlier.pose, earlier.scan):
            self._changes[number] = change
        elif stamp - earlier.stamp < self._delay:
            self._changes[number] = earlier
        else:
            self._route.revise(number, _as_seen_from(Keyframe.of(snapshot), pose.inverse()))
        if len(self._changes) > _MOST_CHANGES:
            del self._changes[next(iter(self._changes))]


def _differs(change: _Change, pose: Pose, scan: Scan) -> bool:
    """From another scan, which was taken at that pose."""
    seen = Submap.of(scan).compare(Submap.of(change.scan), change.pose.relative_to(pose))
    return bool((seen.added + seen.missing + seen.loose + seen.displaced).sum() >= _CHANGED)


def _as_seen_from(keyframe: Keyframe, body: Pose) -> Keyframe:
    planar = keyframe.planar
    return replace(
        keyframe,
        mount=keyframe.mount and keyframe.mount.seen_from(body),
        depth_mount=keyframe.depth_mount and keyframe.depth_mount.seen_from(body),
        planar=planar and replace(planar, mount=planar.mount.seen_from(body)),
    )
