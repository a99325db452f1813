"""What a mission decides, with stand-ins for the localiser and the steering."""

from unittest.mock import MagicMock

import numpy as np
import pytest

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.pose_tracking import FARTHEST
from pathlift_core.routes.localisation.scan_odometry import OdometryStep
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.mission.map_mission import MapMission
from pathlift_core.routes.mission.steering import Lead
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.types import PriorOutput, Status


def localiser_with(weights, turn=0.0):
    """A hypothesis at each of two keyframes."""
    graph = RouteGraph()
    graph.add(Edge(0, 1, UncertainPose(Pose(4.0))))
    belief = Belief(graph)
    places = [MapPose(number, UncertainPose()) for number in (0, 1)]
    belief.replace(map(Hypothesis, places, weights), 0.0)
    motion = OdometryStep(Snapshot(), UncertainPose(Pose(yaw=turn)))
    return MagicMock(belief=belief, motion=motion, route=MagicMock(poses=np.array([[0] * 3] * 2)))


@pytest.mark.parametrize(("turn", "counted"), [(0.0, 0.5), (0.25, 0.25)])
def test_an_unlikely_place_gets_less_patience_but_not_while_it_turns_to_try_it(turn, counted):
    is_blocked = MagicMock(return_value=False)
    steering = MagicMock(lead=lambda _: Lead(PriorOutput(), is_blocked=is_blocked))

    MapMission(localiser_with((0.5, 0.5), turn), steering, goal=1).guide(0.25)
    is_blocked.assert_called_once_with(counted)


def test_it_turns_back_before_trying_a_rival_would_drive_the_likely_goal_off_the_map():
    localiser = localiser_with((0.8, 0.2))
    likely, rival = localiser.belief.hypotheses
    at_goal = likely.place

    def lead(place):
        return Lead(PriorOutput(), goal=Pose() if place is at_goal else None)

    mission = MapMission(localiser, MagicMock(lead=lead, look=PriorOutput, look_time=1.0), goal=0)
    localiser.is_searching = False
    for _ in range(20):
        mission.guide(0.25)
    assert mission.followed is rival

    followed = []
    for beyond in (2.0, 4.0, FARTHEST - 0.5, FARTHEST - 0.5):
        likely.place = MapPose(0, UncertainPose(Pose(-beyond)))
        reason = mission.guide(0.25).reason
        followed.append(mission.followed)
    assert followed == [rival, rival, rival, likely]
    assert reason == Status.VERIFYING
