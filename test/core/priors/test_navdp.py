"""A local server that follows NavDP's protocol, and decodes its requests as NavDP's does."""

import email
import io
import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from pathlift_core import DepthFrame, Mount, Pilot, PinholeCamera, Robot
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors import Subgoal
from pathlift_core.priors.checked_policy import CheckedPolicy
from pathlift_core.priors.choice import PolicySettings, load_policy
from pathlift_core.types import Observation, Status

MOUNT = Mount(z=0.4)
DEPTH = np.full((90, 160), 4.0, np.float32)
DEPTH[:, :80] = 2.5
DEPTH[:20] = 9.0  # too far for 16 bits
SEEN = Observation(
    np.full((360, 640, 3), (200, 100, 20), np.uint8),
    PinholeCamera.from_fov(640, 360, math.radians(69)),
    MOUNT,
    depth=DepthFrame(DEPTH, PinholeCamera.from_fov(160, 90, math.radians(87)), MOUNT),
)
GOAL = Subgoal(np.full((90, 160, 3), (20, 100, 200), np.uint8), Pose(1.5, -0.5, 0))
PATHS = np.linspace(0.1, 2, 24)[:, None] * [[[1, side, 0]] for side in np.linspace(-1, 0.5, 16)]
PATHS[14] = 0
REPLY = {
    "trajectory": [PATHS[15].tolist()],
    "all_trajectory": [PATHS.tolist()],
    "all_values": [list(range(16))],
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server, status, reply = self.server, 200, b'{"algo": "navdp"}'
        if self.path == "/navigator_reset":
            server.calls.append((self.path, json.loads(body)))
        else:
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            parts = email.message_from_bytes(head + body).get_payload()
            names = [part.get_param("name", header="content-disposition") for part in parts]
            contents = [part.get_payload(decode=True) for part in parts]
            server.calls.append((self.path, dict(zip(names, contents, strict=True))))
            server.may_answer.wait()
            status, reply = server.answer
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.calls, server.answer = [], (200, json.dumps(REPLY).encode())
    server.may_answer = threading.Event()
    server.may_answer.set()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.may_answer.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def client(server, tmp_path):
    def client(more="", timeout=60):
        path = tmp_path / "navdp.yaml"
        path.write_text(f"server: http://127.0.0.1:{server.server_port}/\n{more}")
        return CheckedPolicy(load_policy(PolicySettings(prior=str(path))), timeout)

    return client


def pixels(content):
    return np.asarray(Image.open(io.BytesIO(content)), float)


def test_the_server_gets_what_navdps_network_expects(server, client):
    policy = client()
    output = [policy.toward(GOAL, [SEEN]) for _ in range(2)][-1]
    (_, reset), (_, files), _ = server.calls
    assert [path for path, _ in server.calls] == ["/navigator_reset", *["/imagegoal_step"] * 2]
    assert reset["batch_size"] == 1
    assert reset["intrinsic"][0] == pytest.approx([SEEN.camera.fx / 2, 0, 159.5])
    assert pixels(files["image"])[0, 0, ::-1] == pytest.approx((200, 100, 20), abs=3)
    assert pixels(files["goal"])[0, 0, ::-1] == pytest.approx((20, 100, 200), abs=3)
    depth = pixels(files["depth"]) / 10000
    assert depth.shape == pixels(files["image"]).shape[:2]
    assert depth[[90, 90, 5], [150, 170, 0]] == pytest.approx((2.5, 4, 6.5535), abs=1e-3)
    assert output.samples == pytest.approx(PATHS[[15, 13, 12, 11, 10, 9, 8, 7], :, :2])


def test_points_and_exploration_have_steps_of_their_own(server, client):
    policy = client("goal: pose")
    policy.toward(GOAL, [SEEN])
    policy.begin_goal()
    policy.toward(None, [SEEN])
    paths = [path for path, _ in server.calls]
    assert paths == ["/navigator_reset", "/pointgoal_step", "/navigator_reset", "/nogoal_step"]
    assert json.loads(server.calls[1][1]["goal_data"]) == {"goal_x": [1.5], "goal_y": [-0.5]}


def test_a_zeroed_choice_gives_way_to_the_best_path_that_leads_somewhere(server, client):
    reply = REPLY | {"trajectory": [PATHS[14].tolist()], "all_values": [[*range(14), 20, 15]]}
    server.answer = (200, json.dumps(reply).encode())
    assert client().toward(GOAL, [SEEN]).samples[:2] == pytest.approx(PATHS[[15, 13], :, :2])
    server.answer = (200, json.dumps(reply | {"all_trajectory": [(0 * PATHS).tolist()]}).encode())
    step = Pilot(Robot()).step(client().toward(GOAL, [SEEN]), SEEN.depth, (0, 0, 0))
    assert (step.linear, step.code) == (0, Status.NO_DIRECTION)


def stop_reason(policy):
    step = Pilot(Robot()).step(policy.toward(GOAL, [SEEN]), SEEN.depth, (0, 0, 0))
    assert (step.linear, step.angular, step.code) == (0, 0, Status.BAD_PRIOR)
    return step.status


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (500, b"", "HTTP status 500"),
        (307, b"", "HTTP status 307"),
        (200, b"<html>", "does not answer in JSON"),
        (200, b"[]", "lacks a sound trajectory"),
        (200, json.dumps(REPLY | {"trajectory": [[1, 2]]}).encode(), "lacks a sound trajectory"),
        (200, json.dumps(REPLY | {"trajectory": [[[math.nan] * 3] * 24]}).encode(), "not finite"),
        (200, b" " * 2_000_001, "over 2 MB"),
    ],
    ids=range(7),
)
def test_nonsense_stops_the_robot_until_it_ends(server, client, status, reply, cause):
    policy, sound = client(), server.answer
    server.answer = (status, reply)
    assert cause in stop_reason(policy)
    server.answer = sound
    assert policy.toward(GOAL, [SEEN]).reason_to_stop is None


def test_a_dead_server_stops_the_robot(server, client):
    policy = client()
    server.shutdown()
    server.server_close()
    assert "navigator_reset does not answer" in stop_reason(policy)


def test_a_slow_server_stops_the_robot_and_is_not_asked_again_meanwhile(server, client):
    policy = client(timeout=0.05)
    server.may_answer.clear()
    for _ in range(3):
        assert "has not answered within 0.05 s" in stop_reason(policy)
    assert len(server.calls) <= 2


def test_it_is_not_asked_without_depth(server, client):
    output = client().toward(GOAL, [Observation(SEEN.image, SEEN.camera, MOUNT)])
    assert (output.reason.code, server.calls) == (Status.NO_DEPTH, [])
