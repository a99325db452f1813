"""Play a simulated drive to the nodes in real time, with 640x480 depth at 30 Hz.

It times each frame from its stamp to cmd_vel, beside two nodes that only pass messages on.
Run it in `make shell`.
"""

import argparse
import os
import time
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from pathlift_core import Pilot, PinholeCamera, Robot
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.sim.demo import DEMO_MOUNT, DemoSettings
from pathlift_core.sim.drive import Driver, route_guide
from pathlift_core.sim.sensors import render_rgb
from pathlift_ros import msg, topics
from pathlift_ros.conversions.images import camera_message, image_message
from pathlift_ros.conversions.messages import pose_message, seconds
from pathlift_ros.sim.sandbox import Sandbox

RATE = 30  # Hz
COLOUR_EVERY = 7  # frames
CAMERA = PinholeCamera.from_fov(640, 480, np.pi / 2)
START_UP = 8.0  # s
NODES = ("lifter", "tracker", "prior")
PROFILE = Path(__file__).parents[1] / "config" / "fastdds.xml"
TRANSPORTS = {
    name + profile: qos
    for name, qos in (("reliable", topics.NEWEST), ("best-effort", topics.NEWEST_READING))
    for profile in ("", "+profile")
}
Tick = dict[str, Any]  # messages by topic


def record(duration: float, topomap: Path) -> tuple[list[Tick], Image]:
    """What the sensors report along a drive past obstacles, and its goal."""
    simulation = DemoSettings().simulation(Robot(), DEMO_MOUNT)
    taught = simulation.teach()
    write_topomap(topomap, taught)
    guide = route_guide(simulation)
    rig = simulation.rig
    world = simulation.world()

    driver = Driver(simulation, Pilot(rig.robot), guide)
    driver.drive()
    poses = [(moment.time, moment.true_pose) for moment in driver.log]
    rng = np.random.default_rng(0)
    ticks = []
    times = [when for when, _ in poses]
    for index, when in enumerate(np.arange(0, min(duration, times[-1]), 1 / RATE)):
        place = np.interp(when, times, range(len(times)))
        pose = poses[int(place)][1].towards(poses[int(place) + 1][1], place % 1)
        depth = rig.depth_sensor.read(world, pose, CAMERA, rig.mount, rng)
        tick = {topics.ODOM: Odometry(), topics.DEPTH_INFO: camera_message(CAMERA, Header())}
        tick[topics.ODOM].pose.pose = pose_message(pose)
        tick[topics.DEPTH_IMAGE] = image_message(depth, Header())
        if index % COLOUR_EVERY == 0:
            colour = render_rgb(world, pose, rig.colour_camera, rig.mount, rng)
            tick[topics.RGB_INFO] = camera_message(rig.colour_camera, Header())
            tick[topics.RGB_IMAGE] = image_message(colour, Header())
        ticks.append(tick)
    return ticks, image_message(taught[-1], Header())


def play(sandbox: Sandbox, ticks: list[Tick], goal: Image, transport: str) -> None:
    os.environ.clear()
    os.environ.update(sandbox.environment)  # It confines this process too.
    if transport.endswith("profile"):  # Only a writer needs it.
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(PROFILE)
    rclpy.init(args=[], domain_id=sandbox.domain)
    node = rclpy.create_node("player", namespace=sandbox.namespace)
    plans = list[tuple[float, float]]()  # s
    commands = list[float]()  # s

    def on_plan(plan: msg.Plan, info: dict[str, int]) -> None:
        plans.append((seconds(plan.header.stamp), info["source_timestamp"] / 1e9))

    node.create_subscription(msg.Plan, topics.PLAN, on_plan, 100)
    node.create_subscription(
        TwistStamped, topics.CMD_VEL, lambda c: commands.append(seconds(c.header.stamp)), 100
    )
    qos = TRANSPORTS[transport]
    writers = {topic: node.create_publisher(type(m), topic, qos) for topic, m in ticks[0].items()}
    goals = node.create_publisher(Image, topics.GOAL_IMAGE, 1)

    def send(some: list[Tick]) -> list[float]:
        began = time.monotonic()
        stamps = []
        for index, tick in enumerate(some, 1):
            stamp = node.get_clock().now().to_msg()
            stamps.append(seconds(stamp))
            for topic, message in tick.items():
                message.header.stamp = stamp
                writers[topic].publish(message)
            while (left := began + index / RATE - time.monotonic()) > 0:
                rclpy.spin_once(node, timeout_sec=left)
        return stamps

    send(ticks[:1] * round(START_UP * RATE))
    goals.publish(goal)
    while not commands:
        send(ticks[:1] * COLOUR_EVERY)
    stamps = send(ticks)[RATE:-RATE]
    node.destroy_node()
    rclpy.shutdown()

    published = dict(reversed(plans))  # The first plan of each frame.
    answered = [stamp for stamp in stamps if stamp in published]
    following = np.searchsorted(commands, [published[stamp] for stamp in answered])
    delays = 1000 * (np.append(commands, np.inf)[following] - answered)
    median, worst = np.quantile(delays, (0.5, 0.99), method="higher")
    print(f"{len(answered)} of {len(stamps)} | {median:.1f} | {worst:.1f}", end="", flush=True)


def forward(stage: str, qos: Any) -> None:
    rclpy.init()
    node = rclpy.create_node(stage)
    if stage == "lifter":
        plans = node.create_publisher(msg.Plan, topics.PLAN, topics.NEWEST)
        node.create_subscription(
            Image,
            topics.DEPTH_IMAGE,
            lambda image: plans.publish(msg.Plan(header=image.header)),
            qos,
        )
    else:
        commands = node.create_publisher(TwistStamped, topics.CMD_VEL, topics.NEWEST)

        def on_plan(_: msg.Plan) -> None:
            commands.publish(TwistStamped(header=Header(stamp=node.get_clock().now().to_msg())))

        node.create_subscription(msg.Plan, topics.PLAN, on_plan, topics.NEWEST)
    with suppress(ExternalShutdownException):
        rclpy.spin(node)


def compare(ticks: list[Tick], goal: Image, topomap: Path, transport: str) -> None:
    values = {"use_sim_time": "false", "cmd_vel_type": "TwistStamped", "topomap": topomap}
    settings = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
    settings += ["--log-level", "error"]
    for graph in ("forwarding", "PathLift"):
        with Sandbox() as sandbox:
            if graph == "forwarding":
                nodes = [sandbox.run([__file__, transport, f"--forward={n}"]) for n in NODES[:2]]
            else:
                nodes = [sandbox.start([name], settings) for name in NODES]
            print(f"{transport} | {graph} | ", end="", flush=True)
            # Fast DDS reads its profile once in a process's life.
            player = get_context("fork").Process(
                target=play, args=(sandbox, ticks, goal, transport)
            )
            player.start()
            player.join()
            print(f" | {psutil.Process(nodes[0].pid).memory_info().rss / 1e6:.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transports", nargs="+", choices=TRANSPORTS)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--forward", help=argparse.SUPPRESS)
    args = parser.parse_known_args()[0]
    if args.forward:
        forward(args.forward, TRANSPORTS[args.transports[0]])
        return
    with TemporaryDirectory() as scratch:
        topomap = Path(scratch, "topomap")
        ticks, goal = record(args.seconds, topomap)
        print("Transport | Graph | Frames answered | Median, ms | p99, ms | Lifter, MB")
        for transport in args.transports:
            compare(ticks, goal, topomap, transport)


if __name__ == "__main__":
    main()
