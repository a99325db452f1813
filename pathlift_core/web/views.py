"""The API's GET requests. None of them reaches the robot."""

import asyncio
import json
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from pathlift_core.viz.floor_plan import Occupancy
from pathlift_core.web import past
from pathlift_core.web.building import Building, BuildingReader, floor_png
from pathlift_core.web.pacing import Shared
from pathlift_core.web.remote import Heard, Remote
from pathlift_core.web.saved_rounds import saved_rounds
from pathlift_core.web.state import state_of, version_of

_PERIOD = 0.5  # s for which what was read from disk is served


class Views:
    def __init__(self, robot: Remote) -> None:
        self._robot = robot
        self.building = Shared(BuildingReader(robot.live).read, _PERIOD)
        self.rounds = Shared(partial(saved_rounds, robot.folder), _PERIOD)
        self._days = Shared(partial(past.read_days, robot.folder), _PERIOD)
        self._reader_of = lru_cache(maxsize=8)(self._new_reader)
        self.incidents = Shared(partial(past.read_incidents, robot.incidents), _PERIOD)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/state", self._state),
            web.get("/api/map", self._map),
            web.get("/api/floor.png", self._floor),
            web.get("/api/camera.jpg", self._camera),
            web.get("/api/rounds", self._rounds),
            web.get("/api/days", self._all_days),
            web.get("/api/days/{day}", self._day),
            web.get("/api/incidents", self._incidents),
            web.get("/api/incidents/{name}/picture.png", self._picture),
            web.get("/api/incidents/{name}/bag.tar", self._bag, allow_head=False),
        ]

    async def loaded_map(self) -> Building:
        if building := await self.building.get():
            return building
        raise web.HTTPNotFound(text="the robot has no route map yet")

    async def _state(self, _: web.Request) -> web.Response:
        """It never waits for the disk."""
        self.building.refresh()
        return web.json_response(state_of(self._robot, self.building.latest))

    async def _map(self, _: web.Request) -> web.Response:
        return web.json_response(text=(await self.loaded_map()).text)

    async def _floor(self, request: web.Request) -> web.Response:
        floor = self._robot.live.shown[1]
        if floor is None or request.query.get("version") not in (None, version_of(floor)):
            raise web.HTTPNotFound(text="there is no such floor plan")
        return web.Response(body=await asyncio.shield(_encoded(floor)), content_type="image/png")

    async def _camera(self, _: web.Request) -> web.Response:
        if picture := self._robot.live.camera:
            return web.Response(body=picture.value, content_type="image/jpeg")
        raise web.HTTPNotFound(text="no picture has come from the camera")

    async def _rounds(self, _: web.Request) -> web.Response:
        return web.json_response(await self.rounds.get())

    async def _all_days(self, _: web.Request) -> web.Response:
        return web.json_response(list(await self._days.get()))

    async def _day(self, request: web.Request) -> web.Response:
        day = request.match_info["day"]
        if day not in await self._days.get():
            raise web.HTTPNotFound(text="nothing was logged on that day")
        return web.json_response(text=await self._reader_of(day).get())

    def _new_reader(self, day: str) -> Shared[str]:
        def read() -> str:
            entries = (self._days.latest or {}).get(day, [])
            return json.dumps(past.day_of(entries, self._robot.live.shown[0]))

        return Shared(read, _PERIOD)

    async def _incidents(self, _: web.Request) -> web.Response:
        return web.json_response(list((await self.incidents.get()).values()))

    async def _picture(self, request: web.Request) -> web.Response:
        try:
            with past.open_plain(await self._incident(request) / "picture.png") as file:
                return web.Response(body=file.read(), content_type="image/png")
        except OSError as error:
            raise web.HTTPNotFound(text="that incident has no picture") from error

    async def _bag(self, request: web.Request) -> web.StreamResponse:
        folder = await self._incident(request)
        name = quote(f"{folder.name}.tar", safe="")
        response = web.StreamResponse(
            headers={
                "Content-Type": "application/x-tar",
                "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
            }
        )
        await response.prepare(request)
        with closing(past.as_tar(folder)) as pieces:
            try:
                while (piece := await asyncio.to_thread(next, pieces, None)) is not None:
                    await response.write(piece)
            except OSError:  # Half a bag must not pass for a whole one.
                if request.transport:
                    request.transport.abort()
        return response

    async def _incident(self, request: web.Request) -> Path:
        name = request.match_info["name"]
        if name not in await self.incidents.get():
            raise web.HTTPNotFound(text="there is no such incident")
        return self._robot.incidents / name


@lru_cache(maxsize=1)
def _encoded(floor: Heard[Occupancy]) -> "asyncio.Future[bytes]":
    return asyncio.get_running_loop().run_in_executor(None, floor_png, floor.value)
