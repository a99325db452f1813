"""Writes an incident as an MCAP bag of standard messages, with a picture and the reason."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image
from rosbags import rosbag2
from scipy.spatial.transform import Rotation

from pathlift_core.common.arrays import Array
from pathlift_core.depth.calibration import Calibration
from pathlift_core.geometry.frame_names import FrameNames
from pathlift_core.geometry.mount import Mount, rigid
from pathlift_core.replay.bag import ROS2_TYPES
from pathlift_core.replay.incident import INDEX, Incident, Moment
from pathlift_core.viz.frame_picture import frame_picture
from pathlift_core.viz.incident_picture import MapPatch, incident_picture

_CAMERA = "camera_optical_frame"
_COLOUR_CAMERA = "colour_optical_frame"
_FRAMES = FrameNames()
View = tuple[Calibration, Mount]


def write_incident(
    folder: Path,
    incident: Incident,
    moments: list[Moment],
    pictures: list[tuple[float, bytes]],
    view: View | None = None,
    patch: MapPatch | None = None,
) -> None:
    """Into a new folder, which appears whole or not at all. `view` is that of the pictures."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        bag = Path(scratch, "incident")
        _write_bag(bag, moments, pictures, view)
        last = moments[-1]
        path = last.pose.to_body(last.plan.path[1:])
        body = incident.robot.outline.border
        panels = frame_picture(last.frame, last.prior.samples, path, incident.reason, body)
        jpeg = pictures[-1][1] if pictures else None
        picture = incident_picture(panels, body, jpeg, patch, incident.errand)
        Image.fromarray(picture).save(bag / "picture.png")
        lines = [f"{incident.code}: {incident.reason}\n", f"{incident.errand}\n"]
        (bag / "reason.txt").write_text("".join(lines), encoding="utf-8")
        (bag / INDEX).write_text(incident.model_dump_json(), encoding="utf-8")
        bag.rename(folder)


def _write_bag(
    folder: Path, moments: list[Moment], pictures: list[tuple[float, bytes]], view: View | None
) -> None:
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
    writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    colour = ((at, *entry) for at, jpeg in pictures for entry in _colour_messages(at, jpeg, view))
    others = ((m.frame.stamp, *entry) for m in moments for entry in _messages_of(m))
    connections = {}
    with writer:
        for stamp, topic, message in heapq.merge(others, colour, key=lambda entry: entry[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=ROS2_TYPES)
            data = ROS2_TYPES.serialize_cdr(message, kind)
            writer.write(connections[topic], round(stamp * 1e9), data)


def _messages_of(moment: Moment) -> Iterator[tuple[str, Any]]:
    frame = moment.frame
    pose = moment.pose
    angles = (*(frame.attitude or (0, 0)), pose.yaw)
    body = rigid(Rotation.from_euler("xyz", angles).as_matrix(), (pose.x, pose.y, 0))
    links = [
        _link(frame.stamp, _FRAMES.odom_frame, _FRAMES.base_frame, body),
        _link(frame.stamp, _FRAMES.base_frame, _CAMERA, frame.mount.matrix),
    ]
    yield "/tf", _make("tf2_msgs/TFMessage", links)

    header = _header(frame.stamp, _CAMERA)
    yield "/depth/camera_info", _info(header, Calibration.of(frame.camera))

    height, width = frame.depth.shape
    data = np.ascontiguousarray(frame.depth, "<f4").view(np.uint8).ravel()
    image = _make("sensor_msgs/Image", header, height, width, "32FC1", 0, 4 * width, data)
    yield "/depth/image", image


def _colour_messages(stamp: float, jpeg: bytes, view: View | None) -> Iterator[tuple[str, Any]]:
    header = _header(stamp, _COLOUR_CAMERA if view else "")
    if view:
        link = _link(stamp, _FRAMES.base_frame, _COLOUR_CAMERA, view[1].matrix)
        yield "/tf", _make("tf2_msgs/TFMessage", [link])
        yield "/rgb/camera_info", _info(header, view[0])
    data = np.frombuffer(jpeg, np.uint8)
    yield "/rgb/image/compressed", _make("sensor_msgs/CompressedImage", header, "jpeg", data)


def _info(header: Any, calibration: Calibration) -> Any:
    lens = dict(calibration)
    lens |= {name: np.array(lens[name], float) for name in "kdrp"}
    whole = _make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    return _make("sensor_msgs/CameraInfo", header, binning_x=0, binning_y=0, roi=whole, **lens)


def _link(stamp: float, parent: str, child: str, matrix: Array) -> Any:
    shift = _make("geometry_msgs/Vector3", *matrix[:3, 3])
    turn = _make("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())
    transform = _make("geometry_msgs/Transform", shift, turn)
    return _make("geometry_msgs/TransformStamped", _header(stamp, parent), child, transform)


def _header(stamp: float, frame: str) -> Any:
    time = _make("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9))
    return _make("std_msgs/Header", time, frame)


def _make(kind: str, *values: Any, **fields: Any) -> Any:
    return ROS2_TYPES.types[kind.replace("/", "/msg/")](*values, **fields)
