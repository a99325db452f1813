"""The core's values to and from ROS messages."""

import array
import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from nav_msgs.msg import MapMetaData, OccupancyGrid, Path
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core.common.arrays import Array
from pathlift_core.control.supervisor import PlanReport
from pathlift_core.control.tracker import Command
from pathlift_core.geometry.conversions import pose_from
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.types import Approach, Area, Mode, Plan, PriorOutput, Reason, Status, code_of

# int8 cells whose rows run along y; the first one's corner; and their size, m
Grid = tuple[Array, tuple[float, float], float]


def seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def stamp_at(time: float) -> Time:
    whole, nanoseconds = divmod(round(time * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def pose_message(pose: Pose) -> geometry.Pose:
    return geometry.Pose(
        position=geometry.Point(x=float(pose.x), y=float(pose.y)),
        orientation=geometry.Quaternion(z=math.sin(pose.yaw / 2), w=math.cos(pose.yaw / 2)),
    )


def transform_message(matrix: Array, parent: str, child: str) -> geometry.TransformStamped:
    turn = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
    shift = matrix[:3, 3].tolist()
    transform = geometry.Transform(
        translation=geometry.Vector3(**dict(zip("xyz", shift, strict=True))),
        rotation=geometry.Quaternion(**dict(zip("xyzw", turn, strict=True))),
    )
    header = Header(frame_id=parent)
    return geometry.TransformStamped(header=header, child_frame_id=child, transform=transform)


def planar_transform(pose: Pose, header: Header, child: str) -> geometry.TransformStamped:
    shift = geometry.Vector3(x=float(pose.x), y=float(pose.y))
    transform = geometry.Transform(translation=shift, rotation=pose_message(pose).orientation)
    return geometry.TransformStamped(header=header, child_frame_id=child, transform=transform)


def grid_message(grid: Grid, header: Header) -> OccupancyGrid:
    cells, corner, cell = grid
    height, width = cells.shape
    origin = pose_message(Pose(*corner))
    info = MapMetaData(resolution=cell, width=width, height=height, origin=origin)
    info.map_load_time = header.stamp
    return OccupancyGrid(header=header, info=info, data=array.array("b", cells.tobytes()))


def grid_from(message: OccupancyGrid) -> Grid:
    info, corner = message.info, message.info.origin.position
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return cells, (corner.x, corner.y), info.resolution


def twist_message(linear: float, angular: float) -> geometry.Twist:
    return geometry.Twist(linear=geometry.Vector3(x=linear), angular=geometry.Vector3(z=angular))


def path_message(points: Array, header: Header) -> Path:
    """Each pose faces along the path."""
    directions = np.gradient(points, axis=0) if len(points) > 1 else points
    poses = (Pose(x, y, bearing_of(way)) for (x, y), way in zip(points, directions, strict=True))
    return Path(
        header=header,
        poses=[geometry.PoseStamped(header=header, pose=pose_message(pose)) for pose in poses],
    )


def code_name(reason: str) -> str:
    """For a message's `code` field. It is empty when the reason is."""
    return code_of(reason).name if reason else ""


def reason_from(text: str, code: str) -> Reason:
    """From a message's fields. Another publisher may leave the code out."""
    return Reason(text, Status.__members__.get(code, Status.OTHER))


def prior_message(prior_output: PriorOutput, header: Header) -> msg.Prior:
    return msg.Prior(
        header=header,
        samples=[path_message(sample, header) for sample in prior_output.samples],
        goal_proximity=float(prior_output.goal_proximity),
        arrived=prior_output.arrived,
        reason=str(prior_output.reason),
        code=code_name(prior_output.reason),
        turn_only=prior_output.turn_only,
        in_metres=prior_output.in_metres,
        turn_error=float(prior_output.turn_error),
        pace=float(prior_output.pace),
        areas=[
            msg.Area(
                name=area.name,
                corners=point_messages(area.corners),
                margin=float(area.margin),
                way=point_messages(area.way),
            )
            for area in prior_output.areas
        ],
        approach=_approach_message(prior_output.approach),
    )


def _approach_message(approach: Approach | None) -> msg.Approach:
    if approach is None:
        return msg.Approach()
    poses = [pose_message(Pose(*pose)) for pose in approach.poses.tolist()]
    things = point_messages(approach.things)
    return msg.Approach(poses=poses, reverse=bool(approach.is_reverse), things=things)


def _approach_from(message: msg.Approach) -> Approach | None:
    if not message.poses:
        return None
    poses = np.array([pose_from(pose.position, pose.orientation) for pose in message.poses])
    return Approach(poses, message.reverse, _points(message.things))


def prior_output_from(message: msg.Prior) -> PriorOutput:
    samples = [_points([pose.pose.position for pose in path.poses]) for path in message.samples]
    reason = reason_from(message.reason, message.code)
    approach = _approach_from(message.approach)
    if approach and not approach.is_sound:
        return PriorOutput(reason=Status.BAD_PRIOR.worded("the prior's approach is malformed"))
    if not samples:
        return PriorOutput(arrived=message.arrived, reason=reason, approach=approach)
    if len({len(sample) for sample in samples}) > 1:
        return PriorOutput(reason=Status.BAD_PRIOR.worded("the prior's samples differ in length"))
    if not message.pace > 0:
        return PriorOutput(reason=Status.BAD_PRIOR.worded("the prior's pace is not above zero"))
    areas = [
        Area(one.name, _points(one.corners), one.margin, _points(one.way)) for one in message.areas
    ]
    if not all(area.is_sound for area in areas):
        return PriorOutput(reason=Status.BAD_PRIOR.worded("one of the prior's areas is malformed"))
    return PriorOutput(
        np.stack(samples),
        message.goal_proximity,
        message.arrived,
        reason,
        turn_only=message.turn_only,
        in_metres=message.in_metres,
        turn_error=message.turn_error,
        pace=message.pace,
        areas=areas,
        approach=approach,
    )


def plan_message(plan: Plan, header: Header) -> msg.Plan:
    return msg.Plan(
        header=header,
        mode=int(plan.mode),
        path=point_messages(plan.path),
        leeway=plan.leeway.tolist(),
        max_speed=plan.max_speed if plan.mode == Mode.DRIVE else 0.0,
        reverse=plan.is_reverse,
        heading=float(plan.heading),
        expiry=header.stamp if plan.mode == Mode.STOP else stamp_at(plan.expiry),
        reason=str(plan.reason),
        code=code_name(plan.reason),
    )


def plan_from(message: msg.Plan) -> Plan:
    if message.mode not in tuple(Mode):
        return Plan.stop(Status.BAD_PLAN)
    return Plan(
        Mode(message.mode),
        reason_from(message.reason, message.code),
        path=_points(message.path),
        leeway=np.array(message.leeway),
        is_reverse=message.reverse,
        heading=message.heading,
        max_speed=message.max_speed,
        expiry=seconds(message.expiry),
    )


def plan_report_from(message: msg.Plan) -> PlanReport:
    return PlanReport(
        plan_from(message),
        stamp=seconds(message.header.stamp),
        fault_since=seconds(message.fault_since) if message.fault else None,
        goal_stamp=seconds(message.goal_stamp),
        memory_id=message.memory_id,
    )


def status_message(command: Command, stamp: Time) -> msg.Status:
    reason = command.reason
    state = msg.Status.ARRIVED if code_of(reason) is Status.ARRIVED else int(command.mode)
    return msg.Status(stamp=stamp, state=state, reason=str(reason), code=code_name(reason))


def point_messages(points: Array) -> list[geometry.Point]:
    return [geometry.Point(x=x, y=y) for x, y in points.astype(float).tolist()]


def charge_from(state: BatteryState) -> float:
    """As its driver gives it: from 0 to 1, or to 100. NaN if it does not."""
    is_by_charge = math.isnan(state.percentage) and state.capacity > 0
    return float(state.charge / state.capacity if is_by_charge else state.percentage)


def _points(points: list[geometry.Point]) -> Array:
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)
