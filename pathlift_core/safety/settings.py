"""The guard's settings: what depends on the robot or on its sensor."""

from typing import Literal

from pydantic import Field

from pathlift_core.perception.settings import PerceptionSettings


class GuardSettings(PerceptionSettings):
    """These tune the guard to a robot and its sensor. Lengths are in metres."""

    enabled: bool = Field(default=True, description="Check each path; false is the paper's method")
    margin: float = Field(
        default=0.05, ge=0.03, le=0.25, description="Least gap between body and obstacle, m"
    )
    reach: float = Field(
        default=1.8, ge=0.8, le=2.2, description="How far along the prior a detour aims, m"
    )
    slow_pace: float = Field(
        default=0.4, ge=0.1, le=1, description="Share of top speed at the margin or on unseen floor"
    )
    keep_side: Literal["right", "left"] = Field(
        default="right", description="Where it goes when it meets someone"
    )
    escape: bool = Field(default=True, description="Leave a dead end to look for a way round")
    reverse: float = Field(
        default=0.0, ge=0, le=10, description="How far it may reverse over floor just driven, m"
    )
