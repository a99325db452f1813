"""Where a bag's sensors sit on the robot at each moment: a head may pan, or a mast rise."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pathlift_core.common.arrays import Array
from pathlift_core.depth.sensor_order import PAIRING_GAP
from pathlift_core.geometry.conversions import TransformTree, matrix_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.geometry.mount import rigid
from pathlift_core.replay.bag import Bag, Cursor, stamp_of

ToBody = Callable[[float], Array]  # from a stamp to a sensor's 4x4 pose on the body
START = -math.inf  # a stamp that asks where a sensor sat at first
_FIRST_TRANSFORMS = 500  # messages of each TF topic that are searched for the sensors


class BagMounts:
    def __init__(self, bag: Bag, names: FrameNames) -> None:
        self._bag = bag
        self.tree = TransformTree(names.odom_frame)
        self._topics: dict[str, str] = {}  # of each frame that may move
        for topic in bag.topics("TFMessage", "tfMessage"):
            for message in islice(bag.messages(topic), _FIRST_TRANSFORMS):
                self.tree.add(message)
                if not topic.endswith("static"):
                    self._topics |= {_child(link): topic for link in message.transforms}

    def follow(self, frame: str, base_frame: str) -> ToBody | None:
        """None if TF does not join the two. The stamps that it is asked for must not go back."""
        if self.tree.between(frame, base_frame) is None:
            return None
        moving = sorted(self.tree.links_between(frame, base_frame) & self._topics.keys())
        joints = {child: _Joint(self._links_to(child)) for child in moving}

        def to_body(stamp: float) -> Array:
            moved = {child: joint.at(stamp) for child, joint in joints.items()}
            matrix = self.tree.between(frame, base_frame, moved)
            assert matrix is not None
            return matrix

        return to_body

    def _links_to(self, child: str) -> Iterator[Any]:
        for message in self._bag.messages(self._topics[child]):
            yield from (link for link in message.transforms if _child(link) == child)


class _Joint:
    """One that never moves may be published seldom, or only once."""

    def __init__(self, links: Iterator[Any]) -> None:
        self._links = Cursor(links)
        self._first = matrix_from(self._links.nearest(0.0).transform)
        self._has_moved = False

    def at(self, stamp: float) -> Array:
        if stamp == START:
            return self._first
        links = self._links.around(stamp)
        near, far = (matrix_from(link.transform) for link in links)
        self._has_moved |= not np.allclose([near, far], self._first, atol=1e-3)
        offset, span = stamp - stamp_of(links[0]), stamp_of(links[1]) - stamp_of(links[0])
        if self._has_moved and abs(offset) > PAIRING_GAP:
            raise ValueError(f"TF does not say where {_child(links[0])}, which moves, was then")
        if offset * span <= 0 or np.array_equal(near, far):
            return near
        share = offset / span
        turn = Rotation.from_matrix(near[:3, :3].T @ far[:3, :3]).as_rotvec()
        rotation = near[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
        return rigid(rotation, near[:3, 3] + share * (far - near)[:3, 3])


def _child(link: Any) -> str:
    return str(link.child_frame_id.lstrip("/"))
