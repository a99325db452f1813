"""Meeting someone in a corridor that is too narrow to pass in, with a room behind the robot."""

import numpy as np
from local_maps import local_map_of

from pathlift_core import GuardSettings, Robot, Status, TrackerSettings
from pathlift_core.control.tracker import Tracker
from pathlift_core.geometry.paths import canonicalise, resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.local_map import Mover
from pathlift_core.planning.arbiter import Arbiter
from pathlift_core.planning.intent import Intent

ROBOT = Robot(radius=0.25)
SIDE = np.array([(4, 0.45), (0, 0.45), (0, 2), (-3, 2), (-3, 0)])
WALLS = np.concatenate([resample(SIDE * (1, side), 0.03) for side in (1, -1)])
STEP = 0.2  # s


class Meeting:
    def __init__(self):
        self.arbiter = Arbiter(ROBOT, GuardSettings(), TrackerSettings(), 1.4)
        self.tracker = Tracker(ROBOT)
        self.pose, self.time = Pose(0.3), 0.0
        self.other = 1.6  # m along the corridor

    def until(self, is_done, seconds, speed=0.0):
        """Whether that came about in time. The other moves along the corridor at `speed`."""
        for _ in range(round(seconds / STEP)):
            self.time += STEP
            self.other += speed * STEP
            other = Mover(np.array([self.other, 0]), np.array([speed, 0]), 0.25)
            local_map = local_map_of(
                WALLS if speed else np.vstack([WALLS, other.outline]),
                pose=self.pose,
                stamp=self.time,
                movers=(other,) * bool(speed),
                trail=np.array([(x, 0, 0, 0) for x in np.arange(-2.5, 0.4, 0.1)]),
            )
            aim = self.pose.to_body(np.array([(self.pose.x + 2, 0)]))
            self.plan = self.arbiter.plan(local_map, Intent(canonicalise(aim)[None], 0.4))
            command = self.tracker.command(self.plan, self.pose, self.time)
            self.pose = self.pose.advanced(STEP * command.linear, STEP * command.angular)
            if is_done():
                return True
        return False

    def stand_aside(self):
        self.until(lambda: False, 0.6, speed=-0.2)
        assert self.until(lambda: abs(self.pose.y) > 0.8, 45)


def test_it_goes_back_to_the_room_and_on_once_the_other_has_come_by():
    meeting = Meeting()
    meeting.stand_aside()
    assert meeting.plan.reason in (Status.YIELDING, Status.LOOKING)
    meeting.until(lambda: meeting.other < -2.3, 15, speed=-0.4)
    assert meeting.until(lambda: meeting.pose.x > 1, 15)


def test_where_both_went_back_whoever_returns_later_waits_again():
    meeting = Meeting()
    meeting.stand_aside()
    meeting.other = 3.8
    assert meeting.until(lambda: abs(meeting.pose.y) < 0.6, 35)
    assert not meeting.until(lambda: meeting.pose.x > 0, 9, speed=-0.3)
    assert abs(meeting.pose.y) > 0.7
