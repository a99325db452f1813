"""Who may use the page: the checks of the host, the origin and the token."""

import os
import secrets
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from pathlift_core.io.files import read_text
from pathlift_core.web.settings import WebSettings

TOKEN_FILE = "web_token"
_SHORTEST_TOKEN = 20  # characters
_COOKIE_LIFE = 90 * 86_400  # s
# Nothing but our own files is loaded or run, no text becomes markup, and no other page frames ours.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "PathLift",
}


class Access:
    """Each check raises the HTTP error that refuses the request."""

    def __init__(self, settings: WebSettings, folder: Path) -> None:
        self.token_file = folder / TOKEN_FILE if settings.needs_token else None
        self._token = _kept_token(self.token_file) if self.token_file else ""
        self._names = {"localhost", *settings.names.lower().split()}
        if self._token:
            own = socket.gethostname().lower()
            self._names |= {own, f"{own.partition('.')[0]}.local"}

    def check_host(self, request: web.Request) -> None:
        """Another site can point a name of its own at this address, but cannot take one of ours."""
        host = ""
        with suppress(ValueError):
            host = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
            if ip_address(host).is_loopback or self._token:
                return
        if host not in self._names:
            raise web.HTTPForbidden(text="the robot is not known by that name: see web.names")

    def check_origin(self, request: web.Request) -> None:
        """A browser says whose page is asking. A script says nothing."""
        host = request.headers["Host"].lower()
        origin = request.headers.get("Origin", f"http://{host}").lower()
        site = request.headers.get("Sec-Fetch-Site", "none")
        if origin not in (f"http://{host}", f"https://{host}") or site not in _OUR_SITE:
            raise web.HTTPForbidden(text="another site's page may not use the robot")

    def check_token(self, request: web.Request) -> None:
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        given = given or request.cookies.get(_cookie_name(request), "")
        is_right = given.isascii() and secrets.compare_digest(given, self._token)
        if self._token and not is_right:
            text = "that is not the robot's token" if given else "give the robot's token"
            raise web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": "Bearer"})

    def remember(self, request: web.Request, response: web.Response) -> None:
        """Pictures and downloads cannot carry a header, so a browser holds a cookie."""
        if self._token:
            is_secure = request.headers.get("Origin", "").startswith("https:")
            response.set_cookie(
                _cookie_name(request),
                self._token,
                max_age=_COOKIE_LIFE,
                httponly=True,
                samesite="Strict",
                secure=is_secure or None,
            )


_OUR_SITE = ("same-origin", "none")


def _cookie_name(request: web.Request) -> str:
    """Robots on one computer differ only by port, which cookies ignore."""
    port = request.headers["Host"].rpartition(":")[2]
    return f"pathlift{port if port.isascii() and port.isdecimal() else ''}"


def _kept_token(path: Path) -> str:
    """It is made on the first start, and only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w") as file:
            file.write(f"{secrets.token_urlsafe(24)}\n")
            file.flush()
            os.fsync(descriptor)
    token = read_text(path).strip()
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise ValueError(
            f"{path} must hold a token of at least {_SHORTEST_TOKEN} ASCII characters:"
            " delete it, and a new one is made"
        )
    return token
