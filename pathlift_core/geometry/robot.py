"""The robot's size and limits."""

import json
from functools import cache

import cv2
import numpy as np
from pydantic import Field, field_validator

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.geometry.footprint import Footprint

_Corners = tuple[tuple[float, float], ...]
_outline = cache(Footprint)


class Robot(Settings):
    """The size and limits of a differential-drive robot, in metres, radians and seconds."""

    radius: float = Field(default=0.3, gt=0, le=2, description="Radius of the body, m")
    footprint: _Corners = Field(
        default=(), max_length=64, description="In place of the radius: [[x, y], ...], as in Nav2"
    )
    height: float = Field(default=0.6, gt=0, le=3, description="Height of the body, m")
    step_height: float = Field(
        default=0.05, gt=0, le=0.5, description="Anything lower can be driven over, m"
    )
    max_slope: float = Field(
        default=0.21, ge=0, le=0.45, description="Steepest ramp that it can drive, rad"
    )
    max_speed: float = Field(default=0.4, gt=0, le=3, description="Top speed, m/s")
    max_turn_rate: float = Field(default=1.0, gt=0, le=6, description="Top turn rate, rad/s")
    acceleration: float = Field(default=0.6, gt=0, le=10, description="Speeding up, m/s²")
    braking: float = Field(default=1.0, gt=0, le=10, description="Slowing down, m/s²")
    turn_acceleration: float = Field(
        default=3.0, gt=0, le=30, description="Change of turn rate, rad/s²"
    )
    latency: float = Field(
        default=0.2, ge=0, le=2, description="Delay before a command takes effect, s"
    )

    @field_validator("footprint", mode="before")
    @classmethod
    def _as_typed(cls, corners: object) -> object:
        return json.loads(corners or "[]") if isinstance(corners, str) else corners

    @field_validator("footprint")
    @classmethod
    def _surrounds_the_centre(cls, corners: _Corners) -> _Corners:
        polygon = np.array(corners, np.float32)
        if corners and (
            np.abs(polygon).max() > 2 or cv2.pointPolygonTest(polygon, (0, 0), False) <= 0
        ):
            raise ValueError("its corners must surround (0, 0), in order, and lie within 2 m")
        return corners

    @property
    def outline(self) -> Footprint:
        return _outline(self.radius, self.footprint)

    def stopping_distance(self, speed: float) -> float:
        return speed * self.latency + speed**2 / (2 * self.braking)

    def stopping_speed(self, distance: Array | float) -> Array:
        """The speed from which it can stop within `distance`."""
        lag = self.braking * self.latency
        return np.asarray(np.sqrt(lag**2 + 2 * self.braking * distance) - lag)

    def reachable(
        self, current: tuple[float, float], wanted: tuple[float, float], dt: float
    ) -> tuple[float, float]:
        """The (speed, turn rate) nearest to `wanted` that the limits allow after `dt` seconds."""
        speed, turn_rate = current
        forward = self.braking if speed < 0 else self.acceleration
        backward = self.braking if speed > 0 else self.acceleration
        speed += _clip(wanted[0] - speed, -backward * dt, forward * dt)
        turn_change = self.turn_acceleration * dt
        turn_rate += _clip(wanted[1] - turn_rate, -turn_change, turn_change)
        return (
            _clip(speed, -self.max_speed, self.max_speed),
            _clip(turn_rate, -self.max_turn_rate, self.max_turn_rate),
        )


def _clip(value: float, low: float, high: float) -> float:
    return float(min(max(value, low), high))
