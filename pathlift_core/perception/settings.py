"""What perception must know of a sensor."""

from pydantic import Field

from pathlift_core.common.settings import Settings


class PerceptionSettings(Settings):
    """Lengths are in metres."""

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
    forget_after: float = Field(
        default=0.7, ge=0.1, le=10, description="An obstacle in view that returns nothing goes, s"
    )
