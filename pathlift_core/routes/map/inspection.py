"""What a route map's owner should know of it: its weak stretches, its parts, and its routes."""

import math
from collections.abc import Container
from dataclasses import replace
from itertools import groupby

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.priors.matching import find_features
from pathlift_core.routes.map.graph import RouteGraph
from pathlift_core.routes.map.names import listed, printable
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.registration import align
from pathlift_core.routes.sensing.snapshot import brightened
from pathlift_core.routes.sensing.submap import Submap

_FEW_FEATURES = 30
_UNPINNED = 0.1  # m of deviation that a scan leaves, from a guess within 0.3 m


def weak_keyframes(route: RouteMap) -> list[int]:
    """Where neither the shape of the walls nor image features fix the robot's position."""
    return [number for number in range(len(route)) if _is_weak(route, number)]


def _is_weak(route: RouteMap, number: int) -> bool:
    scan = route.scan(number)
    if scan is not None and len(scan.points.places):
        guess = UncertainPose.within(Pose(), 0.3, 0.1)
        if align(scan.points, Submap.of(scan), guess).pose.deviation < _UNPINNED:
            return False
    keyframe = route.keyframes[number]
    return not keyframe.jpeg or len(find_features(brightened(keyframe.image()))[0]) < _FEW_FEATURES


def as_ranges(numbers: list[int]) -> str:
    """Rising numbers in words, as "3 to 7, 12"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda e: e[1] - e[0])]
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def parts(route: RouteMap) -> list[list[int]]:
    """The groups of keyframes that edges join, each in order."""
    found: list[list[int]] = []
    left = set(range(len(route)))
    while left:
        found.append(sorted(route.graph.distances(min(left))))
        left -= set(found[-1])
    return found


def faults(route: RouteMap) -> list[str]:
    """A line for each thing that would keep the robot from a place."""
    lines = list(route.damage)
    sources: dict[int, Container[int]] = {}  # Keyframes that lead to each other have the same.
    for name, goal in route.places.items():
        if goal not in sources:
            ways = route.graph.ways_to(goal, route.zones.barred.edges)
            onward = route.ways_from(goal)
            sources |= {number: ways for number in ways if onward[number] < math.inf}
        if cut_off := [other for other, at in route.places.items() if at not in sources[goal]]:
            others = listed(cut_off, '"')
            lines.append(f'no way leads to "{printable(name)}" from {others}')
    lines += [
        f"keyframes {as_ranges(part)} are not joined to the rest" for part in parts(route)[1:]
    ]
    return lines


def way_as_taught(route: RouteMap, start: int, goal: int) -> list[int]:
    """The keyframes of a way that is driven as its images face. ValueError if there is none."""
    graph = RouteGraph()
    for edge in route.graph.edges:
        if edge in route.zones.barred.edges:
            continue
        is_join = edge.end != edge.start + 1
        if not is_join:
            graph.add(replace(edge, one_way=True))
        elif edge.pose and abs(edge.pose.mean.yaw) < math.pi / 4:
            graph.add(edge)
    ways = graph.ways_to(goal)
    if start not in ways:
        raise ValueError("no way between those was taught in that direction, as images need")
    way = [start]
    while step := ways[way[-1]][1]:
        way.append(step.other(way[-1]))
    return way
