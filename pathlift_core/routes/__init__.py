"""Route maps: teach a building once, then find the robot in it and go anywhere on it."""

from pathlift_core.routes.follower import RouteFollower
from pathlift_core.routes.localiser import Fix, Localiser
from pathlift_core.routes.recorder import RouteRecorder
from pathlift_core.routes.route_map import RouteMap
from pathlift_core.types import Observation

__all__ = ["Fix", "Localiser", "Observation", "RouteFollower", "RouteMap", "RouteRecorder"]
