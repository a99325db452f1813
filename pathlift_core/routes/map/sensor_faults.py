"""Finds the stretches of a map that were taught while a sensor had failed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from pathlift_core.routes.map.inspection import as_ranges
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.map_pose import LONGEST_GAP
from pathlift_core.routes.map.names import listed
from pathlift_core.routes.map.route_map import RouteMap


def sensor_faults(route: RouteMap, drives: Sequence[range]) -> list[str]:
    """`drives` are the keyframes of each. They may have been taught with different sensors."""
    found: dict[str, set[int]] = defaultdict(set)
    for drive in drives:
        readings = [_readings(route.keyframes[number]) for number in drive]
        kinds = sorted({kind for one in readings for kind in one})
        for number, before, now in zip(drive, [{}, *readings], readings, strict=False):
            for kind in kinds:
                if kind not in now:
                    found[f"lack {kind}"].add(number)
                elif now[kind] == before.get(kind) and route.has_poses:
                    found[f"repeat the {kind} before them"].add(number)
        if route.has_poses and set(kinds) <= {"colour"}:
            found["have neither depth nor a planar scan"].update(drive)
    lines = []
    for fault, numbers in found.items():
        # One alone is a dropped frame, which its neighbours make up for.
        if lasting := sorted(n for n in numbers if not numbers.isdisjoint((n - 1, n + 1))):
            lines.append(f"keyframes {as_ranges(lasting)} {fault}")
    return [*lines, *_gaps(route), *_heaped_names(route)]


def _readings(keyframe: Keyframe) -> dict[str, bytes]:
    readings = {"colour": keyframe.jpeg} if keyframe.jpeg else {}
    if (depth := keyframe.depth()) and np.isfinite(depth.depth).any():
        readings["depth"] = keyframe.depth_png
    if keyframe.planar:
        is_empty = not np.isfinite(keyframe.planar.ranges).any()  # Then it may well repeat.
        content = keyframe.stamp if is_empty else keyframe.planar.ranges
        readings["planar scan"] = np.array(content).tobytes()
    return readings


def _gaps(route: RouteMap) -> Iterator[str]:
    edges = route.graph.edges
    longest = LONGEST_GAP + median([edge.length for edge in edges] or [0])
    for edge in (edge for edge in edges if edge.length > longest):
        ends = f"keyframes {edge.start} and {edge.end}"
        yield f"nothing was seen for {edge.length:.1f} m between {ends}"


def _heaped_names(route: RouteMap) -> Iterator[str]:
    """In version 1, which has no stamps, each name that came after the last frame went there."""
    for number in sorted(set(route.places.values())):
        names = [name for name, keyframe in route.places.items() if keyframe == number]
        is_last = all(edge.end <= number for edge in route.graph.edges_at(number))
        if len(names) > 1 and is_last and np.isnan(route.keyframes[number].stamp):
            heap = listed(names, '"')
            yield f"{heap} all lie at keyframe {number}, where a drive ends: did a sensor stop?"
