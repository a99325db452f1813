"""Measures the web node's share of a core with one page open, and the page's frames, on a map.

This process stands in for the other nodes at their real rates, which a simulator may not keep.
In `make shell`, with `chromium` on the path: python tools/page_cost.py out/scale/whole
"""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from itertools import count
from pathlib import Path

import numpy as np
import psutil
import rclpy
from playwright.sync_api import sync_playwright
from rclpy.node import Node
from sensor_msgs.msg import BatteryState, CompressedImage
from std_msgs.msg import Header, String

from pathlift_core.routes import RouteMap
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import grid_message, stamp_at
from pathlift_ros.sim.sandbox import Sandbox

_SECONDS = 30
_FRAMES = 240
_PAN_AND_ZOOM = """async (frames) => {
  const canvas = document.querySelector("canvas");
  for (let i = 0; i < frames; i++) {
    const deltaY = i < frames / 2 ? -12 : 12;
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 600 + i, clientY: 400 }));
    await new Promise(requestAnimationFrame);
  }
}"""


def feed(node: Node, route: RouteMap, stop: threading.Event) -> None:
    stage = msg.Stage(name="lifter", inputs=[msg.Input(name="depth/image")] * 3)
    location = msg.Location(sure=True, way=list(range(min(len(route), 1000))))
    picture = CompressedImage(data=route.keyframes[0].jpeg)
    messages = [  # A tick lasts 50 ms. With no number of ticks, it is latched.
        (topics.PLACES, msg.Places(map=str(route.folder)), 0),
        (topics.GRID, grid_message(Occupancy.of(route), Header()), 0),
        (topics.GOAL, String(data="the far end"), 0),
        (topics.STATUS, msg.Status(code="DRIVING", stages=[stage] * 4), 1),
        (topics.BATTERY, BatteryState(percentage=0.5), 1),
        (topics.LOCATION, location, 4),
        (topics.VIEW_SEEN, picture, 5),
        (topics.HEALTH, stage, 5),
    ]
    senders = [node.create_publisher(type(m), name, topics.LATCHED) for name, m, _ in messages]
    began = time.monotonic()
    for tick in count():
        location.header.stamp = stamp_at(tick)
        for sender, (_, message, ticks) in zip(senders, messages, strict=True):
            if tick % (ticks or sys.maxsize) == 0:
                sender.publish(message)
        if stop.wait(began + 0.05 * tick - time.monotonic()):
            return


def cpu_time(processes: list[psutil.Process]) -> float:
    return float(np.sum([process.cpu_times()[:2] for process in processes]))


def main(folder: Path) -> None:
    route = RouteMap.load(folder.absolute())
    route.prepare()
    with Sandbox() as sandbox, sync_playwright() as playwright:
        sandbox.environment["RCUTILS_LOGGING_USE_STDOUT"] = "1"
        sandbox.environment["RCUTILS_LOGGING_BUFFERED_STREAM"] = "0"
        arguments = ["-p", "web.port:=0", "-p", "use_sim_time:=false"]
        web = sandbox.start(["web"], arguments, subprocess.PIPE)
        assert web.stdout
        url = re.findall(r"http://\S+", web.stdout.readline().decode())[0]
        os.environ.clear()
        os.environ.update(sandbox.environment)  # It confines this process too.
        rclpy.init(args=[], domain_id=sandbox.domain)
        node, stop = Node("robot", namespace=sandbox.namespace), threading.Event()
        threading.Thread(target=feed, args=(node, route, stop), daemon=True).start()

        quiet = ["--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page()
        asked: list[str] = []
        page.goto(url)
        page.get_by_text("m to go").wait_for(timeout=120_000)
        page.wait_for_timeout(3000)
        page.on("request", lambda request: asked.append(request.url))
        server = psutil.Process(web.pid)
        before = cpu_time([server])
        page.wait_for_timeout(1000 * _SECONDS)
        share = (cpu_time([server]) - before) / _SECONDS
        print(f"The node: {share:.1%} of a core, and {server.memory_info().rss / 1e6:.0f} MB.")
        pictures = sum("camera" in path for path in asked)
        print(f"The page: {pictures / _SECONDS:.1f} pictures a second.")

        chromium = [one for one in psutil.Process().children(True) if "chrom" in one.name()]
        before = cpu_time(chromium)
        page.evaluate(_PAN_AND_ZOOM, _FRAMES)
        each = 1000 * (cpu_time(chromium) - before) / _FRAMES
        print(f"Panning and zooming {len(route)} keyframes: {each:.1f} ms of CPU a frame.")
        stop.set()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
