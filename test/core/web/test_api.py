"""The API and its guards, on a real map. The robot only notes what it is told."""

import io
import json
import logging
import os
import re
import shutil
import socket
import stat
import tarfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from page_client import Client
from PIL import Image

from pathlift_core.geometry.poses import Pose
from pathlift_core.rounds import goal_log
from pathlift_core.rounds.round_file import read_round
from pathlift_core.routes import RouteMap
from pathlift_core.routes.map import editing
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.types import DEAD_ENDS, FAULTS, PAUSES, Status
from pathlift_core.web import pacing
from pathlift_core.web.advice import advise
from pathlift_core.web.edits import Edits
from pathlift_core.web.inbox import Inbox
from pathlift_core.web.orders import Orders
from pathlift_core.web.remote import Heard, Live, Position, Teaching
from pathlift_core.web.server import Server
from pathlift_core.web.settings import WebSettings
from pathlift_core.web.views import Views

SQUARE = [[1, -1], [2, -1], [2, 1], [1, 1]]
JSON = {"Content_Type": "application/json"}


class Listener:
    name = "listener"

    def __init__(self, folder):
        self.inbox, self.live, self.scenes = Inbox(), Live(folder=folder / "map"), {}
        self.folder, self.incidents = folder, folder / "incidents"
        self.told = []
        self.answers = {}  # by command

    def __getattr__(self, command):
        return lambda *words: self.told.append((command, *words)) or self.answers.get(command)

    def save_round(self, name, text):
        (self.folder / "rounds").mkdir(exist_ok=True)
        (self.folder / "rounds" / f"{name}.yaml").write_text(text, encoding="utf-8")


@pytest.fixture
def robot(taught_room, tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "_GAP", 0.0)
    shutil.copytree(taught_room, tmp_path / "map")
    robot, stop = Listener(tmp_path), threading.Event()

    def run():
        while not stop.is_set():
            robot.inbox.obey(0.01)

    thread = threading.Thread(target=run)
    thread.start()
    yield robot
    stop.set()
    thread.join()


@pytest.fixture
def serve(robot):
    with ExitStack() as servers:
        yield lambda **values: servers.enter_context(
            closing(Server(robot, WebSettings(port=0, **values)))
        )


@pytest.fixture
def page(serve):
    return Client(serve().url)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def connect(page):
    host, port = page.host.split(":")
    return socket.create_connection((host, int(port)))


def test_only_loopback_does_without_a_token():
    assert WebSettings().address == "127.0.0.1"
    needs = [WebSettings(address=a).needs_token for a in ("localhost", "::1", "0.0.0.0", "::")]
    assert needs == [False, False, True, True]
    with pytest.raises(ValueError, match="address"):
        WebSettings(address="")


def test_the_token_is_kept_secret_and_asked_for(serve, robot, caplog):
    caplog.set_level(logging.DEBUG)
    server = serve(names="robot.test")
    page, file = Client(server.url), robot.folder / "web_token"
    token = file.read_text().strip()
    assert (stat.S_IMODE(file.stat().st_mode), len(token)) == (0o600, 32)
    assert page.ask("GET", "/").status == 200
    for wrong in ({}, {"Authorization": "Bearer é"}, {"Authorization": f"Bearer {token[:-1]}"}):
        assert page.ask("GET", "/api/state", **wrong).status == 401
        assert page.ask("POST", "/api/resume", **JSON, **wrong).status == 401
    signed = page.ask("POST", "/api/sign-in", Authorization=f"Bearer {token}")
    cookie = signed.headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
    assert page.ask("GET", "/api/state", Cookie=cookie.split(";")[0]).status == 200
    named = {"Host": "robot.test", "Authorization": f"Bearer {token}"}
    assert page.ask("GET", "/api/state", **named).status == 200
    assert page.ask("GET", "/api/state", **named | {"Host": "other.test"}).status == 403
    with connect(page) as client:
        client.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {token}\r\n\r\n".encode())
        assert b" 400 " in client.recv(100)

    serve(names="robot.test")
    assert (file.read_text().strip(), robot.told) == (token, [])
    assert (str(file) in str(server), token in str(server) + caplog.text) == (True, False)
    file.write_text("")
    with pytest.raises(ValueError, match="must hold a token"):
        serve(names="robot.test")


def test_another_site_can_neither_command_nor_look(page, robot):
    for headers in (
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Host": "127.0.0.1.other.test"},
        {"Host": "["},
    ):
        assert page.ask("POST", "/api/go", '{"place": "desk"}', **JSON, **headers).status == 403
        assert page.ask("GET", "/api/map", **headers).status == 403
    assert page.ask("POST", "/api/resume", "{}", Content_Type="text/plain").status == 415
    assert page.ask("GET", "/api/resume").status == 405
    assert robot.told == []
    assert page.ask("POST", "/api/resume", **JSON, Origin=page.url).status == 200
    policy = page.ask("GET", "/").headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_goal_is_checked_before_the_robot_hears_of_it(page, robot):
    for body, cause in (
        ({"place": "dsek"}, 'knows: "dock"'),
        ({"x": 1, "y": 2.5}, "from the taught way"),
        ({"x": 1e300, "y": 0}, "not on the map"),
        ({"x": float("nan"), "y": 0}, "finite"),
        ({"x": 1}, "a place, or x and y"),
        ({"place": "desk", "speed": 2}, "peed"),
        ({"place": "\ud800"}, "JSON"),
    ):
        reply = page.post("go", **body)
        assert (reply.status, cause in reply.json["error"]) == (400, True), reply.body
    assert page.ask("POST", "/api/go", "[" * 100_000, **JSON).status == 400
    assert robot.told == []
    page.do("go", place=" DESK")
    page.do("go", x=2, y=0.1)
    page.do("go", x=0, y=1)
    page.do("locate", place="door")
    assert robot.told[:3] == [
        ("go_to", "desk"),
        ("go_to", Spot(2, 0.1, None, True)),
        ("go_to", Spot(0, 1, pytest.approx(np.pi / 2), True)),
    ]
    assert robot.told[3] == ("locate", pytest.approx((4, 0, 0), abs=0.05))


def test_a_photo_is_limited_turned_upright_and_made_small(page, robot):
    def upload(content, **headers):
        return page.ask("POST", "/api/go/photo", content, Content_Type="image/jpeg", **headers)

    assert upload(b"", Content_Length="20000001").status == 413
    assert upload(iter([b"x"])).status == 411
    assert upload(b"", Content_Encoding="gzip").status == 415
    assert upload(b"no photo").status == 400
    assert page.ask("POST", "/api/go", **JSON, Content_Length="1000001").status == 413
    assert robot.told == []
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6  # on its side
    Image.new("RGB", (1600, 800)).save(file, "JPEG", exif=exif)
    assert upload(file.getvalue()).status == 200
    assert Image.open(io.BytesIO(robot.told[0][1])).size == (640, 1280)


def test_a_pause_passes_a_flood_and_nothing_that_waited_undoes_it(page, robot):
    robot.answers["go_to"] = slow = Future()
    with ThreadPoolExecutor(21) as pool, connect(page) as dead:
        head = f"POST /api/go HTTP/1.1\r\nHost: {page.host}\r\nContent-Type: application/json\r\n"
        dead.sendall(f"{head}Content-Length: 9\r\n\r\n{{".encode())
        first = pool.submit(page.post, "go", place="desk")
        wait_for(lambda: robot.told)
        flood = [pool.submit(page.post, "resume") for _ in range(20)]
        wait_for(lambda: sum(one.done() for one in flood) == 12)
        page.do("pause")
        slow.set_result("going")
        assert first.result().status == 200
        assert sorted(one.result().status for one in flood) == [409] * 8 + [429] * 12
    assert robot.told == [("go_to", "desk"), ("pause",)]


def test_each_edit_is_made_and_undone(page, robot):
    before = page.get("map")
    assert ([p["name"] for p in before["places"]], before["undo"]["kind"]) == (
        ["dock", "desk", "door"],
        "drive",
    )
    assert {"closed", "slow", "keep_out"} <= set(before["kinds"])
    page.edit("rename", name="desk", to="12")
    page.edit("zone/add", zone={"name": "rug", "kind": "slow", "percent": 40, "corners": SQUARE})
    page.edit("close", start="dock", end="12")
    page.edit("close", start=len(before["keyframes"]) - 3, end="door")
    shown = page.get("map")
    assert (len(shown["closures"]), shown["zones"][0]["corners"]) == (2, SQUARE)
    assert 'no way leads to "door" from "dock", "12"' in shown["faults"]
    page.edit("open", closure=0)
    route = RouteMap.load(robot.live.folder)
    ways = route.ways_from(0)
    assert (ways[route.places["12"]] < 2, ways[route.places["door"]]) == (True, np.inf)
    page.edit("zone/remove", name="rug")
    page.edit("remove", name="door")
    for _ in range(7):
        page.edit("undo")
    after = page.get("map")
    assert [after[part] for part in ("places", "zones", "closures")] == [before["places"], [], []]
    assert after["redo"]["summary"] == 'rename "desk" to "12"'
    page.edit("redo")
    assert "12" in RouteMap.load(robot.live.folder).places


def test_a_place_becomes_a_station_and_a_place_again(page, robot):
    def stations():
        return {one["name"]: one["station"] for one in page.get("map")["places"] if one["station"]}

    page.edit("station", name="DOOR", tolerance=0.03, turn_tolerance=0.1)
    assert stations() == {"door": {"distance": 0.03, "turn": 0.1}}
    reply = page.post("map/station", revision=page.get("map")["revision"], name="door", tolerance=3)
    assert (reply.status, "0.01 to 0.5 m" in reply.json["error"]) == (400, True)
    page.edit("station", name="door", tolerance=0)
    page.do("teaching/name", name=" belt ", tolerance=0.05)
    assert (stations(), robot.told) == ({}, [("name_place", "belt", 0.05)])


def test_an_edit_of_a_map_that_has_changed_is_refused(page, robot):
    seen = page.get("map")["revision"]
    with editing.edit(robot.live.folder, "by the command line") as editor:
        editor.rename("desk", "bench")
    assert page.post("map/rename", revision=seen, name="dock", to="base").status == 409
    assert page.post("map/undo", revision=seen).status == 409
    assert set(RouteMap.load(robot.live.folder).places) == {"dock", "bench", "door"}
    seen = page.until(lambda state: state["map"] not in (None, seen))["map"]
    with ThreadPoolExecutor(2) as pool:
        both = pool.map(lambda to: page.post("map/rename", revision=seen, name="dock", to=to), "ab")
        assert sorted(reply.status for reply in both) == [200, 409]


def test_a_round_is_saved_whole_unless_it_has_changed(page, robot):
    stops = [{"place": "desk", "wait": 2.5, "call": "/beep"}, {"place": "door"}]
    night = {"version": 1, "stops": stops, "at": ["22:00"]}
    page.do("round/save", name="night", round=night)
    (saved,) = page.get("rounds")
    assert read_round(robot.folder / "rounds/night.yaml").stops[0].call == "/beep"
    assert page.post("round/save", name="NIGHT", round=night).status == 409
    page.do("round/save", name="night", revision=saved["revision"], round=saved["round"])
    assert page.get("rounds")[0]["round"] == saved["round"]
    assert page.post("round/save", name="night", revision="old", round=night).status == 409
    assert page.edit("rename", name="desk", to="bench").endswith("need editing: night")


def test_looking_back_never_leaves_the_incidents_folder(page, robot):
    trouble = goal_log.Trouble(kind="blocked", x=1, y=0, near="by the desk", seconds=4)
    for name in (robot.live.folder, robot.live.folder, "/another/map"):
        entry = goal_log.GoalEntry(goal="door", map=str(name), metres=2, troubles=[trouble])
        goal_log.append(robot.folder, entry, 1e6)
    for folder in (robot.incidents / "first", robot.folder / "outside"):
        folder.mkdir(parents=True)
        (folder / "incident.json").write_text("{}")
        (folder / "reason.txt").write_text("BLOCKED: the way is blocked\nGoal: door.\n")
        (folder / "bag.mcap").write_bytes(os.urandom(70_001))
    (robot.incidents / "link").symlink_to(robot.folder / "outside")
    (robot.incidents / "first/picture.png").symlink_to(robot.folder / "outside/bag.mcap")

    day = page.get(f"days/{page.get('days')[0]}")
    assert (day["metres"], [(t["times"], t["seconds"]) for t in day["troubles"]]) == (6, [(2, 8)])
    assert [(one["name"], one["code"]) for one in page.get("incidents")] == [("first", "BLOCKED")]
    for path in ("link/bag.tar", "..%2Foutside/bag.tar", "%2E%2E/bag.tar", "first/picture.png"):
        assert page.ask("GET", f"/api/incidents/{path}").status == 404
    assert page.ask("GET", "/../server.py").status == 404
    tar = page.ask("GET", "/api/incidents/first/bag.tar").body
    with tarfile.open(fileobj=io.BytesIO(tar)) as files:
        assert files.getnames() == ["first/bag.mcap", "first/incident.json", "first/reason.txt"]
        content = files.extractfile("first/bag.mcap").read()
    assert content == (robot.incidents / "first/bag.mcap").read_bytes()


def test_the_state_gives_the_way_the_doubt_and_its_own_age(page, robot):
    live = robot.live
    assert page.get("state")["status"]["headline"] == "No word from the robot"
    live.goal = "door"
    live.position = Heard(Position(Pose(), np.diag([0.01, 4]), False, "", range(4)), at=0)
    state = page.until(lambda state: state["map"])
    assert state["goal"]["metres"] == pytest.approx(1.5, abs=0.2)
    assert np.abs(state["location"]["doubt"]) == pytest.approx([4, 0.2, np.pi / 2], abs=0.01)
    assert state["location"]["age"] > 2
    live.status = Heard(Status.PAUSED, at=time.monotonic() + 1000)
    assert page.get("state")["status"]["resumable"]
    live.status = Heard(Status.DRIVING, at=time.monotonic() - 1.3)
    assert page.get("state")["status"]["code"] is None

    live.status = live.folder = None
    live.teaching = Heard(Teaching(robot.folder / "map", 9, Pose()), at=time.monotonic() - 5)
    live.finished_at = live.teaching.at
    assert page.get("state")["status"]["headline"] == "Teaching has ended"


def test_every_stop_comes_with_advice():
    assert [code for code in DEAD_ENDS | FAULTS | PAUSES if not advise(code, "").advice] == []
    assert all(advise(code, "desk").headline for code in Status)
    assert advise(Status.BLOCKED.worded("gave up"), "")[2:] == (
        "Gave up",
        "Move what is in its way, or close that stretch. Then send it again.",
    )


def test_the_manual_lists_every_request_and_every_part_of_the_state(page, robot):
    manual = (Path(__file__).parents[3] / "docs/operating.md").read_text(encoding="utf-8")
    views = Views(robot)
    names = [re.sub(r"{(\w+)}", lambda m: m[1].upper(), one.path[5:]) for one in views.routes()]
    names += [*Orders(robot, views).commands(), *Edits(views).commands()]
    names += [*page.get("state"), *page.get("map")]
    assert [name for name in names if f"`{name}`" not in manual] == []
    assert json.loads(page.ask("GET", "/api/nothing").body)["error"]
