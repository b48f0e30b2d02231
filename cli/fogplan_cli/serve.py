"""`fogplan serve`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from fogplan_cli.options import Device, option
from fogplan_core.errors import InvalidInput

_PORTS = {"planner": 50051, "ranker": 50052, "monitor": 50053}
_MOST_DEFAULT_WORKERS = 8


class Name(StrEnum):
    PLANNER = "planner"
    RANKER = "ranker"
    MONITOR = "monitor"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def _address(flag: str, help: str, metavar: str = "ADDR") -> Any:
    return option(flag, help, metavar=metavar)


def _pem(flag: str, help: str) -> Any:
    return option(flag, help, metavar="PEM")


def serve(
    service: Annotated[
        Name | None, typer.Argument(help="One service; all three by default.", case_sensitive=False)
    ] = None,
    listen: Annotated[
        str | None, _address("--listen", "Loopback by default: planner 50051, ranker 50052, monitor 50053.")
    ] = None,
    ranker: Annotated[str | None, _address("--ranker", "A planner's rankers.", "ADDR[,ADDR]")] = None,
    monitor: Annotated[str | None, _address("--monitor", "A planner's monitors.", "ADDR[,ADDR]")] = None,
    model: Annotated[
        str | None, option("--model", "learned, frontier or a checkpoint.", metavar="NAME")
    ] = None,
    device: Device = "auto",
    max_batch: Annotated[
        int, option("--max-batch", "Queries that share a pass of the model.", min=1, max=4096)
    ] = 64,
    batch_wait: Annotated[
        float, option("--batch-wait", "Seconds that a busy ranker waits to fill a batch.", min=0, max=0.1)
    ] = 0,
    max_queue: Annotated[int, option("--max-queue", "Queries that may wait for a pass.", min=1)] = 4096,
    metrics: Annotated[str | None, _address("--metrics", "Serve Prometheus metrics here.")] = None,
    probe: Annotated[str | None, _address("--probe", "Also answer health checks here, without TLS.")] = None,
    workers: Annotated[
        int | None,
        option("--workers", "Processes on the port: 1, or for all three, half the cores.", min=1, max=256),
    ] = None,
    max_in_flight: Annotated[
        int, option("--max-in-flight", "Calls that a process admits at once.", min=1, max=4096)
    ] = 64,
    max_streams: Annotated[
        int, option("--max-streams", "Streams that a process keeps open.", min=1, max=4096)
    ] = 256,
    grace: Annotated[float, option("--grace", "Seconds to finish calls on SIGTERM.", min=0, max=3600)] = 10,
    tls_cert: Annotated[Path | None, _pem("--tls-cert", "This service's certificate.")] = None,
    tls_key: Annotated[Path | None, _pem("--tls-key", "Its private key.")] = None,
    tls_client_ca: Annotated[
        Path | None, _pem("--tls-client-ca", "Refuse callers without a certificate signed by this.")
    ] = None,
    tls_ca: Annotated[Path | None, _pem("--tls-ca", "Signs a planner's rankers and monitors.")] = None,
    tls_server_name: Annotated[
        str | None, option("--tls-server-name", "The name in their certificates.", metavar="NAME")
    ] = None,
    allow_plaintext: Annotated[
        bool, option("--allow-plaintext", "Listen beyond loopback without TLS.")
    ] = False,
    log_level: Annotated[
        LogLevel, option("--log-level", "debug logs every call.", case_sensitive=False)
    ] = LogLevel.INFO,
) -> None:
    """Run the planner, the ranker and the monitor as gRPC services."""
    # gRPC's own lines on stderr are not JSON, and repeat what is reported here.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from fogplan_ranker.load import DEFAULT_RANKER
    from fogplan_serving.server import run_server
    from fogplan_serving.settings import Settings
    from fogplan_serving.supervisor import supervise
    from fogplan_serving.tls import Tls
    from fogplan_serving.worker import builder

    if service is None and (ranker or monitor):
        raise InvalidInput(
            "--ranker" if ranker else "--monitor",
            "only `fogplan serve planner` calls other servers; to choose a ranker here, use --model",
        )
    tls = Tls(tls_ca, tls_cert, tls_key, tls_client_ca, tls_server_name)
    settings = Settings(
        listen=listen or f"127.0.0.1:{_PORTS[service or Name.PLANNER]}",
        metrics=metrics,
        probe=probe,
        ranker=ranker or f"127.0.0.1:{_PORTS[Name.RANKER]}",
        monitor=monitor or f"127.0.0.1:{_PORTS[Name.MONITOR]}",
        model=model or DEFAULT_RANKER,
        device=device,
        max_batch=max_batch,
        batch_wait=batch_wait,
        max_queue=max_queue,
        max_in_flight=max_in_flight,
        max_streams=max_streams,
        grace=grace,
        allow_plaintext=allow_plaintext,
        log_level=log_level.value,
        tls=tls,
        upstream_tls=tls,
    )
    settings.check()
    if service is None:
        supervise(None, settings, workers or min(max(1, (os.cpu_count() or 1) // 2), _MOST_DEFAULT_WORKERS))
    elif workers and workers > 1:
        supervise(service.value, settings, workers)
    else:
        run_server(service.value, settings, builder(service.value))
