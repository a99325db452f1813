"""The true world from above."""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import unit_vector
from pathlift_core.sim import people
from pathlift_core.sim.simulation import Simulation
from pathlift_core.viz.drawing import FAINT, INK, OBSTACLE, TopView

_TRAIL = (90, 140, 225)
_PERSON = (150, 60, 200)


def draw_world(top: TopView, simulation: Simulation, trail: Array) -> None:
    scenario = simulation.scenario
    pose = simulation.base.true_pose
    outline = scenario.plan.outline
    radius = simulation.rig.robot.outline.outer_radius
    top.line(scenario.route, FAINT, 1)
    top.segments(outline, INK)
    for centre in scenario.obstacles:
        top.segments(
            outline[np.linalg.norm(outline - centre, axis=-1).max(axis=1) < 0.36], OBSTACLE
        )
    for person in simulation.people.everyone:
        top.circle(person.position, people.RADIUS, _PERSON)
    top.circle(scenario.route[-1], 0.15, FAINT)
    top.line(trail, _TRAIL, 1)
    top.circle(pose.position, radius, INK)
    top.line(pose.position + np.outer((0, radius), unit_vector(pose.yaw)), INK, 1)


def overview(simulation: Simulation, trail: Array) -> Array:
    """The 8 m around where the drive ended."""
    top = TopView(trail[-1], 8.0, (320, 320))
    draw_world(top, simulation, trail)
    return top.image
