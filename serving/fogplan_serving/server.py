"""Runs one server process: reserves its port, builds its service, serves, and stops gracefully."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fogplan_core.limits import MAX_MESSAGE_BYTES
from fogplan_serving.address import UNIX
from fogplan_serving.admission import Admission, CallPool, Route
from fogplan_serving.dispatch import Dispatcher, Service
from fogplan_serving.logs import log, start_logging
from fogplan_serving.metrics import WORKERS, serve_metrics
from fogplan_serving.reservation import CAN_SHARE_PORTS, Reservation
from fogplan_serving.settings import Settings
from fogplan_serving.tls import Tls, read_pem

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # By default an oversized message is refused only after a pause of up to a second.
    ("grpc.http.tarpit", 0),
    # A client may ping as often as every second.
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.keepalive_permit_without_calls", 1),
    # Frees the streams of a client that has vanished.
    ("grpc.keepalive_time_ms", 30_000),
    # A ping queues behind a large answer on a slow link.
    ("grpc.keepalive_timeout_ms", 60_000),
]
_SERVING, _NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING
_REFLECTION_THREADS = 8
_FLUSH_SECONDS = 0.2


def run_server(
    settings: Settings,
    build: Callable[[Settings], Service],
    ready: Callable[[], object] = bool,
    supervised: bool = False,
) -> None:
    """Serve until SIGTERM or SIGINT. The port opens only once `build` has compiled the service."""
    start_logging(settings.name, settings.log_level)
    # Nothing needs finishing yet, and an exception raised inside a compiler may be swallowed.
    _on_stop(lambda: os._exit(0))
    shares_port = supervised and CAN_SHARE_PORTS
    claim = (
        None if shares_port or settings.listen.startswith(UNIX) else Reservation("listen", settings.listen)
    )
    address = claim.address if claim else settings.listen
    probe = Probe(settings.probe) if settings.probe else None
    metrics = settings.metrics and serve_metrics(settings.metrics, settings.tls)
    workers = WORKERS.labels(settings.name)

    dispatcher = Dispatcher(build(settings), settings)
    server, checks = _assemble(dispatcher, settings, shares_port)
    if claim:
        claim.release()
    if credentials := _credentials(settings.tls):
        server.add_secure_port(address, credentials)
    else:
        server.add_insecure_port(address)

    # Spares the garbage collector from scanning the compiler's many objects.
    gc.freeze()
    # A single step, and the thread that admits and refuses calls, must not wait long for a batch.
    sys.setswitchinterval(0.0005)
    stopping: list[bool] = []
    _on_stop(lambda: stopping.append(True))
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


def _on_stop(action: Callable[[], None]) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: action())


def _assemble(
    dispatcher: Dispatcher, settings: Settings, shares_port: bool
) -> tuple[grpc.Server, health.HealthServicer]:
    options = [
        *_OPTIONS,
        ("grpc.so_reuseport", int(shares_port)),
        # A client that must reconnect resolves the name again. Its calls in flight have no time limit.
        ("grpc.max_connection_age_ms", round(settings.max_connection_age * 1000)),
    ]
    # Health checks have a pool of their own, since open reflection streams can fill the default one.
    routes = dispatcher.routes | {f"/{health.SERVICE_NAME}/Check": Route(CallPool("health", 2))}
    admission = Admission(routes, _REFLECTION_THREADS)
    server = grpc.server(admission, [dispatcher], interceptors=[admission], options=options)
    checks = health.HealthServicer()
    checks.set(dispatcher.full_name, _SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [dispatcher.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    return server, checks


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
    """A second server that answers only health checks, in plaintext, for probes that cannot use TLS."""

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
