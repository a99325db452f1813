"""The taught building in the map frame, latched: its floor plan, its places and its zones."""

from collections.abc import Callable
from functools import partial

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_ros import topics
from pathlift_ros.conversions.messages import grid_message, point_messages, pose_message
from pathlift_ros.outputs.pose_output import MapFrameSettings


class BuildingOutput:
    """Each is made once something listens, and again when it has changed."""

    def __init__(
        self, node: Node, settings: MapFrameSettings, later: Callable[[Callable[[], None]], None]
    ) -> None:
        """`later` runs slow work in another thread."""
        self._node = node
        self._frame = settings.map_frame
        self._later = later
        self._shown: dict[str, object] = {}  # what each was made from
        grids = [topics.GRID, topics.NAV2_GRID] if settings.map_tf else [topics.GRID]
        self._grids = [node.create_publisher(OccupancyGrid, n, topics.LATCHED) for n in grids]
        self._places = node.create_publisher(msg.Places, topics.PLACES, topics.LATCHED)
        self._zones = node.create_publisher(msg.Zones, topics.ZONES, topics.LATCHED)

    def publish(self, route: RouteMap) -> None:
        for name, source, publishers, send in (
            ("places", route.places, [self._places], self._send_places),
            ("zones", route.zones, [self._zones], self._send_zones),
            ("grid", route, self._grids, self._send_grid),
        ):
            is_wanted = name in self._shown or any(p.get_subscription_count() for p in publishers)
            if is_wanted and self._shown.get(name) is not source:
                self._shown[name] = source
                header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame)
                self._later(partial(send, route, header))

    def _send_places(self, route: RouteMap, header: Header) -> None:
        places = route.places
        poses = [pose_message(Pose(*route.poses[number])) for number in places.values()]
        folder = str(route.folder.absolute()) if route.folder else ""
        message = msg.Places(header=header, names=list(places), poses=poses, map=folder)
        for tolerance in map(route.stations.get, places):
            message.tolerances.append(tolerance.distance if tolerance else 0.0)
            message.turn_tolerances.append(tolerance.turn if tolerance else 0.0)
        self._places.publish(message)

    def _send_zones(self, route: RouteMap, header: Header) -> None:
        zones = [
            msg.Zone(
                name=zone.name,
                kind=zone.kind,
                percent=zone.percent or 0.0,
                corners=point_messages(route.zones.in_map_frame(zone)),
            )
            for zone in route.zones.all
        ]
        self._zones.publish(msg.Zones(header=header, zones=zones))

    def _send_grid(self, route: RouteMap, header: Header) -> None:
        # Stamp 0 holds at any time. RViz drops a message that is older than its transforms.
        grid = grid_message(Occupancy.of(route), Header(frame_id=header.frame_id))
        grid.info.map_load_time = header.stamp
        for publisher in self._grids:
            publisher.publish(grid)
