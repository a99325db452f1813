"""A route map as Nav2 keeps its own: an occupancy map, and a route graph in GeoJSON."""

from pathlib import Path
from typing import Any

from pathlift_core.io import ros_map
from pathlift_core.io.files import write_json
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.viz.floor_plan import Occupancy

FILES = ("map.yaml", "map.pgm", "graph.geojson")
_MOST_IDS = 2**16  # Nav2's messages hold no more.


def write_nav2(route: RouteMap, folder: Path) -> None:
    graph = route_graph(route)
    floor = Occupancy.of(route)
    ros_map.write_ros_map(folder / FILES[0], floor.cells[::-1], floor.cell, floor.origin)
    write_json(folder / FILES[2], graph)


def route_graph(route: RouteMap) -> dict[str, Any]:
    """A node's id is its keyframe's number. What is closed is left out."""
    spots = route.poses[:, :2].round(3).tolist()
    names = {number: name for name, number in route.places.items()}
    features = [
        _feature("Point", spot, {"id": number, "frame": "map"}, name=names.get(number))
        for number, spot in enumerate(spots)
    ]
    limits: dict[Edge, float] = {}  # Nav2 reads a limit only if it is written as a float.
    for zone in route.zones.all:
        for edge in route.zones.cover(zone).edges if zone.percent else ():
            limits[edge] = min(limits.get(edge, 100.0), zone.percent or 100.0)
    for edge in (edge for edge in route.graph.edges if edge not in route.zones.barred.edges):
        for start, end in [(edge.start, edge.end), (edge.end, edge.start)][: 2 - edge.one_way]:
            ids = {"id": len(features), "startid": start, "endid": end}
            line = [spots[start], spots[end]]
            features.append(_feature("LineString", line, ids, speed_limit=limits.get(edge)))
    if len(features) > _MOST_IDS:
        raise ValueError(f"its graph has {len(features)} nodes and edges, and Nav2's {_MOST_IDS}")
    return {"type": "FeatureCollection", "features": features}


def _feature(kind: str, coordinates: Any, properties: dict[str, Any], **metadata: Any) -> Any:
    if known := {key: value for key, value in metadata.items() if value is not None}:
        properties = properties | {"metadata": known}
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}
