"""In Gazebo, Nav2's own client sends the robot from its charger on a round. Give it depth:=.

Meanwhile a keep-out is drawn across its way, and then its battery runs low.
"""

import math

import numpy as np
import rclpy
from geometry_msgs.msg import Point, PoseStamped, Twist
from nav2_simple_commander.robot_navigator import BasicNavigator, TaskResult
from nav_msgs.msg import Odometry
from pathlift_ros.srv import EditZone, NamePlace
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Header
from system.harness import (
    DRIVE_PATIENCE,
    NAMESPACE,
    SCRATCH,
    DriveTest,
    description,
    include,
    running,
)
from system.two_rooms import CHARGER, WALLS, least_gap, poses_of, steer_along, trail_of

from pathlift_core.io.files import write_json
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import pose_message

MAP = SCRATCH / "map"
TAUGHT = {  # One drive's stretches, by the place that they end at. It loops round the far room.
    "office": [(0, 0), (2.5, 0.3), (4, 0.55), (5, 0.6), (6, 1.3), (7.3, 1.3)],
    "store": [(7.3, 1.3), (8, 0.9), (8, -1), (7.3, -1.6), (6.2, -1.6)],
    "dock": [(6.2, -1.6), (5.2, -1), (5, 0.3), (4, 0.55), (3, 0.6), (1.8, 1.5), (-0.4, 1.5)],
}
KEEP_OUT = np.array([(6.3, 1.3, 0.2, 0.5)])  # It bars the short way to the office.
TOLERANCE = 0.03  # m


def generate_test_description():
    rounds = {"folder": str(SCRATCH), "charger": "dock"}
    write_json(SCRATCH / "rounds.yaml", {"/**": {"ros__parameters": {"rounds": rounds}}})
    ours = {"map": MAP, "wait_for_map": "true", "params_file": SCRATCH / "rounds.yaml"}
    world = {"headless": "true", "obstacles": "false"}
    return description(include("gazebo.launch.py", namespace=NAMESPACE, **ours, **world))


class TestDailyRound(DriveTest):
    def test_it_heeds_a_new_zone_and_charges_on_the_way(self, test_args):
        self.person = user = self.user()
        self.truth = truth = user.listen(Odometry, "true_pose")
        user.until(lambda: truth and user.statuses)
        places = self.teach(test_args["depth"])
        del truth[:-1]

        rounds = user.listen(msg.Round, topics.ROUND)
        battery = BatteryState(percentage=0.8)
        publisher = user.node.create_publisher(BatteryState, topics.BATTERY, 1)
        user.node.create_timer(0.5, lambda: publisher.publish(battery))
        navigator = self.navigator(places["dock"])
        stops = [places["office"], places["store"], places["dock"]]
        assert navigator.followWaypoints([stamped(pose) for pose in stops])

        self.drive_until(lambda: self.pose.x > 2)
        x, y, half_x, half_y = KEEP_OUT[0]
        signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
        corners = [Point(x=x + i * half_x, y=y + j * half_y) for i, j in signs]
        zone = msg.Zone(name="spill", kind="keep_out", corners=corners)
        self.call(EditZone, topics.EDIT_ZONE, zone=zone)

        self.drive_until(lambda: rounds[-1].stop == 1)
        assert math.dist(self.pose.position, places["office"].position) < 0.4
        battery.percentage = 0.15
        self.drive_until(lambda: rounds[-1].state == "CHARGING")
        self.assert_docked(places["dock"])
        assert rounds[-1].stop == 1
        battery.percentage = 0.95
        self.drive_until(lambda: rounds[-1].stop == 2)
        assert math.dist(self.pose.position, places["store"].position) < 0.4
        self.drive_until(lambda: rounds[-1].state == "NONE")
        self.drive_until(navigator.isTaskComplete)
        assert navigator.getResult() == TaskResult.SUCCEEDED
        assert not navigator.result_future.result().result.missed_waypoints
        self.assert_docked(places["dock"])

        trail = trail_of(truth)
        gaps = [least_gap(trail, boxes) for boxes in (KEEP_OUT, WALLS, CHARGER)]
        print("It passed the zone, the walls and the charger by", np.round(gaps, 2), "m.")
        assert min(gaps) > 0

    @property
    def pose(self):
        return poses_of(self.truth[-1:])[0]

    def drive_until(self, condition):
        self.person.until(condition, 2 * DRIVE_PATIENCE)

    def call(self, kind, service, /, **fields):
        client = self.person.node.create_client(kind, service)
        self.person.until(client.service_is_ready)
        self.person.until((answer := client.call_async(kind.Request(**fields))).done)
        assert answer.result().success, answer.result().message

    def teach(self, depth):
        """The true poses of the places. The map frame is Gazebo's, as the drive begins there."""
        user, places = self.person, {}
        joystick = user.node.create_publisher(Twist, topics.CMD_VEL, 1)
        progress = user.listen(msg.Teaching, topics.TEACHING)
        arguments = [f"map:={MAP}", f"depth:={depth}", f"namespace:={NAMESPACE}"]
        arguments += ["use_sim_time:=true", "beside_robot:=true"]
        with running("ros2", "launch", "pathlift_ros", "teach.launch.py", *arguments):
            user.until(lambda: progress and progress[-1].keyframes)
            for name, way in TAUGHT.items():
                steer_along(np.array(way), user, self.truth, joystick)
                tolerance = TOLERANCE * (name == "dock")
                self.call(NamePlace, topics.NAME_PLACE, name=name, tolerance=tolerance)
                places[name] = self.pose
        user.node.destroy_publisher(joystick)
        return places

    def navigator(self, start):
        rclpy.init(args=[])
        self.addCleanup(rclpy.shutdown)
        navigator = BasicNavigator(namespace=NAMESPACE)
        navigator.setInitialPose(stamped(start))
        navigator.waitUntilNav2Active()
        return navigator

    def assert_docked(self, station):
        miss = self.pose.relative_to(station)
        distance, degrees = math.hypot(*miss.position), abs(math.degrees(miss.yaw))
        print(f"It docked {100 * distance:.1f} cm and {degrees:.1f}° off.")
        assert distance < TOLERANCE
        assert degrees < 3


def stamped(pose):
    return PoseStamped(header=Header(frame_id="map"), pose=pose_message(pose))
