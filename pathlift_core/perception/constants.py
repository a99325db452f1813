"""Perception's fixed numbers. Those that depend on a robot or a sensor are settings."""

import math


class Memory:
    """How far and how finely the surroundings are kept."""

    RANGE = 3.5  # m; what the robot leaves farther behind has drifted with the odometry
    FLOOR_CELL = 0.05  # m
    OBSTACLE_CELL = 0.025  # m
    OBSTACLE_HALF = 120  # cells from the centre of that grid to its edge
    SAME_SURFACE = 0.15  # m within which two readings stand for each other
    FOOTING = 0.25  # m of ground before a drop's edge that must be in view, to clear it
    HIDDEN = 0.3  # m behind a reading, beyond which a point is no part of that surface
    WIDEST_GAP = 0.5  # m; nothing is decided by a wider one
    FAR = 0.8  # m; a reading from farther gives way to the next one from as near
    DISTANT = 11.0  # m within which what it has left behind is kept, coarsely


class Readings:
    """How a depth frame or a LiDAR scan is cleaned and read."""

    WORKING_WIDTH = 200  # px
    SPARSE = 0.7  # share of readings with another below them; a projected LiDAR has fewer
    BEAM = math.radians(1)  # the cells into which a LiDAR's rays are sorted
    BEAM_GAP = math.radians(3)  # within which a LiDAR has its next beam above or below
    FEW = 0.02  # share of the pixels, below which something does not fill any part of the view
    SMALLEST_PATCH = 0.001  # share of the pixels
    HEIGHT_SLACK = 0.008  # m for each metre of range, for the tilt that remains uncorrected
    FLYING = (0.04, 0.1)  # shares of its depth: from each neighbour, and between the two
    AGREEING = (0.06, 0.02)  # between neighbours: a share of inverse depth, and of its square
    SHARPEST = 0.003  # m of height for each metre of range, by which any floor's readings scatter
    EARLIER = 5  # frames, a ring of driving apart, that may speak against a small drop
    NOISY = 3.0  # times the usual scatter, within which a reading may be noise


class Tracing:
    """How the ground is followed outward from the wheels. Slopes are rise over run."""

    SECTOR = math.radians(3)
    RING = 0.1  # m
    HIGHEST = 0.4  # m above the camera
    THICKNESS = 0.06  # m of a cell's lowest readings that count as one surface
    HEADROOM = 0.25  # m above them; any other reading within it belongs to something upright
    BASELINE = 0.17  # m over which a slope is measured
    STEADY = 0.05  # Two slopes in a row that differ by less are one surface's.
    LEVEL = 0.03  # A smaller slope is noise.
    RAMP_WINDOW = (9, 3)  # sectors and rings, in which the fewest cells must slope the same way
    FEWEST_CELLS = 8
    FLAT = 0.02  # m within which the floor is the plane of the wheels
    AT_THE_WHEELS = 0.035  # m by which the nearest floor may miss them
    TILT_GAIN = 0.1  # share of each frame's tilt that is put down to the mount
    WOBBLE_DECAY = 0.98  # for each frame that shows the tilt


class Holes:
    """When missing depth is something that returns nothing. Shares are of the image."""

    NARROW = 0.075  # of its width or height; stereo leaves such holes beside whatever is near
    WIDE = 0.25  # of its width or height; it takes that much to tell a hole from a glossy floor
    PERSON = (0.22, 0.5)  # of its width and height, for someone who has stepped in that near
    BORDER = 0.15  # of its width at each side, which many cameras leave empty
    NEAR_SIGHT = (0.45, 0.005)  # m, and of its pixels: this camera is not blind
    RAISED = 0.12  # m above the ground
    # Times the dead zone: the range that is surely too near, and that may be at the view's edge.
    TOO_NEAR = (0.85, 1.4)


class Tracking:
    """How things that move are found and followed."""

    RANGE = (7.0, 5.5)  # m, of a planar scan, and of any other
    CELL = 0.075  # m
    RADIUS = 0.25  # m, of a person
    TALLEST = 1.8  # m
    WIDEST = 0.9  # m, in mid-stride
    FEWEST_POINTS = (3, 12)  # of a planar scan, and of any other
    WALK = 1.3  # m/s, a usual pace
    FASTEST = 2.2  # m/s
    SLOWEST = 0.1  # m/s
    HISTORY = 1.1  # s; its later half gives the velocity
    TURN_ERROR = 0.06  # share of the robot's turn by which odometry may be off
    EVIDENCE = 0.3  # share of its points that lie where another scan saw empty space
    UNEVEN = 0.2  # share of the distance moved, by which it may stray from an even walk
    COAST = 3.5  # s for which a track goes on unseen
