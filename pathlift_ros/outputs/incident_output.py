"""The lifter's black box. It writes the last 30 s after an unplanned stop, or on request."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.common.settings import explain
from pathlift_core.depth.calibration import Calibration
from pathlift_core.geometry.mount import Mount
from pathlift_core.replay import incident
from pathlift_core.types import Reason, Status
from pathlift_ros import topics
from pathlift_ros.conversions.messages import reason_from, seconds
from pathlift_ros.parameters.declaration import declare
from pathlift_ros.worker import Worker


class IncidentOutput:
    def __init__(self, node: Node, mount_of: Callable[[str], Mount], **planning: Any) -> None:
        """`mount_of` places a camera's frame. `planning` is an Incident's share of settings."""
        settings = declare(node, incident.IncidentSettings, "incidents.")
        ros_home = Path(os.environ.get("ROS_HOME") or "~/.ros")
        self._folder = Path(settings.folder or ros_home / "pathlift" / "incidents").expanduser()
        self._disk = 1e6 * settings.disk  # bytes
        self._planning = planning
        self._mount_of = mount_of
        self._colour_info: CameraInfo | None = None
        self._log = node.get_logger()
        self._buffer = incident.IncidentBuffer(self._disk)
        self._stops = incident.StopDetector()
        self._reason = Reason(Status.NO_PLAN.value, Status.NO_PLAN)  # the tracker's latest
        self._worker = Worker(node)
        waiting = self._worker.waiting
        node.create_service(Trigger, topics.SAVE_INCIDENT, self._on_request, callback_group=waiting)
        if self._disk:
            node.create_subscription(msg.Status, topics.STATUS, self._on_status, topics.NEWEST)
            node.create_subscription(
                CompressedImage, topics.VIEW_SEEN, self._on_picture, topics.NEWEST
            )
            node.create_subscription(
                CameraInfo, topics.VIEW_SEEN_INFO, self._on_info, topics.NEWEST
            )

    def add(self, moment: incident.Moment) -> None:
        if self._disk:
            self._buffer.add(moment)

    def close(self) -> None:
        self._worker.finish()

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
        is_incident = self._stops.is_incident(seconds(status.stamp), self._reason.code, is_moving)
        if is_incident and not len(self._worker):
            self._worker.submit(self._writing(), self._on_written)

    async def _on_request(self, _: Trigger.Request, answer: Trigger.Response) -> Trigger.Response:
        answer.success, answer.message = await self._worker.outcome_of(self._writing())
        return answer

    def _writing(self) -> Callable[[], str]:
        """The work of writing what the buffer holds now."""
        return partial(self._write, self._reason, *self._buffer.contents(), self._colour_view())

    def _write(
        self,
        reason: Reason,
        moments: list[incident.Moment],
        pictures: list[tuple[float, bytes]],
        view: tuple[Calibration, Mount] | None,
    ) -> str:
        """Returns the new folder."""
        from pathlift_core.replay.incident_bag import write_incident  # rosbags is slow to import.

        if not moments:
            raise ValueError("there is nothing to save: no depth has come, or incidents.disk is 0")
        decisions = [incident.Decision.of(moment) for moment in moments]
        code = reason.code.name
        record = incident.Incident(reason=reason, code=code, decisions=decisions, **self._planning)
        folder = self._folder / f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}_{code.lower()}"
        write_incident(folder, record, moments, pictures, view)
        incident.prune(self._folder, self._disk)
        return str(folder)

    def _on_written(self, folder: Future[str]) -> None:
        try:
            self._log.warning(f"saved the last seconds: see `pathlift replay {folder.result()}`")
        except (ValueError, OSError) as error:
            self._log.error(f"cannot save the incident: {explain(error)}")
