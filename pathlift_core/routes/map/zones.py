"""Pieces of floor with a rule. Each hangs on a keyframe, and so moves with the map."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.common.settings import Settings
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.polygons import gaps_to
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.map_pose import MapPose

MAX_CORNERS = 500
TOUCH = 0.05  # m from a zone, within which something counts as in it
_LOCAL = 10.0  # m along edges, within which they tell how things lie better than the map frame does
_RUN_UP = 0.5  # m, both for the body and for slowing down
_NEAR = 6.0  # m from a keyframe, within which a zone may concern a robot there

_Metres = Annotated[float, Field(ge=-1e4, le=1e4)]
Corners = Annotated[
    tuple[tuple[_Metres, _Metres], ...], Field(min_length=3, max_length=MAX_CORNERS)
]
Kind = Literal["closed", "keep_out", "slow", "door"]
Percent = Annotated[float, Field(ge=5, le=100)]


class Zone(Settings):
    """No way leads through a closed zone or a keep-out. Only the keep-out forbids a detour too."""

    name: str = ""  # Several may share one. The pieces of a closed stretch have none.
    kind: Kind
    percent: Percent | None = None  # of the top speed
    keyframe: int = Field(ge=0)
    corners: Corners  # in that keyframe's body frame

    @property
    def bars_the_way(self) -> bool:
        return self.kind in ("closed", "keep_out")

    def placed(self, keyframe: Pose) -> Array:
        """The (N, 2) corners, in the frame in which its keyframe has this pose."""
        return keyframe.to_world(np.array(self.corners))


class Cover(NamedTuple):
    keyframes: set[int]
    edges: set[Edge]


class Zones:
    """A map's zones, and what lies in them, whichever drive taught it."""

    def __init__(self, zones: Iterable[Zone], graph: RouteGraph, poses: Callable[[], Array]):
        """`poses` gives the keyframes' in the map frame, and is called only if there is a zone."""
        self.all = tuple(zones)
        self._graph = graph
        self._poses = cache(poses)
        self._near = lru_cache(maxsize=16)(self._near_keyframe)

    @cached_property
    def barred(self) -> Cover:
        """What no way may lead through."""
        covers = [self.cover(zone) for zone in self.all if zone.bars_the_way]
        return Cover(
            {number for cover in covers for number in cover.keyframes},
            {edge for cover in covers for edge in cover.edges},
        )

    def cover(self, zone: Zone) -> Cover:
        """The keyframes in it, and the edges that touch it."""
        corners = np.array(zone.corners)
        cover = Cover(set(), set())
        for number, pose in self._keyframes_by(zone):
            for edge in self._graph.edges_at(number):
                if edge.start == number:
                    count = 2 + min(math.ceil(edge.length / TOUCH), 1000)
                    line = np.linspace(pose.position, pose.compose(edge.step).position, count)
                    is_in = gaps_to(corners, line) < TOUCH
                    cover.edges.update([edge] * bool(is_in.any()))
                    cover.keyframes.update(np.compress(is_in[[0, -1]], (number, edge.end)).tolist())
        return cover

    def around(self, place: MapPose) -> list[tuple[Zone, Array]]:
        """Those within a few metres, each with its (N, 2) corners in the robot's body frame."""
        near = self._near(place.keyframe)
        return [(zone, place.pose.mean.to_body(corners)) for zone, corners in near]

    def doors_on(self, place: MapPose, way: Array) -> list[tuple[Zone, Array]]:
        """As `around`, for the doors that this body-frame polyline leads through."""
        return [
            (zone, corners)
            for zone, corners in self.around(place)
            if zone.kind == "door" and len(way) > 1
            if gaps_to(corners, resample(way, TOUCH)).min() < TOUCH
        ]

    def pace(self, place: MapPose, ahead: Array) -> float:
        """The share of its top speed for a robot there, which heads for that body-frame point."""
        way = np.array([(0, 0), ahead * _RUN_UP / max(math.hypot(*ahead), 1e-9)])
        reach = _RUN_UP + 2 * place.pose.deviation
        limits = [
            zone.percent / 100
            for zone, corners in self.around(place)
            if zone.percent and gaps_to(corners, way).min() < reach
        ]
        return min(limits, default=1.0)

    def in_map_frame(self, zone: Zone) -> Array:
        return zone.placed(self._pose(zone.keyframe))

    def _near_keyframe(self, number: int) -> list[tuple[Zone, Array]]:
        placed = [(zone, zone.placed(self._link(number, zone.keyframe))) for zone in self.all]
        return [
            (zone, corners)
            for zone, corners in placed
            if (corners.min(axis=0) < _NEAR).all() and (corners.max(axis=0) > -_NEAR).all()
        ]

    def _keyframes_by(self, zone: Zone) -> Iterator[tuple[int, Pose]]:
        """Those from which an edge could reach it, in the body frame of its own."""
        corners = np.array(zone.corners)
        spots = self._pose(zone.keyframe).to_body(self._poses()[:, :2])
        for number, pose in self._graph.layout_around(zone.keyframe, _LOCAL).items():
            spots[number] = pose[:2]
        beyond = np.maximum(corners.min(axis=0) - spots, spots - corners.max(axis=0)).clip(0)
        for number in np.flatnonzero(lengths(beyond) < self._reaches + TOUCH).tolist():
            yield number, self._link(zone.keyframe, number)

    @cached_property
    def _reaches(self) -> Array:
        """The longest edge from each keyframe, m."""
        reaches = np.zeros(len(self._poses()))
        for edge in self._graph.edges:
            reaches[edge.start] = max(reaches[edge.start], edge.length)
        return reaches

    def _link(self, origin: int, other: int) -> Pose:
        """The other keyframe, in the body frame of `origin`."""
        local = self._graph.layout_around(origin, _LOCAL).get(other)
        return local or self._pose(other).relative_to(self._pose(origin))

    def _pose(self, number: int) -> Pose:
        return Pose(*self._poses()[number].tolist())
