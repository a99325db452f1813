"""Looks for a slip along a corridor, which scans cannot show."""

import numpy as np

from pathlift_core.geometry.uncertain_pose import UncertainPose, shifted
from pathlift_core.routes.localisation.evidence import Sight
from pathlift_core.routes.localisation.place_search import BASIN
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.edge_shift import edge_shift
from pathlift_core.routes.sensing.registration import align

_LOOSE = 0.1  # m of deviation that the scan alone leaves, beyond which it does not hold the pose


def slipped_to(route: RouteMap, sight: Sight, place: MapPose) -> MapPose | None:
    """Where the image would have the robot instead, if the scan cannot tell the two apart."""
    if sight.surfaces is None:
        return None
    pose = place.pose
    fit = align(sight.surfaces.points, route.submap(place.keyframe), pose)
    sharpness, axes = np.linalg.eigh(fit.information[:2, :2])
    if sharpness[0] > _LOOSE**-2:
        return None
    axis = axes[:, 0]
    shift = edge_shift(sight.view, route.latest(place.keyframe), pose.mean, complex(*axis))
    if abs(shift) < BASIN.deviation:
        return None
    along = np.append(axis, 0)
    covariance = pose.covariance + _LOOSE**2 * np.outer(along, along)
    there = UncertainPose(shifted(pose.mean, shift * along), covariance)
    return MapPose(place.keyframe, there).moved(UncertainPose(), route.graph)
