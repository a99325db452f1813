"""All that a route map holds, whichever format it was read from."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from pathlift_core.geometry.cameras import DoubleSphereCamera, EquirectangularCamera, PinholeCamera
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.names import folded
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.map.zones import Zone

MAX_KEYFRAMES = 10_000
MAX_ZONES = 2 * MAX_KEYFRAMES  # A closure takes about one for each keyframe.
MAX_PART_BYTES = 1_000_000  # of one image, depth image or scan

AnyCamera = PinholeCamera | DoubleSphereCamera | EquirectangularCamera


@dataclass
class MapContents:
    keyframes: list[Keyframe] = field(default_factory=list)
    graph: RouteGraph = field(default_factory=RouteGraph)
    places: dict[str, int] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)  # a line for each part that cannot be used
    poses: list[Pose] = field(default_factory=list)  # in the map frame, as far as laid out
    revisions: dict[int, Keyframe] = field(default_factory=dict)  # what was learned, by keyframe
    zones: list[Zone] = field(default_factory=list)
    stations: dict[str, Tolerance] = field(default_factory=dict)  # by their names in `places`

    def check(self) -> None:
        """Raise ValueError for what could not be driven."""
        ends = [end for edge in self.graph.edges for end in (edge.start, edge.end)]
        for number in (*self.places.values(), *ends, *(zone.keyframe for zone in self.zones)):
            if not 0 <= number < len(self.keyframes):
                raise ValueError(f"it has no keyframe {number}")
        if len(self.poses) > len(self.keyframes):
            raise ValueError("it has more poses than keyframes")
        for name, count in Counter(map(folded, self.places)).most_common(1):
            if count > 1:
                raise ValueError(f"two places are called {name!r:.200}")
        check_edges(self.graph.edges)


def check_edges(edges: list[Edge]) -> None:
    poses = [edge.pose for edge in edges if edge.pose]
    if poses and (bare := next((edge for edge in edges if not edge.pose), None)):
        raise ValueError(f"the edge from {bare.start} to {bare.end} has no pose, as the rest have")
    means = np.reshape([pose.mean for pose in poses], (-1, 3))
    covariances = np.reshape([pose.covariance for pose in poses], (-1, 3, 3))
    if not ((np.abs(means) <= 1e4).all() and (np.abs(covariances) <= 1e8).all()):
        raise ValueError("an edge's pose needs a covariance, and both must be within 10 km")
    if (np.linalg.eigvalsh(covariances) < -1e-6).any():
        raise ValueError("an edge's pose needs a covariance that is not negative")


def check_count(keyframes: int) -> None:
    if keyframes > MAX_KEYFRAMES:
        raise ValueError(
            f"it has {keyframes} keyframes, and a map may have at most {MAX_KEYFRAMES}"
        )
