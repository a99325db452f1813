"""A route map as RViz markers: the graph, the places, the planned way and the robot."""

import math
from collections.abc import Callable

import numpy as np
from builtin_interfaces.msg import Duration
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from pathlift_core.common.arrays import Array
from pathlift_core.routes.map.map_view import MapView
from pathlift_core.routes.map.names import printable
from pathlift_ros import topics
from pathlift_ros.outputs.markers import label_marker, lines_marker

_PERIOD = 1.0  # s
_GRAPH = (90, 140, 220)
_UNPLACED = (130, 130, 130)
_CLOSED = (240, 70, 70)
_ZONES = (255, 150, 40)
_PLANNED = (255, 230, 60)
_ROBOT = (0, 220, 220)
_ARROW = np.array([(0, 0), (0.5, 0), (0.35, 0.1), (0.35, -0.1), (0.5, 0)])  # m
_RING = np.column_stack([f(np.linspace(0, math.tau, 25)) for f in (np.cos, np.sin)])


class MapOutput:
    def __init__(self, node: Node, topic: str, odom_frame: str) -> None:
        self._header = Header(frame_id=odom_frame)
        self._shown_at = -math.inf
        self._markers = node.create_publisher(MarkerArray, topic, topics.NEWEST)

    def publish(self, stamp: float, view_of: Callable[[], MapView | None]) -> None:
        """The view is made only now and then, and only while something listens."""
        if abs(stamp - self._shown_at) < _PERIOD or not self._markers.get_subscription_count():
            return
        self._shown_at = stamp
        view = view_of()
        if view:
            self._markers.publish(MarkerArray(markers=_markers(view, self._header)))


def _markers(view: MapView, header: Header) -> list[Marker]:
    spots = {number: pose.position for number, pose in view.keyframes.items()}
    lines = [np.array([spots[edge.start], spots[edge.end]]) for edge in view.edges]
    is_placed = math.isfinite(view.deviation)
    radius = max(2 * view.deviation, 0.05)
    robot = [view.robot.to_world(_ARROW), view.robot.to_world(radius * _RING)] if is_placed else []
    planned = np.reshape([spots[number] for number in view.planned], (-1, 2))
    outlines: dict[bool, list[Array]] = {True: [], False: []}
    for zone, corners in view.zones:
        outlines[zone.bars_the_way].append(np.vstack([corners, corners[0]]))
    markers = [
        Marker(header=header, action=Marker.DELETEALL),
        lines_marker("graph", lines, _GRAPH if is_placed else _UNPLACED, 0.03, header),
        lines_marker("closed", outlines[True], _CLOSED, 0.04, header),
        lines_marker("zones", outlines[False], _ZONES, 0.04, header),
        lines_marker("planned", [planned], _PLANNED, 0.06, header),
        lines_marker("belief", robot, _ROBOT, 0.03, header),
    ]
    for number, (name, pose) in enumerate(view.places.items()):
        markers.append(label_marker("places", number, printable(name), pose.position, header))
    for marker in markers:
        marker.lifetime = Duration()  # The next array replaces them.
    return markers
