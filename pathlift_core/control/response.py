"""How the base answers commands, learned from odometry: how late, and from what size on.

Pairs are of metres and radians, or of their rates.
"""

import math

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.control.plausibility import WIDEST_BAND
from pathlift_core.geometry.poses import Pose

_DELAYS = np.linspace(0, 0.4, 5)  # s, beside the robot's stated latency
_TIME_CONSTANTS = np.linspace(0, 0.8, 9)  # s, of the motors
_MEMORY = 30.0  # s of motion, over which what was learned fades
_WORST_ERROR = 0.3  # m/s or rad/s; a larger one is a push or a jump, and favours no model
_NOTICEABLE = (0.002, 0.004)  # m and rad that odometry shows, above its jitter
_PATIENCE = 0.3  # s for which a motion may be overdue
_STEP = (0.02, 0.05)  # m/s and rad/s by which a command that is ignored grows


class Lag:
    """Runs a bank of models, and believes the one that has foretold odometry best.

    Each is a delay, as two equal first-order stages, and then a first-order motor.
    """

    def __init__(self, latency: float) -> None:
        delays, motors = np.meshgrid([latency, *_DELAYS], _TIME_CONSTANTS)
        stages = np.stack([delays / 2, delays / 2, motors]).reshape(3, -1, 1)
        self._stages = np.maximum(stages, 1e-6)  # s
        self._held = np.zeros((3, delays.size, 2))  # the motion that each stage has yet to pass on
        self._foretold = np.zeros((delays.size, 2))  # since odometry last changed
        self._elapsed = 0.0  # s, likewise
        # Until there is evidence, the stated latency wins.
        self._doubt = 1e-4 * (np.abs(delays - latency) + motors).reshape(-1, 1)
        self._errors = np.zeros((delays.size, 2))
        self._best = np.zeros(2, int)

    @property
    def to_come(self) -> Array:
        """(3, 2): what the commands that were sent will still move the base by, for each stage."""
        return self._held[:, self._best, (0, 1)]

    def advance(self, command: tuple[float, float], dt: float) -> Array:
        """`command` has held for `dt`. Returns the motion that is expected in that time."""
        motion = np.multiply(command, dt)
        kept = np.exp(-dt / self._stages)
        caught = self._stages * (1 - kept) / dt
        for held, keeps, catches in zip(self._held, kept, caught, strict=True):
            change = held * (keeps - 1) + motion * catches
            held += change
            motion = motion - change
        self._foretold += motion
        self._elapsed += dt
        return np.asarray(motion[self._best, (0, 1)])

    def compare(self, moved: tuple[float, float], is_own: bool) -> None:
        """With a new step of odometry. Unless `is_own`, someone else may have driven it."""
        if is_own:
            misses = np.minimum(np.abs(self._foretold - moved) / self._elapsed, _WORST_ERROR)
            # An axis that stands may be inside its dead band, which says nothing of its lag.
            weights = min(self._elapsed, 0.25) * (np.abs(moved) > np.multiply(_NOTICEABLE, 0.1))
            self._errors += weights * (misses**2 - self._errors / _MEMORY)
            self._best = (self._errors + self._doubt).argmin(axis=0)
        self._foretold[:] = 0.0
        self._elapsed = 0.0


class DeadBand:
    """Of one axis. `least` is the smallest command that the base is thought to answer."""

    def __init__(self, axis: int) -> None:
        self.least = 0.0
        self._axis = axis
        self._start_again()

    def _start_again(self) -> None:
        self._moved = self._expected = self._waited = 0.0
        self._ignored = math.inf  # the smallest command since it last moved

    def update(self, command: float, expected: float, moved: float, dt: float) -> None:
        axis = self._axis
        self._moved += moved
        self._expected += expected
        if self.answers(command):
            self._ignored = min(self._ignored, abs(command))
            self.least *= 1 - min(dt, 1) / (10 * _MEMORY)  # It may have come of a passing snag.
        if abs(self._expected) > 4 * _NOTICEABLE[axis]:
            self._waited += dt
        if abs(self._moved) > _NOTICEABLE[axis]:
            self._start_again()
        elif self._waited > _PATIENCE:
            least = self._ignored + _STEP[axis]
            if least < math.inf:
                self.least = least if least <= WIDEST_BAND[axis] else 0.0
            self._start_again()

    def answers(self, command: float) -> bool:
        return bool(command) and abs(command) > 0.99 * self.least

    def raised(self, wanted: float, worth: float | None = None) -> float:
        """The nearer of nothing and `least`; or `least`, from a command of `worth` on."""
        if abs(wanted) >= self.least:
            return wanted
        is_worth_it = abs(wanted) > (self.least / 2 if worth is None else worth)
        return math.copysign(self.least, wanted) if is_worth_it else 0.0


class Response:
    """Tell it of each pose, and of the command that has held since the last."""

    def __init__(self, latency: float) -> None:
        self._lag = Lag(latency)
        self.speed = DeadBand(0)
        self.pivot = DeadBand(1)
        self.steering = DeadBand(1)  # Many bases that need a push to pivot steer freely.
        self._pose: Pose | None = None

    def foreseen(self, pose: Pose) -> Pose:
        """Where the base comes to rest if it is told nothing more."""
        return pose.advanced(*self._lag.to_come.sum(axis=0).tolist())

    @property
    def coasting(self) -> float:
        """How much of the way there is owed to slow motors, m."""
        return abs(float(self._lag.to_come[-1, 0]))

    def update(self, pose: Pose, command: tuple[float, float], dt: float, learns: bool) -> None:
        step = pose.relative_to(self._pose or pose)
        has_changed = pose != (self._pose or pose)
        self._pose = pose
        speed, turn_rate = command
        bands = self.speed, self.steering if self.speed.answers(speed) else self.pivot
        answered = speed * bands[0].answers(speed), turn_rate * bands[1].answers(turn_rate)
        expected = self._lag.advance(answered, dt).tolist()
        moved = step.x, step.yaw
        if has_changed or not any(command):
            self._lag.compare(moved, learns and has_changed and any(command))
        if learns:
            for axis, band in enumerate(bands):
                band.update(command[axis], expected[axis], moved[axis], dt)
