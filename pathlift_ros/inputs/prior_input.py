"""The lifter's end of the prior: our message, or any policy's path."""

from collections.abc import Callable

from builtin_interfaces.msg import Time
from nav_msgs.msg import Path

import pathlift_ros.msg as msg
from pathlift_core.types import PriorOutput, Status
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions.messages import prior_output_from, seconds
from pathlift_ros.health import HealthReporter


class PriorInput:
    def __init__(
        self, health: HealthReporter, timeout: float, base_frame: str, on_stop: Callable[[], None]
    ) -> None:
        self._node = health.node
        self._base_frame = base_frame
        self._on_stop = on_stop
        self.source = health.watch(topics.PRIOR, timeout)
        self.prior_output = PriorOutput()
        self.stamp = Time()
        self.goal_stamp = Time()
        self._path_has_ended = False
        self._node.create_subscription(msg.Prior, topics.PRIOR, self._on_prior, topics.NEWEST)
        self._node.create_subscription(
            Path, topics.PRIOR_PATH, self._on_path, topics.NEWEST_READING
        )

    def _on_path(self, path: Path) -> None:
        """The first path after an empty one counts as a new goal."""
        prior = msg.Prior(header=path.header, goal_stamp=self.goal_stamp)
        if path.poses:
            prior.samples = [path]
            if self._path_has_ended:
                prior.goal_stamp = self._node.get_clock().now().to_msg()
        self._path_has_ended = not path.poses
        self._on_prior(prior)

    def _on_prior(self, message: msg.Prior) -> None:
        source = self.source
        prior_output = prior_output_from(message)
        stamp = seconds(message.header.stamp)
        self.goal_stamp = message.goal_stamp
        if not message.samples:  # A stop holds whenever it comes.
            source.hear()
            stamp = now(self._node)
        elif not source.admit(stamp):
            return
        elif message.header.frame_id != self._base_frame:
            text = f"the prior is not in the frame {self._base_frame}"
            prior_output = PriorOutput(reason=Status.BAD_PRIOR.worded(text))
        self.prior_output = prior_output
        self.stamp = message.header.stamp
        reason = prior_output.reason_to_stop
        if reason and (message.fault or (message.samples and not prior_output.arrived)):
            source.reject(reason)
        else:
            source.accept(stamp)
        if reason:
            self._on_stop()
