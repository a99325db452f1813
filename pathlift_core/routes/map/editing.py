"""Changes to a route map on disk. Each is written whole, and can be undone."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from pathlift_core.routes.map.closures import closed_stretches, closure
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.layout import lay_out
from pathlift_core.routes.map.names import checked_name, folded, listed, printable
from pathlift_core.routes.map.route_map import HOME, RouteMap
from pathlift_core.routes.map.storage import is_route_map
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.map.writing import MapWriter
from pathlift_core.routes.map.zone_file import MAX_NAMED_ZONES, DrawnZone
from pathlift_core.routes.map.zones import Zones


class MapEditor:
    """A stretch runs between two places or keyframe numbers, by the shortest way."""

    def __init__(self, route: RouteMap) -> None:
        self.route = route
        self.places = dict(route.places)
        self.stations = dict(route.stations)
        self.edges = list(route.graph.edges)
        self.zones = list(route.zones.all)

    def rename(self, old: str, new: str) -> None:
        known = self._known(old)
        if self.route.find_place(new) not in (None, known):
            raise ValueError(f'a place is already called "{printable(new)}"')
        self.places[checked_name(new)] = self.places.pop(known)
        if known in self.stations:
            self.stations[checked_name(new)] = self.stations.pop(known)

    def set_tolerance(self, name: str, tolerance: Tolerance | None) -> None:
        self.stations.pop(self._known(name), None)
        if tolerance:
            self.stations[self._known(name)] = tolerance

    def remove(self, name: str) -> None:
        del self.places[self._known(name)]

    def cut(self, start: str, end: str) -> int:
        """Take out the stretch's own edges, as for a false join. Returns how many."""
        way = set(stretch(self.route, start, end))
        self.edges = [edge for edge in self.edges if edge not in way]
        return len(way)

    def close(self, start: str, end: str) -> int:
        """The floor along the stretch, to every drive. Returns how many edges that closes."""
        band = closure(keyframe_at(self.route, start), stretch(self.route, start, end))
        before = self._closed_edges()
        self.zones += band
        count = len(self._closed_edges() - before)
        if not count:
            del self.zones[-len(band) :]
        return count

    def open(self, start: str, end: str) -> int:
        """Take away the closures that lie on the stretch. Returns how many edges that opens."""
        way = stretch(self.route, start, end)
        before = self._closed_edges()
        cover = self.route.zones.cover
        self.zones = [z for z in self.zones if z.name or cover(z).edges.isdisjoint(way)]
        return len(before - self._closed_edges())

    def reopen(self, number: int) -> None:
        """One of the `closed_stretches`, whole."""
        stretches = closed_stretches(self.route.zones)
        if not 0 <= number < len(stretches):
            raise ValueError(f"the map has no closure {number}: it has {len(stretches)}")
        pieces = set(map(id, stretches[number]))
        self.zones = [zone for zone in self.zones if id(zone) not in pieces]

    def add_zones(self, drawn: Sequence[DrawnZone]) -> None:
        known = {folded(zone.name) for zone in self.zones}
        for zone in (zone for zone in drawn if folded(zone.name) in known):
            raise ValueError(f'a zone is already called "{zone.name}"')
        if not (self.route.has_poses and len(self.route)):
            raise ValueError("only a map that was taught with odometry can have zones")
        if sum(bool(zone.name) for zone in self.zones) + len(drawn) > MAX_NAMED_ZONES:
            raise ValueError(f"a map may have at most {MAX_NAMED_ZONES} zones")
        self.zones += [zone.hung_on(self.route) for zone in drawn]

    def set_zone(self, drawn: DrawnZone) -> None:
        """In place of any of that name."""
        self.zones = [zone for zone in self.zones if folded(zone.name) != folded(drawn.name)]
        self.add_zones([drawn])

    def remove_zone(self, name: str) -> None:
        kept = [zone for zone in self.zones if not zone.name or folded(zone.name) != folded(name)]
        if kept == self.zones:
            known = listed(self._zone_names(), '"')
            raise ValueError(f'no zone is called "{printable(name)}". The map has: {known}')
        self.zones = kept

    def replace_zones(self, drawn: Sequence[DrawnZone]) -> str:
        """The named ones. Returns the names that have gone, as text."""
        before = self._zone_names()
        self.zones = [zone for zone in self.zones if not zone.name]
        self.add_zones(drawn)
        return listed([name for name in before if name not in self._zone_names()], '"')

    def _zone_names(self) -> dict[str, None]:
        return dict.fromkeys(zone.name for zone in self.zones if zone.name)

    def _closed_edges(self) -> set[Edge]:
        closures = [zone for zone in self.zones if not zone.name]
        return Zones(closures, self.route.graph, lambda: self.route.poses).barred.edges

    def _known(self, name: str) -> str:
        self.route.keyframe_of(name)
        known = self.route.find_place(name)
        if known is None:
            raise ValueError(f'"{HOME}" is only where teaching began, and no named place')
        return known


@contextmanager
def edit(path: Path, summary: str) -> Iterator[MapEditor]:
    """Nothing is written if the block raises, or changes nothing."""
    with closing(_writer(path, summary)) as writer:
        route = RouteMap(writer.contents)
        editor = MapEditor(route)
        yield editor
        before, after = set(route.graph.edges), set(editor.edges)
        zones = None if tuple(editor.zones) == route.zones.all else editor.zones
        places, stations = editor.places, editor.stations
        is_renamed = (places, stations) != (route.places, route.stations)
        if before != after or is_renamed or zones is not None:
            added = [edge for edge in editor.edges if edge not in before]
            gone = before - after
            writer.write(edges=added, removed=gone, places=places, stations=stations, zones=zones)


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
        raise ValueError(
            f"no stretch of the map lies between {printable(start)} and {printable(end)}"
        )
    return way
