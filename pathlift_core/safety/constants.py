"""The guard's fixed numbers, by purpose. Those that depend on a robot or a sensor are settings."""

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


class Yielding:
    """How the robot keeps out of the way. Costs are in units of coming to a stop."""

    HORIZON = 4.0  # s
    COMFORT = 0.3  # m of gap
    SPREAD = 0.04  # m/s by which a prediction grows less sure
    RIGHT_OF_WAY = 0.8  # s of someone's way ahead that the robot leaves free
    FOLLOWING = 0.5  # m beyond the camera's blind range, behind someone who walks ahead
    GRAZE = 0.08  # m of gap that counts as a touch
    HALT = 1.0  # s within which the robot must not reach where someone is now
    SHARES = (0.75, 0.5, 0.3, 0.0)  # of the planned speed
    SIDESTEPS = (-0.35, 0.35, -0.75, 0.75, -1.3, 1.3)  # rad from the planned way
    SIDESTEP_LENGTH = 1.6  # m
    CLOSE_COST = 6.0  # at no gap
    FAULT_COST = 100.0  # for moving into someone
    SIDESTEP_COST = (0.8, 0.8)  # for any, and for each radian
    WRONG_SIDE_COST = 1.5
    CHANGE_COST = 4.0


class Escaping:
    """How the robot leaves a dead end that is deeper than the search for a detour."""

    WAIT = 9.0  # s blocked in one place
    AFTER_SOMEONE = 30.0  # s; whoever blocks the way may leave it again
    RANGE = 7.5  # m
    CELL = 0.15  # m
    BEYOND = 2.5  # m along the prior, to where the way must lead
    LONGEST = 18.0  # m
    LOOKAHEAD = 1.3  # m
    PERIOD = 1.0  # s between searches
    CHANGE_OF_MIND = 1.2  # rad by which the prior turns away from that place
    REVERSE_SPEED = 0.2  # m/s
    TRAIL_AGE = 90.0  # s for which floor counts as just driven
    TRAIL_WIDTH = 0.2  # m to each side
    TRAIL_SPACING = 0.05  # m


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


class Moving:
    """When a move is worth making, and how it is checked."""

    CHECK_STEP = 0.025  # m that any part of the body moves between two checks
    ESCAPE = 0.15  # m of gap to be won in each metre, by a robot that starts inside its margin
    USEFUL_LENGTH = 0.8  # m; a path that stops shorter gets the robot nowhere
    SHORTEST = 0.1  # m
    BEHIND = 1.6  # rad
    FACING = 0.15  # rad within which the robot faces a place
    ROOMY = 0.2  # m of spare gap at which the robot keeps a brisk speed
    BRISK = 0.5  # m/s; a faster robot needs that much more gap, and slows for bends
    FORESIGHT = 0.35  # m before a tight place at which it has slowed down
    BEND = 0.4  # m over which a bend is measured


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


class Manoeuvre:
    """A long robot's way through a tight turn. Lengths are in metres."""

    TIGHT = (0.08, 0.35)  # of spare gap, and rad within `Moving.BEND`
    NEAR = 1.3  # along the way, within which such a turn counts
    HALF = 48  # cells from the robot to the edge of the search
    SPARE = 0.015  # for the grid's coarseness
    COMFORT = 0.15
    CRAMPED = 4.0  # times the cost, with no spare gap
    TURN = 0.2  # of open floor that one step of heading costs
    TRAPPED = 0.5  # of shortfall
    LONGEST = 0.5  # of one straight
    ALIGNED = 0.03  # rad
    REACHED = 0.025
    RETRY = 0.5  # s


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
    ROOM = 1.0  # m by which it backs away once, for whoever may be waiting for it
    RETREAT_TIME = 10.0  # s
    SAME_SPOT = 0.15  # m
    SAME_PLACE = 1.0  # m


class Plausible:
    """Limits beyond which an input cannot be true."""

    VISIBLE_MOVE = (0.01, 0.01)  # m and rad, which change any real image
    JUMP = (0.15, 0.25)  # m and rad, beyond twice what the limits allow
    BRISK = (0.1, 0.25)  # m/s and rad/s, above any base's dead band
    SETTING_OFF = 1.0  # s that a base at rest may take, beyond its latency
