"""The guard's fixed numbers, by purpose. Those that depend on a robot or a sensor are settings."""


class Readings:
    """How a depth frame or a LiDAR scan is cleaned and read."""

    WORKING_WIDTH = 200  # px
    SPARSE = 0.7  # share of readings with another below them; a projected LiDAR has fewer
    BEAM_GAP = 0.03  # share of the image's width
    TOO_CLOSE = 0.02  # share of pixels
    SMALLEST_PATCH = 0.001  # share of pixels
    HEIGHT_SLACK = 0.008  # m for each metre of range, for the tilt that remains uncorrected
    LONGEST_BLIND_RANGE = 2.5  # m
    LIDAR_SLACK = 0.08  # m by which a beam must pass a point to clear it


class Memory:
    """How far and how finely the surroundings are kept."""

    RANGE = 3.5  # m; what the robot leaves farther behind has drifted with the odometry
    VOXEL = (0.025, 0.025, 0.15)  # m
    FLOOR_CELL = 0.05  # m
    OBSTACLE_CELL = 0.025  # m
    OBSTACLE_HALF = 120  # cells from the centre of that grid to its edge
    WIDEST_GAP = 0.5  # m; nothing is decided by a wider one
    PERSON_DEPTHS = (0.15, 0.3, 0.45)  # m from the near side of a person to the far side


class Moving:
    """When a move is worth making, and how it is checked."""

    CHECK_STEP = 0.025  # m that any part of the body moves between two checks
    ESCAPE = 0.15  # m of gap to be won in each metre, by a robot that starts inside its margin
    USEFUL_LENGTH = 0.8  # m; a path that stops shorter gets the robot nowhere
    SHORTEST = 0.1  # m
    FACING = 0.15  # rad within which the robot faces a place
    ROOMY = 0.2  # m of spare gap at which the robot keeps its top speed


class Detour:
    """The search for a way round, and when the guard takes or leaves one."""

    CELL = 0.05  # m
    HALF = 46  # cells from the robot to the edge of the search
    ROOM = 0.06  # m of spare gap that a way is shifted to keep
    COMFORT = 0.3  # m of gap
    LEAST_GAIN = 0.3  # m by which a detour must get nearer to where the prior points
    AGREEMENT = 0.25  # m within which a lifted path counts as following a detour
    ON_TARGET = 0.5  # m
    GONE_ROUND = 0.6  # rad; a detour that faces its target more nearly has gone round


class Cost:
    """What the search pays, as multiples of a metre of open floor."""

    CRAMPED = 2.0  # at the margin, falling to nothing at Detour.COMFORT
    UNSEEN = (2.0, 0.4)  # about to be too near to see; and far off
    UNSEEABLE = 2.0  # unseen, and too near to be looked at from here
    BEHIND = 1.0  # behind the robot, where the prior is unlikely to have meant it to go
    CHANGE = 0.4  # away from the last way, so that two equal ones do not take turns
    SHORTFALL = 12.0  # for each metre between the way's end and the target
    BACKING_OFF = 4.0  # m of open floor that take as long as going back to look


class Looking:
    """When and where the robot turns to look."""

    LAST_CHANCE = 0.3  # m beyond the blind range; any nearer, and a spot would be too near to see
    GLANCES = (0.8, -0.8, 0.0)  # rad from the blocked way
    FIRST_WAIT = 2.0  # s; each wait in the same place is twice as long as the last
    SAME_SPOT = 0.15  # m
    SAME_PLACE = 1.0  # m


class Plausible:
    """Limits beyond which an input cannot be true."""

    VISIBLE_MOVE = (0.01, 0.01)  # m and rad, which change any real image
    JUMP = (0.15, 0.25)  # m and rad, beyond twice what the limits allow
    BRISK = (0.1, 0.25)  # m/s and rad/s, above any base's dead band
    SETTING_OFF = 1.0  # s that a base at rest may take, beyond its latency
