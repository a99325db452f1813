"""Changes to a route map on disk. Each is written whole, and can be undone."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.layout import lay_out
from pathlift_core.routes.map.names import checked_name
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.storage import is_route_map
from pathlift_core.routes.map.writing import MapWriter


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
        chosen = {edge for edge in chosen if edge.is_closed != is_closed}
        self.edges = [replace(e, is_closed=is_closed) if e in chosen else e for e in self.edges]
        return len(chosen)

    def _known(self, name: str) -> str:
        self._route.keyframe_of(name)
        known = self._route.find_place(name)
        if known is None:
            raise ValueError(f'"{name}" is only where teaching began, and no named place')
        return known


@contextmanager
def edit(path: Path, summary: str) -> Iterator[MapEditor]:
    """Nothing is written if the block raises, or changes nothing."""
    with closing(_writer(path, summary)) as writer:
        route = RouteMap(writer.contents)
        editor = MapEditor(route)
        yield editor
        before, after = set(route.graph.edges), set(editor.edges)
        if before != after or editor.places != route.places:
            added = [edge for edge in editor.edges if edge not in before]
            writer.write(edges=added, removed=before - after, places=editor.places)


def lay_out_anew(path: Path) -> float:
    """Fit all the keyframes' poses to the edges. Returns how far one moved at most, m."""
    with closing(_writer(path, "layout")) as writer:
        old = np.reshape(writer.contents.poses, (-1, 3))
        new = lay_out(len(old), writer.contents.graph.edges)
        if not np.allclose(new, old):
            writer.move_keyframes(new)
        return float(np.linalg.norm((new - old)[:, :2], axis=1).max(initial=0))


def check_is_route_map(path: Path) -> None:
    if not is_route_map(path):
        raise ValueError(f"{path} is not a route map")


def _writer(path: Path, summary: str) -> MapWriter:
    check_is_route_map(path)
    return MapWriter(path, "edit", summary, with_views=False)


def keyframe_at(route: RouteMap, where: str) -> int:
    """By a place's name, or by its number. One that could be either must say which it is."""
    if route.find_place(where) is not None:
        number = route.keyframe_of(where)
        if where.isdecimal() and number != int(where) < len(route):
            raise ValueError(
                f"{where} is both a place's name and another keyframe's number:"
                f" write place:{where} or keyframe:{where}"
            )
        return number
    digits = where.removeprefix("keyframe:")
    if not digits.isdecimal():
        return route.keyframe_of(where.removeprefix("place:"))
    if float(digits) >= len(route):
        raise ValueError(f"the map has no keyframe {digits:.20}: it has {len(route)}")
    return int(digits)


def stretch(route: RouteMap, start: str, end: str) -> list[Edge]:
    way = route.graph.way(keyframe_at(route, start), keyframe_at(route, end))
    if not way:
        raise ValueError(f"no stretch of the map lies between {start} and {end}")
    return way
