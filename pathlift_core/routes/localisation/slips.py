"""Looks for a slip along a corridor. Scans miss that, or are misled by furniture that was moved."""

import cmath

import numpy as np

from pathlift_core.geometry.uncertain_pose import UncertainPose, shifted
from pathlift_core.routes.localisation.evidence import Sight
from pathlift_core.routes.localisation.place_search import BASIN
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.edge_shift import edge_shift

_SHIFT_DEVIATION = 0.1  # m
_VIEWS = 8  # keyframes that are asked, the nearest first
_REACH = 2.5  # m along edges to them


def slipped_to(route: RouteMap, sight: Sight, place: MapPose) -> MapPose | None:
    """Where the image would have the robot instead, in the direction that most walls run."""
    if sight.surfaces is None or sight.view.image is None:
        return None
    pose = place.pose
    # Squared, the normals of two walls that face each other agree.
    across = cmath.phase(np.square(sight.surfaces.points.normals).sum()) / 2
    axis = 1j * cmath.rect(1, pose.mean.yaw + across)
    around = route.graph.around(place.keyframe, _REACH)
    nearest = sorted(around, key=lambda number: around[number].mean.distance)[:_VIEWS]
    taught = [(around[number].mean, route.latest(number)) for number in nearest]
    shift = edge_shift(sight.view, taught, pose.mean, axis)
    if abs(shift) < BASIN.deviation:
        return None
    along = np.array([axis.real, axis.imag, 0])
    covariance = pose.covariance + _SHIFT_DEVIATION**2 * np.outer(along, along)
    there = UncertainPose(shifted(pose.mean, shift * along), covariance)
    return MapPose(place.keyframe, there).moved(UncertainPose(), route.graph)
