"""Goals that are given as coordinates, and the keyframes from which they are reached."""

from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_points
from pathlift_core.geometry.paths import nearest_on_segments
from pathlift_core.geometry.polygons import gaps_to
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import TOUCH
from pathlift_core.routes.mission.goal_lookup import Target
from pathlift_core.routes.sensing.scan import SPACING

FARTHEST = 2.0  # m from the taught line


class Spot(NamedTuple):
    """A goal on the floor. One with no heading stands for the nearest keyframe."""

    x: float
    y: float
    yaw: float | None = None
    in_map_frame: bool = False  # Otherwise it is in odom.

    def __str__(self) -> str:
        return f"the pose ({round(self.x, 2):g}, {round(self.y, 2):g})"


def keyframes_by(route: RouteMap, poses: Array, point: Array) -> list[int]:
    """Nearest first. Raises ValueError if the point is too far from the taught line.

    `poses` are the keyframes' in the point's frame, and NaN for those that do not count.
    """
    ends = [(edge.start, edge.end) for edge in route.graph.edges] or [(0, 0)]
    starts, stops = poses[np.transpose(ends), :2]
    gap = np.fmin.reduce(nearest_on_segments(starts, stops, point)[1], initial=np.inf)
    gaps = np.nan_to_num(lengths(poses[:, :2] - point), nan=np.inf)
    order = np.argsort(gaps, kind="stable")
    if not gap <= FARTHEST:
        raise ValueError(
            f"{Spot(*point.tolist())} lies {gap:.1f} m from the taught way, and {FARTHEST:g} m is"
            f" the most. The way is nearest at {route.describe(int(order[0]))}"
        )
    return list(order[gaps[order] <= max(gaps[order[0]], FARTHEST)].tolist())


def find_spot(route: RouteMap, poses: Array, spot: Spot) -> Target:
    """From the nearest keyframe with no wall between; or, if all have one, from the nearest."""
    point = np.array([spot.x, spot.y])
    if spot.yaw is None:
        return Target(int(np.nanargmin(lengths(poses[:, :2] - point))))
    goal = Pose(spot.x, spot.y, spot.yaw)
    near = {number: Pose(*poses[number].tolist()) for number in keyframes_by(route, poses, point)}
    targets = [Target(number, goal.relative_to(pose)) for number, pose in near.items()]
    targets = [target for target in targets if not _is_barred(route, target)]
    if not targets:
        raise ValueError(f"{spot} lies in a closed zone or a keep-out, or behind one")
    walls = _walls(route, near)

    def is_hidden(target: Target) -> bool:
        gaps = nearest_on_segments(near[target.keyframe].position, point, walls)[1]
        return bool((gaps < SPACING).any())

    return min(targets, key=is_hidden)


def _is_barred(route: RouteMap, target: Target) -> bool:
    way = np.linspace((0, 0), target.offset.position, round(FARTHEST / TOUCH))
    zones = route.zones.around(MapPose(target.keyframe, UncertainPose()))
    return any(zone.bars_the_way and gaps_to(corners, way).min() < TOUCH for zone, corners in zones)


def _walls(route: RouteMap, near: dict[int, Pose]) -> Array:
    """(N, 2): what those keyframes saw near the floor, but for what may have been people."""
    walls = [np.empty(0, complex)]
    for pose, scan in route.scans_at(near):
        points = scan.points.moved(pose)
        walls.append(points.places[points.is_low & ~points.is_loose])
    return to_points(np.concatenate(walls))
