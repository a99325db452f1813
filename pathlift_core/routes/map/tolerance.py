"""How exactly a station must be reached. A station is a place that has a tolerance."""

import math

from pydantic import Field

from pathlift_core.common.settings import Settings


class Tolerance(Settings):
    distance: float = Field(ge=0.01, le=0.5, description="From the taught position, m")
    turn: float = Field(
        default=math.radians(3), ge=0.01, le=0.8, description="From the taught heading, rad"
    )

    @classmethod
    def given(cls, distance: float, turn: float = 0.0) -> "Tolerance | None":
        """As messages and commands give it: a turn of 0 is the default, and two zeros are none."""
        if not (distance or turn):
            return None
        values = {"distance": distance} | ({"turn": turn} if turn else {})
        rounded = {name: round(value, 6) for name, value in values.items()}  # from 32 bits
        try:
            return cls(**rounded)
        except ValueError:
            raise ValueError(
                "a tolerance is 0.01 to 0.5 m and 0.01 to 0.8 rad,"
                f" and not {distance:g} m and {turn:g} rad"
            ) from None

    def __str__(self) -> str:
        return f"{100 * self.distance:.3g} cm and {math.degrees(self.turn):.2g}°"
