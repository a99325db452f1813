"""The shape of the network. It is stored with the weights."""

from pydantic import Field, model_validator

from pathlift_core.common.settings import Settings


class NetworkConfig(Settings):
    """The defaults are the paper's (App. C)."""

    width: int = Field(default=128, ge=16, le=512, description="Hidden width")
    heads: int = Field(default=4, ge=1, le=16, description="Attention heads")
    scene_layers: int = Field(default=4, ge=0, le=12, description="Scene encoder layers")
    prior_layers: int = Field(default=2, ge=0, le=12, description="Prior encoder layers")
    decoder_blocks: int = Field(default=6, ge=1, le=12, description="Decoder blocks")
    local_attention: bool = Field(
        default=False,
        description="Not in the paper: waypoints attend to the patches that lie near them",
    )
    memory: bool = Field(
        default=False, description="Not in the paper: remembered obstacles are further tokens"
    )
    body: bool = Field(default=False, description="Not in the paper: it is told the body's size")

    @model_validator(mode="after")
    def _heads_fit(self) -> "NetworkConfig":
        if self.width % self.heads or self.width < 4 * self.heads:
            raise ValueError("width must be a multiple of heads, and at least 4 for each")
        return self
