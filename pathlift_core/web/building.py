"""The route map as the page shows it, and the edits that the page makes."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from PIL import Image

from pathlift_core.common.thrift import Thrift
from pathlift_core.io.files import encoded
from pathlift_core.routes.map import editing, inspection, storage, writing
from pathlift_core.routes.map.closures import closed_stretches
from pathlift_core.routes.map.history import History
from pathlift_core.routes.map.names import printable
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import Kind, Zone
from pathlift_core.routes.mission.station import station_faults
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_core.web.remote import Live


class Collision(ValueError):
    """What an edit was made for has changed meanwhile."""


class Building(NamedTuple):
    folder: Path
    revision: str
    route: RouteMap  # without what its keyframes saw
    text: str  # JSON


class BuildingReader:
    """Reads the map's folder again whenever it has changed, whoever changed it."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self._last: Building | None = None
        self._thrift = Thrift()

    def read(self) -> Building | None:
        folder, last = self._live.shown[0], self._last
        if folder is None or not storage.is_route_map(folder):
            return None
        is_teaching = self._live.is_teaching
        revision = _revision_of(folder)
        is_waiting = is_teaching and not self._thrift.is_due
        if not (last and last.folder == folder and (last.revision == revision or is_waiting)):
            with self._thrift.spending():
                route = RouteMap.without_views(folder)
                content = _drawing(route) | _undoable(storage.read_history(folder))
                content |= {"revision": revision, "name": folder.name}
                content["faults"] = (
                    [] if is_teaching else [*inspection.faults(route), *station_faults(route)]
                )
                self._last = Building(folder, revision, route, json.dumps(content))
        return self._last


def edit(
    folder: Path, revision: str, summary: str, change: Callable[[editing.MapEditor], object]
) -> None:
    """`change` is given the editor, unless the map is no longer that revision."""
    with editing.edit(folder, summary) as editor:
        _check_revision(folder, revision)
        change(editor)


def restore(folder: Path, revision: str, choose: Callable[[History], int]) -> None:
    def checked(history: History) -> int:
        _check_revision(folder, revision)
        return choose(history)

    writing.restore(folder, checked)


def floor_png(floor: Occupancy) -> bytes:
    """Walls are black, free floor is white, and what was never seen is clear. Up is +y."""
    cells = floor.cells[::-1]
    picture = Image.fromarray((cells >= 0).astype(np.uint8) + (cells > 50))
    picture.putpalette([128] * 3 + [255] * 3 + [0] * 3)
    return encoded(picture, "PNG", transparency=0, compress_level=3)


def _revision_of(folder: Path) -> str:
    """As text, as a browser would round so large a number."""
    return str(storage.changed_at(folder))


def _check_revision(folder: Path, revision: str) -> None:
    """Call it while the map is held against other writers."""
    if _revision_of(folder) != revision:
        raise Collision("someone has changed the map meanwhile: look at it, and try again")


def _drawing(route: RouteMap) -> dict[str, Any]:
    poses = route.poses.round(2)

    def corners(zone: Zone) -> Any:
        return route.zones.in_map_frame(zone).round(2).tolist()

    return {
        "keyframes": poses[:, :2].tolist(),
        "edges": [(edge.start, edge.end) for edge in route.graph.edges],
        "places": [
            dict(zip(("x", "y", "yaw"), poses[number].tolist(), strict=True), name=name)
            | {"station": route.stations[name].model_dump() if name in route.stations else None}
            for name, number in route.places.items()
        ],
        "zones": [
            zone.model_dump(exclude={"keyframe"}) | {"corners": corners(zone)}
            for zone in route.zones.all
            if zone.name
        ],
        "closures": [list(map(corners, pieces)) for pieces in closed_stretches(route.zones)],
        "kinds": get_args(Kind),
    }


def _undoable(history: History | None) -> dict[str, Any]:
    """The changes that an undo and a redo would be about."""
    changes = {}
    if history:
        with suppress(ValueError):
            history.after_undo()
            changes["undo"] = history.current
        with suppress(ValueError):
            changes["redo"] = history.changes[history.after_redo()]
    return {"undo": None, "redo": None} | {
        verb: {"kind": change.kind, "summary": printable(change.summary, 600)}
        for verb, change in changes.items()
    }
