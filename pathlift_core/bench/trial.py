"""One trial, and what is measured in it. Every method meets the same world and noise."""

import math
from collections import deque

import numpy as np
from pydantic import BaseModel

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import arc_lengths, points_at
from pathlift_core.lift.free_space import OBSTACLE_HEIGHTS
from pathlift_core.pilot import Pilot
from pathlift_core.sim.drive import Driver, Moment
from pathlift_core.sim.grid_planner import GridPlanner
from pathlift_core.sim.simulation import (
    CONTACTS,
    GOAL_RADIUS,
    KEYFRAME_SPACING,
    Outcome,
    Simulation,
)
from pathlift_core.stack import Guide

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
    lifted: float = 0.0  # share of the frames with a path in which that is the lifter's
    hit_in_view: bool = False  # The last frame showed what it touched.


def run_trial(
    trial: int,
    method: str,
    simulation: Simulation,
    pilot: Pilot,
    guide: Guide,
    patience: float = math.inf,
) -> tuple[Result, Array]:
    """The result, and the trail that the robot drove. `patience` is as in `Driver.drive`."""
    driver = Driver(simulation, pilot, guide)
    frames = deque[DepthFrame](maxlen=1)
    driver.on_step = lambda seen, step: frames.append(simulation.depth())
    outcome = driver.drive(patience)
    trail, log = driver.trail, driver.log
    driven = simulation.base.distance_driven
    arrived = outcome == Outcome.ARRIVED
    result = Result(
        trial=trial,
        method=method,
        outcome=outcome,
        status=driver.status,
        spl=min(1.0, _shortest_way(simulation, trail[-1]) / max(driven, 1e-9)) if arrived else 0.0,
        tr=1.0 if arrived else nodes_reached(simulation.scenario.route, trail),
        distance=driven,
        time=simulation.time,
        jerk=turn_change(log),
        step_time=1000 * float(np.median([moment.step_time for moment in log])),
        searched=float(np.mean([moment.has_searched for moment in log])),
        lifted=lifted_share(log),
        hit_in_view=outcome in CONTACTS and _shows_contact(frames[0], log[-1], simulation),
    )
    return result, trail


def lifted_share(log: list[Moment]) -> float:
    return float(np.mean([one.is_lifted for one in log if one.is_lifted is not None] or 0))


def turn_change(log: list[Moment]) -> float:
    """The mean change of the turn rate, rad/s²."""
    rates = [moment.velocity[1] for moment in log]
    return float(np.abs(np.diff(rates)).sum() / max(log[-1].time - log[0].time, 1e-9))


def _shows_contact(frame: DepthFrame, moment: Moment, simulation: Simulation) -> bool:
    """Whether the frame shows an obstacle beside where the robot now stands."""
    points = frame.points()
    places = moment.true_pose.to_world(points[points[:, 2] > OBSTACLE_HEIGHTS[0], :2])
    reach = simulation.rig.robot.outline.outer_radius + _TOUCHING
    return bool((lengths(places - simulation.base.true_pose.position) < reach).any())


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
