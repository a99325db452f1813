"""One trial, and what is measured in it. Every method meets the same world and noise."""

import math
import time

import numpy as np
from pydantic import BaseModel

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import arc_lengths, points_at
from pathlift_core.geometry.poses import Pose
from pathlift_core.lift.free_space import OBSTACLE_HEIGHTS
from pathlift_core.pilot import Pilot, Step
from pathlift_core.sim.drive import Driver, SimulatedPrior, drive
from pathlift_core.sim.grid_planner import GridPlanner
from pathlift_core.sim.simulation import (
    CONTACTS,
    GOAL_RADIUS,
    KEYFRAME_SPACING,
    Outcome,
    Simulation,
)
from pathlift_core.types import PriorOutput

_NODE_REACH = 1.5  # m within which the robot has reached a node; the way round lies within 1.1 m
_TOUCHING = 0.1  # m from the body, within which a reading is of what it touched


class Result(BaseModel):
    trial: int
    method: str
    outcome: Outcome
    status: str  # the driver's last
    spl: float  # success, times the shortest way's length over that driven
    tr: float  # share of the route's nodes that were reached, in order
    distance: float  # m driven
    time: float  # s
    jerk: float  # mean change of the turn rate, rad/s²
    step_time: float  # the median, in real ms
    searched: float = 0.0  # share of the frames in which the guard searched for a way
    hit_in_view: bool = False  # The last frame showed what it touched.


class LoggingDriver:
    """Stands between the simulation and a driver."""

    def __init__(self, simulation: Simulation, driver: Driver) -> None:
        self._base = simulation.base
        self._driver = driver
        self.trail: list[Array] = []
        self.turn_rates: list[float] = []
        self.durations: list[float] = []
        self.searches = 0
        self.status = ""
        self._last: tuple[DepthFrame, Pose] | None = None  # with the true pose

    def step(self, prior: PriorOutput, frame: DepthFrame, pose: Pose, *, prior_pose: Pose) -> Step:
        began = time.perf_counter()
        step = self._driver.step(prior, frame, pose, prior_pose=prior_pose)
        self.durations.append(time.perf_counter() - began)
        self.trail.append(self._base.true_pose.position)
        self.turn_rates.append(self._base.velocity[1])
        self.searches += isinstance(self._driver, Pilot) and self._driver.debug.has_searched
        self.status = str(step.status)
        self._last = (frame, self._base.true_pose)
        return step

    def last_saw_something_within(self, reach: float) -> bool:
        """Whether the last frame shows an obstacle that near to where the robot now stands, m."""
        if self._last is None:
            return False
        frame, pose = self._last
        points = frame.points()
        places = pose.to_world(points[points[:, 2] > OBSTACLE_HEIGHTS[0], :2])
        return bool((lengths(places - self._base.true_pose.position) < reach).any())


def run_trial(
    trial: int, method: str, simulation: Simulation, driver: Driver, guide: SimulatedPrior
) -> tuple[Result, Array]:
    """The result, and the trail that the robot drove."""
    log = LoggingDriver(simulation, driver)
    outcome = drive(simulation, guide, log)
    trail = np.array([*log.trail, simulation.base.true_pose.position])
    driven = simulation.base.distance_driven
    arrived = outcome == Outcome.ARRIVED
    reach = simulation.rig.robot.outline.outer_radius + _TOUCHING
    result = Result(
        trial=trial,
        method=method,
        outcome=outcome,
        status=log.status,
        spl=min(1.0, _shortest_way(simulation, trail[-1]) / max(driven, 1e-9)) if arrived else 0.0,
        tr=1.0 if arrived else nodes_reached(simulation.scenario.route, trail),
        distance=driven,
        time=simulation.time,
        jerk=float(np.abs(np.diff(log.turn_rates)).sum() / max(simulation.time, 1e-9)),
        step_time=1000 * float(np.median(log.durations)),
        searched=log.searches / len(log.durations),
        hit_in_view=outcome in CONTACTS and log.last_saw_something_within(reach),
    )
    return result, trail


def nodes_reached(route: Array, trail: Array) -> float:
    spacing = KEYFRAME_SPACING.node_distance
    nodes = points_at(route, np.arange(spacing, arc_lengths(route)[-1], spacing))
    ways = np.gradient(nodes, axis=0)
    reached = 0
    for place in trail:
        while reached < len(nodes) and math.dist(place, nodes[reached]) < _NODE_REACH:
            if (place - nodes[reached]) @ ways[reached] < 0:
                break
            reached += 1
    return reached / len(nodes)


def _shortest_way(simulation: Simulation, end: Array) -> float:
    """From the start to the goal, less what the robot stopped short by."""
    scenario = simulation.scenario
    radius = simulation.rig.robot.outline.inner_radius
    ways = GridPlanner(scenario.plan, radius, caution=0)
    length = ways.to(scenario.route[-1]).cost[ways.nearest(scenario.route[0])]
    return float(min(length, scenario.length)) - min(
        math.dist(end, scenario.route[-1]), GOAL_RADIUS
    )
