"""Where a bag's robot was, where it went next, and where its sensors sat."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.conversions import matrix_from, pose_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.geometry.pose_history import PoseHistory
from pathlift_core.geometry.poses import Pose
from pathlift_core.replay.bag import Bag, stamp_of

_SPACING = 0.1  # m
_LOOKAHEAD = 1.8  # m
_FIRST_TRANSFORMS = 500  # messages of each TF topic that are searched for the sensors


def sensor_to_body(bag: Bag, sensor_frame: str, base_frame: str) -> Array | None:
    """4x4, or None where TF does not join the two."""
    parents = {
        link.child_frame_id.lstrip("/"): (link.header.frame_id.lstrip("/"), link.transform)
        for topic in bag.topics("TFMessage", "tfMessage")
        for message in islice(bag.messages(topic), _FIRST_TRANSFORMS)
        for link in message.transforms
    }

    def to_ancestors(frame: str) -> dict[str, Array]:
        matrix = np.eye(4)
        chain = {frame: matrix}
        while frame in parents and parents[frame][0] not in chain:
            frame, transform = parents[frame]
            chain[frame] = matrix = matrix_from(transform) @ matrix
        return chain

    sensor = to_ancestors(sensor_frame.lstrip("/"))
    base = to_ancestors(base_frame)
    shared = next((frame for frame in sensor if frame in base), None)
    return None if shared is None else np.linalg.inv(base[shared]) @ sensor[shared]


class BagOdometry:
    """Stamps must not go back."""

    def __init__(self, bag: Bag, odom_topic: str, names: FrameNames) -> None:
        self._present, self._future = (_poses(bag, odom_topic, names) for _ in range(2))
        self._history = PoseHistory()
        self._ahead: deque[tuple[float, Pose]] = deque()
        self.is_known = next(_poses(bag, odom_topic, names), None) is not None

    def pose_at(self, stamp: float) -> Pose:
        if not self.is_known:
            return Pose()
        while (self._history.latest() or (-math.inf,))[0] < stamp:
            entry = next(self._present, None)
            if entry is None:
                break
            self._history.add(*entry)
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
            if not ahead or math.dist(entry[1][:2], ahead[-1][1][:2]) >= _SPACING:
                ahead.append(entry)


def _poses(bag: Bag, odom_topic: str, names: FrameNames) -> Iterator[tuple[float, Pose]]:
    if odom_topic:
        for odom in bag.messages(odom_topic):
            yield stamp_of(odom), pose_from(odom.pose.pose.position, odom.pose.pose.orientation)
        return
    for topic in bag.topics("TFMessage", "tfMessage"):
        for link in (link for message in bag.messages(topic) for link in message.transforms):
            is_body = link.child_frame_id.lstrip("/") in (names.base_frame, "base_link")
            if is_body and link.header.frame_id.lstrip("/") == names.odom_frame:
                yield stamp_of(link), pose_from(link.transform.translation, link.transform.rotation)
