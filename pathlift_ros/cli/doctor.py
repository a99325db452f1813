"""Check a running PathLift, and print what to change. Exits 0 if all is well, and 1 if not."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible
from rclpy.topic_endpoint_info import TopicEndpointInfo
from rclpy.utilities import remove_ros_args

import pathlift_ros.msg as msg
from pathlift_ros import topics
from pathlift_ros.cli.map_frame_check import MapFrameCheck

_TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
_LEAST_RATE = 3.0  # Hz, below which readings expire before the next have come


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Add --ros-args as usual.")
    parser.add_argument("--seconds", type=float, default=7, help="To listen for (default: 7)")
    seconds = parser.parse_args(remove_ros_args()[1:]).seconds
    rclpy.init()
    node = rclpy.create_node("doctor")
    stages = dict[str, msg.Stage]()
    node.create_subscription(
        msg.Stage, topics.HEALTH, lambda s: stages.update({s.name: s}), topics.RECENT_READINGS
    )
    map_frame = MapFrameCheck(node)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)

    for stage in stages.values():
        rates = ", ".join(f"{one.topic} {one.rate:.1f} Hz" for one in stage.inputs)
        print(f"{stage.name}: takes {1000 * stage.latency:.0f} ms; reads {rates}")
    findings = [*dict.fromkeys(_examine(node, stages))]
    if findings:
        findings += examine_users(Path("/dev/shm"))
    findings += [*map_frame.findings(), *examine_confinement()]
    print("\n".join(f"- {finding}" for finding in findings) or "All is well.")
    rclpy.shutdown()
    return int(bool(findings))


def _examine(node: Node, stages: dict[str, msg.Stage]) -> Iterator[str]:
    """The nodes judge calibration, TF, clocks and the floor; the wiring is judged here."""
    for name in ("lifter", "tracker"):
        if name not in stages:
            yield (
                f"No {name} reports in the namespace {node.get_namespace()}: launch it"
                " (drive:=false moves nothing), or add --ros-args -r __ns:=/its_namespace"
            )
    for stage in stages.values():
        for one in stage.inputs:
            if one.fault and one.name not in (topics.PRIOR, topics.PLAN):
                yield f"{stage.name}: {one.fault}"
                yield from _examine_source(node, stage.name, one)
            elif not one.fault and one.rate < _LEAST_RATE and one.name != topics.PRIOR:
                yield f"{one.topic} comes at {one.rate:.1f} Hz: raise it above {_LEAST_RATE:g} Hz"
        if stage.warning:
            yield f"{stage.name}: {stage.warning}"
        yield from _examine_links(node, stage.name)


def examine_users(shared_memory: Path) -> Iterator[str]:
    """Between users, Fast DDS shows each topic and delivers none of its messages."""
    owners = set()
    for path in shared_memory.glob("fast*_port*"):
        with suppress(FileNotFoundError):
            owners.add(path.stat().st_uid)
    if others := sorted(owners - {os.geteuid()}):
        yield (
            f"Some ROS nodes run as the user {others[0]}, and this as {os.geteuid()}. Shared memory"
            " carries nothing between users: run all as one; in Docker, with --user"
        )


def examine_confinement() -> Iterator[str]:
    environment = os.environ
    is_confined = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    is_confined |= environment.get("ROS_LOCALHOST_ONLY") == "1"
    is_configured = {"ZENOH_ROUTER_CONFIG_URI", "ZENOH_CONFIG_OVERRIDE"} & set(environment)
    if is_confined and "zenoh" in environment.get("RMW_IMPLEMENTATION", "") and not is_configured:
        yield "Zenoh ignores LOCALHOST, so anyone can send cmd_vel: see docs/safety.md"


def _examine_source(node: Node, reader: str, source: msg.Input) -> Iterator[str]:
    readers = node.get_subscriptions_info_by_topic(source.topic)
    kinds = {one.topic_type for one in readers if one.node_name == reader}
    writers = node.get_publishers_info_by_topic(source.topic)
    if not writers:
        similar = [
            topic
            for topic, types in node.get_topic_names_and_types()
            if kinds & set(types) and node.count_publishers(topic) and "pathlift/" not in topic
        ]
        others = f", or remap it to one of {', '.join(similar)}" if similar else ""
        yield f"Nothing publishes {source.topic}: start its driver{others}"
    elif any(one.qos_profile.reliability != ReliabilityPolicy.RELIABLE for one in writers):
        yield f"{source.topic} is best effort, which loses large messages: see docs/sensors.md"


def _examine_links(node: Node, name: str) -> Iterator[str]:
    """DDS drops messages of another type or quality of service without a word."""
    ours = name, node.get_namespace()
    for topic, _ in node.get_topic_names_and_types():
        writers = node.get_publishers_info_by_topic(topic)
        readers = node.get_subscriptions_info_by_topic(topic)
        our_readers = [one for one in readers if (one.node_name, one.node_namespace) == ours]
        for writer in writers:
            if our_readers and writer.topic_type != our_readers[0].topic_type:
                yield f"{topic} is {writer.topic_type}; {name} reads {our_readers[0].topic_type}"
            elif our_readers and not any(_agree(writer, one) for one in our_readers):
                yield f"{name} cannot hear {writer.node_name} on {topic}: publish it reliably"
            if (writer.node_name, writer.node_namespace) == ours and writer.topic_type in _TWISTS:
                kinds = {one.topic_type for one in readers}
                if not kinds:
                    yield f"Nothing reads {topic}: start the base, or set cmd_vel_topic"
                elif writer.topic_type not in kinds:
                    yield f"Set cmd_vel_type to {min(kinds).rpartition('/')[2]}, as {topic} is read"


def _agree(writer: TopicEndpointInfo, reader: TopicEndpointInfo) -> bool:
    verdict = qos_check_compatible(writer.qos_profile, reader.qos_profile)[0]
    return bool(verdict != QoSCompatibility.ERROR)


if __name__ == "__main__":
    sys.exit(main())
