"""The guard's memory follows the heading that a route map measures, where the wheels miss it."""

import numpy as np
import pytest
from scenes import ROBOT, STRAIGHT, block, frame_of, wall

from pathlift_core.geometry.poses import Pose
from pathlift_core.planner import Planner
from pathlift_core.types import PriorOutput

BOX = block(1.0, 0)


def nearest_bearing(planner, pose):
    places = pose.to_body(planner.debug.obstacles)
    x, y = places[np.abs(np.hypot(*places.T) - 0.85) < 0.03].mean(axis=0)
    return np.arctan2(y, x)


@pytest.mark.parametrize("frames", [1, 3])
def test_a_box_behind_stays_where_it_is_though_the_wheels_overstate_a_turn(frames):
    planner = Planner(ROBOT, None)
    planner.plan(PriorOutput(STRAIGHT[None]), frame_of(BOX, stamp=1), Pose(), Pose())
    truth, wheels = Pose(yaw=2.0), Pose(yaw=2.3)
    prior = PriorOutput(STRAIGHT[None], turn_error=0.3)
    for frame in range(frames):
        wheels = wheels.advanced(1e-4, 0)  # A prior that says "stop" is given each frame's pose.
        planner.plan(prior, frame_of(BOX, pose=truth, stamp=2 + frame / 10), wheels, wheels)
    assert nearest_bearing(planner, wheels) == pytest.approx(-truth.yaw, abs=0.03)


def test_a_box_in_view_is_not_set_moving_by_the_wheels():
    planner = Planner(ROBOT, None)
    wheels = Pose()
    for frame, error in enumerate(np.linspace(0.09, 0.11, 8)):
        wheels = wheels.advanced(0, error)
        prior = PriorOutput(STRAIGHT[None], turn_error=error)
        seen = frame_of(block(1.6, 0, 0.4, 0.4, top=1.0), wall(4), stamp=1 + frame / 4)
        planner.plan(prior, seen, wheels, wheels)
        assert not planner.debug.movers
