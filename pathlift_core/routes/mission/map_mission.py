"""Drives to one goal on a route: finds the robot, follows the way, and confirms arrival."""

import math
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np

from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.priors.prior import ARRIVED
from pathlift_core.routes.localisation.belief import SURE, Hypothesis
from pathlift_core.routes.localisation.localiser import Localiser
from pathlift_core.routes.localisation.pose_tracking import FARTHEST, WIDE_DRIVE
from pathlift_core.routes.map.map_pose import AT_KEYFRAME
from pathlift_core.routes.mission.steering import Lead, Steering
from pathlift_core.types import PriorOutput, Status

_FULL_TURN = math.tau - 0.3  # rad; the view's width covers the rest
_LOOK_SPACING = 0.5  # m between looks round, when it cannot go on
_LONGEST_TRIAL = 1.5  # m
_VAGUE = (0.15, 0.35)  # m of deviation: above which it may not arrive, and at which it looks round
_DOCKED = (0.07, 0.2)  # m from the goal: ahead, and beside
_GOAL_HEADING = 0.08  # rad


class State(Enum):
    FOLLOWING = auto()
    LOOKING = auto()  # one full turn on the spot
    DOCKING = auto()  # the last few centimetres
    FACING = auto()  # as the goal was taught
    CONFIRMING = auto()
    ARRIVED = auto()


# How long each state may last, s. A look lasts as long as the steering says.
_PATIENCE = {State.DOCKING: 4.0, State.FACING: 12.0, State.CONFIRMING: 0.4}


class MapMission:
    """It arrives only where the belief is sure.

    Where like places remain at the goal, it drives on as the next of them would have it. That leads
    to where they differ, or else to a goal that it cannot confirm either.
    """

    def __init__(self, localiser: Localiser, steering: Steering, goal: int) -> None:
        """`goal` is the keyframe at or near it."""
        self._localiser = localiser
        self._goal = goal
        self._belief = localiser.belief
        self.steering = steering
        self.followed: Hypothesis | None = None
        self.is_lost = False  # It has no hypothesis to drive by.
        self._tried: list[Hypothesis] = []  # followed to their ends, and still in doubt
        self._enter(State.FOLLOWING)
        self._since_look = math.inf  # m driven
        self._looks_from_goal = False
        self._is_on_trial = False  # It drives by a weak fit.
        self._unproven = 0.0  # m driven since a place last held good
        self._from_start: Pose | None = Pose()  # None once it may have been carried
        self._arrival = PriorOutput()

    def restart(self) -> None:
        """Something else has driven the robot meanwhile."""
        self._enter(State.FOLLOWING)
        self.followed = None

    def guide(self, period: float) -> PriorOutput:
        """After the localiser's update, which came `period` seconds after the last."""
        if self.state is State.ARRIVED:
            return self._arrival
        self._keep_count(period)
        self._doubt_a_start_at_the_goal()
        if self.state is State.LOOKING:
            if self._turned < _FULL_TURN and not (self._is_overdue or self._has_seen_enough):
                # A long body must not leave the goal for room to turn, as it may never get back.
                return replace(self.steering.look(), goal_proximity=float(self._looks_from_goal))
            self._enter(State.FOLLOWING)
        hypothesis = self._choose()
        self.is_lost = hypothesis is None
        if hypothesis is None:
            is_searching = self._localiser.is_searching
            return self._look() or PriorOutput(
                reason=Status.SEARCHING if is_searching else Status.LOST
            )
        lead = self.steering.lead(hypothesis.place)
        if lead is None:
            return self._give_up(hypothesis, PriorOutput(reason=Status.NO_WAY))
        if lead.goal is not None:
            return self._finish(hypothesis, lead, lead.goal)
        self._enter(State.FOLLOWING)
        if self._strands_a_rival(hypothesis):
            return self._give_up(hypothesis, _report(lead, reason=Status.LOST))
        if not self._localiser.is_metric:
            self._since_look = math.inf  # Images tell no metres, so any step counts.
        may_be_off = self._localiser.is_metric and not self._belief.is_on_map
        is_vague = hypothesis.place.pose.deviation > _VAGUE[1]
        if (may_be_off or is_vague) and (look := self._look(WIDE_DRIVE)):
            return look
        # A blocked way is what a wrong hypothesis meets, so an unlikely one gets less patience.
        # Turning round to try it must not use that up.
        patience = max(self._belief.share_at(hypothesis.place), 1 / 3)
        is_blocked = lead.is_blocked(period if self._is_turning(period) else period / patience)
        onward = self._follow(hypothesis, lead)  # The planner waits where the way is blocked.
        if is_blocked and lead.must_rest():
            onward = _report(lead, reason=Status.BLOCKED)
        return self._give_up(hypothesis, onward) if is_blocked else onward

    def _enter(self, state: State) -> None:
        self.state = state
        self._time = 0.0  # s in this state
        self._turned = 0.0  # rad
        self._turned_at = 0.0  # s into this state, when it last turned

    def _keep_count(self, period: float) -> None:
        motion = self._localiser.motion
        if not (self.state is State.LOOKING and motion.view.is_blank):
            self._time += period
        self._from_start = self._from_start and self._from_start.compose(motion.step.mean)
        self._turned += motion.step.mean.yaw
        if self._is_turning(period):
            self._turned_at = self._time
        if self.state is not State.LOOKING:
            self._since_look = max(self._since_look + motion.step.mean.x, 0.0)
            self._unproven += max(motion.step.mean.x, 0.0)
        if motion.is_broken:
            self._since_look = math.inf
            self._unproven = 0.0
            self._from_start = None

    def _is_turning(self, period: float) -> bool:
        return abs(self._localiser.motion.step.mean.yaw) > _GOAL_HEADING * period

    def _doubt_a_start_at_the_goal(self) -> None:
        """A robot is seldom sent to where it stands, so such a rival lasts only on the route."""
        belief = self._belief
        if self._from_start is None or not self._localiser.is_metric or belief.sure():
            return
        poses = self._localiser.route.poses
        for one in [one for one in belief.hypotheses if not one.place.is_on_route]:
            here = Pose(*poses[one.place.keyframe].tolist()).compose(one.place.pose.mean)
            start = here.compose(self._from_start.inverse())
            if math.dist(start.position, poses[self._goal, :2]) < AT_KEYFRAME:
                belief.refute(one)

    def _strands_a_rival(self, hypothesis: Hypothesis) -> bool:
        """Whether a place that it has tried is about to leave the map, and still may be right.

        The belief would drop that one, and so grow sure of another by no evidence.
        """
        return any(
            one.place.pose.mean.distance > FARTHEST - AT_KEYFRAME
            for one in self._belief.hypotheses
            if one in self._tried and one is not hypothesis and one.weight > 1 - SURE
        )

    @property
    def _is_overdue(self) -> bool:
        return self._time >= _PATIENCE.get(self.state, self.steering.look_time)

    @property
    def _is_placed(self) -> bool:
        sure = self._belief.sure()
        return bool(sure and sure.place.pose.deviation < _VAGUE[0])

    @property
    def _may_arrive(self) -> bool:
        return self._is_placed and not self._localiser.needs_look

    @property
    def _has_seen_enough(self) -> bool:
        """With no odometry, it must stop turning while the route is in view."""
        if not self._localiser.is_metric:
            return bool(self._options())
        has_no_room = self._time - self._turned_at > _PATIENCE[State.DOCKING]
        return self._may_arrive or has_no_room if self._looks_from_goal else self._is_placed

    def _options(self) -> list[Hypothesis]:
        belief = self._belief
        if sure := belief.sure():
            options = [sure]
        else:
            options = [one for one in belief.contenders() if one not in self._tried]
            options = options or belief.hypotheses[:1]
        if likely := [one for one in options if self.steering.can_follow(one.place)]:
            self._is_on_trial = False
            if belief.sure() or self._unproven > WIDE_DRIVE:
                self._unproven = 0.0
            return likely
        # A look round has left a weak fit at best. A short drive shows more of the place.
        has_looked = self._is_on_trial or self._since_look < _LOOK_SPACING
        may_try = self._localiser.is_metric and has_looked and self._unproven < _LONGEST_TRIAL
        weak = [one for one in options[:1] if may_try and one.weight > 1 - SURE]
        self._is_on_trial = bool(weak)
        return weak

    def _choose(self) -> Hypothesis | None:
        """It keeps to one hypothesis while that has a fair chance, so that it does not dither."""
        options = self._options()
        if not options:
            return None
        followed = self.followed
        if followed is None or followed not in options or followed.weight < options[0].weight / 5:
            self.followed = options[0]
            self.steering.restart()
        return self.followed

    def _look(self, spacing: float = _LOOK_SPACING) -> PriorOutput | None:
        """Begin a look round, unless the last one was within that many metres."""
        if self._since_look < spacing or self._localiser.is_searching:
            return None
        self._looks_from_goal = self.state is State.CONFIRMING
        self._enter(State.LOOKING)
        self._since_look = 0.0
        if not self._localiser.is_metric:
            return self.steering.look()
        return PriorOutput(reason=Status.SEARCHING)

    def _give_up(self, hypothesis: Hypothesis, otherwise: PriorOutput) -> PriorOutput:
        """This hypothesis leads no farther. If it has rivals, one of them is next."""
        if self._belief.sure() or hypothesis in self._tried:
            return otherwise
        self._tried.append(hypothesis)
        return PriorOutput(reason=Status.SEARCHING)

    def _follow(self, hypothesis: Hypothesis, lead: Lead) -> PriorOutput:
        pace = lead.output.pace * np.interp(hypothesis.place.pose.deviation, _VAGUE, (1, 0.5))
        reason = Status.VERIFYING if self._tried and not self._belief.sure() else ""
        return replace(lead.output, pace=float(pace), reason=reason)

    def _finish(self, hypothesis: Hypothesis, lead: Lead, goal: Pose) -> PriorOutput:
        """Face as the goal was taught, where the map knows the view best, and see that it fits."""
        ahead, beside = _DOCKED
        if self.state is State.FOLLOWING:
            self._enter(State.DOCKING)
        if self.state is State.DOCKING:
            if not (self._is_overdue or (goal.distance < beside and goal.x < ahead)):
                return self._follow(hypothesis, lead)
            self._enter(State.FACING)
        if self.state is State.FACING:
            if abs(goal.yaw) > _GOAL_HEADING and not self._is_overdue:
                facing = unit_vector(goal.yaw)[None, None]
                return _report(lead, samples=facing, turn_only=True, goal_proximity=1.0)
            self._enter(State.CONFIRMING)
            self._localiser.look_again()
        if not self._is_overdue or self._localiser.is_searching:
            return _report(lead, reason=Status.CONFIRMING)
        if not self._may_arrive:
            unconfirmed = _report(lead, reason=Status.UNCONFIRMED)
            return self._look() or self._give_up(hypothesis, unconfirmed)
        self._enter(State.ARRIVED)
        left = goal.distance if self._localiser.is_metric else math.nan
        self._arrival = replace(ARRIVED, distance_left=left)
        return self._arrival


def _report(lead: Lead, **fields: Any) -> PriorOutput:
    output = lead.output
    return PriorOutput(progress=output.progress, distance_left=output.distance_left, **fields)
