"""`pathlift demo --serve`: the operator's page, on a simulated robot."""

import threading
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pathlift_core.common.threads import limit_threads
from pathlift_core.web.demo.robot import SimulatedRobot
from pathlift_core.web.server import Server
from pathlift_core.web.settings import WebSettings


def serve(where: str) -> int:
    """Until Ctrl-C. `where` is empty, a port, or an address and a port with a colon between."""
    address, _, port = where.rpartition(":")
    given = {"address": address.strip("[]"), "port": port}
    settings = WebSettings.model_validate({name: text for name, text in given.items() if text})
    limit_threads()
    with TemporaryDirectory(prefix="pathlift_demo_") as folder:
        print("Teaching the simulated robot its office...", flush=True)
        robot = SimulatedRobot(Path(folder))
        with closing(Server(robot, settings)) as server, suppress(KeyboardInterrupt):
            print(f"Ready: {server}\nCtrl-C ends it, and deletes all that it stored.", flush=True)
            robot.run(threading.Event())
    return 0
