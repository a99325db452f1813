"""A script's view of the page's API."""

import json
import time
from http.client import HTTPConnection
from typing import NamedTuple

PATIENCE = 120  # s; only a broken page takes this long


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, url):
        self.url = url
        self.host = url.removeprefix("http://")

    def ask(self, method, path, body=None, **headers):
        connection = HTTPConnection(self.host, timeout=PATIENCE)
        try:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, body, named)
            reply = connection.getresponse()
            return Reply(reply.status, dict(reply.headers), reply.read())
        finally:
            connection.close()

    def get(self, path):
        reply = self.ask("GET", f"/api/{path}")
        assert reply.status == 200, reply.body
        return reply.json

    def post(self, path, /, **body):
        return self.ask("POST", f"/api/{path}", json.dumps(body), Content_Type="application/json")

    def do(self, path, /, **body):
        reply = self.post(path, **body)
        assert reply.status == 200, reply.body
        return reply.json["message"]

    def edit(self, path, /, **body):
        return self.do(f"map/{path}", revision=self.get("map")["revision"], **body)

    def until(self, condition):
        """Returns the state that meets it."""
        deadline = time.monotonic() + PATIENCE
        while not condition(state := self.get("state")):
            assert time.monotonic() < deadline, state
            time.sleep(0.03)
        return state
