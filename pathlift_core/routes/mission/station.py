"""A station, with the last metre of the drive that taught it. All in the station's body frame."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_complex, to_points
from pathlift_core.geometry.paths import arc_lengths, nearest_on_segments, resample
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.map import editing
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.names import printable
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.mission.gauge import LEAST_SHARE, Marks, rolled
from pathlift_core.routes.mission.goal_lookup import Target
from pathlift_core.routes.teaching.drive import step_to
from pathlift_core.types import Approach

_LENGTH = 0.9  # m, from which on the next keyframe is the entry
_SHORTEST = 0.25  # m between two keyframes, for the line between them to have a direction
_ON_THE_SPOT = 0.08  # m
_STEP = 0.05  # m and rad between the poses of an approach
_AROUND = 3.0  # m along edges, within which keyframes tell what stands beside it
_BESIDE = 1.0  # m from the line


class Station:
    """Its approach is the way in; or, where the drive began there, the way out driven backward."""

    def __init__(self, route: RouteMap, name: str) -> None:
        """Raises ValueError if the drive shows no such way."""
        self.name = name
        self._route = route
        self.keyframe = route.keyframe_of(name)
        ways = [list(_straight_from(route, self.keyframe, sense)) for sense in (-1, 1)]
        self.edges = max(ways, key=lambda way: min(sum(edge.length for edge in way), _LENGTH))
        self.keyframes = [self.keyframe]  # out to the entry
        self._steps: list[Pose] = []  # each keyframe, seen from the one before
        for edge in self.edges:
            self._steps.append(edge.seen_from(self.keyframes[-1]).mean)
            self.keyframes.append(edge.other(self.keyframes[-1]))
        if sum(step.distance for step in self._steps if step.distance > _ON_THE_SPOT) < _SHORTEST:
            raise ValueError(
                f'"{printable(name)}" cannot be a station: teach a straight drive up to it'
            )
        self.is_reverse = max(self._steps, key=lambda step: step.distance).x > 0  # going in

    @cached_property
    def marks(self) -> list[Marks]:
        return [Marks(self._route.snapshot(number)) for number in self.keyframes]

    @cached_property
    def links(self) -> list[UncertainPose]:
        """The steps between its keyframes, measured anew where two views overlap enough."""
        links = []
        for step, (near, far) in zip(self._steps, pairwise(self.marks), strict=True):
            fit = near.fit(far, rolled(step))
            links.append(fit.pose if fit.share > LEAST_SHARE else rolled(step))
        return links

    @cached_property
    def poses(self) -> list[UncertainPose]:
        """Of its keyframes."""
        poses = [UncertainPose()]
        for link in self.links:
            poses.append(poses[-1].compose(link))
        return poses

    @cached_property
    def way_in(self) -> Approach:
        knots = [Pose()]
        for pose in self.poses:
            if math.dist(pose.mean[:2], knots[-1][:2]) > _SHORTEST:
                knots.append(pose.mean)
        knots += [self.poses[-1].mean] * (len(knots) == 1)
        arcs = [_arc(*ends, self.is_reverse) for ends in pairwise(knots[::-1])]
        corners = np.vstack([*arcs, Pose()])
        corners[:, 2] = np.unwrap(corners[:, 2])
        steps = np.abs(np.diff(corners, axis=0)).max(axis=1)  # It may have turned between arcs.
        along = np.append(0, steps.cumsum())
        wanted = np.linspace(0, along[-1], math.ceil(along[-1] / _STEP) + 1)
        poses = np.column_stack([np.interp(wanted, along, column) for column in corners.T])
        return Approach(poses, self.is_reverse, self._things(poses[:, :2]))

    @property
    def length(self) -> float:
        return float(arc_lengths(self.way_in.line)[-1])

    @property
    def entry(self) -> Target:
        """Facing the station, so that the robot sees any floor that it is to back over."""
        return Target(self.keyframes[-1], Pose(yaw=math.pi * self.is_reverse))

    @property
    def way_on(self) -> float:
        """The heading in which the drive leads away from the entry."""
        entry = self.poses[-1].mean
        layout = self._route.graph.layout_around(self.keyframes[-1], _AROUND)
        sense = self.keyframes[1] - self.keyframe
        beyond = (pose for n, pose in layout.items() if (n - self.keyframes[-1]) * sense > 0)
        far = next((pose for pose in beyond if pose.distance > 2 * _SHORTEST), None)
        return entry.yaw + bearing_of(far.position) if far else bearing_of(entry.position)

    @property
    def bypass(self) -> Edge | None:
        """Where one drive went in and came out again: an edge across, from the entry."""
        entry = self.keyframes[-1]
        around = self._route.graph.around(entry, 2 * _AROUND)
        beyond = [n for n in around if (n - self.keyframe) * (entry - self.keyframe) < 0]
        other = min(beyond, key=lambda n: around[n].mean.distance, default=None)
        if other is None or around[other].mean.distance > _LENGTH / 2:
            return None
        pose = around[other] if entry < other else around[other].inverse()
        return Edge(min(entry, other), max(entry, other), pose, self.edges[0].one_way)

    def pose_of(self, place: MapPose) -> UncertainPose | None:
        """None unless it is near."""
        link = self._route.graph.around(self.keyframe, 2 * _AROUND).get(place.keyframe)
        return link and UncertainPose(link.mean).compose(place.pose)

    def holds(self, pose: Pose) -> bool:
        """Whether a robot there stands on the approach, past its entry."""
        poses = self.way_in.poses
        turns = np.abs(np.angle(np.exp(1j * (poses[:, 2] - pose.yaw))))
        is_on = (lengths(poses[:, :2] - pose.position) < _SHORTEST / 2) & (turns < 0.5)
        return bool(is_on.any()) and math.dist(pose[:2], poses[0, :2]) > _SHORTEST / 2

    def _things(self, line: Array) -> Array:
        """Nothing, if the robot backed in with no sensor that looks behind it."""
        planar = self._route.keyframes[self.keyframe].planar
        sweep = planar.angles[np.isfinite(planar.readings())] if planar else np.zeros(1)
        if self.is_reverse and np.ptp(sweep) < 0.9 * math.tau:
            return np.empty((0, 2))
        layout = self._route.graph.layout_around(self.keyframe, _AROUND)
        layout = layout | {n: pose.mean for n, pose in zip(self.keyframes, self.poses, strict=True)}
        seen = [pose.to_world(Marks(self._route.snapshot(n)).things) for n, pose in layout.items()]
        places = _STEP * to_points(np.unique(np.rint(to_complex(np.vstack(seen)) / _STEP)))
        line = resample(line, _SHORTEST)
        gaps = nearest_on_segments(line[:-1], line[1:], places[:, None])[1].min(axis=1)
        return np.asarray(places[gaps < _BESIDE])


def set_tolerance(folder: Path, name: str, tolerance: Tolerance | None) -> str:
    """On disk. With none, it is an ordinary place again. Returns what was done."""
    kind = f"a station, within {tolerance}" if tolerance else "an ordinary place"
    with editing.edit(folder, f'make "{name}" {kind}') as editor:
        editor.set_tolerance(name, tolerance)
        if tolerance:
            Station(editor.route, name)
    return f'"{printable(name)}" is {kind}'


def station_faults(route: RouteMap) -> Iterator[str]:
    for name in route.stations:
        try:
            Station(route, name)
        except ValueError as error:
            yield str(error)


def with_bypasses(route: RouteMap) -> RouteGraph:
    """The map's graph, in which no way need lead into a station and out again."""
    graph = RouteGraph()
    for name in route.stations:
        with suppress(ValueError):
            edge = Station(route, name).bypass
            if edge and route.zones.barred.keyframes.isdisjoint((edge.start, edge.end)):
                graph.add(edge)
    if not graph.edges:
        return route.graph
    for edge in route.graph.edges:
        graph.add(edge)
    return graph


def _straight_from(route: RouteMap, keyframe: int, sense: int) -> Iterator[Edge]:
    """The steps before that keyframe, or after it, up to a turn on the spot or a change of gear."""
    length, gear = 0.0, 0.0
    while length < _LENGTH and (edge := step_to(route, keyframe + (sense > 0))) and edge.pose:
        step = edge.seen_from(keyframe).mean
        if step.distance > _ON_THE_SPOT:
            if abs(step.y) > abs(step.x) / 2 or step.x * gear < 0:
                return
            length, gear = length + step.distance, step.x
        elif gear:
            return
        yield edge
        keyframe += sense


def _arc(start: Pose, end: Pose, is_reverse: bool) -> Array:
    """(N, 3) poses. What one arc cannot explain of the turn, the robot made on the spot."""
    chord = complex(*(end.position - start.position))
    heading = float(np.angle(-chord if is_reverse else chord))
    before, after = wrap_angle(heading - start.yaw), wrap_angle(end.yaw - heading)
    bend = min(before, after, key=abs) if before * after > 0 else 0.0
    shares = np.linspace(0, 1, 9)
    places = to_points(chord * shares * (1 - 1j * bend * (1 - shares)))
    return np.column_stack([start.position + places, heading + bend * (2 * shares - 1)])
