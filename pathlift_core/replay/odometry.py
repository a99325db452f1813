"""Where a bag's robot was, where it went next, and where its sensors sat."""

import math
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.conversions import TransformTree, attitude_from, body_pose_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.geometry.pose_history import PoseHistory
from pathlift_core.geometry.poses import Pose
from pathlift_core.replay.bag import Bag, stamp_of

_SPACING = 0.1  # m
_LOOKAHEAD = 1.8  # m
_FIRST_TRANSFORMS = 500  # messages of each TF topic that are searched for the sensors


class _Reading(NamedTuple):
    stamp: float  # s
    pose: Pose
    attitude: tuple[float, float] | None


def transform_tree(bag: Bag, names: FrameNames) -> TransformTree:
    tree = TransformTree(names.odom_frame)
    for topic in bag.topics("TFMessage", "tfMessage"):
        for message in islice(bag.messages(topic), _FIRST_TRANSFORMS):
            tree.add(message)
    return tree


class BagOdometry:
    """Stamps must not go back."""

    def __init__(self, bag: Bag, odom_topic: str, names: FrameNames, tree: TransformTree) -> None:
        poses = partial(_poses, bag, odom_topic, names, tree)
        self._present = poses()
        self._future = poses()
        self._history = PoseHistory()
        self._ahead: deque[tuple[float, Pose]] = deque()
        self.attitude: tuple[float, float] | None = None  # just after the last stamp asked for
        self.is_known = next(poses(), None) is not None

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

    def way_on(self, stamp: float) -> Array:
        """(N, 2) in odom: what the robot drove next, with hindsight."""
        ahead = self._ahead
        while True:
            while len(ahead) > 1 and ahead[0][0] <= stamp:
                ahead.popleft()
            if len(ahead) >= _LOOKAHEAD / _SPACING or not (entry := next(self._future, None)):
                return np.array([pose[:2] for time, pose in ahead if time > stamp]).reshape(-1, 2)
            if not ahead or math.dist(entry.pose[:2], ahead[-1][1][:2]) >= _SPACING:
                ahead.append((entry.stamp, entry.pose))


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
