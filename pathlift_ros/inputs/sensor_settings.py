"""Which sensors the robot has."""

from pydantic import Field, model_validator

from pathlift_core.common.settings import Settings


class SensorSettings(Settings):
    colour: bool = Field(default=True, description="Colour images come on rgb/image")
    depth: bool = Field(default=True, description="Depth images come on depth/image")
    scan: bool = Field(default=False, description="A planar LiDAR's LaserScan comes on scan")

    @property
    def has_camera(self) -> bool:
        return self.colour or self.depth

    @model_validator(mode="after")
    def _measures_range(self) -> "SensorSettings":
        if not (self.depth or self.scan):
            raise ValueError("with no sensors.depth, set sensors.scan")
        return self
