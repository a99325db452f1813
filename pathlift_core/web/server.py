"""Serves the page and its API, in a thread of its own."""

import asyncio
import logging
import socket
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from aiohttp import web

from pathlift_core.common.settings import explain
from pathlift_core.web.access import HEADERS, Access
from pathlift_core.web.advice import sentence
from pathlift_core.web.building import Collision
from pathlift_core.web.command import Commands
from pathlift_core.web.edits import Edits
from pathlift_core.web.orders import Orders
from pathlift_core.web.remote import Remote, Unreachable
from pathlift_core.web.settings import WebSettings
from pathlift_core.web.views import Views

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES[".svg"] = "image/svg+xml"
_NO_ANSWER = "the robot has not answered yet: look at what it does before you try again"
_log = logging.getLogger(__name__)


class Server:
    """It serves from its making until it is closed."""

    def __init__(self, robot: Remote, settings: WebSettings) -> None:
        self._access = Access(settings, robot.folder)
        listener = _listen(settings)
        host = f"[{settings.address}]" if ":" in settings.address else settings.address
        host = socket.gethostname() if host in ("0.0.0.0", "[::]") else host
        self.url = f"http://{host}:{listener.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="web", daemon=True)
        self._thread.start()
        starting = asyncio.run_coroutine_threadsafe(self._start(robot, listener), self._loop)
        self._runner = starting.result()

    def __str__(self) -> str:
        """For the log, which must never hold the token itself."""
        file = self._access.token_file
        return f"the page is at {self.url}" + (f", and its token is in {file}" if file else "")

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self, robot: Remote, listener: socket.socket) -> web.AppRunner:
        views = Views(robot)
        named = Orders(robot, views).commands() | Edits(views).commands()
        commands = Commands(named, views.building.get)
        app = web.Application(middlewares=[self._guard])
        app.on_response_prepare.append(_add_headers)
        app.add_routes([*views.routes(), *commands.routes(), *_files()])
        app.router.add_post("/api/sign-in", self._sign_in)
        # aiohttp would log a malformed request, with any token that it holds.
        silent = logging.Logger("aiohttp", logging.CRITICAL + 1)
        runner = web.AppRunner(app, access_log=None, logger=silent, keepalive_timeout=30)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        return runner

    async def _stop(self) -> None:
        """It waits for no client."""
        for connection in self._runner.server.connections if self._runner.server else ():
            if connection.transport:
                connection.transport.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._runner.cleanup()
        await self._loop.shutdown_default_executor()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._access.check_host(request)
            if request.match_info.route.name is None:  # Only the page's own files have names.
                self._access.check_origin(request)
                self._access.check_token(request)
            return await handler(request)
        except web.HTTPException as error:
            kept = {k: v for k, v in error.headers.items() if k != "Content-Type"}
            return _refusal(error.status, error.text or error.reason, kept)
        except asyncio.TimeoutError:
            return _refusal(504, _NO_ANSWER)
        except ValueError as error:
            cause = explain(error).replace("Value error, ", "")
            return _refusal(409 if isinstance(error, Collision) else 400, cause)
        except (Unreachable, OSError) as error:
            return _refusal(503, explain(error))
        except Exception as error:
            _log.error(f"the page has failed: {type(error).__name__}: {explain(error)}")
            return _refusal(500, "the page has failed: see the robot's log")

    async def _sign_in(self, request: web.Request) -> web.Response:
        response = web.json_response({"message": "Signed in"})
        self._access.remember(request, response)
        return response


def _listen(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.address else socket.AF_INET
    try:
        return socket.create_server((settings.address, settings.port), family=family)
    except OSError as error:
        raise OSError(
            f"the page cannot listen on port {settings.port} of {settings.address}"
            f" ({str(error.strerror).partition(' (')[0]}): is another page there already?"
        ) from error


def _files() -> list[web.RouteDef]:
    """They are held in memory, so no request names a path."""

    async def send(content: bytes, kind: str, _: web.Request) -> web.Response:
        return web.Response(body=content, content_type=kind, charset="utf-8")

    return [
        web.get(
            f"/{path.name.removesuffix('index.html')}",
            partial(send, path.read_bytes(), _TYPES[path.suffix]),
            name=f"file{number}",
        )
        for number, path in enumerate(_STATIC.iterdir())
        if path.suffix in _TYPES
    ]


def _refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": sentence(cause)}, status=status, headers=headers)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
