"""The graph's topic names, all relative, and their quality of service."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RGB_IMAGE = "rgb/image"
RGB_INFO = "rgb/camera_info"
DEPTH_IMAGE = "depth/image"
DEPTH_INFO = "depth/camera_info"
FURTHER_CAMERAS = ("depth2", "depth3", "depth4")  # each with an image and a camera_info
LEFT_IMAGE = "left/image"
LEFT_INFO = "left/camera_info"
RIGHT_IMAGE = "right/image"
RIGHT_INFO = "right/camera_info"
POINTS = "points"
SCAN = "scan"
OBSTACLE_POINTS = "obstacles/points"
OBSTACLE_SCAN = "obstacles/scan"
GOAL_IMAGE = "goal_image"
GOAL_COMPRESSED = "goal_image/compressed"
GOAL_PLACE = "goal_place"
GOAL_POSE = "goal_pose"
GOAL = "pathlift/goal"
CANCEL = "pathlift/cancel"
INITIAL_POSE = "initialpose"
AMCL_POSE = "amcl_pose"
LOCATION = "pathlift/location"
GRID = "pathlift/map"
NAV2_GRID = "map"
PLACES = "pathlift/places"
ZONES = "pathlift/zones"
EDIT_ZONE = "pathlift/edit_zone"
SET_STATION = "pathlift/set_station"
DOOR = "pathlift/door"
ROUND = "pathlift/round"
SAVE_ROUND = "pathlift/save_round"
START_ROUND = "pathlift/start_round"
PAUSE_ROUND = "pathlift/pause_round"
RESUME_ROUND = "pathlift/resume_round"
CANCEL_ROUND = "pathlift/cancel_round"
BATTERY = "battery_state"
INCIDENT = "pathlift/incident"
CLICKED_POINT = "pathlift/clicked_point"
LOAD_MAP = "pathlift/load_map"
SAVE_INCIDENT = "pathlift/save_incident"
JOY = "joy"
VIEW_MAP = "pathlift/view/map"
VIEW_TEACHING = "pathlift/view/teaching"
VIEW_TAUGHT = "pathlift/view/taught"
VIEW_SEEN = "pathlift/view/seen/compressed"
VIEW_SEEN_INFO = "pathlift/view/camera_info"
TEACHING = "pathlift/teaching"
NAME_PLACE = "pathlift/name_place"
STOP_TEACHING = "pathlift/stop_teaching"
NAVIGATE = "pathlift/navigate"
PRIOR_PATH = "pathlift/prior_path"
ODOM = "odom"
CMD_VEL = "cmd_vel"
PRIOR = "pathlift/prior"
PLAN = "pathlift/plan"
SPEED_LIMIT = "pathlift/speed_limit"
PATH = "pathlift/path"
STATUS = "pathlift/status"
PAUSE = "pathlift/pause"
EMERGENCY_STOP = "pathlift/emergency_stop"
DEADMAN = "pathlift/deadman"
RESUME = "pathlift/resume"
HEALTH = "pathlift/health"
LOCAL_GOAL = "pathlift/local_goal"
OBSTACLE_GRID = "pathlift/obstacles"
OBSTACLE_CELL = 0.05  # m, of that grid
NAV2_CMD_VEL = "cmd_vel_nav"
FOLLOW_PATH = "follow_path"
NAVIGATE_TO_POSE = "navigate_to_pose"
THROUGH_POSES = "navigate_through_poses"
FOLLOW_WAYPOINTS = "follow_waypoints"
NAV2_SPEED_LIMIT = "speed_limit"
VIEW_MARKERS = "pathlift/view/markers"
VIEW_STATUS = "pathlift/view/status"
VIEW_IMAGE = "pathlift/view/image"
VIEW_GOAL = "pathlift/view/goal"
COMPRESSED = ("compressed", "compressedDepth", "zstd")  # last words of image_transport's topics

# A best-effort reader hears any writer, and a reliable writer serves any reader.
NEWEST_READING = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
RECENT_READINGS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def info_beside(image_topic: str) -> str:
    words = image_topic.split("/")
    return "/".join([*words[: -2 if words[-1] in COMPRESSED else -1], "camera_info"])
