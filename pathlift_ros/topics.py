"""The graph's topic names, all relative, and their quality of service."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RGB_IMAGE, RGB_INFO = "rgb/image", "rgb/camera_info"
DEPTH_IMAGE, DEPTH_INFO = "depth/image", "depth/camera_info"
LEFT_IMAGE, LEFT_INFO = "left/image", "left/camera_info"
RIGHT_IMAGE, RIGHT_INFO = "right/image", "right/camera_info"
POINTS, OBSTACLE_POINTS, OBSTACLE_SCAN = "points", "obstacles/points", "obstacles/scan"
GOAL_IMAGE, GOAL_COMPRESSED = "goal_image", "goal_image/compressed"
GOAL_PLACE = "goal_place"
TEACHING = "pathlift/teaching"
NAME_PLACE = "pathlift/name_place"
STOP_TEACHING = "pathlift/stop_teaching"
NAVIGATE, PRIOR_PATH = "pathlift/navigate", "pathlift/prior_path"
ODOM = "odom"
CMD_VEL = "cmd_vel"
PRIOR, PLAN, PATH, STATUS = "pathlift/prior", "pathlift/plan", "pathlift/path", "pathlift/status"
PAUSE, EMERGENCY_STOP = "pathlift/pause", "pathlift/emergency_stop"
DEADMAN, RESUME, HEALTH = "pathlift/deadman", "pathlift/resume", "pathlift/health"
LOCAL_GOAL, OBSTACLE_GRID = "pathlift/local_goal", "pathlift/obstacles"
NAV2_CMD_VEL, FOLLOW_PATH, NAVIGATE_TO_POSE = "cmd_vel_nav", "follow_path", "navigate_to_pose"
VIEW_MARKERS, VIEW_STATUS = "pathlift/view/markers", "pathlift/view/status"
VIEW_IMAGE, VIEW_GOAL = "pathlift/view/image", "pathlift/view/goal"
COMPRESSED = ("compressed", "compressedDepth")  # last words of image_transport's topics

# A best-effort reader hears any writer, and a reliable writer serves any reader.
NEWEST_READING = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
RECENT_READINGS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def info_beside(image_topic: str) -> str:
    words = image_topic.split("/")
    return "/".join([*words[: -2 if words[-1] in COMPRESSED else -1], "camera_info"])
