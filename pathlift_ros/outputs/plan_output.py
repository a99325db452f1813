"""The lifter's results in standard types, for RViz and Nav2. Made only while something listens."""

import numpy as np
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.paths import resample
from pathlift_core.planner import PlanDebug
from pathlift_core.types import Plan
from pathlift_ros import topics
from pathlift_ros.conversions.messages import grid_message, path_message
from pathlift_ros.outputs.markers import plan_markers

_PERIOD = 0.1  # s
_CELLS = 140  # along each side


class PlanOutput:
    def __init__(self, node: Node, body: Footprint, odom_frame: str) -> None:
        self._body = body
        self._header = Header(frame_id=odom_frame)
        self._last_shown = 0.0
        self._paths = node.create_publisher(Path, topics.PATH, topics.NEWEST)
        self._markers = node.create_publisher(MarkerArray, topics.VIEW_MARKERS, topics.NEWEST)
        self._grids = node.create_publisher(OccupancyGrid, topics.OBSTACLE_GRID, topics.NEWEST)

    def publish_path(self, plan: Plan, header: Header) -> None:
        if self._paths.get_subscription_count():
            is_forward = len(plan.path) and not plan.is_reverse
            # Nav2's critics want a point in each cell.
            points = resample(plan.path, topics.OBSTACLE_CELL) if is_forward else np.empty((0, 2))
            self._paths.publish(path_message(points, header))

    def publish_debug(self, plan: Plan, seen: PlanDebug, stamp: float) -> None:
        if abs(stamp - self._last_shown) < _PERIOD:
            return
        self._last_shown = stamp
        if self._markers.get_subscription_count():
            self._markers.publish(plan_markers(plan, seen, self._body, self._header))
        if self._grids.get_subscription_count():
            self._grids.publish(obstacle_grid(seen, self._header))


def obstacle_grid(seen: PlanDebug, header: Header) -> OccupancyGrid:
    """It moves in whole metres, as Nav2's static layer logs each move."""
    corner = np.rint(seen.pose.position) - topics.OBSTACLE_CELL * _CELLS / 2
    columns, rows = (low + topics.OBSTACLE_CELL * np.arange(_CELLS + 1) for low in corner)
    counts = np.histogram2d(seen.obstacles[:, 1], seen.obstacles[:, 0], (rows, columns))[0]
    cells = (100 * (counts > 0)).astype(np.int8)
    return grid_message((cells, (corner[0], corner[1]), topics.OBSTACLE_CELL), header)
