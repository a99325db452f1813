"""Where a bag's robot was, and where it went next."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.control.plausibility import JumpCheck
from pathlift_core.geometry.conversions import TransformTree, attitude_from, body_pose_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.geometry.pose_history import PoseHistory
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.replay.bag import Bag, stamp_of

_SPACING = 0.1  # m
_LOOKAHEAD = 1.8  # m
_TOP_SPEEDS = (3.0, 6.0)  # m/s and rad/s, the most that a Robot may have


class _Reading(NamedTuple):
    stamp: float  # s
    pose: Pose
    attitude: tuple[float, float] | None


class BagOdometry:
    """Stamps must not go back."""

    def __init__(self, bag: Bag, odom_topic: str, names: FrameNames, tree: TransformTree) -> None:
        self._poses = partial(_poses, bag, odom_topic, names, tree)
        self._present = self._poses()
        self._future = self._steadied()
        self._origins = [(-math.inf, Pose())]  # odom's, in its first frame, from each jump on
        self._history = PoseHistory()
        self._ahead: deque[tuple[float, Pose]] = deque()
        self.attitude: tuple[float, float] | None = None  # just after the last stamp asked for
        self.is_known = next(self._poses(), None) is not None

    def pose_at(self, stamp: float) -> Pose:
        if not self.is_known:
            return Pose()
        while (self._history.latest() or (-math.inf,))[0] < stamp:
            entry = next(self._present, None)
            if entry is None:
                break
            self._history.add(entry.stamp, entry.pose)
            self.attitude = entry.attitude
        pose = self._history.at(stamp)
        if pose is None:
            raise ValueError("odometry does not cover this frame's stamp")
        return pose

    def last_until(self, stamp: float) -> tuple[float, Pose]:
        """That stamp and the pose then; or the last reading, if odometry has ended before it."""
        with suppress(ValueError):
            return stamp, self.pose_at(stamp)
        return self._history.latest() or (-math.inf, Pose())

    @cached_property
    def robot(self) -> Robot:
        """One that is as quick as the recorded robot ever was, for more than a jump's moment."""
        rows = np.array([(one.stamp, *one.pose) for one in self._poses() if one.pose.is_finite])
        steps = np.diff(rows.reshape(-1, 4), axis=0)
        steps = steps[steps[:, 0] > 0]
        moves = np.array([lengths(steps[:, 1:3]), np.abs(np.angle(np.exp(1j * steps[:, 3])))])
        speeds = median_filter(moves / steps[:, 0], (1, 5), mode="mirror").max(axis=1, initial=0)
        usual = Robot()
        speed, turn_rate = speeds.clip((usual.max_speed, usual.max_turn_rate), _TOP_SPEEDS)
        return Robot(max_speed=speed, max_turn_rate=turn_rate)

    def way_on(self, stamp: float) -> Array:
        """(N, 2) in odom: what the robot drove next, with hindsight. A jump is no part of it."""
        ahead = self._ahead
        while True:
            while len(ahead) > 1 and ahead[0][0] <= stamp:
                ahead.popleft()
            if len(ahead) >= _LOOKAHEAD / _SPACING or not (entry := next(self._future, None)):
                break
            if not ahead or math.dist(entry[1][:2], ahead[-1][1][:2]) >= _SPACING:
                ahead.append(entry)
        origin = self._origins[bisect_right(self._origins, stamp, key=lambda one: one[0]) - 1][1]
        return origin.to_body(np.reshape([p[:2] for time, p in ahead if time > stamp], (-1, 2)))

    def jumps_after(self, stamp: float) -> bool:
        """Within the last `way_on`."""
        return self._origins[-1][0] > stamp

    def _steadied(self) -> Iterator[tuple[float, Pose]]:
        """Stamps and poses in the frame that odom had at first."""
        jumps = JumpCheck(self.robot)
        steady = Pose()
        for stamp, pose, _ in self._poses():
            if jumps.has_jumped(stamp, pose):
                self._origins.append((stamp, steady.compose(pose.inverse())))
            if pose.is_finite:
                steady = self._origins[-1][1].compose(pose)
                yield stamp, steady


def _poses(bag: Bag, odom_topic: str, names: FrameNames, tree: TransformTree) -> Iterator[_Reading]:
    """The body's, whichever frame on the robot odometry tracks."""
    body_in = cache(partial(tree.body_in, base_frame=names.base_frame))
    if odom_topic:
        for odom in bag.messages(odom_topic):
            pose = odom.pose.pose
            body = body_in(odom.child_frame_id)
            yield _reading(odom, pose.position, pose.orientation, body)
        return
    for topic in bag.topics("TFMessage", "tfMessage"):
        for link in (link for message in bag.messages(topic) for link in message.transforms):
            if link.header.frame_id.lstrip("/") != names.odom_frame:
                continue
            body = body_in(link.child_frame_id)
            if body is not None:
                pose = link.transform
                yield _reading(link, pose.translation, pose.rotation, body)


def _reading(message: Any, position: Any, turn: Any, body: Array | None) -> _Reading:
    pose = body_pose_from(position, turn, body)
    return _Reading(stamp_of(message), pose, attitude_from(turn, body))
