"""Examples from the states that a lifter drives itself into (DAgger), through the whole Stack."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.control.tracker import CONTROL_PERIOD
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import progress_along
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.body_tokens import USUAL_BODY, body_offsets
from pathlift_core.lift.candidates import select_target
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.lift.lifter import Lifter
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.pilot import Pilot
from pathlift_core.planner import PlannerSettings
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.sim.base import Base
from pathlift_core.sim.scenario import Scenario, make_scenario, pose_along
from pathlift_core.stack import Stack
from pathlift_core.train.cameras import RandomSensor
from pathlift_core.train.courses import Course
from pathlift_core.train.examples import Example, SceneSampler, example_of, packed, samplers
from pathlift_core.train.open_ground import hall, open_ground
from pathlift_core.train.planner_expert import PlannerExpert
from pathlift_core.train.recipe import DataRecipe

_OPEN_FRAMES = 5  # for each building
_LONGEST_DRIVE = 260  # frames
_STRAY_DRIVE = 12  # frames
_PATIENCE = 14  # frames in which the robot must gain a stride
_STRIDE = 0.3  # m
_MOVED = KeyframeSpacing(node_distance=0.05, node_turn=0.1)  # since the last example
_RADII = (0.15, 0.38)  # m; a wider robot seldom fits a generated door with room to spare
_HEIGHTS = (0.3, USUAL_BODY.height)  # m
_SPEEDS = (0.3, 1.0)  # m/s


class _Pupil:
    """A lifter that keeps what the planner last showed it."""

    has_memory = True

    def __init__(self, lifter: Lifter, uses_memory: bool) -> None:
        self._lifter = lifter
        self._uses_memory = uses_memory
        self.shown: tuple[DepthFrame, Array] | None = None

    def lift(self, prior: Array, frame: DepthFrame, *, obstacles: Array | None = None) -> Array:
        assert obstacles is not None
        self.shown = frame, obstacles
        return self._lifter.lift(prior, frame, obstacles=obstacles if self._uses_memory else None)


def practice_examples(recipe: DataRecipe, rng: Generator) -> Iterator[Example]:
    def scenario() -> tuple[Scenario, Robot]:
        changes: dict[str, float] = {}
        if rng.random() < recipe.body_share:
            changes |= {"radius": rng.uniform(*_RADII), "height": rng.uniform(*_HEIGHTS)}
        if rng.random() < recipe.speed_share:
            changes |= {"max_speed": rng.uniform(*_SPEEDS)}
        robot = USUAL_BODY.model_copy(update=changes)
        return (hall if rng.random() < recipe.hall_share else make_scenario)(rng, robot), robot

    lifter = Lifter.load(recipe.driver)
    for sampler in samplers(recipe, rng, scenario):
        for view in islice(open_ground(recipe.image_size, rng), _OPEN_FRAMES):
            yield example_of(*view, recipe.admissibility)
        lesson = _Lesson(lifter.sized_for(sampler.robot), sampler, recipe, rng)
        yield from lesson.along_the_route()
        yield from islice(lesson.elsewhere(), recipe.drawn_frames)


class _Lesson:
    """One robot in one building. Its odometry is exact, so that odom is the world."""

    def __init__(
        self, lifter: Lifter, sampler: SceneSampler, recipe: DataRecipe, rng: Generator
    ) -> None:
        self._lifter = lifter
        self._sampler = sampler
        self._recipe = recipe
        self._rng = rng
        self._expert = None
        if recipe.expert == "planner":
            self._expert = PlannerExpert(sampler.scenario.plan, sampler.robot, recipe.bend)

    def along_the_route(self) -> Iterator[Example]:
        route = self._sampler.scenario.route
        return self._drive(route, pose_along(route, 0), self._sampler.detour)

    def elsewhere(self) -> Iterator[Example]:
        """Anywhere, heading anywhere, at walls too: so that it goes on heeding its prior."""
        sampler = self._sampler
        for _ in range(self._recipe.drawn_frames):
            if self._expert is None:
                yield example_of(*sampler.view(*sampler.draw()), self._recipe.admissibility)
                continue
            start = sampler.anywhere()
            course = unit_vector(start.yaw + self._rng.normal(0, 0.4))
            yield from self._drive(start.position + np.outer((0, 10), course), start, None)

    def _drive(self, route: Array, start: Pose, way_round: Array | None) -> Iterator[Example]:
        """After a contact or a stall, the robot is put back on the way round, if there is one."""
        recipe, rng = self._recipe, self._rng
        scenario, robot = self._sampler.scenario, self._sampler.robot
        sensor = RandomSensor(recipe, rng)
        course = Course(route, recipe, rng)
        is_guarded = rng.random() < recipe.guarded_share
        pupil = _Pupil(self._lifter, uses_memory=is_guarded or rng.random() < 0.5)
        guard = GuardSettings(enabled=is_guarded, predict=False)
        planner = PlannerSettings(lift_memory="always")
        stack = Stack(Pilot(robot, pupil, guard=guard, planner=planner))
        stack.follow(lambda seen: (course.guide(pose), pose))
        base = Base(robot, start, np.zeros(3))
        reached = 0.0  # m along the way round
        deadline = _PATIENCE
        last = None  # the pose of the last example
        for count in range(_STRAY_DRIVE if way_round is None else _LONGEST_DRIVE):
            pose = base.true_pose
            progress = 0.0 if way_round is None else progress_along(way_round, pose.position)
            if progress > reached + _STRIDE:
                reached, deadline = progress, count + _PATIENCE
            if scenario.plan.touches(pose) or count > deadline:
                if way_round is None or last is None:  # The planner may refuse this sensor.
                    return
                reached, deadline = max(reached, progress) + _STRIDE, count + _PATIENCE
                base = Base(robot, pose_along(way_round, reached), np.zeros(3))
                continue

            pupil.shown = None
            step = stack.step(sensor.observe(scenario.world, pose, (count + 1) * PRIOR_PERIOD))
            if stack.prior_output.goal_proximity > 0.3:  # Nothing that it sees shows the goal.
                return
            local_map = stack.pilot.debug.local_map
            if pupil.shown and local_map and _MOVED.is_due(last, pose):
                last = pose
                is_learned = way_round is not None and rng.random() < recipe.prior_share
                yield from self._example(*pupil.shown, local_map, course, sensor, is_learned)
            base.command(step.linear, step.angular)
            for _ in range(round(PRIOR_PERIOD / CONTROL_PERIOD)):
                base.advance(CONTROL_PERIOD)

    def _example(
        self,
        frame: DepthFrame,
        remembered: Array,
        local_map: LocalMap,
        course: Course,
        sensor: RandomSensor,
        is_learned: bool,
    ) -> Iterator[Example]:
        """None where the expert knows no way."""
        sampler, pose = self._sampler, local_map.pose
        learned = sampler.learned if is_learned else None
        priors = learned.at(pose, course.progress) if learned else course.priors(pose)
        body = body_offsets(sampler.robot)
        if self._expert:
            obstacles = self._expert.obstacles_near(pose)
            space = FreeSpace(frame, np.empty((0, 3)), pose.to_body(obstacles))
            targets = [self._expert.path(local_map, obstacles, course.line(pose))] * len(priors)
        elif (expert := sampler.expert.path_from(pose)) is not None:
            space = FreeSpace(sensor.perfect(sampler.scenario.world, pose), None, remembered)
            limits = self._recipe.admissibility.widened(body[0])
            targets = [select_target(prior, expert, space, limits) for prior in priors]
        else:
            return
        yield packed(frame, priors, targets, space, remembered, body)
