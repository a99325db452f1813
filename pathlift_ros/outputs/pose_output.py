"""Where the robot is in the map frame: as our own message, and as AMCL would say it."""

import array
from contextlib import suppress
from typing import Any

import numpy as np
from geometry_msgs import msg as geometry
from pydantic import Field
from rclpy.node import Node
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core.common.settings import Settings
from pathlift_core.routes.mission.location import Location
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions.messages import planar_transform, pose_message, stamp_at

_VALID_FOR = 0.5  # s; as AMCL's, the transform is dated ahead, so that any reading can be placed
_ON_THE_FLOOR = np.ix_(*[(0, 1, 5)] * 2)  # x, y and yaw, in a 6x6 covariance


class MapFrameSettings(Settings):
    map_frame: str = Field(default="map", min_length=1, description="The route map's frame")
    map_tf: bool = Field(
        default=True,
        description="Publish it to odom, with map and amcl_pose; false if another localiser does",
    )


class PoseOutput:
    def __init__(self, node: Node, settings: MapFrameSettings, odom_frame: str) -> None:
        self._node = node
        self._settings = settings
        self._odom_frame = odom_frame
        self._last: Location | None = None
        self._locations = node.create_publisher(msg.Location, topics.LOCATION, topics.NEWEST)
        self._poses = None
        self._tf: Any = None
        if settings.map_tf:
            kind = geometry.PoseWithCovarianceStamped
            self._poses = node.create_publisher(kind, topics.AMCL_POSE, topics.LATCHED)
            with suppress(ImportError):  # With frames: fixed, a robot may do without TF.
                from tf2_ros import TransformBroadcaster

                self._tf = TransformBroadcaster(node)

    def publish(self, location: Location) -> None:
        """Call it a few times a second, whether or not the location is new."""
        frame = self._settings.map_frame
        ahead = Header(stamp=stamp_at(now(self._node) + _VALID_FOR), frame_id=frame)
        transform = planar_transform(location.odom, ahead, self._odom_frame)
        covariance = np.zeros((6, 6))
        covariance[_ON_THE_FLOOR] = location.pose.covariance
        pose = geometry.PoseWithCovariance(
            pose=pose_message(location.pose.mean), covariance=covariance.ravel()
        )
        header = Header(stamp=stamp_at(location.stamp), frame_id=frame)
        if self._tf:
            self._tf.sendTransform(transform)
        if self._poses and location is not self._last:
            self._poses.publish(geometry.PoseWithCovarianceStamped(header=header, pose=pose))
        self._last = location
        if self._locations.get_subscription_count():
            message = msg.Location(header=header, pose=pose, transform=transform)
            message.sure = location.is_sure
            message.confidence = float(location.confidence)
            message.near = location.near
            message.way = array.array("I", location.way)
            self._locations.publish(message)
