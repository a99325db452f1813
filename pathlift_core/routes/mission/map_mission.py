"""Drives to one goal on a metric map: finds the robot, follows the way, and confirms arrival."""

import math
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.routes.localisation.pose_filter import Hypothesis, PoseFilter
from pathlift_core.routes.localisation.scan_odometry import OdometryStep
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.goal_lookup import Target
from pathlift_core.routes.mission.replanner import Replanner
from pathlift_core.routes.mission.route_line import RouteLine
from pathlift_core.routes.mission.verification import ShapeFitVerifier
from pathlift_core.types import PriorOutput, Status

_LOOK_TIME = 20.0  # s allowed for one turn on the spot
_FULL_TURN = math.tau - 0.3  # rad; the view's width covers the rest
_JITTER = 0.004  # m by which the estimate of a robot at rest may move in a step
_LOOK_SPACING = 3.0  # m between looks round
_NEW_SPOT = 0.5  # m from the last one, at which a lost robot looks round again
_LONGEST_TRIAL = 1.5  # m that it drives to test a weak fit
# Deviations of the position, m:
_SLOWING = (0.15, 0.4)
_NEEDS_A_LOOK = 0.35
_SURE_AT_GOAL = 0.2
_SLOWEST = 0.5  # share of the top speed, when unsure
_APPROACH = 1.5  # m
# Distances from the goal, m:
_AT_GOAL = 0.07
_BESIDE_GOAL = 0.2
_NEAR_ENOUGH = 0.35  # where the guard lets it no nearer
_GOAL_HEADING = 0.08  # rad
_CONFIRMATION_TIME = 0.4  # s
_APPROACH_PATIENCE = 4.0  # s
_TURN_PATIENCE = 12.0  # s


class _Phase(Enum):
    FOLLOWING = "following"
    FACING = "facing as the goal was taught"
    ARRIVED = "arrived"


class _FullTurn:
    """One full turn on the spot."""

    def __init__(self) -> None:
        self._turned = 0.0  # rad
        self._time = 0.0  # s

    def go_on(self, motion: OdometryStep, period: float) -> PriorOutput | None:
        self._turned += motion.step.mean.yaw
        self._time += period
        if self._turned > _FULL_TURN or self._time > _LOOK_TIME:
            return None
        return PriorOutput(unit_vector(1.0)[None, None], reason=Status.SEARCHING, turn_only=True)


class MapMission:
    def __init__(self, route: RouteMap, poses: PoseFilter, target: Target) -> None:
        self._route = route
        self._poses = poses
        self._goal = target
        self._verifier = ShapeFitVerifier(route.graph, target.keyframe)
        self._target = target  # the goal, or a keyframe to visit first
        self._replanner = Replanner(route.graph, target.keyframe)
        self._phase = _Phase.FOLLOWING
        self.followed: Hypothesis | None = None
        self._look: _FullTurn | None = None
        self._since_look = math.inf  # m driven
        self._on_trial = 0.0  # m driven without a convincing fit
        self._longest = 0.0  # m, the most that has been left
        self._near_goal = 0.0  # s within reach of it
        self._facing = 0.0  # s in that phase
        self._confirmed = 0.0  # s
        self._arrival = PriorOutput()

    def guide(self, motion: OdometryStep, period: float) -> PriorOutput:
        """After the filter's update, which came `period` seconds after the last."""
        if self._phase == _Phase.ARRIVED:
            return self._arrival
        driven = 0.0 if self._look else max(motion.step.mean.x, 0.0)
        driven *= driven > _JITTER
        self._since_look += driven
        self._on_trial += driven
        if motion.is_broken:
            self._since_look = math.inf
            self._on_trial = 0.0
        hypothesis = self._choose()
        if hypothesis is None:
            return self._search(motion, period)
        needs_look = self._is_unsure(hypothesis) or hypothesis.is_on_trial
        if needs_look and self._look and (prior_output := self._look.go_on(motion, period)):
            return prior_output
        if not hypothesis.is_on_trial:
            self._on_trial = 0.0
        elif self._on_trial > _LONGEST_TRIAL:
            self._poses.reject(hypothesis)
            return self._search(motion, period)
        self._look = None
        self._choose_target(hypothesis)
        line = self._line(hypothesis)
        if line is None:
            return PriorOutput(reason=Status.NO_WAY)
        self._longest = max(self._longest, line.distance_left)
        if self._is_at_goal(line, period):
            return self._arrive(hypothesis, line, period)
        self._phase = _Phase.FOLLOWING
        if self._is_unsure(hypothesis) and self._since_look > _LOOK_SPACING and not self._near_goal:
            return self._begin_look()
        surroundings = self._poses.odometry.surroundings()
        if self._replanner.must_wait(hypothesis.place.keyframe, line, surroundings, period):
            if hypothesis.is_recognised or len(self._poses.hypotheses) == 1:
                return self._report(line, reason=Status.BLOCKED)
            self._poses.reject(hypothesis)  # That may be a wall of a like place.
            return PriorOutput(reason=Status.SEARCHING)
        return self._follow(hypothesis, line)

    def way_from(self, keyframe: int) -> list[int]:
        """The keyframes that it plans to pass."""
        ways = self._replanner.ways
        way = [keyframe] if keyframe in ways else []
        while way and (edge := ways[way[-1]][1]):
            way.append(edge.other(way[-1]))
        return way

    def _choose(self) -> Hypothesis | None:
        """Among like places, it follows the one with the longest way left: that tests the rest."""
        contenders = self._poses.contenders()
        if self.followed not in contenders or (len(contenders) > 1 and self._near_goal):
            ways = self._verifier.ways
            before = self.followed
            self.followed = max(
                contenders, key=lambda one: ways.get(one.place.keyframe, (-1,))[0], default=None
            )
            if self.followed is not before:
                self._phase = _Phase.FOLLOWING
                self._replanner.restart()
        return self.followed

    def _choose_target(self, hypothesis: Hypothesis) -> None:
        turning_point = self._verifier.turning_point(hypothesis)
        target = self._goal if turning_point is None else Target(turning_point)
        if target != self._target:
            self._target = target
            self._replanner = Replanner(self._route.graph, target.keyframe)
            self._longest = 0.0

    def _line(self, hypothesis: Hypothesis) -> RouteLine | None:
        place = hypothesis.place
        target = self._target
        link = self._route.graph.around(place.keyframe, 1.0).get(target.keyframe)
        if link is not None:  # Straight there, even a little against a one-way edge.
            goal = link.mean.compose(target.offset).relative_to(place.pose.mean)
            return RouteLine(np.array([goal.position] * 2), [], 0.0, goal)
        ways = self._replanner.ways
        return RouteLine.plan(place, ways, target.offset) if place.keyframe in ways else None

    def _search(self, motion: OdometryStep, period: float) -> PriorOutput:
        self._phase = _Phase.FOLLOWING
        if self._since_look > _NEW_SPOT:
            self._begin_look()
        if self._look and (prior_output := self._look.go_on(motion, period)):
            return prior_output
        self._look = None
        return PriorOutput(reason=Status.SEARCHING if self._poses.is_searching else Status.LOST)

    def _begin_look(self) -> PriorOutput:
        self._look = _FullTurn()
        self._since_look = 0.0
        return PriorOutput(reason=Status.SEARCHING)

    def _is_unsure(self, hypothesis: Hypothesis) -> bool:
        deviation = hypothesis.place.pose.deviation
        if self._phase == _Phase.FACING:
            return deviation > _SURE_AT_GOAL or not hypothesis.is_supported
        return deviation > _NEEDS_A_LOOK or hypothesis.unsupported > _LOOK_SPACING

    def _follow(self, hypothesis: Hypothesis, line: RouteLine) -> PriorOutput:
        left = line.distance_left
        pace = np.interp(hypothesis.place.pose.deviation, _SLOWING, (1, _SLOWEST))
        return self._report(
            line,
            samples=line.waypoints()[None],
            goal_proximity=max(0.0, 1 - left / _APPROACH),
            pace=float(pace),
            reason="" if self._target == self._goal else Status.VERIFYING,
        )

    def _is_at_goal(self, line: RouteLine, period: float) -> bool:
        goal = line.goal
        if goal is None or line.distance_left > _NEAR_ENOUGH or self._target != self._goal:
            self._near_goal = 0.0
            return False
        self._near_goal += period
        is_patient = self._near_goal < _APPROACH_PATIENCE
        if self._phase == _Phase.FACING:
            return goal.distance < _BESIDE_GOAL + _AT_GOAL or not is_patient
        is_passing = goal.distance < _BESIDE_GOAL and goal.x < _AT_GOAL
        return is_passing or not is_patient

    def _arrive(self, hypothesis: Hypothesis, line: RouteLine, period: float) -> PriorOutput:
        """Face as the goal was taught, where the map knows the view best, and see that it fits."""
        goal = line.goal or Pose()
        if self._phase != _Phase.FACING:
            self._phase = _Phase.FACING
            self._facing = 0.0
            self._confirmed = 0.0
        self._facing += period
        if abs(goal.yaw) > _GOAL_HEADING and self._facing < _TURN_PATIENCE:
            return self._report(line, samples=unit_vector(goal.yaw)[None, None], turn_only=True)
        if hypothesis.is_in_doubt:
            self._poses.reject(hypothesis)
            return PriorOutput(reason=Status.SEARCHING)
        is_ambiguous = len(self._poses.contenders()) > 1 or hypothesis.is_on_trial
        if is_ambiguous or self._is_unsure(hypothesis):
            self._confirmed -= period
            if self._confirmed < -1 and self._since_look > _NEW_SPOT:
                self._facing = 0.0
                self._confirmed = 0.0
                return self._begin_look()
            return self._report(line, reason=Status.UNCONFIRMED)
        self._confirmed = max(self._confirmed, 0) + period
        if self._confirmed < _CONFIRMATION_TIME:
            return self._report(line, reason=Status.CONFIRMING)
        self._phase = _Phase.ARRIVED
        self._arrival = PriorOutput(
            goal_proximity=1.0, arrived=True, progress=1.0, distance_left=goal.distance
        )
        return self._arrival

    def _report(self, line: RouteLine, **fields: Any) -> PriorOutput:
        left = line.distance_left
        progress = 1 - left / max(self._longest, 1e-9)
        return replace(PriorOutput(progress=progress, distance_left=left), **fields)
