"""One server process, from claiming its port to a clean stop."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fogplan_core.limits import MAX_MESSAGE_BYTES
from fogplan_serving.address import UNIX
from fogplan_serving.dispatch import Dispatcher, Lane, Service
from fogplan_serving.logs import log, start_logging
from fogplan_serving.metrics import WORKERS, serve_metrics
from fogplan_serving.reservation import Reservation
from fogplan_serving.settings import Settings
from fogplan_serving.tls import Tls, read_pem

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # By default an oversized message is refused only after a pause of up to a second.
    ("grpc.http.tarpit", 0),
    # Clients ping every second, to notice a frozen replica.
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.keepalive_permit_without_calls", 1),
    # Frees the streams of a client that has vanished.
    ("grpc.keepalive_time_ms", 30_000),
]
_SERVING, _NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING
_REFLECTION_THREADS = 8
_FLUSH_SECONDS = 0.2


def run_server(
    name: str, settings: Settings, build: Callable[[Settings], Service], ready: Callable[[], object] = bool
) -> None:
    """Serve until SIGTERM or SIGINT. The port opens only once `build` has returned a warm service."""
    settings.check()
    start_logging(name, settings.log_level)
    for number in STOP_SIGNALS:
        # Nothing needs finishing yet, and an exception raised inside a compiler may be swallowed.
        signal.signal(number, lambda *_: os._exit(0))
    claim = (
        None
        if settings.shares_port or settings.listen.startswith(UNIX)
        else Reservation("listen", settings.listen)
    )
    address = claim.address if claim else settings.listen
    probe = Probe(settings.probe) if settings.probe else None
    metrics = settings.metrics and serve_metrics(settings.metrics, settings.tls)
    workers = WORKERS.labels(name)

    dispatcher = Dispatcher(name, build(settings), settings)
    server = grpc.server(
        ThreadPoolExecutor(_REFLECTION_THREADS, "reflection"),
        [dispatcher],
        options=[*_OPTIONS, ("grpc.so_reuseport", int(settings.shares_port))],
    )
    checks = health.HealthServicer()
    checks.set(dispatcher.full_name, _SERVING)
    # Open reflection streams hold the default pool's threads.
    checks.Check = Lane("health", 2).runs(partial(checks.Check))  # type: ignore[method-assign]
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [dispatcher.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    if claim:
        claim.release()
    if credentials := _credentials(settings.tls):
        server.add_secure_port(address, credentials)
    else:
        server.add_insecure_port(address)

    # The compiler's many objects are then never scanned again.
    gc.freeze()
    # The thread that admits and refuses calls must not wait long for a busy one.
    sys.setswitchinterval(0.0005)
    stopping = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.append(True))
    server.start()
    workers.set(1)
    if probe:
        probe.report(True)
    log.info("serving", address=address, metrics=metrics, tls=credentials is not None)
    ready()
    while not stopping:
        time.sleep(0.1)

    if probe:
        probe.report(False)
    workers.set(0)
    checks.enter_graceful_shutdown()
    _drain(server, dispatcher, settings.grace)
    log.info("stopped")


def _credentials(tls: Tls) -> grpc.ServerCredentials | None:
    key, cert = read_pem(tls.key), read_pem(tls.cert)
    if key is None or cert is None:
        return None
    return grpc.ssl_server_credentials([(key, cert)], read_pem(tls.client_ca), bool(tls.client_ca))


def _drain(server: grpc.Server, dispatcher: Dispatcher, grace: float) -> None:
    """Finishes the steps that have begun, without waiting for streams that are merely open."""
    dispatcher.draining = True
    stopped = server.stop(grace)
    while not stopped.wait(0.01):
        if dispatcher.is_idle:
            server.stop(_FLUSH_SECONDS).wait()


class Probe:
    """Health alone, in plaintext, for probes that cannot speak TLS."""

    def __init__(self, text: str) -> None:
        claim = Reservation("probe", text)
        claim.release()
        self._checks = health.HealthServicer()
        self.report(False)
        self._server = grpc.server(ThreadPoolExecutor(2, "probe"), options=[("grpc.so_reuseport", 0)])
        health_pb2_grpc.add_HealthServicer_to_server(self._checks, self._server)
        self._server.add_insecure_port(claim.address)
        self._server.start()

    def report(self, serving: bool) -> None:
        self._checks.set("", _SERVING if serving else _NOT_SERVING)
