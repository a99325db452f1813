"""pathlift/status: what the robot is doing and why, with every node's latest report."""

import time

from builtin_interfaces.msg import Time
from rclpy.node import Node

import pathlift_ros.msg as msg
from pathlift_core.control.tracker import Command
from pathlift_core.geometry.poses import Pose
from pathlift_core.types import DEAD_ENDS, FAULTS, PAUSES, Mode, Status, code_of, joined
from pathlift_ros import topics
from pathlift_ros.conversions.messages import status_message
from pathlift_ros.health import REPORT_PERIOD, StartUp

_MISSED_REPORTS = 3


class StatusOutput:
    def __init__(self, node: Node, start_up: StartUp) -> None:
        self._node = node
        self._start_up = start_up
        self._logged = ("", False)
        self._stages: dict[str, tuple[float, msg.Stage]] = {}
        self._statuses = node.create_publisher(msg.Status, topics.STATUS, topics.NEWEST)
        node.create_subscription(msg.Stage, topics.HEALTH, self._on_stage, topics.RECENT_READINGS)

    def publish(self, command: Command, pose: Pose, goal_stamp: Time) -> None:
        oldest = time.monotonic() - _MISSED_REPORTS * REPORT_PERIOD
        self._stages = {name: kept for name, kept in self._stages.items() if kept[0] > oldest}
        status = status_message(command, self._node.get_clock().now().to_msg())
        status.goal_stamp = goal_stamp
        status.stages = [stage for _, stage in self._stages.values()]
        if command.mode != Mode.STOP:
            self._start_up.end()
        code = code_of(command.reason)
        if code is Status.INPUT_MISSING:
            status.reason = str(joined([status.reason, *_why_no_depth(status.stages)]))
        self._statuses.publish(status)
        # Among obstacles, the kinds of driving take turns too often for a log.
        self._log(Status.DRIVING if code is Status.DETOURING else command.reason, pose)

    def _log(self, reason: str, pose: Pose) -> None:
        is_excused = self._start_up.excuses(code_of(reason))
        if (reason, is_excused) == self._logged:
            return
        self._logged = (reason, is_excused)
        logger = self._node.get_logger()
        placed = f"{reason}; at {pose.describe()} in odom"
        if is_excused:
            logger.info(f"starting: {reason}")
        elif code_of(reason) in FAULTS:
            logger.error(placed)
        elif code_of(reason) in DEAD_ENDS | PAUSES - {Status.DRY_RUN}:
            logger.warning(placed)
        else:
            logger.info(str(reason))

    def _on_stage(self, stage: msg.Stage) -> None:
        self._stages[stage.name] = time.monotonic(), stage


def _why_no_depth(stages: list[msg.Stage]) -> list[str]:
    """The lifter knows only that none comes. The node that makes it knows the cause."""
    inputs = (one for stage in stages if stage.name in ("stereo", "lidar") for one in stage.inputs)
    return [one.fault for one in inputs if one.fault]
