"""A connection to every replica of one service. gRPC balances and retries; names are watched here."""

import json
import threading
import time
from collections.abc import Iterator
from typing import Any

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import Unavailable
from fogplan_core.limits import MAX_MESSAGE_BYTES
from fogplan_serving import baton
from fogplan_serving.address import UNIX, Address, parse_addresses
from fogplan_serving.status import REQUEST_ID_KEY, error_of, request_id
from fogplan_serving.tls import Tls, read_pem

RESOLVE_EVERY = 5.0
_RESOLVE_AFTER_FAILURE = 0.5

_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [{}],
            "retryPolicy": {
                "maxAttempts": 5,
                "initialBackoff": "0.02s",
                "maxBackoff": "0.2s",
                "backoffMultiplier": 2,
                # A server that is stopping cancels the calls that it has not yet begun.
                "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
            },
        }
    ],
}
_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.per_rpc_retry_buffer_size", 2 * MAX_MESSAGE_BYTES),
    # A response holds the beliefs after they have grown.
    ("grpc.max_receive_message_length", 16 * MAX_MESSAGE_BYTES),
    # A restarted replica is found within half a second, and a frozen one is dropped within two.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 400),
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 1000),
    ("grpc.http2.ping_timeout_ms", 1000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_permit_without_calls", 1),
    # Workers that share a port are balanced by connection, so each channel makes its own.
    ("grpc.use_local_subchannel_pool", 1),
    # Otherwise http_proxy applies, even to loopback.
    ("grpc.enable_http_proxy", 0),
]


def patience(deadline: Deadline, longest: float) -> float:
    """The timeout of a call that is made on a caller's behalf."""
    remaining = deadline.remaining()
    return longest if remaining is None else min(remaining, longest)


def _credentials(tls: Tls) -> grpc.ChannelCredentials | None:
    tls.check()
    if not (tls.ca or tls.cert or tls.server_name):
        return None
    return grpc.ssl_channel_credentials(read_pem(tls.ca), read_pem(tls.key), read_pem(tls.cert))


class Replicas:
    """Calls `fogplan.v1.<Service>Service` with serialised messages. Safe to share between threads."""

    def __init__(self, service: str, addresses: str, tls: Tls) -> None:
        self.peer = f"the {service} at {addresses.strip()}"
        self._path = f"/fogplan.v1.{service.title()}Service/"
        self._credentials, self._options = _credentials(tls), _OPTIONS.copy()
        self._names = [] if addresses.startswith(UNIX) else parse_addresses(service, addresses)
        self._known: dict[Address, list[Address]] = {}
        self._target, self._closed = "", False
        self._channel: grpc.Channel | None = None
        self._methods: dict[str, Any] = {}
        self._resolving = threading.Lock()
        self._resolved_at = time.monotonic()
        if self._names:
            self._options.append(("grpc.default_authority", tls.server_name or str(self._names[0])))
            self._resolve()
        else:
            self._connect(addresses)

    def call(self, method: str, request: bytes, timeout: float) -> bytes:
        """Raises the error that the status stands for."""
        if time.monotonic() - self._resolved_at > RESOLVE_EVERY:
            self._look_again()
        methods = self._methods
        if (invoke := methods.get(method)) is None:
            invoke = methods[method] = self._open().unary_unary(self._path + method, _registered_method=True)
        identity, had_baton = request_id.get(), baton.drop()
        try:
            response: bytes = invoke(request, timeout, ((REQUEST_ID_KEY, identity),) if identity else None)
        except grpc.RpcError as failure:
            if time.monotonic() - self._resolved_at > _RESOLVE_AFTER_FAILURE:
                self._look_again()
            raise error_of(failure, self.peer) from None
        finally:
            if had_baton:
                baton.take()
        return response

    def open_stream(self, method: str, requests: Iterator[bytes]) -> Any:
        return self._open().stream_stream(self._path + method, _registered_method=True)(requests)

    def close(self) -> None:
        self._closed, self._methods = True, {}
        if self._channel is not None:
            self._channel.close()

    def _open(self) -> Any:
        if self._closed:
            raise ValueError(f"the connection to {self.peer} has been closed")
        if self._channel is None:
            if time.monotonic() - self._resolved_at > _RESOLVE_AFTER_FAILURE:
                self._look_again()
            raise Unavailable(f"{self.peer} is unavailable: the name has no address")
        return self._channel

    def _look_again(self) -> None:
        """gRPC never polls DNS, and takes no list of names. No call waits for this look-up."""
        if self._names and self._resolving.acquire(blocking=False):

            def resolve() -> None:
                try:
                    self._resolve()
                finally:
                    self._resolving.release()

            threading.Thread(target=resolve, name="resolver", daemon=True).start()

    def _resolve(self) -> None:
        for name in self._names:
            try:
                self._known[name] = name.resolve()
            except OSError:
                continue  # its last addresses may well still answer
        self._resolved_at = time.monotonic()
        found = sorted({address for addresses in self._known.values() for address in addresses})
        scheme = "ipv4"
        if any(":" in host for host, _ in found):
            scheme = "ipv6"
            found = [Address(host if ":" in host else f"::ffff:{host}", port) for host, port in found]
        if found and not self._closed:
            self._connect(f"{scheme}:{','.join(map(str, found))}")

    def _connect(self, target: str) -> None:
        if target == self._target:
            return
        # The old channel closes when its last call lets go of it.
        if self._credentials is None:
            self._channel = grpc.insecure_channel(target, self._options)
        else:
            self._channel = grpc.secure_channel(target, self._credentials, self._options)
        self._target, self._methods = target, {}
