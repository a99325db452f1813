"""A mission's drive in which one thing goes wrong. `troubles.py` sets them up."""

import math
from collections import deque

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import progress_along
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim import people
from pathlift_core.sim.base import Base
from pathlift_core.sim.image_marks import ImageMarks
from pathlift_core.sim.missions import MissionSimulation
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.simulation import TICK
from pathlift_core.sim.surface import Surface, cylinder
from pathlift_core.sim.world import World

# Its pattern moves with it, as clothes do.
_BODY = Surface.patterned(cylinder(Pose(), 2 * people.RADIUS, 0, people.HEIGHT), (0.5, 0.6, 0.9))
_IN_THE_WAY = 1.0  # m from the goal
# (bearings, ranges, 2): where a teacher may stand, in the body frame and in view
_STANDS = np.linspace(0.1, 2, 39)[:, None] * np.array(
    [[(math.cos(bearing), math.sin(bearing))] for bearing in np.linspace(-0.5, 0.5, 41)]
)
# Fitted to four real robots' logs, over each metre of their reference paths.
_REAL_BIASES = (0.025, 0.04, 0.035)  # σ of distance, of turn, and of the drift in rad/m
_REAL_DISTANCE_NOISE = 0.05  # m after 1 m
_REAL_TURN_NOISE = (0.045, 0.09)  # rad after 1 m, and after 1 rad


class WithWalker(MissionSimulation):
    def __init__(self, scenario: Scenario, start: Pose, seed: int, walker: people.Person) -> None:
        super().__init__(scenario, start, seed)
        self.walker = walker
        self.people.everyone.append(walker)

    def tick(self) -> None:
        """Someone whose walk ends on the goal, for want of room, leaves the building."""
        super().tick()
        is_on_goal = math.dist(self.walker.position, self.scenario.route[-1]) < _IN_THE_WAY
        if is_on_goal and not self.walker.stops:
            self.people.everyone.clear()

    def world(self) -> World:
        world = self.scenario.world
        if not self.people.everyone:
            return world
        return world.with_passing(_BODY.moved(Pose(*self.walker.position)))


class WithTeacher(MissionSimulation):
    """Someone keeps 1 to 2 m ahead, and is nearer only where the robot faces a wall."""

    def teacher(self) -> Pose:
        pose = self.base.true_pose
        phase = self.seed % 1000 + self.time
        wanted = np.array([1.5 + 0.45 * math.sin(0.3 * phase), 0.25 * math.sin(0.5 * phase)])
        clearance = self.scenario.plan.clearance_at(pose.to_world(_STANDS))
        is_in_sight = np.logical_and.accumulate(clearance > 0, axis=1)
        fits = (clearance > people.RADIUS) & (_STANDS[..., 0] > 2.5 * people.RADIUS)
        free = _STANDS[is_in_sight & fits]
        place = free[np.linalg.norm(free - wanted, axis=1).argmin()] if len(free) else wanted
        return pose.compose(Pose(*place))

    def world(self) -> World:
        return self.scenario.world.with_passing(_BODY.moved(self.teacher()))


class Slipping(MissionSimulation):
    """From `after` metres along the route, the wheels spin for `spin` metres."""

    def __init__(
        self, scenario: Scenario, start: Pose, seed: int, after: float = 0.0, spin: float = 0.0
    ) -> None:
        super().__init__(scenario, start, seed)
        self.spin_after = after
        self.spin_left = spin

    def _move(self) -> None:
        base = self.base
        before, driven = base.true_pose, base.distance_driven
        super()._move()
        route = self.scenario.route
        if self.spin_left > 0 and progress_along(route, before.position) >= self.spin_after:
            self.spin_left -= base.distance_driven - driven
            base.true_pose = before._replace(yaw=base.true_pose.yaw)
            base.distance_driven = driven


class Carried(MissionSimulation):
    """At `after` metres along the route, the robot is put at `to` with its wheels still turning."""

    def __init__(
        self, scenario: Scenario, start: Pose, seed: int, after: float = 0.0, to: Pose | None = None
    ) -> None:
        super().__init__(scenario, start, seed)
        self.carried_after = after
        self.to = to

    def _move(self) -> None:
        super()._move()
        route, here = self.scenario.route, self.base.true_pose.position
        if self.to is not None and progress_along(route, here) >= self.carried_after:
            self.base.true_pose, self.to = self.to, None


class Marked(MissionSimulation):
    def __init__(
        self, scenario: Scenario, start: Pose, seed: int, marks: ImageMarks | None = None
    ) -> None:
        super().__init__(scenario, start, seed)
        self.marks = marks

    def _colour(self, world: World, pose: Pose, rng: Generator) -> Array:
        image = super()._colour(world, pose, rng)
        return self.marks.on(image) if self.marks else image


class OnRealWheels(MissionSimulation):
    """Odometry has larger biases, and noise with heavy tails. Sensors show `lag` seconds ago."""

    odometry_deviations = _REAL_BIASES

    def __init__(self, scenario: Scenario, start: Pose, seed: int, lag: float) -> None:
        super().__init__(scenario, start, seed)
        self._past = deque([start], maxlen=round(lag / TICK) + 1)

    @property
    def sensed_pose(self) -> Pose:
        return self._past[0]

    def put_down(self, pose: Pose) -> None:
        super().put_down(pose)
        self._past.extend([pose] * len(self._past))

    def _new_base(self, rng: Generator) -> Base:
        self._wheel_rng = rng
        return super()._new_base(rng)

    def _move(self) -> None:
        super()._move()
        base = self.base
        self._past.append(base.true_pose)
        moved = np.abs(base.velocity) * TICK
        variances = (_REAL_DISTANCE_NOISE**2 * moved[0], np.square(_REAL_TURN_NOISE) @ moved)
        noise = self._wheel_rng.standard_t(3, 2) / math.sqrt(3)  # Its variance is 1.
        base.odometry = base.odometry.advanced(*(np.sqrt(variances) * noise).tolist())

    def _colour(self, world: World, pose: Pose, rng: Generator) -> Array:
        return super()._colour(world, self.sensed_pose, rng)

    def _depth(self, world: World, pose: Pose) -> Array:
        return super()._depth(world, self.sensed_pose)
