"""Lets a map take on the new shape of a place that has changed for good."""

from dataclasses import replace
from typing import NamedTuple

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.localisation.pose_filter import Hypothesis
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.band_scan import BandScan
from pathlift_core.routes.sensing.registration import compare, is_matched
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

_SURE = 0.06  # m of deviation
_SAME_VIEW = (0.35, 0.35)  # m and rad from a keyframe
_CHANGED_POINTS = 12  # that one of two scans has in the other's empty space
_MOST_CHANGES = 500  # that wait for a second look; the oldest gives way


class _Change(NamedTuple):
    stamp: float  # s, when it was first seen
    pose: Pose  # in the keyframe's body frame
    scan: BandScan


class MapLearner:
    """A change counts once a second pass, at least `delay` seconds later, shows the same."""

    def __init__(self, route: RouteMap, delay: float) -> None:
        self._route = route
        self._delay = delay
        self._changes: dict[int, _Change] = {}  # by keyframe
        self._last: int | None = None  # Each pass gets one look at a keyframe.

    def update(self, stamp: float, snapshot: Snapshot, contenders: list[Hypothesis]) -> None:
        if len(contenders) != 1 or not _is_sure(contenders[0]):
            return
        number = contenders[0].place.keyframe
        pose = contenders[0].place.pose.mean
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


def _is_sure(hypothesis: Hypothesis) -> bool:
    """Shape alone may show a twin of the place, which must never be learned in its stead."""
    is_placed = hypothesis.is_recognised or hypothesis.is_verified
    is_placed &= hypothesis.is_supported and not hypothesis.is_in_doubt
    return is_placed and hypothesis.place.pose.deviation < _SURE


def _differs(change: _Change, pose: Pose, scan: BandScan) -> bool:
    """From another scan, which was taken at that pose."""
    other = Submap([(pose, scan)])
    live = Submap([(change.pose, change.scan)])
    if (~is_matched(live.points, other)).sum() < _CHANGED_POINTS / 2:  # This is far quicker.
        return False
    agreement = compare(live, other, Pose())
    return agreement.added + agreement.missing >= _CHANGED_POINTS


def _as_seen_from(keyframe: Keyframe, body: Pose) -> Keyframe:
    mounts = {name: getattr(keyframe, name).seen_from(body) for name in ("mount", "depth_mount")}
    return replace(keyframe, **mounts)
