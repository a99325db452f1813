"""Keyframes joined by relative poses. There is no global frame: it need only be right locally."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose

_SHORTEST_EDGE = 0.02  # m that a turn on the spot counts as
_NOMINAL_LENGTH = 0.5  # m, of an edge without a pose
_NEIGHBOURHOOD = 4.0  # m along edges
_SAME_SPOT = 0.6  # m
_CACHED_REACH = 6.0  # m


@dataclass(frozen=True, eq=False)
class Edge:
    start: int
    end: int
    pose: UncertainPose | None = None  # of `end` in the body frame of `start`
    one_way: bool = False  # It may be driven only from `start` to `end`.

    @cached_property
    def length(self) -> float:
        """In metres."""
        return max(self.pose.mean.distance, _SHORTEST_EDGE) if self.pose else _NOMINAL_LENGTH

    @property
    def step(self) -> Pose:
        """Of `end` in the body frame of `start`. An edge with no pose leads straight ahead."""
        return self.pose.mean if self.pose else Pose(_NOMINAL_LENGTH)

    def other(self, keyframe: int) -> int:
        return self.start + self.end - keyframe

    def leads_from(self, keyframe: int) -> bool:
        return keyframe == self.start or not self.one_way

    def seen_from(self, keyframe: int) -> UncertainPose:
        """The pose of its other keyframe in this one's body frame."""
        assert self.pose is not None
        return self.pose if keyframe == self.start else self._inverse

    @cached_property
    def _inverse(self) -> UncertainPose:
        assert self.pose is not None
        return self.pose.inverse()


class RouteGraph:
    def __init__(self) -> None:
        self.edges: list[Edge] = []
        self._edges_at: dict[int, list[Edge]] = defaultdict(list)
        self._cached_poses = lru_cache(maxsize=128)(self._poses)  # Each tick asks for the same few.
        self.layout_around = lru_cache(maxsize=256)(self._layout_around)

    def add(self, edge: Edge) -> None:
        self.edges.append(edge)
        self._edges_at[edge.start].append(edge)
        self._edges_at[edge.end].append(edge)
        self._forget()

    @property
    def has_poses(self) -> bool:
        """Either all of its edges have one, or none has."""
        return not self.edges or self.edges[0].pose is not None

    def remove(self, edge: Edge) -> None:
        for edges in (self.edges, self._edges_at[edge.start], self._edges_at[edge.end]):
            edges.remove(edge)
        self._forget()

    def edges_at(self, keyframe: int) -> list[Edge]:
        return self._edges_at.get(keyframe, [])

    def _forget(self) -> None:
        self._cached_poses.cache_clear()
        self.layout_around.cache_clear()

    def around(self, origin: int, reach: float = math.inf) -> dict[int, UncertainPose]:
        """The poses in `origin`'s frame of the keyframes within `reach` metres along edges."""
        if reach <= _CACHED_REACH:
            return dict(self._cached_poses(origin, reach))
        return self._poses(origin, reach)

    def _poses(self, origin: int, reach: float) -> dict[int, UncertainPose]:
        poses = {}
        for keyframe, _, edge in self._spread(origin, reach, lambda edge, _: bool(edge.pose)):
            if edge is None:
                poses[keyframe] = UncertainPose()
            else:
                parent = edge.other(keyframe)
                poses[keyframe] = poses[parent].compose(edge.seen_from(parent))
        return poses

    def _layout_around(self, origin: int, reach: float) -> dict[int, Pose]:
        """As `around`, and several times as quick, as it has no covariances."""
        poses = {origin: Pose()}
        for keyframe, _, edge in self._spread(origin, reach, lambda edge, _: bool(edge.pose)):
            if edge and edge.pose:
                step = edge.pose.mean if keyframe == edge.end else edge.pose.mean.inverse()
                poses[keyframe] = poses[edge.other(keyframe)].compose(step)
        return poses

    def distances(self, origin: int, reach: float = math.inf) -> dict[int, float]:
        """Metres along edges, whichever way they may be driven."""
        found = self._spread(origin, reach, lambda *_: True)
        return {keyframe: distance for keyframe, distance, _ in found}

    def ways_to(
        self, goal: int, closed: Collection[Edge] = ()
    ) -> dict[int, tuple[float, Edge | None]]:
        """For each keyframe that leads to `goal`: the metres left, and the edge to take."""

        def leads_to(edge: Edge, keyframe: int) -> bool:
            return edge not in closed and edge.leads_from(edge.other(keyframe))

        found = self._spread(goal, math.inf, leads_to)
        return {keyframe: (distance, edge) for keyframe, distance, edge in found}

    def lengths_from(self, start: int, count: int, closed: Collection[Edge]) -> Array:
        """Of the shortest way to each of that many keyframes, m. Inf where there is none."""

        def leads_on(edge: Edge, keyframe: int) -> bool:
            return edge not in closed and edge.leads_from(keyframe)

        lengths = np.full(count, np.inf)
        for keyframe, distance, _ in self._spread(start, math.inf, leads_on):
            lengths[keyframe] = distance
        return lengths

    def ways_out(self, start: int, area: Collection[int]) -> list[tuple[float, int, list[Edge]]]:
        """To each first keyframe beyond that area, nearest first: the metres, it, and the edges."""

        def leads_on(edge: Edge, keyframe: int) -> bool:
            return keyframe in area and edge.leads_from(keyframe)

        ways: dict[int, list[Edge]] = {}
        exits = []
        for keyframe, distance, edge in self._spread(start, math.inf, leads_on):
            ways[keyframe] = [*ways[edge.other(keyframe)], edge] if edge else []
            if keyframe not in area:
                exits.append((distance, keyframe, ways[keyframe]))
        return exits

    def way(self, start: int, goal: int) -> list[Edge] | None:
        """The edges of the shortest way, whether or not they may be driven."""
        found = {
            keyframe: edge for keyframe, _, edge in self._spread(goal, math.inf, lambda *_: True)
        }
        if start not in found:
            return None
        edges = []
        while edge := found[start]:
            edges.append(edge)
            start = edge.other(start)
        return edges

    def edges_beside(self, edge: Edge, without: int | None = None) -> set[Edge]:
        """That edge, and any other that passes the same spot but not the keyframe `without`."""
        poses = self.around(edge.start, _NEIGHBOURHOOD)
        if edge.end not in poses:
            return {edge}
        spot = (poses[edge.start].mean.position + poses[edge.end].mean.position) / 2
        near = {n for n, pose in poses.items() if math.dist(pose.mean.position, spot) < _SAME_SPOT}
        near -= {without}
        return {edge, *(one for n in near for one in self._edges_at[n] if one.other(n) in near)}

    def _spread(
        self, origin: int, reach: float, may_use: Callable[[Edge, int], bool]
    ) -> Iterator[tuple[int, float, Edge | None]]:
        """Dijkstra's search, nearest first. It takes time only for what lies within `reach`."""
        queue = [(0.0, origin)]
        best: dict[int, tuple[float, Edge | None]] = {origin: (0.0, None)}
        while queue:
            distance, keyframe = heapq.heappop(queue)
            if distance > best[keyframe][0]:
                continue
            yield keyframe, distance, best[keyframe][1]
            for edge in self.edges_at(keyframe):
                other = edge.other(keyframe)
                total = distance + edge.length
                if total < best.get(other, (reach,))[0] and may_use(edge, keyframe):
                    best[other] = (total, edge)
                    heapq.heappush(queue, (total, other))
