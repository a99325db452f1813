"""The closed loop without ROS."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.control.supervisor import SupervisorSettings
from pathlift_core.geometry.paths import nearest_on_segments
from pathlift_core.geometry.poses import Pose
from pathlift_core.navigator import Goal, Navigator, PriorLoop
from pathlift_core.pilot import Pilot, Step
from pathlift_core.planner import PlanDebug
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.oracle_prior import OraclePrior
from pathlift_core.sim.simulation import Outcome, Simulation
from pathlift_core.sim.wander_prior import WanderPrior
from pathlift_core.stack import Guide, Stack
from pathlift_core.types import Observation, PriorOutput, Status


class BlindGuide:
    """A prior that looks at no sensor. It is asked once a period."""

    def __init__(self, ask: Callable[[], PriorOutput]) -> None:
        self._ask = ask
        self._periods = FrameBuffer[None](PRIOR_PERIOD, 1)
        self._answer = (PriorOutput(), Pose())

    def __call__(self, seen: Observation) -> tuple[PriorOutput, Pose]:
        if self._periods.add(seen.stamp, None):
            self._answer = (self._ask(), seen.odometry or Pose())
        return self._answer


def route_guide(simulation: Simulation) -> Guide:
    """The privileged prior, which is handed the true pose."""
    prior = OraclePrior(simulation.scenario.route, np.random.default_rng(simulation.seed))
    return BlindGuide(lambda: prior.guide(simulation.base.true_pose))


def wander_guide(simulation: Simulation) -> Guide:
    prior = WanderPrior(np.random.default_rng(simulation.seed))
    return BlindGuide(lambda: prior.guide(simulation.base.odometry))


def image_guide(simulation: Simulation, navigator: Navigator, explore: bool = False) -> Guide:
    """To the last image of a topomap, which is taught now."""
    taught = [] if explore else simulation.teach()
    navigator.use(taught)
    return goal_guide(navigator, None if explore else taught[-1])


def goal_guide(navigator: Navigator, goal: Goal, start: str | None = None) -> Guide:
    """A prior that is handed what the sensors report, as in the prior node."""
    loop = PriorLoop(navigator)
    loop.go_to(goal, start)
    return loop.step


@dataclass(frozen=True, eq=False)
class Moment:
    """One frame of a drive."""

    time: float  # s
    true_pose: Pose
    velocity: tuple[float, float]  # m/s and rad/s
    status: str
    code: Status
    has_searched: bool
    is_lifted: bool | None  # The path is the lifter's. None if there is no path.
    prior_time: float  # s of CPU time
    step_time: float  # the same for the rest of the stack


def _is_lifted(path: Array, debug: PlanDebug) -> bool | None:
    """The guard may cut a lifted path short, but never moves it."""
    if not len(path):
        return None
    end = debug.pose.to_world(path[-1])
    return any(nearest_on_segments(one[:-1], one[1:], end)[1].min() < 1e-6 for one in debug.lifted)


class Driver:
    """A Stack on a simulated base, supervised as the nodes are. It keeps a log."""

    def __init__(self, simulation: Simulation, pilot: Pilot, guide: Guide) -> None:
        self.simulation = simulation
        self.stack = Stack(pilot, SupervisorSettings())
        self.log: list[Moment] = []
        self.on_step: Callable[[Observation, Step], None] = lambda seen, step: None
        self._prior_time = 0.0
        self.follow(guide)

    def follow(self, guide: Guide) -> None:
        def timed(seen: Observation) -> tuple[PriorOutput, Pose]:
            began = time.thread_time()
            answer = guide(seen)
            self._prior_time = time.thread_time() - began
            return answer

        self.stack.follow(timed)
        self.has_arrived = False
        self._is_blind = isinstance(guide, BlindGuide)
        self._is_first = True

    @property
    def trail(self) -> Array:
        """(N, 2) true positions, up to where the robot is now."""
        poses = [*(moment.true_pose for moment in self.log), self.simulation.base.true_pose]
        return np.array(poses)[:, :2]

    @property
    def status(self) -> str:
        return self.log[-1].status

    def tick(self) -> None:
        """Step the stack and command the base, if a frame is due. Then let time pass."""
        if self.simulation.depth_due:
            self._step()
        self.simulation.tick()

    def _step(self) -> None:
        simulation, base = self.simulation, self.simulation.base
        seen = simulation.observe(not self._is_blind and (simulation.image_due or self._is_first))
        self._is_first = False
        began = time.thread_time()
        step = self.stack.step(seen, velocity=simulation.measured_velocity)
        times = self._prior_time, time.thread_time() - began - self._prior_time
        base.command(step.linear, step.angular)
        self.has_arrived = step.code is Status.ARRIVED
        state = simulation.time, base.true_pose, base.velocity, str(step.status), step.code
        debug = self.stack.pilot.debug
        self.log.append(Moment(*state, debug.has_searched, _is_lifted(step.path, debug), *times))
        self.on_step(seen, step)

    def drive(
        self,
        patience: float = math.inf,
        time_limit: float = math.inf,
        each_tick: Callable[[], None] = lambda: None,
    ) -> Outcome:
        """A robot that stands for `patience` seconds has timed out, as has one at `time_limit`."""
        simulation = self.simulation
        last_moved = simulation.time
        while (outcome := simulation.verdict(self.has_arrived)) is None:
            if any(simulation.base.velocity):
                last_moved = simulation.time
            if simulation.time - last_moved > patience or simulation.time > time_limit:
                return Outcome.TIMED_OUT
            each_tick()
            self.tick()
        return outcome

    def animate(self, animation: Animation) -> None:
        self.on_step = lambda seen, step: animation.add(
            self.stack.prior_output, step.path, step.status
        )
