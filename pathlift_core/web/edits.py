"""The API's edits of the map. They are made on disk, as `pathlift map` makes them."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import NonNegativeInt

from pathlift_core.common.settings import Settings
from pathlift_core.routes.map.editing import MapEditor
from pathlift_core.routes.map.history import History
from pathlift_core.routes.map.names import listed, printable
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.map.zone_file import DrawnZone
from pathlift_core.routes.mission.station import Station
from pathlift_core.web import building
from pathlift_core.web.command import Command
from pathlift_core.web.saved_rounds import visiting
from pathlift_core.web.views import Views


class _Edit(Settings):
    revision: str  # of the map that the user saw


class _Named(_Edit):
    name: str


class _Renamed(_Named):
    to: str


class _Station(_Named):
    tolerance: float  # m; 0 for an ordinary place
    turn_tolerance: float = 0.0  # rad; 0 for the usual


class _NewZone(_Edit):
    zone: dict[str, Any]


class _Stretch(_Edit):
    start: NonNegativeInt | str  # a keyframe's number, or a place's name
    end: NonNegativeInt | str


class _Closure(_Edit):
    closure: NonNegativeInt


class Edits:
    def __init__(self, views: Views) -> None:
        self._views = views

    def commands(self) -> dict[str, Command]:
        return {
            "map/rename": Command(_Renamed, self._rename),
            "map/remove": Command(_Named, self._remove),
            "map/station": Command(_Station, self._set_station),
            "map/zone/add": Command(_NewZone, self._add_zone),
            "map/zone/remove": Command(_Named, self._remove_zone),
            "map/close": Command(_Stretch, self._close),
            "map/open": Command(_Closure, self._open),
            "map/undo": Command(_Edit, partial(self._restore, "undone", History.after_undo)),
            "map/redo": Command(_Edit, partial(self._restore, "redone", History.after_redo)),
        }

    async def _rename(self, body: _Renamed) -> str:
        summary = f'rename "{printable(body.name)}" to "{printable(body.to)}"'
        done = await self._edit(body, summary, lambda editor: editor.rename(body.name, body.to))
        return done + await self._rounds_at(body.name)

    async def _remove(self, body: _Named) -> str:
        summary = f'remove "{printable(body.name)}"'
        done = await self._edit(body, summary, lambda editor: editor.remove(body.name))
        return done + await self._rounds_at(body.name)

    async def _set_station(self, body: _Station) -> str:
        tolerance = Tolerance.given(body.tolerance, body.turn_tolerance)
        kind = f"a station, within {tolerance}" if tolerance else "an ordinary place"

        def change(editor: MapEditor) -> None:
            editor.set_tolerance(body.name, tolerance)
            if tolerance:
                Station(editor.route, body.name)  # It refuses a place with no approach.

        return await self._edit(body, f'make "{printable(body.name)}" {kind}', change)

    async def _add_zone(self, body: _NewZone) -> str:
        def add(editor: MapEditor) -> None:
            editor.add_zones([DrawnZone.model_validate(body.zone, context=editor.route)])

        return await self._edit(
            body, f'add the zone "{printable(str(body.zone.get("name")))}"', add
        )

    async def _remove_zone(self, body: _Named) -> str:
        summary = f'remove the zone "{printable(body.name)}"'
        return await self._edit(body, summary, lambda editor: editor.remove_zone(body.name))

    async def _close(self, body: _Stretch) -> str:
        ends = (body.start, body.end)

        def close(editor: MapEditor) -> None:
            start, end = (f"{'place' if isinstance(e, str) else 'keyframe'}:{e}" for e in ends)
            if not editor.close(start, end):
                raise ValueError("that stretch is closed already")

        names = " and ".join(f'"{printable(end)}"' for end in ends if isinstance(end, str))
        return await self._edit(body, f"close a stretch{names and f' by {names}'}", close)

    async def _open(self, body: _Closure) -> str:
        return await self._edit(body, "open a stretch", lambda editor: editor.reopen(body.closure))

    async def _edit(self, body: _Edit, summary: str, change: Callable[[MapEditor], object]) -> str:
        await self._write(building.edit, body.revision, summary, change)
        return f"done: {summary}"

    async def _restore(self, done: str, choose: Callable[[History], int], body: _Edit) -> str:
        await self._write(building.restore, body.revision, choose)
        return done

    async def _write(self, write: Callable[..., None], *arguments: object) -> None:
        await asyncio.to_thread(write, (await self._views.loaded_map()).folder, *arguments)
        await self._views.building.anew()

    async def _rounds_at(self, place: str) -> str:
        """A round knows a place only by its name."""
        names = visiting(await self._views.rounds.get(), place)
        if not names or (await self._views.loaded_map()).route.find_place(place):
            return ""
        return f". These rounds still use the old name, and need editing: {listed(names)}"
