"""Planner and tracker in one call, for programs that use PathLift without ROS."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array, as_floats, check_kind
from pathlift_core.control.tracker import Command, Tracker, TrackerSettings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import from_origin, resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import Lifter
from pathlift_core.perception.scan import Reading
from pathlift_core.planner import PathLifter, PlanDebug, Planner, PlannerSettings
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Mode, Plan, PriorOutput, Status, code_of


@dataclass(frozen=True, eq=False)
class Step:
    """The command for one frame, with the path that it follows and the reason for it."""

    path: Array  # (M, 2) in the body frame, m; empty unless driving
    linear: float  # m/s
    angular: float  # rad/s
    status: str  # a Status, or the reason that the prior gave

    @classmethod
    def of(cls, command: Command, plan: Plan, pose: Pose) -> "Step":
        path = pose.to_body(plan.path[1:]) if command.mode == Mode.DRIVE else np.empty((0, 2))
        return cls(path, command.linear, command.angular, command.reason)

    @property
    def code(self) -> Status:
        """The status as a code, whatever its words."""
        return code_of(self.status)


class Pilot:
    """Turns a prior into a path in metres that is clear of all that was seen, and steers on it."""

    def __init__(
        self,
        robot: Robot,
        lifter: PathLifter | None = None,
        *,
        guard: bool | GuardSettings = True,
        tracker: TrackerSettings | None = None,
        planner: PlannerSettings | None = None,
    ) -> None:
        """With no `lifter`, the guard finds the way in the prior's direction by itself.

        With `guard` false, nothing checks the lifted path: that is the paper's method.
        """
        check_kind(robot, "robot", Robot)
        if not isinstance(guard, GuardSettings):
            guard = GuardSettings(enabled=guard)
        if tracker is not None:
            check_kind(tracker, "tracker", TrackerSettings)
        if planner is not None:
            check_kind(planner, "planner", PlannerSettings)
        self.robot = robot
        if lifter is None and not guard.enabled:
            lifter = Lifter.load()
        self.planner = Planner(robot, lifter, planner, guard, tracker)
        self.tracker = Tracker(robot, tracker)

    def reset(self) -> None:
        """Forget all that was seen, the last prior and the last command, as before a new drive."""
        self.planner.reset()
        self.tracker.reset()

    @property
    def debug(self) -> PlanDebug:
        """What the last step was made from. It is no part of the public API."""
        return self.planner.debug

    def step(
        self,
        prior: ArrayLike | PriorOutput,
        frame: Reading | Sequence[Reading],
        pose: ArrayLike,
        *,
        prior_pose: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        obstacles: ArrayLike | None = None,
    ) -> Step:
        """Compute the command for a depth frame or a planar scan, or for a list of several.

        Keep a list's order from step to step.

        `prior` is (N, 2) in any unit, or samples (P, N, 2) with the best first, in the body frame.
        `pose` is (x, y, yaw) in odom at the frame's stamp, and `prior_pose` where an older prior
        was seen. `velocity` is the measured (m/s, rad/s). `obstacles` are further body-frame
        points, (N, 2) or (N, 3), which hold for this step only.
        """
        if not isinstance(prior, PriorOutput):
            samples = as_floats(prior, "prior", ("N", 2), ("P", "N", 2))
            prior = PriorOutput(samples if samples.ndim == 3 else samples[None])
        readings = _checked(frame)
        here = Pose.parse(pose, "pose")
        there = here if prior_pose is None else Pose.parse(prior_pose, "prior_pose")
        measured = None if velocity is None else tuple(as_floats(velocity, "velocity", (2,)))
        points = None if obstacles is None else self._in_the_way(obstacles)

        plan = self.planner.plan(prior, readings, here, there, points)
        return Step.of(self.tracker.command(plan, here, readings[0].stamp, measured), plan, here)

    def clearance(self, path: Array) -> float:
        """The least gap in metres between the body and a remembered obstacle, at the last step.

        It is taken from where the robot stands, along a body-frame path. It may be infinite.
        """
        debug = self.planner.debug
        places = resample(from_origin(path), 0.02) if len(path) else np.zeros((1, 2))
        distances = KDTree(debug.pose.to_body(debug.obstacles)).query(places)[0]
        return float(distances.min() - self.robot.outline.inner_radius)

    def remember(
        self,
        returns: ArrayLike,
        origin: ArrayLike,
        pose: ArrayLike,
        scanner: str = "",
        stamp: float | None = None,
    ) -> None:
        """Add a whole LiDAR or planar scan to the guard's memory, before a step.

        `returns` (N, 3) and the sensor's `origin` are in the body frame. What one `scanner` has
        seen stays until that scanner sees through it. With a `stamp`, what moves is tracked.
        """
        points = as_floats(returns, "returns", ("N", 3))
        eye = as_floats(origin, "origin", (3,))
        if not np.isfinite(eye).all():
            raise ValueError("origin must be finite")
        if stamp is not None and not np.isfinite(as_floats(stamp, "stamp", ())):
            raise ValueError("stamp must be finite")
        points = points[np.isfinite(points).all(axis=1)]
        self.planner.remember(scanner, points, eye, Pose.parse(pose, "pose"), stamp)

    def _in_the_way(self, obstacles: ArrayLike) -> Array:
        points = as_floats(obstacles, "obstacles", ("N", 2), ("N", 3))
        heights = points[:, 2:]
        in_band = (heights > self.robot.step_height) & (heights < self.robot.height)
        return points[in_band.all(axis=1) & np.isfinite(points).all(axis=1), :2]


def _checked(frame: object) -> list[Reading]:
    """With the depth frames first."""
    readings: list[Any] = list(frame) if isinstance(frame, list | tuple) and frame else [frame]
    for reading in readings:
        if not isinstance(reading, Reading):
            raise ValueError(
                "frame must be a DepthFrame, a PlanarScan or a list of them,"
                f" not {type(reading).__name__}"
            )
    return sorted(readings, key=lambda reading: not isinstance(reading, DepthFrame))
