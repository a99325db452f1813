"""The simulated robot's incidents. It hosts the classes that the lifter node hosts."""

from pathlib import Path

from pathlift_core.depth.calibration import Calibration
from pathlift_core.geometry.paths import from_origin
from pathlift_core.pilot import Step
from pathlift_core.planner import PlannerSettings
from pathlift_core.replay import incident
from pathlift_core.replay.incident_bag import write_incident
from pathlift_core.routes.mission.location import Location
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.sim.missions import RIG
from pathlift_core.types import Mode, Observation, Plan, PriorOutput, code_of
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_core.viz.incident_picture import MapPatch

_DISK = 1e6 * incident.IncidentSettings().disk  # bytes


class BlackBox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._buffer = incident.IncidentBuffer(_DISK)
        self._stops = incident.StopDetector()

    def add(self, seen: Observation, jpeg: bytes, prior: PriorOutput, step: Step) -> bool:
        """Says whether this is an unplanned stop, which is worth saving."""
        pose = seen.odometry
        assert pose is not None
        assert seen.depth is not None
        plan = Plan.stop(step.status)
        if len(step.path):
            plan = Plan(Mode.DRIVE, step.status, pose.to_world(from_origin(step.path)))
        self._buffer.add(incident.Moment(seen.depth, pose, prior, pose, [], plan))
        self._buffer.add_picture(seen.stamp, jpeg)
        is_moving = bool(step.linear or step.angular)
        return self._stops.is_incident(seen.stamp, step.code, is_moving, pose)

    def save(self, goal: str, location: Location | None, floor: Occupancy) -> Path:
        moments, pictures = self._buffer.contents()
        if not moments:
            raise ValueError("there is nothing to save yet")
        reason = moments[-1].plan.reason
        record = incident.Incident(
            reason=str(reason),
            code=code_of(reason).name,
            robot=RIG.robot,
            planner=PlannerSettings(),
            guard=GuardSettings(),
            weights="",
            decisions=[incident.Decision.of(moment) for moment in moments],
            goal=goal,
            near=location.near if location else "",
            pose=location.pose.mean if location else None,
        )
        folder = self._folder / record.folder_name()
        view = (Calibration.of(RIG.colour_camera), RIG.mount)
        patch = MapPatch(*floor, location.pose.mean) if location else None
        write_incident(folder, record, moments, pictures, view, patch)
        incident.prune(self._folder, _DISK)
        return folder
