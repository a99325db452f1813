"""Planning's fixed numbers."""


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
