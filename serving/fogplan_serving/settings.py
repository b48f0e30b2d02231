"""The settings of every server. Each field is a flag of `fogplan serve`, and a FOGPLAN_* variable."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from fogplan_core.errors import InvalidInput
from fogplan_serving.address import UNIX, parse_address
from fogplan_serving.tls import Tls

ANY_CASE = BeforeValidator(str.lower)


class Settings(BaseSettings):
    """A service's subclass adds its own fields."""

    model_config = SettingsConfigDict(
        env_prefix="FOGPLAN_", env_ignore_empty=True, extra="ignore", frozen=True
    )
    name: ClassVar[str]

    listen: str = Field(description="HOST:PORT. On loopback by default: 50051, ranker 50052, monitor 50053.")
    metrics: str | None = Field(None, description="Serve Prometheus metrics at this address.")
    probe: str | None = Field(None, description="Also answer health checks at this address, without TLS.")
    workers: int | None = Field(
        None, ge=1, le=256, description="Processes on the port: 1, or for all three, half the usable cores."
    )
    max_in_flight: int = Field(64, ge=1, le=4096, description="Calls that a process admits at once.")
    max_streams: int = Field(256, ge=1, le=4096, description="Streams that a process keeps open.")
    max_connection_age: float = Field(
        25, ge=1, le=1e6, description="Seconds until a client is asked to look the name up and reconnect."
    )
    grace: float = Field(10, ge=0, le=3600, description="Seconds to finish calls on SIGTERM.")
    tls_cert: Path | None = Field(None, description="This service's certificate, as PEM.")
    tls_key: Path | None = Field(None, description="Its private key.")
    tls_client_ca: Path | None = Field(None, description="Refuse callers without a certificate from this.")
    tls_ca: Path | None = Field(None, description="Signs a planner's rankers and monitors.")
    tls_server_name: str | None = Field(None, description="The name in their certificates.")
    allow_plaintext: bool = Field(False, description="Listen beyond loopback without TLS.")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], ANY_CASE] = Field(
        "info", description="debug, which logs every call, info, warning or error."
    )

    @property
    def tls(self) -> Tls:
        return Tls(self.tls_ca, self.tls_cert, self.tls_key, self.tls_client_ca, self.tls_server_name)

    def check(self) -> None:
        """Raise InvalidInput for unusable TLS files, or for plaintext beyond loopback without consent."""
        self.tls.check()
        for name, text in (("listen", self.listen), ("metrics", self.metrics)):
            if not text or text.startswith(UNIX):
                continue
            address = parse_address(name, text)
            try:
                exposed = not address.is_loopback
            except OSError:
                raise InvalidInput(name, f"the name {address.host!r} has no address") from None
            if exposed and not (self.tls_cert or self.allow_plaintext):
                raise InvalidInput(
                    name,
                    f"{address} is beyond loopback: give --tls-cert and --tls-key, or --allow-plaintext"
                    " (as variables: FOGPLAN_TLS_CERT and FOGPLAN_TLS_KEY, or FOGPLAN_ALLOW_PLAINTEXT=true)",
                )
