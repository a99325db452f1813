"""Teaches a route map, or a topomap of images, while the user drives."""

from pathlib import Path

from pydantic import Field
from rclpy.node import Node

from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.routes import RouteRecorder
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.nodes.map_recording import MapRecording
from pathlift_ros.nodes.topomap_recording import TopomapRecording
from pathlift_ros.parameters.declaration import declare


class RecorderSettings(KeyframeSpacing):
    map: str = Field(default="", description="A new folder to teach into, or a route map to extend")
    topomap: str = Field(default="", description="Or a new folder for 0.png, 1.png, ...")
    one_way: bool = Field(default=False, description="Repeat this drive only in its own direction")
    resume: bool = Field(default=False, description="Go on with the map's unfinished drive")
    name_button: int = Field(
        default=-1, ge=-1, le=63, description='The button on joy that names "place 1", ...; or -1'
    )


class RecorderNode(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        settings = declare(self, RecorderSettings)
        if bool(settings.map) == bool(settings.topomap):
            raise ValueError("recorder: give one folder, as the parameter map or topomap")
        sensors = declare(self, SensorSettings, "sensors.")
        if settings.topomap and not sensors.colour:
            raise ValueError("recorder: sensors.colour is false, and a topomap is of colour images")
        self._teaching: MapRecording | TopomapRecording
        if settings.map:
            folder = Path(settings.map).expanduser().absolute()
            recorder = RouteRecorder(
                folder, one_way=settings.one_way, spacing=settings, resume=settings.resume
            )
            self._teaching = MapRecording(self, recorder, folder, sensors, settings.name_button)
        else:
            self._teaching = TopomapRecording(self, Path(settings.topomap).expanduser(), settings)

    def destroy_node(self) -> None:
        self._teaching.close()
        super().destroy_node()
