"""What holds for all of a robot's rounds."""

import os
from pathlib import Path

from pydantic import Field, model_validator

from pathlift_core.common.settings import Settings


def usual_folder() -> Path:
    return Path(os.environ.get("ROS_HOME") or "~/.ros", "pathlift").expanduser()


class RoundSettings(Settings):
    folder: str = Field(
        default="",
        description="For rounds, photos and the goal log; empty for ~/.ros/pathlift/NAMESPACE",
    )
    charger: str = Field(default="", description="The place where it charges; empty for none")
    reserve: float = Field(
        default=0.2, ge=0, le=0.9, description="Share of a charge to have left on reaching it"
    )
    charged: float = Field(
        default=0.9, gt=0, le=1, description="Share of a charge at which the round goes on"
    )
    range: float = Field(
        default=2000.0, ge=10, le=1e6, description="How far a charge lasts, until it is learned, m"
    )
    action_timeout: float = Field(
        default=60.0, gt=0, le=86_400, description="A photo or a call fails after this long, s"
    )
    photo_disk: float = Field(
        default=500.0, gt=0, le=1e6, description="The most that the photos take, MB"
    )
    log_disk: float = Field(
        default=20.0, ge=0, le=200, description="The most that the goal log takes, MB; 0 for none"
    )

    def folder_in(self, namespace: str) -> Path:
        return Path(self.folder or usual_folder() / namespace.strip("/")).expanduser()

    @model_validator(mode="after")
    def _leaves_charge_to_use(self) -> "RoundSettings":
        if self.charged <= self.reserve:
            raise ValueError("charged must be above reserve")
        return self
