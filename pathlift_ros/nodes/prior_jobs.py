"""The prior node's slow work. All of it runs in that node's worker thread."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from pathlift_core.depth.colour import rgb_from
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.geometry.poses import Pose
from pathlift_core.navigator import Goal, Navigator, PriorLoop
from pathlift_core.routes.map.names import listed
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.location import Location
from pathlift_core.routes.mission.spots import Spot, keyframes_by
from pathlift_core.types import Observation, PriorOutput
from pathlift_ros import topics
from pathlift_ros.conversions.images import image_message
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.goal_input import GoalMessage, Request
from pathlift_ros.outputs.map_output import MapOutput


@dataclass(eq=False)
class Leg:
    """One goal of a request."""

    request: Request
    number: int  # It counts on through a patrol's laps.
    is_taken_up: bool = False
    has_started: bool = False  # The first answer searches the whole route, which may take long.
    is_under_way: bool = False


class PriorJobs:
    def __init__(
        self, node: Node, navigator: Navigator, health: HealthReporter, names: FrameNames
    ) -> None:
        self.loop = PriorLoop(navigator)
        self._navigator = navigator
        self._health = health
        self._goal_header = Header(frame_id=names.base_frame)
        self._goal_views = node.create_publisher(Image, topics.VIEW_GOAL, topics.LATCHED)
        self._map_views = MapOutput(node, topics.VIEW_MAP, names.odom_frame)
        self._log = node.get_logger()
        self._location: Location | None = None
        self.hint: Pose | None = None  # where the robot is said to be, in the map frame

    @property
    def route(self) -> RouteMap | None:
        """Other threads may read it."""
        prior = self._navigator.loaded_map
        return prior.route if prior else None

    @property
    def location(self) -> Location | None:
        """The latest on that map. Other threads may read it."""
        location = self._location
        return location if location and location.route is self.route else None

    def guide(self, leg: Leg, recent: list[Observation]) -> PriorOutput | ValueError:
        """An error in the goal is raised, and one in the images is returned."""
        if not leg.is_taken_up:
            self._take_up(leg, recent[-1])
            leg.is_taken_up = True
        try:
            with self._health.timed():
                output = self.loop.answer(recent)
        except ValueError as error:
            return error
        self._show(recent[-1].stamp)
        return output

    def track(self, recent: list[Observation]) -> None:
        self.loop.track(recent)
        self._show(recent[-1].stamp)

    def load(self, folder: str) -> str:
        """Returns what to tell the user."""
        if not folder:
            raise ValueError("give the map's folder")
        self._navigator.switch(Path(folder).expanduser())
        prior = self._navigator.loaded_map
        return f"loaded {folder}; its places: {listed(prior.route.places if prior else ())}"

    def whereabouts(self) -> str:
        prior = self._navigator.loaded_map
        return prior.whereabouts() if prior else ""

    def _take_up(self, leg: Leg, seen: Observation) -> None:
        goals = leg.request.goals
        start = leg.request.start if leg.number == 0 else ""
        self.loop.go_to(self._decoded(goals[leg.number % len(goals)]), start or None)
        self.loop.take_up(seen)
        prior = self._navigator.loaded_map
        for goal in goals:  # A misspelt place is refused before the robot sets off.
            if prior and isinstance(goal, str):
                prior.route.keyframe_of(goal)
        for goal in goals[1:] if leg.number == 0 else ():  # So is a pose far from the map.
            if prior and isinstance(goal, Spot) and goal.in_map_frame:
                keyframes_by(prior.route, prior.route.poses, np.array(goal[:2]))

    def _decoded(self, goal: GoalMessage) -> Goal:
        if goal is None or isinstance(goal, str | Spot):
            return goal
        pixels = rgb_from(goal)
        self._goal_views.publish(image_message(pixels, self._goal_header))
        return pixels

    def _show(self, stamp: float) -> None:
        prior = self._navigator.loaded_map
        if not (prior and prior.route.has_poses):
            return
        if hint := self.hint:
            self.hint = None
            try:
                prior.suggest(hint)
            except ValueError as error:
                self._log.error(f"the initial pose was refused: {error}")
        self._location = prior.location()
        self._map_views.publish(stamp, prior.view)
