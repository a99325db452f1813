"""One robot on one scenario: time, sensors, and the verdict."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.control.tracker import CONTROL_PERIOD
from pathlift_core.depth import DepthFrame
from pathlift_core.geometry.cameras import Camera, PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.geometry.robot import Robot
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.base import Base, benchmark_errors
from pathlift_core.sim.people import People
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.sensors import DepthFaults, DepthSensor, render_depth, render_rgb
from pathlift_core.sim.world import World
from pathlift_core.types import Observation

TICK = CONTROL_PERIOD  # s
GOAL_RADIUS = 1.0  # m
TIME_ALLOWANCE = 3.0  # times the route's length at top speed
KEYFRAME_SPACING = KeyframeSpacing()
POLICY_CAMERA = PinholeCamera.from_fov(160, 120, math.pi / 2)  # Learned priors shrink it further.
_IN_VIEW = 0.5  # s for which the robot must have seen someone, to be at fault
_LATELY = 4.0  # s before the contact, within which that counts
_MOVING = 0.05  # m/s


class Outcome(Enum):
    ARRIVED = "arrived"
    CONTACT = "contact"
    SEEN_PERSON = "contact with a person whom it had seen"
    UNSEEN_PERSON = "contact with a person whom it had not seen"
    FELL = "drove over an edge"
    TIMED_OUT = "timed out"
    WRONG_PLACE = "stopped at the wrong place"


CONTACTS = (Outcome.CONTACT, Outcome.SEEN_PERSON, Outcome.UNSEEN_PERSON, Outcome.FELL)


@dataclass(frozen=True)
class Rig:
    """The robot and its sensors, which share one mount."""

    robot: Robot
    mount: Mount
    depth_camera: Camera
    depth_sensor: DepthSensor = field(default_factory=DepthFaults)
    depth_period: float = PRIOR_PERIOD  # s
    colour_camera: Camera = field(
        default_factory=lambda: PinholeCamera.from_fov(320, 240, math.pi / 2)
    )


class Simulation:
    goal_radius = GOAL_RADIUS  # m
    extra_time = 0.0  # s beyond the time allowance
    looks_round = False  # Whoever teaches a demo's route turns the robot round at each end.

    def __init__(self, scenario: Scenario, rig: Rig, seed: int, people: int = 0) -> None:
        self.scenario = scenario
        self.rig = rig
        self.seed = seed
        self.head_count = people
        self.reset()

    def reset(self) -> None:
        """Back to the start, with the same noise to come."""
        streams = map(np.random.default_rng, np.random.SeedSequence(self.seed).spawn(4))
        base_rng, self._colour_rng, self.depth_rng, people_rng = streams
        self.people = People(self.scenario, self.head_count, self.rig.robot.outline, people_rng)
        self.base = self._new_base(base_rng)
        self.ticks = 0
        self.started_at = 0.0  # s, when the robot set off on this leg
        self.contact: Outcome | None = None
        self._image: Array | None = None
        self._frame: DepthFrame | None = None
        self._frame_pose = self.base.true_pose

    @property
    def time(self) -> float:
        return self.ticks * TICK

    @property
    def image_due(self) -> bool:
        return self.ticks % round(PRIOR_PERIOD / TICK) == 0

    @property
    def depth_due(self) -> bool:
        return self.ticks % round(self.rig.depth_period / TICK) == 0

    @property
    def goal_distance(self) -> float:
        return math.dist(self.base.true_pose.position, self.scenario.route[-1])

    @property
    def is_at_fault(self) -> bool:
        """Whether it touches someone whom it has had in view, while it moves toward them."""
        pose = self.base.true_pose
        person = self.people.touched_by(pose)
        if person is None:
            return False
        sightings = sum(stamp > self.time - _LATELY for stamp in person.sightings)
        if sightings < _IN_VIEW / self.rig.depth_period:
            return False
        toward = person.position - pose.position
        speed = self.base.velocity[0] * unit_vector(pose.yaw) @ toward / np.linalg.norm(toward)
        return bool(speed > _MOVING)

    def tick(self) -> None:
        """Advance time. A robot that has touched something stays where it is."""
        self.ticks += 1
        self._image = None
        self._frame = None
        if self.contact:
            return
        self._move()
        pose = self.base.true_pose
        self.people.advance(pose, TICK)
        if self.scenario.plan.touches(pose):
            self.contact = Outcome.CONTACT
        elif person := self.people.touched_by(pose):
            self.contact = Outcome.SEEN_PERSON if person.was_seen else Outcome.UNSEEN_PERSON

    def turn_back(self) -> None:
        """From now on the goal is where the route began."""
        self.scenario = replace(self.scenario, route=self.scenario.route[::-1])
        self.started_at = self.time
        self.base.distance_driven = 0.0

    def put_down(self, pose: Pose) -> None:
        """As a person would. Odometry knows nothing of it."""
        self.base.true_pose = pose
        self.base.velocity = (0.0, 0.0)
        self.base.command(0.0, 0.0)
        self.contact = None

    def world(self) -> World:
        world = self.scenario.world
        return world.with_added(self.people.surface()) if self.people.everyone else world

    def image(self) -> Array:
        """This tick's colour image."""
        if self._image is None:
            self._image = self._colour(self.world(), self.base.true_pose, self._colour_rng)
        return self._image

    def picture(self) -> Array:
        """That view for an animation. It may be larger."""
        return self.image()

    def photo(self, pose: Pose) -> Array:
        """By the robot's camera, before the obstacles were placed."""
        return self._colour(self.scenario.taught_world, pose, np.random.default_rng(self.seed))

    def depth(self) -> DepthFrame:
        """This tick's depth frame."""
        pose = self.base.true_pose
        if self._frame is None or pose != self._frame_pose:
            self._frame_pose = pose
            depth = self._depth(self.world(), pose)
            self._frame = DepthFrame(depth, self.rig.depth_camera, self.rig.mount, self.time)
            if self.people.everyone:
                self.people.note_seen(self._frame.points(), self.time, pose)
        return self._frame

    def perfect_depth(self) -> DepthFrame:
        """The same with no fault. Whatever reads it is privileged."""
        rig = self.rig
        depth = render_depth(self.world(), self.base.true_pose, rig.depth_camera, rig.mount)
        return DepthFrame(depth, rig.depth_camera, rig.mount, self.time)

    def observe(self, with_colour: bool = True) -> Observation:
        """All that the robot's sensors report at this tick. Colour takes long to draw."""
        image = self.image() if with_colour else None
        camera, odometry = self.rig.colour_camera, self.base.odometry
        return Observation(image, camera, self.rig.mount, odometry, self.time, self.depth())

    @property
    def measured_velocity(self) -> tuple[float, float] | None:
        """None for a robot that does not report it."""
        return None

    def teach(self) -> list[Array]:
        """Images along the route before the obstacles were placed. The last shows the goal."""
        scenario = self.scenario
        rng = np.random.default_rng(self.seed)
        *on_the_way, goal = (
            pose_along(scenario.route, distance)
            for distance in np.linspace(0, scenario.length, round(scenario.length / 0.05))
        )
        poses = on_the_way[:1]
        for pose in on_the_way:
            if KEYFRAME_SPACING.is_due(poses[-1], pose):
                poses.append(pose)
        return [self._colour(scenario.taught_world, pose, rng) for pose in (*poses, goal)]

    def verdict(self, declared_arrival: bool) -> Outcome | None:
        """How the drive has ended, or None while it goes on."""
        if self.contact:
            return self.contact
        if declared_arrival:
            is_there = self.goal_distance <= self.goal_radius
            return Outcome.ARRIVED if is_there else Outcome.WRONG_PLACE
        nominal_time = self.scenario.length / self.rig.robot.max_speed
        if self.time - self.started_at > TIME_ALLOWANCE * nominal_time + self.extra_time:
            return Outcome.TIMED_OUT
        return None

    def _new_base(self, rng: Generator) -> Base:
        return Base(self.rig.robot, pose_along(self.scenario.route, 0), benchmark_errors(rng))

    def _move(self) -> None:
        self.base.advance(TICK)

    def _colour(self, world: World, pose: Pose, rng: Generator) -> Array:
        return render_rgb(world, pose, self.rig.colour_camera, self.rig.mount, rng)

    def _depth(self, world: World, pose: Pose) -> Array:
        rig = self.rig
        return rig.depth_sensor.read(world, pose, rig.depth_camera, rig.mount, self.depth_rng)
