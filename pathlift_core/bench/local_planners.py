"""DWA and MPPI (§4.4), on the guard's obstacle memory. They share one cost, and never reverse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.control.tracker import Command, Tracker
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.pilot import Pilot
from pathlift_core.planner import PathLifter, Planner
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.safety.sweep import Sweeper
from pathlift_core.types import Mode, Plan, PriorOutput

_DT = PRIOR_PERIOD  # s between commands, and between the states of a rollout
_COLLISION = 100.0
_COMFORT = 0.3  # m of gap
_SAMPLES = 1000  # as in Nav2


class LocalPlannerSettings(Settings):
    scale: float = Field(default=1.8, gt=0, le=5, description="Length of an unlifted prior, m")
    horizon: float = Field(default=3.0, ge=0.5, le=14, description="Length of a rollout, s")
    margin: float = Field(default=0.05, ge=0, le=0.25, description="Least gap, m")
    repulsion: float = Field(default=1.5, ge=0, description="Cost of passing near obstacles")
    caution: float = Field(default=1.0, ge=0, description="Cost of entering unseen space")
    heading: float = Field(default=0.1, ge=0, description="Cost of ending turned from the goal")
    noise: float = Field(default=0.7, gt=0, description="MPPI's deviation, over the limits")
    temperature: float = Field(default=0.03, gt=0, description="MPPI's lambda")


@dataclass(frozen=True)
class _Cost:
    robot: Robot
    tuning: LocalPlannerSettings
    local_map: LocalMap
    goal: Array

    def __call__(self, poses: Array) -> Array:
        """Of (K, T, 3) rollouts in odom."""
        tuning = self.tuning
        outline = self.robot.outline
        here = np.array([self.local_map.pose])
        gaps, unseen = (
            (field.gaps(outline, poses), field.gaps(outline, here)[0])
            for field in (self.local_map.obstacles, self.local_map.unseen)
        )
        moved = np.linalg.norm(poses[..., :2] - here[:, :2], axis=-1)
        least = Sweeper(self.local_map, outline, tuning.margin).least_gaps(moved, tuning.margin)
        collided = np.logical_or.accumulate(gaps[0] < least, 1)
        to_goal = self.goal - poses[..., :2]
        distances = np.linalg.norm(to_goal, axis=-1)
        askew = np.abs(np.angle((to_goal[:, -1] @ (1, 1j)) * np.exp(-1j * poses[:, -1, 2])))
        running = (
            _COLLISION * collided
            + tuning.repulsion * (np.maximum(_COMFORT - gaps[0], 0) / _COMFORT) ** 2
            + tuning.caution * (unseen[0] < min(unseen[1], 0))
            + distances
        )
        return running.mean(axis=1) + distances[:, -1] + tuning.heading * askew


def _advance(robot: Robot, states: Tensor, commands: Tensor) -> Tensor:
    """(K, 5) of x, y, yaw, speed and turn rate, one step on."""
    least = _DT * states.new_tensor([-robot.braking, -robot.turn_acceleration])
    most = _DT * states.new_tensor([robot.acceleration, robot.turn_acceleration])
    velocity = states[:, 3:] + (commands - states[:, 3:]).clamp(least, most)
    distance, turn = (_DT * (velocity + states[:, 3:]) / 2).T
    heading = states[:, 2] + turn / 2
    motion = torch.stack([distance * heading.cos(), distance * heading.sin(), turn], dim=1)
    return torch.cat([states[:, :3] + motion, velocity], dim=1)


class Dwa:
    """The best of a grid of constant commands that the robot can reach within a step."""

    def __init__(self, robot: Robot, tuning: LocalPlannerSettings) -> None:
        self._robot = robot
        self._steps = round(tuning.horizon / _DT)

    def command(self, state: Tensor, cost: _Cost) -> Tensor:
        robot = self._robot
        velocity = (float(state[3]), float(state[4]))
        low, high = (
            robot.reachable(velocity, end, _DT) for end in ((0, -np.inf), (np.inf, np.inf))
        )
        commands = torch.cartesian_prod(*map(torch.linspace, low, high, (9, 31)))
        rollout = [state.expand(len(commands), -1)]
        for _ in range(self._steps):
            rollout.append(_advance(robot, rollout[-1], commands))
        return commands[cost(torch.stack(rollout[1:], dim=1)[..., :3].numpy()).argmin()]


class Mppi:
    def __init__(self, robot: Robot, tuning: LocalPlannerSettings) -> None:
        from pytorch_mppi import MPPI  # No other method needs it.

        torch.manual_seed(0)
        limits = torch.tensor([robot.max_speed, robot.max_turn_rate])
        steps = round(tuning.horizon / _DT)
        self._mppi = MPPI(
            dynamics=lambda states, commands: _advance(robot, states, commands),
            running_cost=lambda states, commands: states.new_zeros(len(states)),
            terminal_state_cost=self._whole_cost,
            nx=5,
            noise_sigma=torch.diag((tuning.noise * limits) ** 2),
            num_samples=_SAMPLES,
            horizon=steps,
            lambda_=tuning.temperature,
            u_min=limits * torch.tensor([0, -1]),
            u_max=limits,
            u_init=limits * torch.tensor([0.5, 0]),
            U_init=torch.zeros(steps, 2),
            sample_null_action=True,
        )

    def command(self, state: Tensor, cost: _Cost) -> Tensor:
        self._cost = cost
        return self._mppi.command(state)

    def _whole_cost(self, states: Tensor, commands: Tensor) -> Tensor:
        """The library charges for all effort, which makes a robot crawl. Nav2 charges 5 % of it."""
        mppi = self._mppi
        effort = mppi.lambda_ * (mppi.U * ((commands[0] - mppi.U) @ mppi.noise_sigma_inv)).sum(
            dim=(1, 2)
        )
        return torch.from_numpy(self._cost(states[0, ..., :3].numpy())).float() - 0.95 * effort


class _RememberingPlanner(Planner):
    """It checks nothing, but keeps the guard's memory for the local planner."""

    def __init__(self, robot: Robot, lifter: PathLifter) -> None:
        super().__init__(robot, lifter, guard=GuardSettings(enabled=False))
        self._seen = ObstacleMemory(robot, GuardSettings(predict=False))  # People stay in it.

    def plan(self, prior_output: PriorOutput, sensed: Any, pose: Pose, *rest: Any) -> Plan:
        frame: DepthFrame = sensed if isinstance(sensed, DepthFrame) else sensed[0]
        self.local_map = self._seen.update(frame, pose)
        return super().plan(prior_output, frame, pose, *rest)


class _LocalTracker(Tracker):
    def __init__(
        self,
        robot: Robot,
        planner: _RememberingPlanner,
        kind: type[Dwa | Mppi],
        tuning: LocalPlannerSettings,
    ) -> None:
        super().__init__(robot)
        self._planner = planner
        self._tuning = tuning
        self._local = kind(robot, tuning)
        self._reached = (0.0, 0.0)

    def command(self, plan: Plan, pose: Pose, now: float, *_: Any, **__: Any) -> Command:
        if plan.mode == Mode.DRIVE:
            cost = _Cost(self.robot, self._tuning, self._planner.local_map, plan.path[-1])
            state = torch.tensor([*pose, *self._reached], dtype=torch.float32)
            linear, angular = self._local.command(state, cost).tolist()
        else:
            linear, angular = super().command(plan, pose, now, self._reached)[:2]
        self._reached = self.robot.reachable(self._reached, (linear, angular), _DT)
        return Command(linear, angular, plan.mode, plan.reason)


class LocalPilot(Pilot):
    """Hands the end of the lifted path to a local planner, as its goal."""

    def __init__(
        self, robot: Robot, lifter: PathLifter, kind: type[Dwa | Mppi], tuning: LocalPlannerSettings
    ) -> None:
        self.robot = robot
        self.planner = planner = _RememberingPlanner(robot, lifter)
        self.tracker = _LocalTracker(robot, planner, kind, tuning)
