"""The lifter's black box. It writes the last 30 s after an unplanned stop, or on request."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_msgs.msg import String
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.common.settings import explain
from pathlift_core.depth.calibration import Calibration
from pathlift_core.geometry.conversions import pose_from
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.replay import incident
from pathlift_core.routes.map.names import printable
from pathlift_core.types import Reason, Status
from pathlift_core.viz.incident_picture import MapPatch
from pathlift_ros import topics
from pathlift_ros.conversions.messages import grid_from, reason_from, seconds
from pathlift_ros.parameters.declaration import declare
from pathlift_ros.worker import Worker


class IncidentOutput:
    def __init__(self, node: Node, mount_of: Callable[[str], Mount], **planning: Any) -> None:
        """`mount_of` places a camera's frame. `planning` is an Incident's share of settings."""
        settings = declare(node, incident.IncidentSettings, "incidents.")
        self._folder = settings.path
        self._disk = 1e6 * settings.disk  # bytes
        self._planning = planning
        self._mount_of = mount_of
        self._colour_info: CameraInfo | None = None
        self._log = node.get_logger()
        self._buffer = incident.IncidentBuffer(self._disk)
        self._stops = incident.StopDetector()
        self._reason = Reason(Status.NO_PLAN.value, Status.NO_PLAN)  # the tracker's latest
        self._pose = Pose()  # in odom
        self._goal = ""
        self._location: msg.Location | None = None
        self._grid: OccupancyGrid | None = None
        self._news = node.create_publisher(String, topics.INCIDENT, topics.NEWEST)
        self._worker = Worker(node)
        self._worker.serve(Trigger, topics.SAVE_INCIDENT, lambda _: self._writing())
        if self._disk:
            node.create_subscription(msg.Status, topics.STATUS, self._on_status, topics.NEWEST)
            node.create_subscription(
                CompressedImage, topics.VIEW_SEEN, self._on_picture, topics.NEWEST
            )
            node.create_subscription(
                CameraInfo, topics.VIEW_SEEN_INFO, self._on_info, topics.NEWEST
            )
            node.create_subscription(String, topics.GOAL, self._on_goal, topics.LATCHED)
            node.create_subscription(OccupancyGrid, topics.GRID, self._on_grid, topics.LATCHED)
            node.create_subscription(
                msg.Location, topics.LOCATION, self._on_location, topics.NEWEST
            )

    def add(self, moment: incident.Moment) -> None:
        self._pose = moment.pose
        if self._disk:
            self._buffer.add(moment)

    def close(self) -> None:
        self._worker.finish()

    def _on_goal(self, name: String) -> None:
        """A goal may end before its incident is written."""
        self._goal = name.data or self._goal

    def _on_grid(self, grid: OccupancyGrid) -> None:
        self._grid = grid

    def _on_location(self, location: msg.Location) -> None:
        self._location = location

    def _on_picture(self, picture: CompressedImage) -> None:
        self._buffer.add_picture(seconds(picture.header.stamp), bytes(picture.data))

    def _on_info(self, info: CameraInfo) -> None:
        self._colour_info = info

    def _colour_view(self) -> tuple[Calibration, Mount] | None:
        info = self._colour_info
        try:
            return info and (Calibration.from_info(info), self._mount_of(info.header.frame_id))
        except Exception:  # An incident is saved, whatever is wrong with the camera or TF.
            return None

    def _on_status(self, status: msg.Status) -> None:
        self._reason = reason_from(status.reason, status.code)
        is_moving = status.state in (msg.Status.DRIVING, msg.Status.TURNING)
        time = seconds(status.stamp)
        is_incident = self._stops.is_incident(time, self._reason.code, is_moving, self._pose)
        if is_incident and not len(self._worker):
            self._worker.submit(self._writing(), self._on_written)

    def _writing(self) -> Callable[[], str]:
        """The work of writing what the buffer holds now."""
        errand: dict[str, Any] = {"goal": printable(self._goal)}
        patch = None
        if location := self._location:
            pose = pose_from(location.pose.pose.position, location.pose.pose.orientation)
            errand |= {"near": location.near if location.sure else f"perhaps {location.near}"}
            errand |= {"pose": pose}
            patch = self._grid and MapPatch(*grid_from(self._grid), pose)
        contents = self._buffer.contents()
        return partial(self._write, self._reason, errand, *contents, self._colour_view(), patch)

    def _write(
        self,
        reason: Reason,
        errand: dict[str, Any],
        moments: list[incident.Moment],
        pictures: list[tuple[float, bytes]],
        view: tuple[Calibration, Mount] | None,
        patch: MapPatch | None,
    ) -> str:
        """Returns the new folder."""
        from pathlift_core.replay.incident_bag import write_incident  # rosbags is slow to import.

        if not moments:
            raise ValueError("there is nothing to save: no depth has come, or incidents.disk is 0")
        decisions = [incident.Decision.of(moment) for moment in moments]
        code = reason.code.name
        fields: dict[str, Any] = {"reason": reason, "code": code, "decisions": decisions}
        record = incident.Incident(**fields, **errand, **self._planning)
        folder = self._folder / record.folder_name()
        write_incident(folder, record, moments, pictures, view, patch)
        incident.prune(self._folder, self._disk)
        self._news.publish(String(data=str(folder)))
        return str(folder)

    def _on_written(self, folder: Future[str]) -> None:
        try:
            self._log.warning(f"saved the last seconds: see `pathlift replay {folder.result()}`")
        except (ValueError, OSError) as error:
            self._log.error(f"cannot save the incident: {explain(error)}")
