"""Builds the gRPC channels to a service's replicas, with round-robin balancing and retries."""

import json
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from typing import Any

import grpc

from fogplan_core.limits import MAX_MESSAGE_BYTES
from fogplan_serving.address import UNIX, Address, parse_addresses
from fogplan_serving.tls import Tls, read_pem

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
    # A server may be set to give larger answers.
    ("grpc.max_receive_message_length", 16 * MAX_MESSAGE_BYTES),
    # At its maximum connection age, a server closes with its answer still queued, and loses that answer if
    # the client sends anything. A fixed, wide flow-control window needs neither probes nor updates.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 16 * MAX_MESSAGE_BYTES),
    # A restarted replica is found within half a second.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 400),
    # Workers that share a port are balanced by connection, so each channel makes its own.
    ("grpc.use_local_subchannel_pool", 1),
    # Otherwise http_proxy applies, even to loopback.
    ("grpc.enable_http_proxy", 0),
    # No keepalive: a ping queues behind a large request, and a stock server hangs up on frequent ones.
]
_HEALTH = "/grpc.health.v1.Health/Check"
_LONGEST_FIRST_ANSWER = 4.0
_POLL = 0.02


class ChannelFactory:
    """Resolves a list of addresses, and opens channels to any subset of the replicas behind them."""

    def __init__(self, service: str, addresses: str, tls: Tls) -> None:
        tls.check()
        self._credentials, self._options, self._socket = None, _OPTIONS.copy(), addresses
        if tls.ca or tls.cert or tls.server_name:
            self._credentials = grpc.ssl_channel_credentials(*map(read_pem, (tls.ca, tls.key, tls.cert)))
        self.names = [] if addresses.startswith(UNIX) else parse_addresses(service, addresses)
        if self.names:
            self._options.append(("grpc.default_authority", tls.server_name or str(self.names[0])))
        self._known: dict[Address, list[Address]] = {}

    def resolve(self) -> set[Address]:
        """The replicas' numeric addresses. gRPC itself never polls DNS, and takes no list of names."""
        for name in self.names:
            with suppress(OSError):  # its last addresses may well still answer
                self._known[name] = name.resolve()
        return {address for addresses in self._known.values() for address in addresses}

    def channel(self, addresses: Collection[Address]) -> grpc.Channel:
        target = _target(addresses) if self.names else self._socket
        if self._credentials is None:
            return grpc.insecure_channel(target, self._options)
        return grpc.secure_channel(target, self._credentials, self._options)

    def unresponsive(self, addresses: Collection[Address], allowance: float) -> set[Address] | None:
        """Health-check each replica on a new connection. Returns those that lag, or None if none answers.

        A replica lags if it takes `allowance` seconds more than twice the quickest one's time, so a slow
        link, which delays all alike, marks none. Any status counts, so a server needs no health service.
        """
        with ExitStack() as channels:
            checks: dict[Address, Any] = {}
            for address in addresses:
                check: Any = channels.enter_context(self.channel([address])).unary_unary(_HEALTH)
                checks[address] = check.future(b"", 2 * _LONGEST_FIRST_ANSWER + allowance)
            started = time.monotonic()
            while not any(map(_has_answered, checks.values())):
                # Waiting on for dead replicas would hold up the next search for a frozen one.
                all_failed = all(check.done() and not _has_answered(check) for check in checks.values())
                if all_failed or time.monotonic() > started + _LONGEST_FIRST_ANSWER:
                    return None
                time.sleep(_POLL)
            give_up_at = started + 2 * (time.monotonic() - started) + allowance
            while time.monotonic() < give_up_at and not all(check.done() for check in checks.values()):
                time.sleep(_POLL)
            return {address for address, check in checks.items() if not check.done()}


def _has_answered(check: Any) -> bool:
    return bool(check.done() and check.code() != grpc.StatusCode.UNAVAILABLE)


def _target(addresses: Collection[Address]) -> str:
    if not any(":" in host for host, _ in addresses):
        return f"ipv4:{','.join(map(str, sorted(addresses)))}"
    mapped = (Address(host if ":" in host else f"::ffff:{host}", port) for host, port in sorted(addresses))
    return f"ipv6:{','.join(map(str, mapped))}"
