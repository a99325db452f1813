"""A prior and range readings to a Plan: lift, then guard."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.depth.body import without_body
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.depth.scan_view import BLIND_SPOTS, depth_view
from pathlift_core.geometry.paths import from_origin
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import Lifter
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.perception.local_map import LocalMap, Mover
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.perception.scan import Reading
from pathlift_core.planning.anchor import Anchor
from pathlift_core.planning.arbiter import Arbiter
from pathlift_core.planning.fences import Fences
from pathlift_core.planning.intent import Intent, PriorPin
from pathlift_core.safety.lane import excused, in_lane
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Area, Mode, Plan, PriorOutput, Status, code_of

_SHORTEST_PATH = 0.12  # m; the network's way of saying that it sees no way on
_FACING = 0.15  # rad within which a turn would show it nothing new
_FACES_AWAY = Status.INPUT_BAD.worded(
    "no sensor covers the floor straight ahead: a camera must face that way, or a scanner that is"
    " the only sensor must be level and sweep it"
)


class PathLifter(Protocol):
    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        """Canonical priors (P, 24, 2) to body-frame paths (P, H, 2), in metres."""


@runtime_checkable
class MemoryLifter(Protocol):
    has_memory: bool

    def lift(self, prior: Array, frame: DepthFrame, *, obstacles: Array) -> Array:
        """As a PathLifter, with (N, 2) remembered body-frame points."""


class PlannerSettings(Settings):
    """These say what the lifter is shown, how long a plan holds, and when the robot turns."""

    lift_memory: Literal["with_guard", "always", "never"] = Field(
        default="with_guard", description="When the lifter is shown remembered obstacles"
    )
    plan_lifetime: float = Field(
        default=0.45, ge=0.05, le=2, description="How long after its depth frame a plan holds, s"
    )
    turn_angle: float = Field(
        default=1.4, ge=0.3, le=1.6, description="Turn to face a prior beyond this bearing, rad"
    )


@dataclass(eq=False)
class PlanDebug:
    """What the last plan was made from, in odom, for display."""

    pose: Pose = field(default_factory=Pose)
    fault: str = ""  # why the frame or the pose could not be used
    priors: list[Array] = field(default_factory=list)  # polylines, 1 m long
    lifted: list[Array] = field(default_factory=list)
    obstacles: Array = field(default_factory=lambda: np.empty((0, 2)))
    movers: tuple[Mover, ...] = ()
    local_map: LocalMap | None = None
    has_searched: bool = False  # The guard looked for a way of its own.
    shut_door: str = ""  # the name of one on the way


class Planner:
    def __init__(
        self,
        robot: Robot,
        lifter: PathLifter | None,
        settings: PlannerSettings | None = None,
        guard: GuardSettings | None = None,
        tracker: TrackerSettings | None = None,
    ) -> None:
        """With no lifter, the guard finds the way in the prior's direction by itself."""
        self._robot = robot
        self._lifter = lifter = lifter.sized_for(robot) if isinstance(lifter, Lifter) else lifter
        self.speed_limit = robot.max_speed  # m/s; lower it if the tracker goes slower
        self._tracker_settings = tracker or TrackerSettings()
        self.settings = settings or PlannerSettings()
        self._guard_settings = guard or GuardSettings()
        if lifter is None and not self._guard_settings.enabled:
            raise ValueError("without the guard, a lifter is needed")
        when = self.settings.lift_memory
        is_wanted = when == "always" or (when == "with_guard" and self._guard_settings.enabled)
        self._memory_lifter: MemoryLifter | None = None
        if is_wanted and isinstance(lifter, MemoryLifter) and lifter.has_memory:
            self._memory_lifter = lifter
        self.reset()

    def reset(self) -> None:
        self._pin = PriorPin()
        self.debug = PlanDebug()
        self._memory = ObstacleMemory(self._robot, self._guard_settings)
        self._arbiter = Arbiter(
            self._robot, self._guard_settings, self._tracker_settings, self.settings.turn_angle
        )
        self._fences = Fences(self._robot.outline, self._guard_settings.margin)
        self._last_map: LocalMap | None = None
        self._anchor = Anchor()

    def cancel(self) -> None:
        """The goal has changed. Whatever was under way ends, and what was seen stays."""
        self._arbiter.cancel()

    def observe(self, sensor: str, reading: Reading, pose: Pose) -> None:
        """Between plans, from a further sensor. `pose` is the robot's at the reading's stamp."""
        fault = fault_in(reading, pose)
        if not fault:
            self._memory.add(sensor, _upright(reading), pose)
            return
        self._memory.has_failed(sensor)
        if fault is not Status.NO_DEPTH:  # A camera may well face a near wall.
            raise ValueError(fault)

    def remember(
        self, scanner: str, returns: Array, eye: Array, pose: Pose, stamp: float | None = None
    ) -> None:
        """The same for body-frame returns (N, 3), and the sensor's position."""
        if pose.is_finite:
            self._memory.add_returns(scanner, returns, eye, pose, stamp)

    def scanned(self) -> list[Array]:
        """What each scanner remembers, as rows of x, y and z in odom."""
        return [scanner.points for scanner in self._memory.scanners.values()]

    def plan(
        self,
        prior_output: PriorOutput,
        sensed: Reading | Sequence[Reading],
        pose: Pose,
        prior_pose: Pose,
        obstacles: Array | None = None,
    ) -> Plan:
        """`sensed` is one reading, or several of one moment, each time in the same order.

        The main one is the depth frame that faces most nearly ahead, or else the first scan. `pose`
        is the robot's at its stamp, and `prior_pose` at the prior's, in odom.
        """
        # Check the inputs.
        readings = _by_sensor(sensed)
        main, *others = readings
        frame = readings[main]
        approach, docked = prior_output.approach, None
        if approach and isinstance(frame, DepthFrame):
            docked = excused(frame, approach, self._guard_settings)
            frame = readings[main] = docked or frame
        fault = fault_in(frame, pose, prior_pose)
        is_blinded = fault is Status.NO_DEPTH and not docked and self._faces_something_near(pose)
        fault = "" if is_blinded or (docked and fault is Status.NO_DEPTH) else fault
        for sensor in others:
            if its_fault := fault_in(readings[sensor]):
                self._memory.has_failed(sensor)
                del readings[sensor]
                fault = its_fault if its_fault is Status.WRONG_UNIT else fault
        self.debug = PlanDebug(pose if pose.is_finite else self.debug.pose, fault)

        # Remember them, even while there is nowhere to go.
        approach = approach and approach.placed(prior_pose)
        if not fault:
            self._anchor.turn(self._memory, prior_output.turn_error, prior_pose)
            self._anchor.hold(self._memory, approach, prior_pose)
        local_map = None if fault else self._remember(readings, pose, obstacles)
        if local_map and not self._memory.sees_ahead:
            has_lost_its_camera = self._memory.has_camera and isinstance(frame, PlanarScan)
            fault = self.debug.fault = Status.NO_DEPTH if has_lost_its_camera else _FACES_AWAY
        if isinstance(frame, PlanarScan) and not self._memory.has_camera:
            _tell_of_blind_spots()
        if reason := _reason_to_stop(prior_output, fault, is_blinded):
            self._arbiter.cancel()
            return Plan.stop(reason)

        # Canonicalise the prior (§3.1), and bring it to where the robot is now.
        top_speed = min(self.speed_limit, self._robot.max_speed)
        intent = self._pin.intent(prior_output, prior_pose, pose, top_speed)
        if intent is None:
            return Plan.stop(Status.STALE_PRIOR)
        self.debug.priors = list(pose.to_world(from_origin(intent.priors)))

        # Lift it to metres (§3.3), plan, and check.
        intent = replace(intent, lift=self._proposals, approach=approach)
        if local_map is None:
            plan = replace(self._unchecked(intent, frame, pose), max_speed=intent.max_speed)
        else:
            areas = [area.placed(prior_pose) for area in prior_output.areas]
            plan = self._guarded(intent, areas, replace(local_map, is_blinded=is_blinded))
        self._pin.scale_to(plan.path)
        return replace(plan, expiry=frame.stamp + self.settings.plan_lifetime)

    def _guarded(self, intent: Intent, areas: list[Area], local_map: LocalMap) -> Plan:
        if intent.approach:
            body = self._robot.outline
            local_map = in_lane(local_map, intent.approach, body, self._guard_settings)
        local_map, trespassed, door = self._fences.put_up(areas, local_map)
        plan = self._arbiter.plan(local_map, replace(intent, trespassed=trespassed, door=door))
        self.debug.shut_door = door.name if door else ""
        self.debug.has_searched = self._arbiter.has_searched
        return plan

    def _remember(
        self, readings: dict[str, Reading], pose: Pose, extra: Array | None
    ) -> LocalMap | None:
        """None if the guard is off."""
        if not self._guard_settings.enabled:
            if self._memory_lifter:
                self.debug.local_map = self._memory.update(readings, pose, extra)
            return None
        local_map = self.debug.local_map = self._memory.update(readings, pose, extra)
        outlines = [mover.outline for mover in local_map.movers]
        self.debug.obstacles = np.concatenate([self._memory.places, *outlines])
        self.debug.movers = local_map.movers
        self._last_map = local_map
        return local_map

    def _faces_something_near(self, pose: Pose) -> bool:
        """A camera that is turned to a near wall returns nothing, though it has not failed."""
        local_map = self._last_map
        reach = self._guard_settings.dead_zone
        return local_map is not None and local_map.is_screened(pose, reach)

    def _lift(self, priors: Array, frame: Reading, pose: Pose) -> Array:
        assert self._lifter is not None
        frame = depth_view(frame, self._robot) if isinstance(frame, PlanarScan) else frame
        frame = without_body(frame, self._robot.outline)
        if self._memory_lifter:
            obstacles = pose.to_body(self._memory.places)
            return self._memory_lifter.lift(priors, frame, obstacles=obstacles)
        return self._lifter.lift(priors, frame)

    def _proposals(self, priors: Array) -> list[Array]:
        """The lifted polylines, in odom."""
        if self._lifter is not None:
            pose = self.debug.pose
            frame = self._memory.on_level_ground()
            paths = pose.to_world(from_origin(self._lift(priors, frame, pose)))
            self.debug.lifted = [path for path in paths if np.isfinite(path).all()]
        return self.debug.lifted

    def _unchecked(self, intent: Intent, frame: Reading, pose: Pose) -> Plan:
        """The paper's method."""
        if intent.approach:
            return Plan.stop(Status.NOT_DOCKED.worded("a station needs the guard, which is off"))
        if intent.heading is not None:
            return Plan(Mode.TURN, Status.TURNING, heading=intent.heading)
        priors = intent.priors[:1]
        bearing = bearing_of(intent.direction)
        turn = Plan(Mode.TURN, Status.TURNING, heading=pose.yaw + bearing)
        if abs(bearing) > self.settings.turn_angle:
            return turn
        polyline = from_origin(self._lift(priors, frame, pose)[0])
        if not np.linalg.norm(polyline[-1]) >= _SHORTEST_PATH:
            return turn if abs(bearing) > _FACING else Plan.stop(Status.BLOCKED)
        self.debug.lifted = [pose.to_world(polyline)]
        return Plan(Mode.DRIVE, Status.DRIVING, self.debug.lifted[0])


@cache
def _tell_of_blind_spots() -> None:
    """Once in a process."""
    logging.getLogger(__name__).warning(BLIND_SPOTS)


def fault_in(reading: Reading, *poses: Pose) -> str:
    if not all(pose.is_finite for pose in poses):
        return Status.NO_POSE
    if isinstance(reading, PlanarScan):
        return "" if (reading.ranges > max(reading.range_min, 0)).any() else Status.NO_DEPTH
    if not shows_enough(reading):
        return Status.NO_DEPTH
    return "" if reading.is_in_metres else Status.WRONG_UNIT


def _reason_to_stop(prior_output: PriorOutput, fault: str, is_blinded: bool) -> str:
    """A mission that is shown nothing is lost for that reason, and the reason is what to say."""
    reason = prior_output.reason_to_stop or fault
    if code_of(reason) in (Status.LOST, Status.SEARCHING):
        return fault or (Status.NO_DEPTH if is_blinded else reason)
    return reason


def _by_sensor(sensed: Reading | Sequence[Reading]) -> dict[str, Reading]:
    """With the main one first. One that has no stamp takes the first's."""
    readings = [sensed] if isinstance(sensed, Reading) else sensed
    named: dict[str, Reading] = {}
    for kind in (DepthFrame, PlanarScan):
        for index, reading in enumerate(one for one in readings if isinstance(one, kind)):
            if named and not reading.stamp:
                reading = replace(reading, stamp=next(iter(named.values())).stamp)
            named[f"{kind.__name__} {index}"] = _upright(reading)
    frames = {name: one for name, one in named.items() if isinstance(one, DepthFrame)}
    order = sorted(frames, key=lambda name: abs(wrap_angle(frames[name].mount.yaw)))
    return {name: named[name] for name in order} | named


def _upright(reading: Reading) -> Reading:
    return reading.upright() if isinstance(reading, DepthFrame) else reading
