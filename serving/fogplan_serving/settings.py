"""What a server can be told. `fogplan serve` fills this from its flags and FOGPLAN_* variables."""

from dataclasses import dataclass, field

from fogplan_core.errors import InvalidInput
from fogplan_serving.address import UNIX, parse_address
from fogplan_serving.tls import Tls


@dataclass(frozen=True)
class Settings:
    listen: str
    metrics: str | None
    probe: str | None
    ranker: str
    monitor: str
    model: str
    device: str
    max_batch: int
    batch_wait: float
    max_queue: int
    max_in_flight: int
    max_streams: int
    grace: float
    allow_plaintext: bool
    log_level: str
    tls: Tls = field(default_factory=Tls)
    # Secures the planner's own calls. It differs from `tls` when they stay inside one `fogplan serve`.
    upstream_tls: Tls = field(default_factory=Tls)
    shares_port: bool = False

    def check(self) -> None:
        """Raises InvalidInput before anything is started."""
        self.tls.check()
        for name, text in (("listen", self.listen), ("metrics", self.metrics)):
            if not text or text.startswith(UNIX):
                continue
            address = parse_address(name, text)
            try:
                exposed = not address.is_loopback
            except OSError:
                raise InvalidInput(name, f"the name {address.host!r} has no address") from None
            if exposed and not (self.tls.cert or self.allow_plaintext):
                raise InvalidInput(
                    name, f"{address} is beyond loopback: give --tls-cert and --tls-key, or --allow-plaintext"
                )
