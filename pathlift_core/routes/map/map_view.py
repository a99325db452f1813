"""A route map laid out on the floor around the robot, in odom. It is exact only nearby."""

from dataclasses import dataclass, field

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import Zone

_REACH = 200.0  # m along edges


@dataclass(frozen=True, eq=False)
class MapView:
    keyframes: dict[int, Pose]
    edges: list[Edge]  # between those
    places: dict[str, Pose]
    robot: Pose
    deviation: float  # of the robot's place on the map, m; infinite if the layout is a guess
    zones: list[tuple[Zone, Array]]  # each with its (N, 2) corners
    planned: list[int] = field(default_factory=list)  # the keyframes on the way to the goal

    @classmethod
    def around(cls, route: RouteMap, place: MapPose, robot: Pose) -> "MapView":
        """`place` is the robot's on the map, and `robot` its pose in odom."""
        origin = robot.compose(place.pose.mean.inverse())
        nearby = route.graph.around(place.keyframe, _REACH)
        poses = {number: origin.compose(pose.mean) for number, pose in nearby.items()}
        edges = [edge for edge in route.graph.edges if {edge.start, edge.end} <= poses.keys()]
        places = {name: poses[number] for name, number in route.places.items() if number in poses}
        zones = [(z, z.placed(poses[z.keyframe])) for z in route.zones.all if z.keyframe in poses]
        return cls(poses, edges, places, robot, place.pose.deviation, zones)
