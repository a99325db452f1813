"""Image-goal navigation by feature matching. It needs no weights, and sees only colour images."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import bearing_of, unit_vector
from pathlift_core.priors.matching import MIN_MATCHES, Relation, View, ViewMaker, match, relate
from pathlift_core.priors.prior import ARRIVED, bend_toward, look_for_the_route
from pathlift_core.types import PriorOutput, Status

_WINDOW = 4  # nodes compared with each image
_CONFIRMATIONS = 2  # images in a row that must show the goal
# Shares of the distance to the scenery, as in Relation.offset:
_AT_NODE = 0.07
_BESIDE_GOAL = 0.2
_NEAR_GOAL = 0.4
_BEYOND_NODE = 0.05


class FeaturePrior:
    """One mission: along `topomap`, in its order, to where `goal` was taken.

    With no topomap, the goal image must share scenery with what the robot can see.
    """

    def __init__(
        self, camera: Camera, mount: Mount, goal: Array, topomap: Iterable[Array] = ()
    ) -> None:
        self._view_of = ViewMaker(camera, mount)
        goal_view = self._view_of(goal)
        if len(goal_view.rays) < MIN_MATCHES:
            raise ValueError("the goal image has too little texture to be recognised")
        nodes = [self._view_of(image) for image in topomap]
        if nodes:
            found = locate(goal_view, nodes)
            if found is None:
                raise ValueError("the goal image shows no place on the topomap")
            index, relation = found
            nodes = nodes[: index + _is_passed(relation)]
        nodes.append(goal_view)

        def find(view: View) -> int | None:
            place = locate(view, nodes)
            return place[0] if place else None

        self._count = len(nodes)
        self._follower = ViewFollower(self._count, nodes.__getitem__, find)

    def guide(self, frames: list[Array]) -> PriorOutput:
        """Call once every PRIOR_PERIOD. Only the last of the uint8 RGB frames counts."""
        return self._follower.follow(self._view_of(frames[-1]))

    def place_of(self, image: Array) -> int | None:
        """Take an image as `guide` does, and give the node that it then believes to be next."""
        prior_output = self.guide([image])
        return None if self._follower.is_lost else round(prior_output.progress * self._count)


class ViewFollower:
    """Steers along a chain of views to the last of them."""

    def __init__(
        self, count: int, node: Callable[[int], View], find: Callable[[View], int | None]
    ) -> None:
        """`node` gives each view of the chain, and `find` searches it for the robot's."""
        self._count = count
        self._node = node
        self._find = find
        self._next: int | None = None  # the first node not yet passed
        self._route_side = 1.0  # +1 if the route was last seen to face left, else -1
        self._images_lost = 0
        self._images_at_goal = 0

    @property
    def is_lost(self) -> bool:
        return self._images_lost > 0

    def resume_at(self, node: int) -> None:
        """Something else has found the robot there."""
        self._next = node
        self._images_lost = 0

    def follow(self, view: View) -> PriorOutput:
        """Call once every PRIOR_PERIOD."""
        if self._images_at_goal >= _CONFIRMATIONS:
            return ARRIVED
        relations = self._relations(view)
        if not relations:
            self._images_lost = self._images_lost + 1
            self._images_at_goal = 0
            return look_for_the_route(self._images_lost, self._route_side)
        self._images_lost = 0
        self._route_side = math.copysign(1, relations[min(relations)].yaw)

        last = self._count - 1
        goal = relations.get(last)
        if goal and goal.offset < (_AT_NODE if goal.is_ahead else _BESIDE_GOAL):
            self._images_at_goal += 1
            return PriorOutput(goal_proximity=1.0, reason=Status.CONFIRMING, progress=1.0)
        self._images_at_goal = 0
        return PriorOutput(
            bend_toward(unit_vector(_heading(relations)), lead=0)[None],
            goal_proximity=max(0.0, 1 - goal.offset / _NEAR_GOAL) if goal else 0.0,
            progress=min(relations) / self._count,
        )

    def _relations(self, view: View) -> dict[int, Relation]:
        """Move on past the nodes now behind, and relate those that remain in the window."""
        if self._next is None or self._images_lost % 4 == 3:
            place = self._find(view)
            self._next = self._next if place is None else place
        if self._next is None:
            return {}
        window = range(self._next, min(self._next + _WINDOW, self._count))
        relations = {i: found for i in window if (found := relate(view, self._node(i)))}
        for index, relation in relations.items():
            if not _is_passed(relation):
                break
            self._next = min(index + 1, self._count - 1)
        ahead = {index: relation for index, relation in relations.items() if index >= self._next}
        return ahead or relations


def locate(view: View, nodes: list[View]) -> tuple[int, Relation] | None:
    """The node that shares the most scenery with a view."""
    likeliest = np.argsort([-len(match(view, node)[0]) for node in nodes], kind="stable")[:3]
    found = [(int(i), relation) for i in likeliest if (relation := relate(view, nodes[i]))]
    return max(found, key=lambda pair: pair[1].matches, default=None)


def _is_passed(node: Relation) -> bool:
    return node.offset < _AT_NODE or not node.is_ahead


def _heading(relations: dict[int, Relation]) -> float:
    """The middle one of the bearings to the next nodes, so that one bad fit does no harm."""
    # Aim a little beyond each: the bearing to a node that is very near means nothing.
    aims = [
        node.offset * unit_vector(node.bearing) + _BEYOND_NODE * unit_vector(node.yaw)
        if node.is_ahead
        else unit_vector(node.yaw)
        for node in relations.values()
    ]
    return float(np.median([bearing_of(aim) for aim in aims[-3:]]))
