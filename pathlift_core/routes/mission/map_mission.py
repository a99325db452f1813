"""Drives to one goal on a metric map: finds the robot, follows the way, and confirms arrival."""

import math
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np

from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.routes.localisation.belief import Hypothesis
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.mission.goal_lookup import Target
from pathlift_core.routes.mission.replanner import Replanner
from pathlift_core.routes.mission.route_line import RouteLine
from pathlift_core.types import PriorOutput, Status

_FULL_TURN = math.tau - 0.3  # rad; the view's width covers the rest
_LOOK_SPACING = (0.5, 3.0)  # m between looks round: when it cannot go on, and when it can
_LIKELY = 0.9  # that it is on the map, for it to drive
_VAGUE = (0.15, 0.35)  # m of deviation: above which it may not arrive, and at which it looks round
_APPROACH = 1.5  # m
_AT_GOAL = (0.07, 0.2, 0.35)  # m from it: ahead; beside; and where the guard lets it no nearer
_GOAL_HEADING = 0.08  # rad


class State(Enum):
    FOLLOWING = auto()
    LOOKING = auto()  # one full turn on the spot
    DOCKING = auto()  # the last few centimetres
    FACING = auto()  # as the goal was taught
    CONFIRMING = auto()
    ARRIVED = auto()


# How long each state may last, s.
_PATIENCE = {State.LOOKING: 20.0, State.DOCKING: 4.0, State.FACING: 12.0, State.CONFIRMING: 0.4}


class MapMission:
    """It arrives only where the belief is sure.

    Where like places remain at the goal, it drives on as the next of them would have it. That leads
    to where they differ, or else to a goal that it cannot confirm either.
    """

    def __init__(self, localiser: Localiser, target: Target) -> None:
        self._localiser = localiser
        self._belief = localiser.belief
        self._target = target
        self._replanner = Replanner(localiser.route.graph, target.keyframe)
        self.followed: Hypothesis | None = None
        self._tried: list[Hypothesis] = []  # followed to their ends, and still in doubt
        self._enter(State.FOLLOWING)
        self._since_look = math.inf  # m driven
        self._longest = 0.0  # m, the most that has been left
        self._arrival = PriorOutput()

    def guide(self, period: float) -> PriorOutput:
        """After the localiser's update, which came `period` seconds after the last."""
        if self.state is State.ARRIVED:
            return self._arrival
        self._keep_count(period)
        if self.state is State.LOOKING:
            if self._turned < _FULL_TURN and not (self._is_overdue or self._may_arrive):
                return PriorOutput(
                    unit_vector(1.0)[None, None], reason=Status.SEARCHING, turn_only=True
                )
            self._enter(State.FOLLOWING)
        hypothesis = self._choose()
        if hypothesis is None:
            is_searching = self._localiser.is_searching
            return self._look(0) or PriorOutput(
                reason=Status.SEARCHING if is_searching else Status.LOST
            )
        line = self._replanner.line(hypothesis.place, self._target.offset)
        if line is None:
            return self._give_up(hypothesis, PriorOutput(reason=Status.NO_WAY))
        self._longest = max(self._longest, line.distance_left)
        if line.goal is not None and line.distance_left < _AT_GOAL[2]:
            return self._finish(hypothesis, line, line.goal)
        self._enter(State.FOLLOWING)
        if hypothesis.place.pose.deviation > _VAGUE[1] and (look := self._look(1)):
            return look
        if self._replanner.must_wait(hypothesis.place, line, self._localiser.surroundings, period):
            return self._give_up(hypothesis, self._report(line, reason=Status.BLOCKED))
        return self._follow(hypothesis, line)

    def way_from(self, keyframe: int) -> list[int]:
        """The keyframes that it plans to pass."""
        return self._replanner.way_from(keyframe)

    def _enter(self, state: State) -> None:
        self.state = state
        self._time = 0.0  # s in this state
        self._turned = 0.0  # rad

    def _keep_count(self, period: float) -> None:
        motion = self._localiser.motion
        self._time += period
        self._turned += motion.step.mean.yaw
        if self.state is not State.LOOKING:
            self._since_look = max(self._since_look + motion.step.mean.x, 0.0)
        if motion.is_broken:
            self._since_look = math.inf

    @property
    def _is_overdue(self) -> bool:
        return self._time >= _PATIENCE[self.state]

    @property
    def _may_arrive(self) -> bool:
        sure = self._belief.sure()
        is_placed = sure and sure.place.pose.deviation < _VAGUE[0]
        return bool(is_placed) and not self._localiser.needs_look

    def _choose(self) -> Hypothesis | None:
        """It keeps to one hypothesis while that has a fair chance, so that it does not dither."""
        belief = self._belief
        if belief.elsewhere > 1 - _LIKELY:
            return None
        if sure := belief.sure():
            self._tried = []
            options = [sure]
        else:
            options = [one for one in belief.contenders() if one not in self._tried]
            options = options or belief.hypotheses[:1]
        followed = self.followed
        if followed is None or followed not in options or followed.weight < options[0].weight / 5:
            self.followed = options[0]
            self._replanner.restart()
            self._longest = 0.0
        return self.followed

    def _look(self, can_go_on: int) -> PriorOutput | None:
        """Begin a look round, unless the last one was here."""
        if self._since_look < _LOOK_SPACING[can_go_on] or self._localiser.is_searching:
            return None
        self._enter(State.LOOKING)
        self._since_look = 0.0
        return PriorOutput(reason=Status.SEARCHING)

    def _give_up(self, hypothesis: Hypothesis, otherwise: PriorOutput) -> PriorOutput:
        """This hypothesis leads no farther. If it has rivals, one of them is next."""
        if self._belief.sure() or hypothesis in self._tried:
            return otherwise
        self._tried.append(hypothesis)
        return PriorOutput(reason=Status.SEARCHING)

    def _follow(self, hypothesis: Hypothesis, line: RouteLine) -> PriorOutput:
        return self._report(
            line,
            samples=line.waypoints()[None],
            goal_proximity=max(0.0, 1 - line.distance_left / _APPROACH),
            pace=float(np.interp(hypothesis.place.pose.deviation, _VAGUE, (1, 0.5))),
            reason=Status.VERIFYING if self._tried else "",
        )

    def _finish(self, hypothesis: Hypothesis, line: RouteLine, goal: Pose) -> PriorOutput:
        """Face as the goal was taught, where the map knows the view best, and see that it fits."""
        ahead, beside, _ = _AT_GOAL
        if self.state is State.FOLLOWING:
            self._enter(State.DOCKING)
        if self.state is State.DOCKING:
            if not (self._is_overdue or (goal.distance < beside and goal.x < ahead)):
                return self._follow(hypothesis, line)
            self._enter(State.FACING)
        if self.state is State.FACING:
            if abs(goal.yaw) > _GOAL_HEADING and not self._is_overdue:
                return self._report(line, samples=unit_vector(goal.yaw)[None, None], turn_only=True)
            self._enter(State.CONFIRMING)
            self._localiser.look_again()
        if not self._is_overdue or self._localiser.is_searching:
            return self._report(line, reason=Status.CONFIRMING)
        if not self._may_arrive:
            unconfirmed = self._report(line, reason=Status.UNCONFIRMED)
            return self._look(0) or self._give_up(hypothesis, unconfirmed)
        self._enter(State.ARRIVED)
        self._arrival = PriorOutput(
            goal_proximity=1.0, arrived=True, progress=1.0, distance_left=goal.distance
        )
        return self._arrival

    def _report(self, line: RouteLine, **fields: Any) -> PriorOutput:
        left = line.distance_left
        progress = 1 - left / max(self._longest, 1e-9)
        return replace(PriorOutput(progress=progress, distance_left=left), **fields)
