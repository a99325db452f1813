"""The topics that the page shows."""

import math
from pathlib import Path

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import BatteryState, CompressedImage
from std_msgs.msg import String

import pathlift_ros.msg as msg
from pathlift_core.geometry.conversions import pose_from
from pathlift_core.rounds.battery import Battery
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_core.web.remote import Charge, Heard, Live, Position, RoundState, Teaching
from pathlift_ros import topics
from pathlift_ros.conversions.messages import charge_from, grid_from, reason_from


class PageInputs:
    """Keeps `live` up. What comes often is read best-effort, so no node ever waits for this one."""

    def __init__(self, node: Node, live: Live) -> None:
        self._live = live
        self._battery = Battery(RoundSettings())
        self._located_at = None  # the last location's stamp
        for kind, topic, qos, on_message in (
            (msg.Status, topics.STATUS, topics.NEWEST_READING, self._on_status),
            (msg.Stage, topics.HEALTH, topics.RECENT_READINGS, self._on_stage),
            (msg.Location, topics.LOCATION, topics.NEWEST_READING, self._on_location),
            (msg.Teaching, topics.TEACHING, topics.NEWEST_READING, self._on_teaching),
            (CompressedImage, topics.VIEW_SEEN, topics.NEWEST_READING, self._on_picture),
            (BatteryState, topics.BATTERY, topics.NEWEST_READING, self._on_battery),
            (String, topics.GOAL, topics.LATCHED, self._on_goal),
            (msg.Round, topics.ROUND, topics.LATCHED, self._on_round),
            (msg.Places, topics.PLACES, topics.LATCHED, self._on_places),
            (OccupancyGrid, topics.GRID, topics.LATCHED, self._on_floor),
            (OccupancyGrid, topics.VIEW_TAUGHT, topics.LATCHED, self._on_taught_floor),
        ):
            node.create_subscription(kind, topic, on_message, qos)

    def _on_status(self, status: msg.Status) -> None:
        self._live.status = Heard(reason_from(status.reason, status.code))

    def _on_stage(self, stage: msg.Stage) -> None:
        """The tracker's is in the status already."""
        if stage.name != "tracker":
            lines = [line for line in (stage.warning, *(one.fault for one in stage.inputs)) if line]
            self._live.warnings = {**self._live.warnings, stage.name: Heard(lines)}

    def _on_location(self, location: msg.Location) -> None:
        """An old one is sent again and again, and must still grow stale."""
        if location.header.stamp != self._located_at:
            self._located_at = location.header.stamp
            pose = pose_from(location.pose.pose.position, location.pose.pose.orientation)
            spread = np.reshape(location.pose.covariance, (6, 6))[:2, :2]
            position = Position(pose, spread, location.sure, location.near, location.way)
            self._live.position = Heard(position)

    def _on_teaching(self, teaching: msg.Teaching) -> None:
        pose = pose_from(teaching.pose.position, teaching.pose.orientation)
        self._live.teaching = Heard(Teaching(Path(teaching.map), teaching.keyframes, pose))

    def _on_picture(self, picture: CompressedImage) -> None:
        self._live.camera = Heard(bytes(picture.data))

    def _on_battery(self, state: BatteryState) -> None:
        self._battery.read(charge_from(state))
        if math.isfinite(charge_from(state)) and math.isfinite(self._battery.level):
            is_charging = state.power_supply_status == BatteryState.POWER_SUPPLY_STATUS_CHARGING
            self._live.battery = Heard(Charge(self._battery.level, is_charging))

    def _on_goal(self, name: String) -> None:
        self._live.goal = name.data

    def _on_round(self, news: msg.Round) -> None:
        places, missed = list(news.places), list(news.missed)
        state = RoundState(
            news.name, news.state, news.reason, places, news.stop, missed, news.fault
        )
        self._live.round = state if news.name else None

    def _on_places(self, places: msg.Places) -> None:
        folder = Path(places.map) if places.map else None
        if self._live.folder not in (None, folder):
            self._live.position = None  # It was on another map.
        self._live.folder = folder

    def _on_floor(self, grid: OccupancyGrid) -> None:
        self._live.floor = Heard(Occupancy(*grid_from(grid)))

    def _on_taught_floor(self, grid: OccupancyGrid) -> None:
        self._live.taught_floor = Heard(Occupancy(*grid_from(grid)))
