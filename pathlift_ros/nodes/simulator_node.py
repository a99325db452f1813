"""The built-in simulator as a robot: cameras and odometry out, cmd_vel in."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String

import pathlift_ros.msg as msg
from pathlift_core import Mount, Robot, Status
from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.navigator import Goal
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.demo import AWAY, HOME, DemoSettings, Tour, teaching_drive
from pathlift_core.sim.simulation import TICK
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_ros import topics
from pathlift_ros.clock import STEADY
from pathlift_ros.conversions import messages
from pathlift_ros.conversions.images import image_message
from pathlift_ros.inputs.frames import FrameSettings
from pathlift_ros.parameters.declaration import declare
from pathlift_ros.sim.lockstep import LockstepReplies
from pathlift_ros.sim.outputs import MotionOutput, SensorOutput
from pathlift_ros.sim.recorder_client import RecorderClient

_POLL_PERIOD = 0.005  # s
_SETTLING_TIME = 1.0  # s in which the nodes notice that the robot was carried back


class SimulatorSettings(Settings):
    map: str = Field(
        default="", description="The recorder's folder. With one, it teaches, drives out and home"
    )
    topomap: str = Field(default="", description="Or a new folder for the route's images")
    send_goal: bool = Field(
        default=True, description="Send the goals, and exit with the outcome: 0 on arrival"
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
        settings = declare(self, SimulatorSettings)
        self._settings = settings
        robot = declare(self, Robot, "robot.")
        mount = declare(self, Mount, "mount.")
        demo = declare(self, drive)
        simulation = demo.simulation(robot, mount)
        self._simulation = simulation
        self._motion = MotionOutput(self, declare(self, FrameSettings), mount)
        self._animation = (
            Animation(simulation, Path(settings.animation), demo.paper)
            if settings.animation
            else None
        )
        self._last_image: Array | None = None
        self._recorder = None
        if settings.map:
            self._recorder = RecorderClient(self, settings.answer_timeout, self._resume)
        else:
            taught = simulation.teach()
            self._last_image = taught[-1]
            if settings.topomap:
                write_topomap(Path(settings.topomap).expanduser(), taught)
        self._epoch = 1.0  # s on /clock when the simulation began; 0 means "no time yet" in ROS

        self._sensors = SensorOutput(self, simulation)
        self._goal_images = self.create_publisher(Image, topics.GOAL_IMAGE, topics.NEWEST)
        self._places = self.create_publisher(String, topics.GOAL_PLACE, topics.NEWEST)
        self.create_subscription(Twist, topics.CMD_VEL, self._on_command, topics.NEWEST)
        if self._animation and self._recorder:
            for topic in (topics.VIEW_TAUGHT, topics.GRID):
                self.create_subscription(OccupancyGrid, topic, self._on_floor, topics.LATCHED)
        self._priors, self._plans, self._statuses = (
            LockstepReplies(self, kind, topic, settings.answer_timeout, self._resume)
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

    def _on_floor(self, grid: OccupancyGrid) -> None:
        assert self._animation
        self._animation.learn(Occupancy(*messages.grid_from(grid)))

    def _resume(self) -> None:
        next(self._script)

    def _run(self) -> Iterator[None]:
        """The whole drive. It yields to the executor wherever it has to wait."""
        simulation = self._simulation
        while not (simulation.image_due and self._graph_is_ready()):
            yield from self._tick(starting=True)
        if self._recorder:
            yield from self._teach(self._recorder)
        else:
            self._epoch = self._now
            simulation.reset()  # The drive must not depend on how long the nodes took to start.
        while not self._settings.send_goal:
            yield from self._tick(starting=False)

        tour = Tour(simulation, self._animation, self._last_image)
        for goal in tour:
            yield from self._send(goal)
            while (outcome := simulation.verdict(self._arrived())) is None:
                yield from self._tick(starting=False, animation=self._animation)
                tour.show_progress()
            tour.outcome = outcome
        raise SystemExit(tour.conclude())

    def _teach(self, recorder: RecorderClient) -> Iterator[None]:
        """The drive resets the simulation as it begins and as it ends, but /clock runs on."""
        simulation = self._simulation
        resume_at = self._now
        for _ in teaching_drive(simulation, self._animation):
            self._epoch = resume_at - simulation.time
            has_image = simulation.image_due
            yield from self._tick(starting=False)
            if has_image:
                yield from recorder.progress.wait_for(resume_at, starting=False)
            if simulation.ticks == 1:
                yield from recorder.name(HOME)
            resume_at = self._now
        yield from recorder.name(AWAY)
        yield from recorder.stop()
        self._epoch = PRIOR_PERIOD * math.ceil(resume_at / PRIOR_PERIOD)
        while simulation.time < _SETTLING_TIME:
            yield from self._tick(starting=False)

    def _send(self, goal: Goal) -> Iterator[None]:
        """Time stands still until the prior node has the goal."""
        last_goal = self._priors.latest.goal_stamp
        if isinstance(goal, str):
            self._places.publish(String(data=goal))
        elif isinstance(goal, np.ndarray):
            self._goal_images.publish(image_message(goal, Header()))
        while self._priors.latest.goal_stamp == last_goal:
            yield

    def _graph_is_ready(self) -> bool:
        """The prior's request for a goal has come through the lifter and the tracker."""
        return bool(
            self._statuses.latest.code == Status.NO_GOAL.name
            and self._plans.covers(self._epoch)
            and self._goal_images.get_subscription_count()
            and self._places.get_subscription_count()
            and (self._recorder is None or self._recorder.is_ready)
        )

    def _arrived(self) -> bool:
        """The tracker's word alone may be about the last goal."""
        return bool(
            self._priors.latest.arrived and self._statuses.latest.state == msg.Status.ARRIVED
        )

    def _tick(self, starting: bool, animation: Animation | None = None) -> Iterator[None]:
        simulation = self._simulation
        now = self._now
        stamp = messages.stamp_at(self._now)
        earliest_end = time.monotonic() + TICK / (
            1 if starting else self._settings.real_time_factor
        )
        self._motion.publish(simulation.base, stamp)
        yield from self._statuses.wait_for(now, starting)
        if simulation.image_due:
            self._sensors.publish_colour(stamp)
            yield from self._priors.wait_for(now, starting)
        if simulation.depth_due:
            self._sensors.publish_depth(stamp)
            yield from self._plans.wait_for(now, starting)
            if animation is not None:
                plan = messages.plan_from(self._plans.latest)
                path = simulation.base.odometry.to_body(plan.path[1:])
                prior_output = messages.prior_output_from(self._priors.latest)
                animation.add(prior_output, path, plan.reason)
        while time.monotonic() < earliest_end:
            yield
        simulation.tick()
