"""The built-in simulator as a robot: cameras and odometry out, cmd_vel in."""

import time
from collections.abc import Iterator
from pathlib import Path

from geometry_msgs.msg import Twist
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core import Mount, Robot, Status
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.settings import Settings
from pathlift_core.sim.demo import DemoSettings, conclude
from pathlift_core.sim.recording import Recording
from pathlift_core.sim.simulation import TICK
from pathlift_ros import messages, topics
from pathlift_ros.clock import STEADY
from pathlift_ros.frames import FrameSettings
from pathlift_ros.images import image_message
from pathlift_ros.lockstep import Answers
from pathlift_ros.parameters import declare
from pathlift_ros.sim_outputs import MotionOutput, SensorOutput

_POLL_PERIOD = 0.005  # s


class SimulatorSettings(Settings):
    topomap: str = Field(default="", description="A new folder to teach the route into")
    send_goal: bool = Field(
        default=True, description="Send the goal image, and exit with the outcome: 0 on arrival"
    )
    animation: str = Field(default="", description="A .gif or .webp file to record that drive in")
    real_time_factor: float = Field(
        default=1.0, gt=0, le=1000, description="Most simulated seconds in one real second"
    )
    answer_timeout: float = Field(
        default=60.0, gt=0, le=600, description="Real time to wait for a node's answer, s"
    )


class SimulatorNode(Node):
    def __init__(self, name: str = "simulator", drive: type[DemoSettings] = DemoSettings) -> None:
        super().__init__(name)
        self._settings = settings = declare(self, SimulatorSettings)
        robot, mount = declare(self, Robot, "robot."), declare(self, Mount, "mount.")
        self._simulation = simulation = declare(self, drive).simulation(robot, mount)
        self._motion = MotionOutput(self, declare(self, FrameSettings), mount)
        self._recording = (
            Recording(simulation, Path(settings.animation)) if settings.animation else None
        )
        taught = simulation.teach()
        self._goal = image_message(taught[-1], Header())
        if settings.topomap:
            write_topomap(Path(settings.topomap).expanduser(), taught)
        self._epoch = 1.0  # s on /clock when the simulation began; 0 means "no time yet" in ROS

        self._sensors = SensorOutput(self, simulation)
        self._goals = self.create_publisher(Image, topics.GOAL_IMAGE, topics.NEWEST)
        self.create_subscription(Twist, topics.CMD_VEL, self._on_command, topics.NEWEST)
        self._priors, self._plans, self._statuses = (
            Answers(self, kind, topic, settings.answer_timeout, self._resume)
            for kind, topic in (
                (msg.Prior, topics.PRIOR),
                (msg.Plan, topics.PLAN),
                (msg.Status, topics.STATUS),
            )
        )
        self._script = self._run()
        self.create_timer(_POLL_PERIOD, self._resume, clock=STEADY)

    @property
    def _now(self) -> float:
        return self._epoch + self._simulation.time

    def _on_command(self, message: Twist) -> None:
        self._simulation.base.command(message.linear.x, message.angular.z)

    def _resume(self) -> None:
        next(self._script)

    def _run(self) -> Iterator[None]:
        """The whole drive. It yields to the executor wherever it has to wait."""
        simulation = self._simulation
        while not (simulation.image_due and self._graph_is_ready()):
            yield from self._tick(starting=True)
        self._epoch = self._now
        simulation.reset()  # So that the drive does not depend on how long the nodes took to start.
        while not self._settings.send_goal:
            yield from self._tick(starting=False)

        self._goals.publish(self._goal)
        self.get_logger().info(f"sent the goal image, {simulation.scenario.length:.1f} m away")
        while (outcome := simulation.verdict(self._arrived())) is None:
            yield from self._tick(starting=False)
        raise SystemExit(conclude(simulation, outcome, self._recording))

    def _graph_is_ready(self) -> bool:
        """The prior's request for a goal has come through the lifter and the tracker."""
        return bool(
            self._statuses.latest.reason == Status.NO_GOAL
            and self._plans.covers(self._epoch)
            and self._goals.get_subscription_count()
        )

    def _arrived(self) -> bool:
        return bool(self._statuses.latest.state == msg.Status.ARRIVED)

    def _tick(self, starting: bool) -> Iterator[None]:
        simulation, now, stamp = self._simulation, self._now, messages.stamp_at(self._now)
        earliest_end = time.monotonic() + TICK / (
            1 if starting else self._settings.real_time_factor
        )
        self._motion.publish(simulation.base, stamp)
        yield from self._statuses.wait_for(now, starting)
        if simulation.image_due:
            self._sensors.publish_colour(stamp)
            yield from self._priors.wait_for(now, starting)
        if simulation.depth_due:
            frame = self._sensors.publish_depth(stamp)
            yield from self._plans.wait_for(now, starting)
            if self._recording is not None and not starting:
                plan = messages.plan_from(self._plans.latest)
                path = simulation.base.odometry.to_body(plan.path[1:])
                guidance = messages.guidance_from(self._priors.latest)
                self._recording.add(frame or simulation.depth(), guidance, path, plan.reason)
        while time.monotonic() < earliest_end:
            yield
        simulation.tick()
