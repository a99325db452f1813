"""The expert, which knows the whole floor plan, obstacles included."""

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import points_at, progress_fractions
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.grid_planner import GridPlanner
from pathlift_core.sim.scenario import DETOUR_REACH, Scenario

EXPERT_REACH = 1.8  # m of the expert's path that a prior stands for
_SPARE = 0.03  # m beyond the robot's radius
_FEWEST_POINTS = 6  # of a way; with fewer, it is at the goal


class Expert:
    """It takes the shortest comfortable way to the route's end, near the route."""

    def __init__(self, scenario: Scenario, caution: float, radius: float = 0.3) -> None:
        route = scenario.route
        planner = GridPlanner(scenario.plan, radius + _SPARE, route, DETOUR_REACH + 0.3, caution)
        self.ways = planner.to(route[-1])
        detour = self.ways.start_at(route[0])
        self.way_round = route if detour is None else detour

    def path_from(self, pose: Pose) -> Array | None:
        """(24, 2) in the body frame, or None where it knows no way."""
        way = self.ways.start_at(pose.position)
        if way is None or len(way) < _FEWEST_POINTS:
            return None
        return pose.to_body(points_at(way, EXPERT_REACH * progress_fractions()))
