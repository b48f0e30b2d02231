"""A client for all the replicas of one service. It follows DNS, and routes around frozen replicas."""

import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass

import grpc

from fogplan_core.errors import Unavailable
from fogplan_serving.address import Address
from fogplan_serving.batches import SMALL_BYTES
from fogplan_serving.channels import ChannelFactory
from fogplan_serving.connection import Connection
from fogplan_serving.status import error_of
from fogplan_serving.tls import Tls

RESOLVE_EVERY = 5.0
_RESOLVE_AFTER_FAILURE = 0.5
_WATCH_EVERY = 0.2
# A call that has taken this long triggers a health check of every replica.
_OVERDUE = 0.5
# A replica is frozen if its health check takes this much longer than the quickest.
_FROZEN = 1.0
# Both limits grow by the time that the requests in flight would take on a link of this speed.
SLOW_BYTES_PER_SECOND = 250_000
_LONGEST_TRANSFER = 5.0
# After a timeout of at least this, reconnect: the connection may be dead without either end knowing.
_SUSPECT_AFTER = 2.0


@dataclass(eq=False, slots=True)
class _Attempt:
    """One request in flight. Times are by `time.monotonic`."""

    connection: Connection
    size: int
    sent: float
    deadline: float


class _BackgroundTask:
    """Runs work on a thread, at most one run at a time."""

    def __init__(self) -> None:
        self._running, self._ended = threading.Lock(), time.monotonic()

    def start(self, work: Callable[[], None], interval: float) -> None:
        """Do nothing if a run is under way, or ended less than `interval` seconds ago."""
        if time.monotonic() - self._ended > interval and self._running.acquire(blocking=False):
            threading.Thread(target=self._run, args=(work,), name="replica task", daemon=True).start()

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        finally:
            self._ended = time.monotonic()
            self._running.release()


class Replicas:
    """Calls `fogplan.v1.<Service>Service` with serialised messages. Safe to share between threads."""

    def __init__(self, service: str, addresses: str, tls: Tls) -> None:
        self.peer = f"the {service} at {addresses.strip()}"
        self._prefix = f"/fogplan.v1.{service.title()}Service/"
        self._channels = ChannelFactory(service, addresses, tls)
        self._found, self._frozen = self._channels.resolve(), set[Address]()
        self._in_flight: set[_Attempt] = set()
        self._dns_refresh, self._health_check = _BackgroundTask(), _BackgroundTask()
        self._changing, self._closed = threading.Lock(), threading.Event()
        self._connection: Connection | None = None
        self._connect()
        watching = weakref.WeakMethod(self._watch), self._closed
        threading.Thread(target=_watch_loop, args=watching, name="replica watch", daemon=True).start()

    def call(self, method: str, request: bytes, timeout: float, stream_method: str | None = None) -> bytes:
        """Return the response, or raise the fogplan error that its status stands for.

        A small request is first tried on `stream_method`, if given, which must answer as `method` does.
        """
        deadline = time.monotonic() + timeout
        while True:
            connection, response = self._current_connection(), None
            attempt = _Attempt(connection, len(request), time.monotonic(), deadline)
            self._in_flight.add(attempt)
            try:
                if stream_method and len(request) <= SMALL_BYTES:
                    response = connection.exchange(stream_method, request, timeout)
                if response is None:
                    response = connection.call(method, request, deadline - time.monotonic())
                return response
            except (grpc.RpcError, ValueError) as failure:
                # `_find_frozen` closes a connection to free its calls from a frozen replica.
                if connection.closed:
                    stream_method = None
                    continue
                if isinstance(failure, ValueError):
                    raise
                self._recover(attempt)
                raise error_of(failure, self.peer) from None
            finally:
                self._in_flight.discard(attempt)

    def close(self) -> None:
        with self._changing:
            self._closed.set()
        if self._connection:
            self._connection.close()

    def _current_connection(self) -> Connection:
        if self._closed.is_set():
            raise ValueError(f"the connection to {self.peer} has been closed")
        self._dns_refresh.start(self._resolve, RESOLVE_EVERY if self._connection else _RESOLVE_AFTER_FAILURE)
        if self._connection is None:
            raise Unavailable(f"{self.peer} is unavailable: the name has no address")
        return self._connection

    def _recover(self, failed: _Attempt) -> None:
        self._dns_refresh.start(self._resolve, _RESOLVE_AFTER_FAILURE)
        timed_out = time.monotonic() >= failed.deadline > failed.sent + _SUSPECT_AFTER
        if timed_out and failed.connection is self._connection:
            self._connect()

    def _connect(self) -> None:
        with self._changing:
            if (self._found or not self._channels.names) and not self._closed.is_set():
                channel = self._channels.channel(self._found - self._frozen or self._found)
                self._connection = Connection(channel, self._prefix)

    def _resolve(self) -> None:
        found = self._channels.resolve()
        if found != self._found:
            self._found = found
            self._connect()

    def _watch(self) -> None:
        now = time.monotonic()
        overdue = any(
            now > each.sent + _OVERDUE + _transfer_time(each.size) for each in self._in_flight.copy()
        )
        # A lone replica is waited for, since its calls have nowhere else to go.
        if self._frozen or (overdue and len(self._found) > 1):
            self._health_check.start(self._find_frozen, _OVERDUE)

    def _find_frozen(self) -> None:
        """Reconnect without the frozen replicas, and make the calls that may be stuck on one start again."""
        size = sum(each.size for each in self._in_flight.copy())
        frozen = self._channels.unresponsive(self._found, _FROZEN + _transfer_time(size))
        if frozen is None or frozen == self._frozen:
            return
        stuck, newly_frozen, self._frozen = self._connection, frozen - self._frozen, frozen
        self._connect()
        if newly_frozen:
            for old in {stuck, *(each.connection for each in self._in_flight.copy())} - {self._connection}:
                if old:
                    old.close()


def _transfer_time(size: int) -> float:
    return min(size / SLOW_BYTES_PER_SECOND, _LONGEST_TRANSFER)


def _watch_loop(weak: Callable[[], Callable[[], None] | None], closed: threading.Event) -> None:
    """Call a method periodically. The reference is weak, so that unclosed `Replicas` can be collected."""
    while not closed.wait(_WATCH_EVERY) and (watch := weak()):
        watch()
        del watch
