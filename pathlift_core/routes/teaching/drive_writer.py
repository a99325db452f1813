"""Puts a drive into a map, on disk and in memory alike, and has it joined."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.names import folded
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.storage import is_route_map, read_unfinished
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.map.writing import MapWriter
from pathlift_core.routes.teaching.drive import Drive, step_to
from pathlift_core.routes.teaching.following import FOLLOWED
from pathlift_core.routes.teaching.joiner import Joiner

UNFINISHED = "the last drive is unfinished: resume it, or use `pathlift map finish` or `undo`"
_log = logging.getLogger(__name__)


class DriveWriter:
    def __init__(self, folder: Path, resume: bool) -> None:
        if resume and not is_route_map(folder):
            raise ValueError(f"{folder} is not a route map, and so has no drive to resume")
        self.is_whole = True  # Only then does closing it finish the drive.
        self._writer = MapWriter(folder, summary="resumed drive" if resume else "")
        try:
            self.route = RouteMap(self._writer.contents)
            for line in self.route.damage:
                _log.warning(line)
            unfinished = read_unfinished(folder)
            if resume and not unfinished:
                raise ValueError(f"the map {folder} has no unfinished drive")
            first = unfinished[0] if resume and unfinished else len(self.route)
            self.drive = Drive(self.route, first)
            self._joiner = Joiner(self.drive, self._change_edges)
            if resume and unfinished:
                self._take_up(*unfinished[1])
            elif unfinished:
                _log.warning("the last drive is unfinished, and this one does not resume it")
        except BaseException:
            self._writer.close()
            raise

    @property
    def is_open(self) -> bool:
        return self._writer.is_open

    def add(self, keyframe: Keyframe, step: Edge | None, is_at_the_last: bool) -> None:
        """With no step, it may still be said to lie about where the drive's last keyframe does."""
        edges = [step] if step else []
        if is_at_the_last and self.drive.along:
            self.drive.hints[len(self.route)] = len(self.route) - 1
        with self._writing():
            self._writer.write(keyframe, edges)
            self.route.extend(keyframe, edges)
            self.drive.add(step)

    def try_joins(self, number: int) -> None:
        self._joiner.add(number)

    def name(self, name: str, tolerance: Tolerance | None) -> None:
        """The last keyframe. A station that is given no tolerance keeps its own."""
        places, stations = dict(self.route.places), dict(self.route.stations)
        known = self.route.find_place(name) or name
        places.pop(known, None)
        kept = stations.pop(known, None)
        if tolerance := tolerance or kept:
            stations[name] = tolerance
        self._set_places(places | {name: len(self.route) - 1}, stations)

    def close(self) -> None:
        with closing(self._writer):
            if not self.drive.along:
                return
            self._joiner.finish()
            if self.is_whole:
                self._writer.finish(self.route.poses, self.drive.first)
            else:
                _log.warning(UNFINISHED)

    def _take_up(self, places: dict[str, int], stations: dict[str, Tolerance]) -> None:
        """The joins of its last stretch were still to be decided when it was cut short."""
        drive = self.drive
        del self._writer.contents.poses[drive.first :]
        numbers = range(drive.first, len(self.route))
        for number in numbers:
            drive.add(step_to(self.route, number) if number > drive.first else None)
        self._set_places(places, stations)
        for number in numbers if self.route.has_poses else ():
            if drive.distance_to(number) > drive.along[-1] - 2 * FOLLOWED:
                self.try_joins(number)

    def _set_places(self, places: dict[str, int], stations: dict[str, Tolerance]) -> None:
        """A name that moves is a hint that the two keyframes lie at one spot."""
        with self._writing():
            self._writer.write(places=places, stations=stations)
        before = {folded(name): number for name, number in self.route.places.items()}
        for name, number in places.items():
            if before.get(folded(name), number) != number:
                self.drive.hints[number] = before[folded(name)]
        self.route.places, self.route.stations = places, stations

    def _change_edges(self, added: Sequence[Edge], removed: Sequence[Edge]) -> None:
        with self._writing():
            self._writer.write(edges=added, removed=removed)
            self.route.extend(None, added, removed)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError):
            self.is_whole = False
            raise
        except BaseException:  # After Ctrl-C at such a moment, the disk may be ahead of memory.
            self._writer.close()
            _log.warning(UNFINISHED)
            raise
