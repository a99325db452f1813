"""The names of the two frames that everything is placed in."""

from pydantic import Field

from pathlift_core.common.settings import Settings


class FrameNames(Settings):
    odom_frame: str = Field(default="odom", description="The frame that plans are made in")
    base_frame: str = Field(
        default="base_footprint", description="On the floor, under the centre of rotation"
    )
