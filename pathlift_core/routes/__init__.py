"""Route maps: teach a building once, then find the robot in it and go anywhere on it."""

from pathlift_core.routes.localisation.localiser import Fix, Localiser
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.follower import RouteFollower
from pathlift_core.routes.teaching.recorder import RouteRecorder
from pathlift_core.types import Observation

__all__ = ["Fix", "Localiser", "Observation", "RouteFollower", "RouteMap", "RouteRecorder"]
