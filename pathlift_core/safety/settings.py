"""The guard's settings: what depends on the robot or on its sensor."""

from typing import Literal

from pydantic import Field

from pathlift_core.common.settings import Settings


class GuardSettings(Settings):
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
    sight: float = Field(
        default=3.0, ge=2, le=3.3, description="Farther readings are too noisy to steer by, m"
    )
    dead_zone: float = Field(
        default=0.65, ge=0, le=1.5, description="The camera may return nothing from nearer, m"
    )
    depth_noise: float = Field(
        default=0.02, ge=0, le=0.2, description="A reading this far behind a point clears it, m"
    )
    floor_noise: float = Field(
        default=0.06, ge=0, le=0.2, description="Flecks this far above a step are ignored, m"
    )
    least_drop: float = Field(
        default=0.005, ge=0, le=0.5, description="Floor this much lower than a step is a drop, m"
    )
    max_tilt: float = Field(
        default=0.08, ge=0, le=0.15, description="Wobble or mount error that is corrected, rad"
    )
    predict: bool = Field(default=True, description="Track what moves, and keep out of its way")
    keep_side: Literal["right", "left"] = Field(
        default="right", description="Where it goes when it meets someone"
    )
    escape: bool = Field(default=True, description="Leave a dead end to look for a way round")
    reverse: float = Field(
        default=0.0, ge=0, le=10, description="How far it may reverse over floor just driven, m"
    )
    forget_after: float = Field(
        default=0.7, ge=0.1, le=10, description="An obstacle in view that returns nothing goes, s"
    )
