"""What a mission decides, with stand-ins for the localiser and the steering."""

from unittest.mock import MagicMock

import pytest

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.scan_odometry import OdometryStep
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.mission.map_mission import MapMission
from pathlift_core.routes.mission.steering import Lead
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.types import PriorOutput


@pytest.mark.parametrize(("turn", "counted"), [(0.0, 0.5), (0.25, 0.25)])
def test_an_unlikely_place_gets_less_patience_but_not_while_it_turns_to_try_it(turn, counted):
    graph = RouteGraph()
    graph.add(Edge(0, 1, UncertainPose(Pose(4.0))))
    belief = Belief(graph)
    belief.replace((Hypothesis(MapPose(n, UncertainPose()), 0.5) for n in (0, 1)), 0.0)
    motion = OdometryStep(Snapshot(), UncertainPose(Pose(yaw=turn)))
    is_blocked = MagicMock(return_value=False)
    steering = MagicMock(lead=lambda _: Lead(PriorOutput(), is_blocked=is_blocked))

    MapMission(MagicMock(belief=belief, motion=motion), steering, goal=1).guide(0.25)
    is_blocked.assert_called_once_with(counted)
