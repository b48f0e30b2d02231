"""The metrics that every server has, and the port that shows them."""

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from fogplan_serving.address import parse_address
from fogplan_serving.reservation import cannot_listen
from fogplan_serving.tls import Tls

SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 1024)

CALLS = Counter(
    "fogplan_rpc_total", "Calls answered; a stream counts each step", ["service", "method", "code"]
)
LATENCY = Histogram("fogplan_rpc_seconds", "Time to answer a call", ["service", "method"], buckets=SECONDS)
WORKERS = Gauge("fogplan_workers", "Processes that are serving", ["service"], multiprocess_mode="livesum")


def serve_metrics(text: str, tls: Tls, registry: CollectorRegistry = REGISTRY) -> str:
    """Start the metrics endpoint and return its address. Beyond loopback, it uses the server's TLS."""
    address = parse_address("metrics", text)
    secure = tls.cert and not address.is_loopback
    try:
        server, _ = start_http_server(
            address.port,
            address.host,
            registry,
            certfile=str(tls.cert) if secure else None,
            keyfile=str(tls.key) if secure else None,
            client_cafile=str(tls.client_ca) if tls.client_ca else None,
            client_auth_required=bool(tls.client_ca),
        )
    except OSError as error:
        raise cannot_listen(address, error) from None
    return str(address._replace(port=server.server_port))
