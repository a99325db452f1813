"""cmd_vel, in the type that the base wants."""

from typing import Literal

from geometry_msgs.msg import Twist, TwistStamped
from pydantic import Field
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header

from pathlift_core.common.settings import Settings
from pathlift_core.control.tracker import Command
from pathlift_core.types import Mode
from pathlift_ros import topics
from pathlift_ros.clock import STEADY
from pathlift_ros.conversions.messages import twist_message
from pathlift_ros.parameters.declaration import declare

_ZEROS_AFTER_STOP = 10  # commands; then it falls silent, so that a joystick can take over
_CHECK_PERIOD = 0.5  # s
_LAST_WORD = 0.5  # s


class CommandSettings(Settings):
    cmd_vel_type: Literal["auto", "Twist", "TwistStamped"] = Field(
        default="auto", description="Twist, TwistStamped, or auto for whichever the base reads"
    )
    drive: bool = Field(default=True, description="With false, no command is ever published")


class CommandOutput:
    def __init__(self, node: Node, base_frame: str) -> None:
        self._node = node
        self._frame = base_frame
        self._zeros_owed = 0
        settings = declare(node, CommandSettings)
        self._is_auto = settings.cmd_vel_type == "auto"
        self._kind = TwistStamped if settings.cmd_vel_type == "TwistStamped" else Twist
        self._publisher = None
        self.is_driving = settings.drive
        if settings.drive:
            self._publisher = node.create_publisher(self._kind, topics.CMD_VEL, topics.NEWEST)
            node.create_timer(_CHECK_PERIOD, self._check_type, clock=STEADY)
        else:
            node.get_logger().info("drive is false: the robot will not move")

    def send(self, command: Command) -> None:
        if command.mode == Mode.STOP:
            self._stop()
        else:
            self._zeros_owed = _ZEROS_AFTER_STOP
            self._publish(twist_message(command.linear, command.angular))

    def close(self) -> None:
        """A last zero, which must have left before the process ends."""
        self._stop()
        if self._publisher:
            self._publisher.wait_for_all_acked(Duration(seconds=_LAST_WORD))

    def _stop(self) -> None:
        if self._zeros_owed:
            self._zeros_owed -= 1
            self._publish(Twist())

    def _publish(self, twist: Twist) -> None:
        if self._publisher:
            header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame)
            is_plain = self._kind is Twist
            self._publisher.publish(twist if is_plain else TwistStamped(header=header, twist=twist))

    def _check_type(self) -> None:
        """DDS drops a message of the wrong type without a word."""
        topic = self._node.resolve_topic_name(topics.CMD_VEL)
        readers = self._node.get_subscriptions_info_by_topic(topic)
        kinds = {reader.topic_type.rpartition("/")[2] for reader in readers}
        logger = self._node.get_logger()
        # A recorder reads whatever we publish, so a stamped reader must be the base.
        wanted = TwistStamped if TwistStamped.__name__ in kinds else Twist
        if self._is_auto and kinds and wanted is not self._kind:
            self._node.destroy_publisher(self._publisher)
            self._kind = wanted
            self._publisher = self._node.create_publisher(wanted, topics.CMD_VEL, topics.NEWEST)
            logger.info(f"publishing {wanted.__name__}, which is what reads {topic}")
        elif kinds and self._kind.__name__ not in kinds:
            text = f"{topic} is read as {min(kinds)}: set cmd_vel_type"
            logger.error(text, throttle_duration_sec=5.0)
