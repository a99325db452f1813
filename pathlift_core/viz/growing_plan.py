"""The floor plan of a map that is being taught, and the robot on it."""

from pathlift_core.common.thrift import Thrift
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import RouteRecorder
from pathlift_core.viz.floor_plan import Occupancy


class GrowingPlan:
    """It is drawn only now and then. Odometry carries the robot on meanwhile."""

    def __init__(self, recorder: RouteRecorder) -> None:
        self._recorder = recorder
        self._thrift = Thrift()
        self._drawn = 0  # keyframes
        self.odom = Pose()  # that frame, in the map frame

    def redrawn(self) -> Occupancy | None:
        """None unless the map has grown, and a new drawing is due."""
        route = self._recorder.route
        if len(route) == self._drawn or not self._thrift.is_due:
            return None
        with self._thrift.spending():
            view = self._recorder.view()
            if view is None:
                return None
            self._drawn = len(route)
            last = Pose(*route.poses[-1].tolist())
            self.odom = last.compose(view.keyframes[len(route) - 1].inverse())
            return Occupancy.of(route)
