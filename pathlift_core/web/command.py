"""How a POST request becomes a command: its body's limits, and its turn."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from aiohttp import web

from pathlift_core.common.settings import Settings
from pathlift_core.io.files import MAX_TEXT_BYTES
from pathlift_core.web.advice import sentence
from pathlift_core.web.pacing import Lane

MAX_PHOTO_BYTES = 20_000_000
_PHOTO_TYPES = ("image/jpeg", "image/png")
_UPLOAD_PATIENCE = 60.0  # s


class Nothing(Settings):
    """The body of a command that needs none."""


class Command(NamedTuple):
    body: type[Settings] | Callable[[bytes], Any]  # the model of its JSON, or what reads its photo
    run: Callable[[Any], Awaitable[str]]
    done: str = ""  # what to say then, in place of the robot's words
    stops: bool = False
    moves: bool = False


class Commands:
    """A command that stops the robot has a lane of its own, and so waits behind no other."""

    def __init__(
        self, commands: dict[str, Command], read_map: Callable[[], Awaitable[Any]]
    ) -> None:
        """A command that moves the robot must not wait for the map itself: a stop could pass it."""
        self._commands = commands
        self._read_map = read_map
        self._lanes: dict[str, Lane] = defaultdict(Lane)
        self._stops = 0

    def routes(self) -> list[web.RouteDef]:
        return [web.post(f"/api/{name}", partial(self._on_post, name)) for name in self._commands]

    async def _on_post(self, name: str, request: web.Request) -> web.Response:
        command = self._commands[name]
        stops = self._stops
        body = await self._body_of(request, command)
        self._stops += command.stops
        async with self._lanes[name if command.stops else ""].turn():
            if command.moves:
                with suppress(ValueError, OSError):
                    await self._read_map()
            if command.moves and stops != self._stops:
                raise web.HTTPConflict(text="someone has stopped the robot meanwhile")
            if request.transport is None and not command.stops:
                raise web.HTTPRequestTimeout(text="whoever asked has gone")
            message = await command.run(body)
        return web.json_response({"message": sentence(command.done or message)})

    async def _body_of(self, request: web.Request, command: Command) -> Any:
        if isinstance(command.body, type) and issubclass(command.body, Settings):
            text = await _read(request, ("application/json",), MAX_TEXT_BYTES)
            return command.body.model_validate_json(text or b"{}")
        async with self._lanes["uploads"].turn():
            photo = await _read(request, _PHOTO_TYPES, MAX_PHOTO_BYTES)
            return await asyncio.to_thread(command.body, photo)


async def _read(request: web.Request, kinds: tuple[str, ...], most: int) -> bytes:
    """No form can send these kinds, and no other site's script without our leave."""
    if request.content_type not in kinds or "Content-Encoding" in request.headers:
        raise web.HTTPUnsupportedMediaType(text=f"send it as plain {' or '.join(kinds)}")
    size = request.content_length or 0
    if request.content_length is None and request.body_exists:
        raise web.HTTPLengthRequired(text="give the Content-Length")
    if size > most:
        text = f"that is larger than the limit of {most / 1e6:g} MB"
        raise web.HTTPRequestEntityTooLarge(most, size, text=text)
    try:
        return await asyncio.wait_for(request.content.read(), _UPLOAD_PATIENCE)
    except asyncio.TimeoutError as error:
        raise web.HTTPRequestTimeout(text="it took too long to send") from error
