"""Where the page is served."""

from ipaddress import ip_address

from pydantic import Field, field_validator

from pathlift_core.common.settings import Settings


class WebSettings(Settings):
    address: str = Field(
        default="127.0.0.1",
        description="To listen on; 0.0.0.0 for all. Any but loopback needs the token",
    )
    port: int = Field(default=8470, ge=0, le=65_535, description="0 takes any that is free")
    names: str = Field(
        default="",
        description="Further host names that lead to it, with spaces between. They need the token",
    )

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        return str(ip_address("127.0.0.1" if address.lower() == "localhost" else address))

    @property
    def needs_token(self) -> bool:
        """A further name means a proxy, which may let anyone reach loopback."""
        return bool(self.names.split()) or not ip_address(self.address).is_loopback
