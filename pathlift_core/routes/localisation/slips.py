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


def slipped_to(route: RouteMap, sight: Sight, place: MapPose) -> MapPose | None:
    """Where the image would have the robot instead, in the direction that most walls run."""
    if sight.surfaces is None:
        return None
    pose = place.pose
    # Squared, the normals of two walls that face each other agree.
    across = cmath.phase(np.square(sight.surfaces.points.normals).sum()) / 2
    axis = 1j * cmath.rect(1, pose.mean.yaw + across)
    shift = edge_shift(sight.view, route.latest(place.keyframe), pose.mean, axis)
    if abs(shift) < BASIN.deviation:
        return None
    along = np.array([axis.real, axis.imag, 0])
    covariance = pose.covariance + _SHIFT_DEVIATION**2 * np.outer(along, along)
    there = UncertainPose(shifted(pose.mean, shift * along), covariance)
    return MapPose(place.keyframe, there).moved(UncertainPose(), route.graph)
