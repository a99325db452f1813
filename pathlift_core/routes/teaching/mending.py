"""A join that the user asks for. It must pass the same test as one that the recorder finds."""

import math
from contextlib import closing
from pathlib import Path

from pathlift_core.routes.map.editing import check_is_route_map, keyframe_at
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.writing import MapWriter
from pathlift_core.routes.teaching.drive import Drive
from pathlift_core.routes.teaching.joins import close_loop
from pathlift_core.routes.teaching.meetings import Meetings

_ABOUT = 2.0  # m along edges by which the user may miss the spot


def join(path: Path, one: str, other: str) -> Edge:
    """Join two places or keyframes that lie at one spot. ValueError unless the scans agree."""
    check_is_route_map(path)
    with closing(MapWriter(path, "edit", f"join {one} and {other}")) as writer:
        route = RouteMap(writer.contents)
        edge = _checked_join(route, *sorted(keyframe_at(route, end) for end in (one, other)))
        writer.write(edges=[edge])
        return edge


def _checked_join(route: RouteMap, old: int, new: int) -> Edge:
    if not route.has_poses:
        raise ValueError("only a map that was taught with odometry can be joined")
    nearby = route.graph.distances(old, _ABOUT)
    if new in nearby:
        raise ValueError(f"keyframes {old} and {new} are joined already")
    drive = Drive.through(route, new, after=max(number for number in nearby if number < new))
    link = route.graph.around(old).get(new)
    if link:
        edge = close_loop(drive, new, may_search=True)[0]
    else:
        drive.hints[new] = old
        meetings = Meetings(drive)
        meetings.look(new, [number for number in nearby if number < new])
        edge = meetings.decide(math.inf)
    if edge is None or edge.start not in nearby:
        apart = f"; the map has them {link.mean.distance:.1f} m apart" if link else ""
        raise ValueError(
            f"the scans do not show keyframes {old} and {new} to lie within 1 m of each other,"
            f" with a free way between{apart}"
        )
    return edge
