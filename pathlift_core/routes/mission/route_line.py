"""The planned way from the robot to its goal, in the robot's body frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathlift_core.common.arrays import Array, to_complex
from pathlift_core.geometry.paths import arc_lengths, points_at, progress_along
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.sensing.scan import SurfacePoints

CostsToGoal = Mapping[int, tuple[float, Edge | None]]  # as from RouteGraph.ways_to
_AHEAD = 4.0  # m of the way that are laid out
LOOKAHEAD = 1.7  # m, about the length of a lifted path
_REJOIN = 0.5  # m along the line at which the robot aims, and as much again as it is off the line
_SHORTCUT = 0.45  # m from the robot, within which a later part of the line is taken at once
_HALF_WIDTH = 0.3  # m to each side, within which something stands in the way


def last_stretch(keyframe: Pose, goal_offset: Pose) -> list[Array]:
    """A goal that lies well off the taught line is reached by way of its keyframe."""
    goal = keyframe.compose(goal_offset).position
    return [keyframe.position, goal] if goal_offset.distance > _SHORTCUT else [goal]


@dataclass(frozen=True, eq=False)
class RouteLine:
    polyline: Array  # through the next keyframes
    edges: list[Edge]  # between them
    beyond: float  # m from its end to the goal
    goal: Pose | None  # once the polyline reaches it

    @classmethod
    def plan(cls, place: MapPose, ways: CostsToGoal, goal_offset: Pose) -> "RouteLine":
        """`goal_offset` is the goal in its keyframe's body frame."""
        keyframe = place.keyframe
        pose = place.pose.mean.inverse()
        points = [pose.position]
        edges: list[Edge] = []
        while (edge := ways[keyframe][1]) and ways[place.keyframe][0] - ways[keyframe][0] < _AHEAD:
            pose = pose.compose(edge.seen_from(keyframe).mean)
            keyframe = edge.other(keyframe)
            points.append(pose.position)
            edges.append(edge)
        goal = None if edge else pose.compose(goal_offset)
        if goal is not None:
            points[-1:] = last_stretch(pose, goal_offset)
        return cls(
            np.array(points * 2 if len(points) == 1 else points), edges, ways[keyframe][0], goal
        )

    @cached_property
    def distance_left(self) -> float:
        """In metres, by way of the nearest point of the line."""
        progress = self._progress
        offset = np.linalg.norm(points_at(self.polyline, progress))
        return float(np.hypot(offset, arc_lengths(self.polyline)[-1] - progress) + self.beyond)

    def waypoints(self) -> Array:
        """(N, 2), which lead back to the line and then along it.

        At a fork the line may double back. The waypoints then end at the bend until it is near,
        and begin after it from then on, so that they always point one way.
        """
        progress = self._progress
        offset = float(np.linalg.norm(points_at(self.polyline, progress)))
        first = min(_REJOIN + offset, LOOKAHEAD - 0.3) - (offset if progress == 0 else 0)
        ahead = progress + np.arange(0, LOOKAHEAD, 0.05)
        is_near = np.linalg.norm(points_at(self.polyline, ahead), axis=1) < _SHORTCUT
        start = (ahead[is_near] - _SHORTCUT).max(initial=progress)
        points = points_at(self.polyline, start + np.linspace(first, LOOKAHEAD, 8))
        farthest = np.linalg.norm(points, axis=1).argmax()
        return points[np.minimum(np.arange(len(points)), farthest)]

    def obstructed_edge(self, points: SurfacePoints) -> Edge | None:
        """The first edge ahead that these body-frame points stand on."""
        low = points.places[points.is_low]
        along = arc_lengths(self.polyline)
        for index, edge in enumerate(self.edges):
            stretch = to_complex(np.linspace(self.polyline[index], self.polyline[index + 1], 6))
            is_near = np.abs(low[:, None] - stretch).min(axis=1) < _HALF_WIDTH
            if along[index + 1] > self._progress and np.count_nonzero(is_near) >= 2:
                return edge
        return None

    @cached_property
    def _progress(self) -> float:
        nearby = np.searchsorted(arc_lengths(self.polyline), LOOKAHEAD) + 1
        return progress_along(self.polyline[:nearby], np.zeros(2))
