"""A policy on a route: the localiser picks subgoals and declares arrival, and the policy steers."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.poses import Pose, bearing_of, unit_vector, wrap_angle
from pathlift_core.priors.checked_policy import CheckedPolicy
from pathlift_core.priors.interface import Subgoal
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.mission.route_line import LOOKAHEAD
from pathlift_core.types import Observation, PriorOutput, Status

_NEAREST = 0.3  # m ahead of the robot, for a subgoal
_FARTHEST = 1.3  # m from it
_DOCKING = 0.6  # m from the goal, within which the map steers
_USED_UP = 0.5  # m from the end of the last answer, which is laid on the floor
_PARTED = 0.7  # rad between it and the route
_ASIDE = 1.2  # rad; a subgoal that lies farther round cannot be in view


class PolicySteering:
    """A detour can turn the robot so far that no taught image shares its view.

    The policy's last answer then holds. Once that is used up, or the route bends away from it, the
    robot turns on the spot toward the next image.
    """

    def __init__(self, prior: MapPrior, policy: CheckedPolicy) -> None:
        self._prior = prior
        self._policy = policy
        self._held: Array | None = None  # the end of the last answer, in odom

    def guide(self, recent: list[Observation]) -> PriorOutput:
        output = self._prior.guide(recent)
        is_following = output.reason_to_stop is None and output.reason is not Status.SEARCHING
        is_the_maps = output.turn_only or output.approach or output.distance_left < _DOCKING
        if not is_following or is_the_maps:
            self._held = None
            return output
        if not self._prior.route.has_poses:
            return self._steered(output, self._prior.next_keyframe(), None, recent)
        way = self._prior.way_ahead()
        nearest = int(np.argmin([pose.distance for _, pose in way]))
        ahead = [(number, pose) for number, pose in way[nearest:] if self._has_image(number)]
        if len(ahead) < 2:
            return output
        if self._policy.policy.needs_goal_pose:
            return self._to_pose(output, ahead, recent)
        if _is_taught_backward([pose for _, pose in ahead]):
            return output  # No image shows this way.
        return self._to_image(output, ahead, recent)

    def _to_pose(
        self, output: PriorOutput, ahead: list[tuple[int, Pose]], recent: list[Observation]
    ) -> PriorOutput:
        """It faces along the way, whichever way that was taught."""
        index = max(1, len(_within_reach(ahead)) - 1)
        keyframe, pose = ahead[index]
        facing = bearing_of(pose.position - ahead[0][1].position)
        return self._steered(output, keyframe, pose._replace(yaw=facing), recent)

    def _to_image(
        self, output: PriorOutput, ahead: list[tuple[int, Pose]], recent: list[Observation]
    ) -> PriorOutput:
        here = recent[-1].odometry or Pose()
        most_turn = _half_view(recent[-1].calibration()[0])
        options = [(n, pose) for n, pose in _within_reach(ahead) if pose.x > _NEAREST]
        options = options or [next((one for one in ahead if one[1].distance > 1), ahead[-1])]
        in_view = [
            (number, pose)
            for number, pose in options
            if abs(pose.yaw) < most_turn and abs(bearing_of(pose.position)) < _ASIDE
        ]
        if in_view:
            output = self._steered(output, *in_view[-1], recent)
            if output.reason_to_stop is None:
                direction = unit_vector(bearing_of(output.samples[:, -1].mean(axis=0)))
                self._held = here.to_world(LOOKAHEAD * direction)
            return output
        pose = options[0][1]
        facing = unit_vector(pose.yaw) + unit_vector(bearing_of(pose.position))
        held = None if self._held is None else here.to_body(self._held)
        if held is not None and _still_leads(held, bearing_of(facing)):
            return replace(output, samples=held[None, None])
        self._held = None
        if abs(bearing_of(facing)) > most_turn / 2:
            return replace(output, samples=facing[None, None], turn_only=True)
        return self._steered(output, *options[0], recent)

    def _steered(
        self, output: PriorOutput, keyframe: int, pose: Pose | None, recent: list[Observation]
    ) -> PriorOutput:
        image = self._prior.route.keyframes[keyframe].image()
        answer = self._policy.toward(Subgoal(image, pose), recent)
        return replace(output, samples=answer.samples, reason=answer.reason or output.reason)

    def _has_image(self, keyframe: int) -> bool:
        return bool(self._prior.route.keyframes[keyframe].jpeg)


def _within_reach(ahead: list[tuple[int, Pose]]) -> list[tuple[int, Pose]]:
    """Up to the first that is too far, as the way may come back."""
    is_far = [pose.distance > _FARTHEST for _, pose in ahead]
    return ahead[: is_far.index(True)] if any(is_far) else ahead


def _still_leads(held: Array, way: float) -> bool:
    """Whether the robot has turned off its last answer, and the route, at this bearing, has not."""
    has_parted = abs(wrap_angle(bearing_of(held) - way)) > _PARTED
    return math.hypot(*held) > _USED_UP and not has_parted


def _is_taught_backward(poses: list[Pose]) -> bool:
    return sum(after.relative_to(before).x for before, after in pairwise(poses[:5])) < 0


def _half_view(camera: Camera) -> float:
    """In radians. Two views that differ by more share less than half."""
    edge = camera.unproject(np.array([0.05 * camera.width, camera.height / 2]))
    return min(1.0, 1.1 * math.acos(np.nan_to_num(edge[2])))
