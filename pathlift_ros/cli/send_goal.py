"""Send an image or a place as the goal, and follow it. Ctrl-C cancels it. Exits 0 on arrival."""

import argparse
import array
import math
import signal
import sys
import threading
from pathlib import Path

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import CompressedImage

from pathlift_core.io.files import read_image
from pathlift_ros import topics
from pathlift_ros.action import Navigate

_PATIENCE = 10.0  # s


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Add --ros-args as usual.")
    goal_kinds = parser.add_mutually_exclusive_group(required=True)
    goal_kinds.add_argument("image", nargs="?", type=Path)
    goal_kinds.add_argument("--explore", action="store_true", help="With no goal, until Ctrl-C")
    goal_kinds.add_argument("--place", nargs="+", default=[], help="Names on the map, in turn")
    goal_kinds.add_argument(
        "--home",
        dest="place",
        action="store_const",
        const=["home"],
        help='The place "home", or else where teaching began',
    )
    parser.add_argument("--patrol", action="store_true", help="Repeat the places until Ctrl-C")
    parser.add_argument("--wait", type=float, default=0.0, help="At each place, s (default: 0)")
    parser.add_argument(
        "--skip-unreachable", action="store_true", help="Go on to the next place, and do not end"
    )
    parser.add_argument("--start", default="", help="The place where the robot is thought to be")
    args = parser.parse_args(remove_ros_args()[1:])
    goal = Navigate.Goal(
        explore=args.explore,
        places=args.place,
        patrol=args.patrol,
        wait=args.wait,
        skip_unreachable=args.skip_unreachable,
        start=args.start,
    )
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # A cancellation must still go out.
    try:
        if args.image:
            read_image(args.image)
            data = array.array("B", args.image.read_bytes())
            goal.compressed_image = CompressedImage(format=args.image.suffix[1:].lower(), data=data)
        return _follow(rclpy.create_node("send_goal"), goal)
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    finally:
        rclpy.shutdown()


def _follow(node: Node, goal: Navigate.Goal) -> int:
    client = ActionClient(node, Navigate, topics.NAVIGATE)
    name = node.resolve_topic_name(topics.NAVIGATE)
    if not client.wait_for_server(_PATIENCE):
        raise ValueError(f"nothing serves {name}: is the prior node running in this namespace?")
    interrupted = threading.Event()
    printed = [""]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())

    def show(message: Navigate.Impl.FeedbackMessage) -> None:
        feedback = message.feedback
        line = f"{feedback.progress:4.0%}  {feedback.reason}"
        if math.isfinite(feedback.distance_left):
            line += f", {feedback.distance_left:.0f} m to go to {feedback.place}"
        if line != printed[0]:
            printed[0] = line
            print(line, flush=True)

    accepted = client.send_goal_async(goal, show)
    rclpy.spin_until_future_complete(node, accepted, timeout_sec=_PATIENCE)
    if not accepted.done():
        raise ValueError(f"{name} did not answer")
    result = accepted.result().get_result_async()
    while not (result.done() or interrupted.is_set()) and client.server_is_ready():
        rclpy.spin_once(node, timeout_sec=0.1)
    if not result.done():
        accepted.result().cancel_goal_async()
        rclpy.spin_until_future_complete(node, result, timeout_sec=_PATIENCE)
    if not result.done():
        raise ValueError(f"{name} has gone")
    ending = result.result().result
    if math.isfinite(ending.miss):
        print(f"It believes that it is {ending.miss:.2f} m from the goal.")
    print(ending.reason)
    return 0 if result.result().status == GoalStatus.STATUS_SUCCEEDED else 1


if __name__ == "__main__":
    sys.exit(main())
