"""Everything that decides what a training run produces."""

from typing import Any, Literal

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.lift.candidates import Admissibility
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.priors.choice import SMALL_VINT

HORIZONS = (5, 8, 12, 16, 24)
PRIORS_PER_FRAME = 3


def _share(meaning: str, default: float = 0.0) -> Any:
    return Field(default=default, ge=0, le=1, description=meaning)


class DataRecipe(Settings):
    seed: int = Field(default=0, ge=0, description="Seed of the worlds, poses and sensors")
    frames: int = Field(default=1_000_000, ge=1, le=10**8, description="Depth frames to generate")
    image_size: int = Field(default=224, ge=32, le=448, description="Width of those frames, px")
    shard_frames: int = Field(default=2000, ge=1, le=100_000, description="Frames in each file")
    driver: str = Field(default="", description="Weights whose own drives give most of the frames")
    drawn_frames: int = Field(
        default=25, ge=1, le=1000, description="With a driver: others, for each route"
    )
    prior: str = Field(default="", description="A learned prior whose answers are mixed in")
    prior_share: float = Field(
        default=0.25, ge=0, le=1, description="Of the frames on a route, those that it answers"
    )
    caution: float = Field(
        default=4.0, ge=0, le=10, description="The expert's extra cost for a metre of cramped floor"
    )
    admissibility: Admissibility = Admissibility()
    lidar_share: float = _share("Of the sensors, sparse LiDARs", 0.1)
    stereo_share: float = _share("Of the sensors, those with a stereo matcher's holes")
    # The rest need a driver.
    scan_share: float = _share("Of the sensors, planar scanners")
    expert: Literal["candidates", "planner"] = Field(
        default="candidates", description="The target: candidates for c*, or planner for its way"
    )
    bend: float = Field(
        default=0.7, ge=0, le=2, description="Over which the planner's way spreads a turn, m"
    )
    guarded_share: float = _share("Of the drives, those with the planner and the guard on")
    body_share: float = _share("Of the robots, those of another radius and height")
    speed_share: float = _share("Of the robots, those of another top speed")
    varied_prior_share: float = _share("Of the drives, those whose prior has other reach and noise")
    line_share: float = _share("Of the drives, those whose prior is a route map's line")
    hall_share: float = _share("Of the routes, those past boxes on open floor")


class LossWeights(Settings):
    """Relative to the squared error to c*, which has weight 1."""

    clearance: float = Field(default=8.0, ge=0, description="Hinge on distance to obstacles")
    equivariance: float = Field(default=0.1, ge=0, description="A turned prior turns the path")
    tangent: float = Field(default=0.01, ge=0, description="The path runs the prior's way")
    smoothness: float = Field(default=2.0, ge=0, description="Second differences of the path")
    deep_supervision: float = Field(default=0.3, ge=0, description="Error of the earlier blocks")
    margin: float = Field(default=0.6, gt=0, le=1, description="Where the hinge begins, m")
    slack: float = Field(
        default=1.0, ge=0, le=1, description="The hinge asks for at most this much more than c*, m"
    )
    shortfall: float = Field(default=0.0, ge=0, description="The path stops sooner than c*")
    softness: float = Field(
        default=0.0, ge=0, description="An error beyond this counts linearly, m; 0 for never"
    )


class Schedule(Settings):
    """The defaults are those of the paper's lifter (App. C), where it gives them."""

    seed: int = Field(default=0, ge=0, description="Seed of the initial weights and the batches")
    steps: int = Field(default=100_000, ge=1, le=10**8, description="Optimiser steps")
    batch_frames: int = Field(default=64, ge=1, le=4096, description="Frames in a batch")
    learning_rate: float = Field(default=4.24e-4, gt=0, le=0.1, description="Peak of the cosine")
    warmup_steps: int = Field(default=0, ge=0, description="Steps of linear rise to that peak")
    weight_decay: float = Field(default=1e-4, ge=0, le=1, description="AdamW's weight decay")


class Recipe(Schedule):
    start: str = Field(default="", description="A lifter's weights to go on from")
    batch_priors: int = Field(
        default=1, ge=1, le=PRIORS_PER_FRAME, description="Priors lifted in each frame"
    )
    recordings: tuple[str, ...] = Field(
        default=(), description="Folders from `pathlift collect`, to mix with the simulated data"
    )
    earlier: tuple[str, ...] = Field(
        default=(), description="Datasets of earlier runs, to draw from as from this one's"
    )
    recorded_share: float = Field(default=0.5, gt=0, le=1, description="Their share of each batch")
    network: NetworkConfig = NetworkConfig()
    losses: LossWeights = LossWeights()
    data: DataRecipe = DataRecipe()


PRESETS = {
    "paper": Recipe(),
    "compact": Recipe(
        steps=20_000,
        batch_frames=16,
        batch_priors=3,
        learning_rate=1.5e-3,
        warmup_steps=300,
        weight_decay=0.02,
        network=NetworkConfig(
            width=64, scene_layers=0, prior_layers=1, decoder_blocks=3, local_attention=True
        ),
        data=DataRecipe(frames=80_000, image_size=112),
    ),
}
# For weights that are trained already. They drive, and learn from where that gets them.
PRESETS["practice"] = PRESETS["compact"].model_copy(
    update={
        "steps": 2500,
        "learning_rate": 4e-4,
        "warmup_steps": 100,
        "data": DataRecipe(seed=1, frames=16_000, image_size=112),
    }
)
PRESETS["mixed"] = PRESETS["practice"].model_copy(
    update={
        "steps": 20_000,
        "learning_rate": 1e-3,
        "warmup_steps": 300,
        "data": DataRecipe(
            seed=2, frames=100_000, image_size=112, drawn_frames=75, prior=SMALL_VINT
        ),
    }
)
# Our extension: remembered obstacles are further tokens in half of the frames.
PRESETS["memory"] = PRESETS["practice"].model_copy(
    update={
        "steps": 4500,
        "learning_rate": 7e-4,
        "network": PRESETS["compact"].network.model_copy(update={"memory": True}),
        "losses": LossWeights(softness=0.1, slack=0.25, shortfall=1.5),
        "data": DataRecipe(seed=11, frames=10_000, image_size=112, shard_frames=1000, caution=3),
    }
)
# It practises as it will be driven, behind the planner, and learns that planner's own ways.
PRESETS["planner"] = PRESETS["memory"].model_copy(
    update={
        "steps": 6000,
        "learning_rate": 5e-4,
        "batch_frames": 24,
        "batch_priors": 1,
        "network": PRESETS["memory"].network.model_copy(update={"body": True}),
        "losses": LossWeights(softness=0.1, margin=0.55, slack=0.1, shortfall=1.5, equivariance=0),
        "data": DataRecipe(
            seed=21,
            frames=24_000,
            image_size=112,
            shard_frames=1000,
            caution=3,
            expert="planner",
            stereo_share=0.12,
            scan_share=0.08,
            guarded_share=0.5,
            body_share=0.7,
            speed_share=0.5,
            varied_prior_share=0.5,
            line_share=0.2,
            hall_share=0.15,
        ),
    }
)
PRACTISING = ("practice", "mixed", "memory", "planner")
