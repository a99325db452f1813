"""The simulator inside the test, driving real node processes over wires that can be broken."""

import copy
import math
import time
from collections import deque
from dataclasses import replace

from geometry_msgs.msg import Twist
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from pathlift_core import Robot
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.sim.demo import AWAY, DEMO_MOUNT, DemoSettings, teach_route_map
from pathlift_core.sim.simulation import TICK
from pathlift_ros import msg, topics
from pathlift_ros.conversions.images import image_message
from pathlift_ros.conversions.messages import seconds, stamp_at
from pathlift_ros.inputs.frames import FrameSettings
from pathlift_ros.sim.outputs import MotionOutput, SensorOutput

DELAY = 1.2  # s
ANSWER_PATIENCE = 5.0  # s of real time


def header_of(message):
    return message.transforms[0].header if hasattr(message, "transforms") else message.header


def corrupt(message):
    if isinstance(message, Image | PointCloud2):
        message.data = message.data[:1000]
    elif isinstance(message, CameraInfo):
        message.k[:], message.p[:] = 0, 0
    elif hasattr(message, "transforms"):
        message.transforms[0].transform.translation.x = math.nan
    else:
        message.pose.pose.position.x = math.nan
    return message


class Wire:
    """Stands in for a publisher."""

    def __init__(self, publisher):
        self._publisher, self._last = publisher, None
        self.set(None)

    def set(self, fault):
        self._fault, self._kept = fault, deque()

    def publish(self, message):
        for one in self._fault(self, copy.deepcopy(message)) if self._fault else [message]:
            self._publisher.publish(one)
            self._last = one

    def dropped(self, message):
        return []

    def delayed(self, message):
        self._kept.append(message)
        oldest, newest = (seconds(header_of(m).stamp) for m in (self._kept[0], message))
        return [self._kept.popleft()] if newest - oldest >= DELAY else []

    def frozen(self, message):
        header_of(self._last).stamp = header_of(message).stamp
        return [self._last]

    def reordered(self, message):
        self._kept.append(message)
        return [self._kept.pop(), self._kept.pop()] if len(self._kept) == 2 else []

    def corrupted(self, message):
        return [corrupt(message)]

    def on_another_clock(self, message):
        header_of(message).stamp.sec += 1000
        return [message]


class FaultRig:
    def __init__(self, probe, folder, frames="fixed", depth="rgbd", route_map=False, **changes):
        drive = DemoSettings(depth=depth, min_route=8, max_route=10)
        simulation = drive.simulation(Robot(), DEMO_MOUNT)
        simulation.rig = replace(simulation.rig, **{"depth_period": 0.1, **changes})
        if route_map:
            teach_route_map(simulation, folder)
            goal = String(data=AWAY)
        else:
            write_topomap(folder, taught := simulation.teach())
            goal = image_message(taught[-1], Header())
        self._connect(probe, simulation, goal, frames)

    def _connect(self, probe, simulation, goal, frames):
        self.probe, self.wires, self.time = probe, {}, 100.0
        self.simulation, self.goal = simulation, goal
        topic = topics.GOAL_PLACE if isinstance(goal, String) else topics.GOAL_IMAGE
        self.sensors = SensorOutput(self, simulation)
        self._motion = MotionOutput(self, FrameSettings(frames=frames), DEMO_MOUNT)
        self._goals = probe.node.create_publisher(type(self.goal), topic, 1)
        self._resumer = probe.node.create_client(Trigger, topics.RESUME)
        self.prior, self.plan, self.status = msg.Prior(), msg.Plan(), msg.Status()
        for name in ("prior", "plan", "status"):
            probe.node.create_subscription(
                type(getattr(self, name)),
                f"pathlift/{name}",
                lambda message, name=name: setattr(self, name, message),
                1,
            )
        self.command = Twist()
        probe.node.create_subscription(Twist, topics.CMD_VEL, self._on_command, 10)
        self.is_whole = False  # Time then waits for every answer; else it runs as real time does.
        self.is_real_time = False

    def create_publisher(self, kind, topic, qos):
        name = topic.lstrip("/")
        self.wires[name] = Wire(self.probe.node.create_publisher(kind, name, qos))
        return self.wires[name]

    def _on_command(self, command):
        robot = self.simulation.rig.robot
        assert 0 <= command.linear.x <= robot.max_speed
        assert abs(command.angular.z) <= robot.max_turn_rate
        self.command = command
        self.simulation.base.command(command.linear.x, command.angular.z)

    def tick(self):
        simulation, stamp, began = self.simulation, stamp_at(self.time), time.monotonic()
        self._motion.publish(simulation.base, stamp)
        is_alive = abs(seconds(self.status.stamp) - self.time) < 3 * TICK
        self._wait_for(lambda: self.status.stamp == stamp, 1.0 if is_alive else 0.1)
        if simulation.image_due:
            self.sensors.publish_colour(stamp)
            self._wait_for(lambda: self.prior.header.stamp == stamp)
        if simulation.depth_due:
            self.sensors.publish_depth(stamp)
            self._wait_for(lambda: self.plan.header.stamp == stamp)
        self.probe.pause(began + TICK - time.monotonic() if self.is_real_time else 0)
        simulation.tick()
        self.time += TICK
        assert not simulation.contact

    def _wait_for(self, condition, patience=None):
        deadline = time.monotonic() + (patience or (ANSWER_PATIENCE if self.is_whole else 0.1))
        self.probe.until(lambda: condition() or time.monotonic() > deadline)

    def until(self, condition, limit=30.0):
        """Returns the simulated time that it took."""
        began = self.time
        while not condition():
            assert self.time - began < limit, f"after {limit} s: {self.status.reason}"
            self.tick()
        return self.time - TICK - began

    def run(self, duration):
        end = self.time + duration
        self.until(lambda: self.time > end - TICK / 2, math.inf)

    def until_it_says(self, words, limit=30.0):
        return self.until(lambda: words in self.status.reason, limit)

    def until_it_drives(self):
        self.until(lambda: self.command.linear.x > 0.15 and self.status.state == msg.Status.DRIVING)

    def until_it_stops(self):
        return self.until(
            lambda: self.status.state == msg.Status.STOPPED and self.command == Twist()
        )

    def start(self):
        self.is_whole = False
        self.until_it_says("waiting for a goal image", limit=200)
        self.until(
            lambda: self._goals.get_subscription_count() and self._resumer.service_is_ready()
        )
        self.run(1.0)
        self.is_whole = True
        self.send_goal()
        self.until_it_drives()

    def send_goal(self):
        self._goals.publish(self.goal)

    def resume(self):
        self.probe.until(self._resumer.service_is_ready)
        self.probe.until((answer := self._resumer.call_async(Trigger.Request())).done)
        return answer.result()

    def stays_held_until_resumed(self, cause):
        self.until_it_says("waiting for a resume", limit=200)
        self.is_whole = True
        self.run(0.6)
        place = self.simulation.base.true_pose
        self.run(0.5)
        assert self.simulation.base.true_pose == place
        assert cause in self.status.reason
        assert self.resume().success
        self.until_it_drives()

    def arrives(self):
        self.until(lambda: self.status.state == msg.Status.ARRIVED, limit=90)
        assert self.simulation.goal_distance < 1
