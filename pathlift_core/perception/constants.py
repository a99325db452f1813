"""Perception's fixed numbers. Those that depend on a robot or a sensor are settings."""

import math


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
    FLYING = (0.04, 0.1)  # shares of its depth: from each neighbour, and between the two
    AGREEING = (0.06, 0.02)  # between neighbours: a share of inverse depth, and of its square
    AVERAGING_CELL = (0.015, 0.02)  # rad and m
    AVERAGING_WINDOW = (7, 1)  # cells of range and of bearing
    SHARPEST = 0.003  # m of height for each metre of range, by which any floor's readings scatter
    DOUBT = 6.0  # times the floor's measured roughness, by which a drop must lie deeper


class Tracing:
    """How the ground is followed outward from the wheels. Slopes are rise over run."""

    SECTOR = math.radians(3)
    RING = 0.1  # m
    RANGE = 3.6  # m
    HIGHEST = 0.4  # m above the camera
    THICKNESS = 0.06  # m of a cell's lowest readings that count as one surface
    HEADROOM = 0.25  # m above them; any other reading within it belongs to something upright
    BASELINE = 0.17  # m over which a slope is measured
    STEADY = 0.05  # Two slopes in a row that differ by less are one surface's.
    LEVEL = 0.03  # A smaller slope is noise.
    RAMP_WINDOW = (9, 3)  # sectors and rings
    RAMP_CELLS = 7  # within that window, that must slope the same way
    NOISY = 3.0  # times the roughness, within which a height may be noise
    SLOPE_NOISE = 0.02
    FLAT = 0.02  # m within which the floor is the plane of the wheels
    LEAST_STEP = 0.03  # m; the foot of a ramp looks like such a step
    SIDEWAYS = (0.01, 0.01)  # m, and m for each metre of range, between two sectors of one surface
    HIDDEN = 0.3  # m without a cell, behind something
    NEAR_STRIPS = (0.7, 0.35)  # m of the nearest floor, which give the body's tilt
    AT_THE_WHEELS = 0.035  # m by which that floor may miss them
    FEWEST_CELLS = 8
    TILT_GAIN = 0.1  # share of each frame's tilt that is put down to the mount
    WOBBLE_DECAY = 0.98  # for each frame that shows the tilt
    EDGE_OF_VIEW = 0.15  # m
    RAMP_MEMORY = 2.5  # m of driving, for which a ramp may lie too near to be seen


class Holes:
    """When missing depth is something that returns nothing. Shares are of the image."""

    LOW = 0.25  # of its height, for a hole at its bottom that has floor above it
    TALL = 0.08  # of its height, for a hole that hides the foot of something
    WIDTH = 0.07  # of its width; stereo leaves narrower holes beside whatever is near
    PERSON = (0.22, 0.5)  # of its width and height, for someone who has stepped in that near
    WIDTH_ON_GLOSS = 0.3  # the same, where the floor itself returns nothing
    BORDER = 0.15  # of its width at each side, which many cameras leave empty
    LIVE_FLOOR = 0.02  # of its pixels
    NEAR_SIGHT = (0.45, 0.005)  # m, and of its pixels: this camera is not blind
    RAISED = 0.12  # m above the ground


class Tracking:
    """How things that move are found and followed."""

    RANGE = 5.5  # m
    CELL = 0.075  # m
    HEIGHTS = (0.15, 1.8)  # m
    WIDEST = 0.9  # m
    FEWEST_POINTS = 12
    SAMPLES = 24  # points of each thing that are checked against other frames
    BORDER = 3  # px at each side of the view, where a thing may be cut off
    FASTEST = 2.2  # m/s
    SLOWEST = 0.1  # m/s
    GATE = 0.3  # m between a track's prediction and what may continue it
    HISTORY = 1.2  # s
    RECENT = 0.55  # s of it that give the velocity
    LEAST_MOVE = (0.08, 0.02)  # m, and m for each metre of range
    TURN_ERROR = 0.06  # share of the robot's turn by which odometry may be off
    SEEN_THROUGH = (0.05, 0.012)  # m, and m for each m² of range, behind a point
    EVIDENCE = 0.3  # share of its points that lie where another frame saw empty space
    PROOF_LASTS = 0.9  # s
    SHORTEST = 0.3  # m of it that must show
    CLEARING = 0.12  # m beside it, where the view must go on past it
    UNEVEN = 0.2  # share of the distance moved, by which it may stray from an even walk
    COAST = 3.5  # s for which a track goes on unseen
    RADIUS = 0.25  # m, at least


class Memory:
    """How far and how finely the surroundings are kept."""

    RANGE = 3.5  # m; what the robot leaves farther behind has drifted with the odometry
    VOXEL = (0.025, 0.15)  # m wide and high
    FLOOR_CELL = 0.05  # m
    OBSTACLE_CELL = 0.025  # m
    OBSTACLE_HALF = 120  # cells from the centre of that grid to its edge
    WIDEST_GAP = 0.5  # m; nothing is decided by a wider one
    FAR = 0.8  # m; a reading from farther gives way to the next one from as near
    SAME_SURFACE = 3  # cells of the floor's grid within which it does
    HIDDEN = 0.3  # m behind a reading, beyond which a point is no part of that surface
    COMPANY = 1.3  # m
    PERSON_DEPTHS = (0.15, 0.3, 0.45)  # m from the near side of a person to the far side
    DISTANT = 11.0  # m within which what it has left behind is kept, coarsely
