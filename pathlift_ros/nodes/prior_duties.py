"""What the prior node does for the rest of ROS, beside steering.

It says where the robot is, takes Nav2's commands, edits zones, runs rounds, and keeps the log.
"""

from collections.abc import Callable
from functools import partial

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from std_msgs.msg import String

from pathlift_core.geometry.poses import Pose
from pathlift_core.rounds import goal_log
from pathlift_core.rounds.diary import Diary, Odometer
from pathlift_core.rounds.dispatcher import Dispatcher
from pathlift_core.rounds.photos import save_photo
from pathlift_core.rounds.round_file import Means
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.routes.map import editing
from pathlift_core.routes.map.names import printable
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.map.zone_file import DrawnZone
from pathlift_core.routes.mission.station import set_tolerance
from pathlift_core.types import Observation, Status
from pathlift_ros import topics
from pathlift_ros.clock import STEADY, now
from pathlift_ros.inputs.goal_input import GoalInput
from pathlift_ros.nodes.prior_jobs import PriorJobs
from pathlift_ros.nodes.prior_rounds import RobotOnRounds, RoundServices
from pathlift_ros.outputs.building_output import BuildingOutput
from pathlift_ros.outputs.pose_output import MapFrameSettings, PoseOutput
from pathlift_ros.parameters.declaration import declare
from pathlift_ros.srv import EditZone, SetStation
from pathlift_ros.worker import Worker

_GRAPH_CHECK_PERIOD = 1.0  # s


class Duties:
    """Files and large messages have a thread of their own, so that they never delay a prior."""

    def __init__(
        self,
        node: Node,
        jobs: PriorJobs,
        goals: GoalInput,
        consent: Callable[[], None],
        odom_frame: str,
        has_camera: bool,
    ) -> None:
        """`consent` releases the tracker's hold, as a person's new goal does."""
        self._node = node
        self._jobs = jobs
        self._goals = goals
        self._chores = Worker(node)
        self._frames = declare(node, MapFrameSettings)
        self._settings = declare(node, RoundSettings, "rounds.")
        self._folder = self._settings.folder_in(node.get_namespace())

        # The map frame
        self._poses = PoseOutput(node, self._frames, odom_frame)
        self._building = BuildingOutput(node, self._frames, self._chores.submit)
        node.create_subscription(
            PoseWithCovarianceStamped, topics.INITIAL_POSE, self._on_initial_pose, topics.NEWEST
        )
        self._chores.serve(EditZone, topics.EDIT_ZONE, lambda m: partial(self._edit_zone, m))
        self._chores.serve(SetStation, topics.SET_STATION, lambda m: partial(self._set_station, m))

        # The log
        self._diary = Diary(self._write)
        self._odometer = Odometer()
        self._goal_names = node.create_publisher(String, topics.GOAL, topics.LATCHED)
        node.create_subscription(
            String, topics.INCIDENT, lambda m: self._diary.note_incident(m.data), topics.NEWEST
        )

        # Rounds
        save = partial(save_photo, self._folder / "photos", 1e6 * self._settings.photo_disk)
        self._robot = RobotOnRounds(
            node, goals, consent, self._chores, save, self._settings.charger
        )
        self._dispatcher = Dispatcher(
            self._settings,
            self._folder,
            self._robot,
            lambda: Means(jobs.route, has_camera),
            self._diary.note_lap,
            self._chores.submit,
        )
        self._rounds = RoundServices(node, self._dispatcher, self._robot)
        goals.on_command = self._dispatcher.interrupt

        self._nav2 = None
        try:
            from pathlift_ros.nodes.nav2_server import Nav2Server
        except ImportError as error:
            node.get_logger().info(f"Nav2's actions are not served, as {error.name} is missing")
        else:
            self._nav2 = Nav2Server(
                node, self._frames, goals, self._dispatcher, lambda: jobs.location
            )
            node.create_timer(_GRAPH_CHECK_PERIOD, self._nav2.check_rivals, clock=STEADY)

    def begin_leg(self, goal: str, round_name: str) -> None:
        self._diary.begin(goal, round_name)
        self._goal_names.publish(String(data=goal))

    def end_leg(self, reason: str) -> None:
        self._diary.end(reason)
        self._goal_names.publish(String())

    def on_observation(self, seen: Observation) -> None:
        if seen.odometry:
            metres = self._odometer.step(seen.odometry)
            self._diary.drive(metres)
            self._dispatcher.battery.drive(metres)
        if seen.image is not None:
            self._robot.on_image(seen.image)

    def tick(self) -> None:
        time, route, location = now(self._node), self._jobs.route, self._jobs.location
        if location:
            self._poses.publish(location)
        if route and route.has_poses:
            self._building.publish(route)
        self._diary.tick(time, self._goals.robot_code, location)
        self._robot.tick(route, location)
        self._dispatcher.tick(time)
        self._rounds.publish()
        if self._nav2:
            self._nav2.tick()

    def close(self) -> None:
        self._diary.end(Status.CANCELLED.worded("the prior node was shut down"))
        self._chores.finish()

    def _write(self, entry: goal_log.Entry) -> None:
        if disk := 1e6 * self._settings.log_disk:
            self._chores.submit(partial(goal_log.append, self._folder, entry, disk))

    def _on_initial_pose(self, hint: PoseWithCovarianceStamped) -> None:
        pose = hint.pose.pose
        try:
            spot = self._goals.spot_from(hint.header, pose.position, pose.orientation)
            location = self._jobs.location
            if not (spot.in_map_frame or location):
                raise ValueError(f"the first must be in the frame {self._frames.map_frame}")
            frame = location.odom if location and not spot.in_map_frame else Pose()
            self._jobs.hint = frame.compose(Pose(spot.x, spot.y, spot.yaw or 0.0))
        except ValueError as error:
            self._node.get_logger().error(f"the initial pose was refused: {error}")

    def _set_station(self, request: SetStation.Request) -> str:
        """On disk, from where the next goal takes it up."""
        route = self._jobs.route
        if route is None or route.folder is None:
            raise ValueError("no route map is loaded")
        tolerance = Tolerance.given(request.tolerance, request.turn_tolerance)
        return set_tolerance(route.folder, request.name, tolerance)

    def _edit_zone(self, request: EditZone.Request) -> str:
        """On disk, from where the drive takes it up as it does any other edit."""
        route, zone = self._jobs.route, request.zone
        if route is None or route.folder is None:
            raise ValueError("no route map is loaded")
        summary = f'{"remove" if request.remove else "set"} the zone "{printable(zone.name)}"'
        with editing.edit(route.folder, summary) as editor:
            if request.remove:
                editor.remove_zone(zone.name)
            else:
                values = {"name": zone.name, "kind": zone.kind, "percent": zone.percent or None}
                values["corners"] = [(corner.x, corner.y) for corner in zone.corners]
                editor.set_zone(DrawnZone.model_validate(values, context=editor.route))
        return f"done: {summary}"
