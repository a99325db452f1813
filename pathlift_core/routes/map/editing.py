"""Changes to a route map on disk. Each is written whole, with the index before it kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.names import checked_name
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.storage import MapFolder, is_route_map, locked


class MapEditor:
    """A stretch runs between two places or keyframe numbers, by the shortest way."""

    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self.places = dict(route.places)
        self.edges = list(route.graph.edges)

    def rename(self, old: str, new: str) -> None:
        known = self._known(old)
        if self._route.find_place(new) not in (None, known):
            raise ValueError(f'a place is already called "{new}"')
        self.places[checked_name(new)] = self.places.pop(known)

    def remove(self, name: str) -> None:
        del self.places[self._known(name)]

    def cut(self, start: str, end: str) -> int:
        """Take out the stretch's own edges, as for a false join. Returns how many."""
        way = set(stretch(self._route, start, end))
        self.edges = [edge for edge in self.edges if edge not in way]
        return len(way)

    def set_closed(self, start: str, end: str, is_closed: bool) -> int:
        """For the stretch, and other drives' edges along it. Returns how many."""
        graph = self._route.graph
        chosen = {
            one for edge in stretch(self._route, start, end) for one in graph.edges_beside(edge)
        }
        self.edges = [replace(e, is_closed=is_closed) if e in chosen else e for e in self.edges]
        return len(chosen)

    def _known(self, name: str) -> str:
        self._route.keyframe_of(name)
        known = self._route.find_place(name)
        if known is None:
            raise ValueError(f'"{name}" is only where teaching began, and no named place')
        return known


@contextmanager
def edit(path: Path) -> Iterator[MapEditor]:
    """Nothing is written if the block raises."""
    if not is_route_map(path):
        raise ValueError(f"{path} is not a route map")
    lock = locked(path)
    try:
        folder = MapFolder(path)
        editor = MapEditor(RouteMap(folder.read()))
        yield editor
        folder.rewrite(editor.places, editor.edges)
    finally:
        os.close(lock)


def keyframe_at(route: RouteMap, where: str) -> int:
    """By a place's name; or else by its number."""
    if route.find_place(where) is None and where.isdecimal():
        if int(where) >= len(route):
            raise ValueError(f"the map has no keyframe {where}: it has {len(route)}")
        return int(where)
    return route.keyframe_of(where)


def stretch(route: RouteMap, start: str, end: str) -> list[Edge]:
    way = route.graph.way(keyframe_at(route, start), keyframe_at(route, end))
    if not way:
        raise ValueError(f"no stretch of the map lies between {start} and {end}")
    return way
