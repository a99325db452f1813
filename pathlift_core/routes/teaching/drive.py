"""The keyframes that are taught in one go."""

from dataclasses import dataclass, field

import numpy as np

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.evidence import Sight
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.submap import Submap

WINDOW = 4.0  # m of the drive, before and after a keyframe, that are matched with it
_RECENT = 7.0  # m of the drive within which it is never joined to itself
DOUBT = UncertainPose.within(Pose(), 0.5, 0.3)  # of a step that the scans could not follow


def step_to(route: RouteMap, number: int) -> Edge | None:
    """The edge to that keyframe from the one before it."""
    edges = route.graph.edges_at(number)
    return next((edge for edge in edges if (edge.start, edge.end) == (number - 1, number)), None)


@dataclass
class Drive:
    route: RouteMap
    first: int  # the number of its first keyframe
    along: list[float] = field(default_factory=list)  # m to each
    graph: RouteGraph = field(default_factory=RouteGraph)  # its sure steps, without the joins
    loose: dict[int, Edge] = field(default_factory=dict)  # its doubtful ones, by their end
    hints: dict[int, int] = field(default_factory=dict)  # keyframes said to be at older ones

    @classmethod
    def through(cls, route: RouteMap, number: int, after: int) -> "Drive":
        """The unbroken steps of a map that lead to a keyframe and on from it, after another."""
        first = number
        while first > after + 1 and step_to(route, first):
            first -= 1
        drive = cls(route, first)
        drive.add(None)
        while step := step_to(route, first + len(drive.along)):
            drive.add(step)
        return drive

    def add(self, step: Edge | None) -> None:
        """Its next keyframe, with the step that led there if that is known."""
        self.along.append((self.along or [0.0])[-1] + (step.length if step else 0.0))
        if step and step.pose and step.pose.deviation >= DOUBT.deviation:
            self.loose[step.end] = step
        elif step:
            self.graph.add(step)

    def distance_to(self, number: int) -> float:
        return self.along[number - self.first]

    def older_than(self, number: int) -> int:
        """The first keyframe that is too recent to be joined to this one."""
        return self.first + int(np.searchsorted(self.along, self.distance_to(number) - _RECENT))

    def sight(self, number: int, reach: float = WINDOW) -> Sight:
        """A keyframe's view, with the scans of the drive around it."""
        scans = self.route.scans_at(self.graph.layout_around(number, reach))
        return Sight(self.route.snapshot(number), Submap(scans) if scans else None)
