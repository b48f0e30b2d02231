"""A connection to every replica of one service, which follows its names and leaves frozen replicas out."""

import threading
import time
import weakref
from collections.abc import Callable

import grpc

from fogplan_core.errors import Unavailable
from fogplan_serving.address import Address
from fogplan_serving.channels import Dialer
from fogplan_serving.link import Call, Link
from fogplan_serving.status import error_of
from fogplan_serving.tls import Tls

RESOLVE_EVERY = 5.0
_RESOLVE_AFTER_FAILURE = 0.5
_WATCH_EVERY = 0.2
# A call is overdue after the first, and a replica frozen once its check is the second behind another's.
_OVERDUE, _FROZEN = 0.5, 1.0
# Both grow with the time that the bytes under way may take on a slow link.
SLOW_BYTES_PER_SECOND = 250_000
_LONGEST_CROSSING = 5.0
# A connection that stays silent for longer may be dead without either end having been told.
_SUSPECT_AFTER = 2.0


class _Chore:
    """Work that no call waits for, and that is never under way twice."""

    def __init__(self) -> None:
        self._running, self._ended = threading.Lock(), time.monotonic()

    def start(self, work: Callable[[], None], rest: float) -> None:
        if time.monotonic() - self._ended > rest and self._running.acquire(blocking=False):
            threading.Thread(target=self._run, args=(work,), name="replica chore", daemon=True).start()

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
        self._path = f"/fogplan.v1.{service.title()}Service/"
        self._dialer = Dialer(service, addresses, tls)
        self._found, self._frozen = self._dialer.resolve(), set[Address]()
        self._calls: set[Call] = set()
        self._look_up, self._roll_call = _Chore(), _Chore()
        self._changing, self._closed = threading.Lock(), threading.Event()
        self._link: Link | None = None
        self._connect()
        watching = weakref.WeakMethod(self._watch), self._closed
        threading.Thread(target=_keep_watch, args=watching, name="replica watch", daemon=True).start()

    def call(self, method: str, request: bytes, timeout: float, stream_method: str | None = None) -> bytes:
        """Raises the error that the status stands for. `stream_method` answers as `method` does."""
        ends = time.monotonic() + timeout
        while True:
            call = Call(self._open(), request, ends)
            self._calls.add(call)
            try:
                return call.link.send(call, method, stream_method)
            except (grpc.RpcError, ValueError) as failure:
                # A link is closed under its calls to free them from a frozen replica.
                if call.link.closed:
                    continue
                if isinstance(failure, ValueError):
                    raise
                self._recover(call)
                raise error_of(failure, self.peer) from None
            finally:
                self._calls.discard(call)

    def close(self) -> None:
        with self._changing:
            self._closed.set()
        if self._link:
            self._link.close()

    def _open(self) -> Link:
        if self._closed.is_set():
            raise ValueError(f"the connection to {self.peer} has been closed")
        self._look_up.start(self._resolve, RESOLVE_EVERY if self._link else _RESOLVE_AFTER_FAILURE)
        if self._link is None:
            raise Unavailable(f"{self.peer} is unavailable: the name has no address")
        return self._link

    def _recover(self, failed: Call) -> None:
        self._look_up.start(self._resolve, _RESOLVE_AFTER_FAILURE)
        if failed.link is self._link and time.monotonic() >= failed.ends > failed.sent + _SUSPECT_AFTER:
            self._connect()

    def _connect(self) -> None:
        with self._changing:
            if (self._found or not self._dialer.names) and not self._closed.is_set():
                self._link = Link(self._dialer.channel(self._found - self._frozen or self._found), self._path)

    def _resolve(self) -> None:
        found = self._dialer.resolve()
        if found != self._found:
            self._found = found
            self._connect()

    def _watch(self) -> None:
        now, overdue = time.monotonic(), False
        for call in self._calls.copy():
            overdue |= now > call.sent + _OVERDUE + _crossing(len(call.request))
            if now > call.ends and (stream := call.stream):
                stream.cancel()
        if link := self._link:
            link.close_idle()
        # A lone replica is waited for, since its calls have nowhere else to go.
        if self._frozen or (overdue and len(self._found) > 1):
            self._roll_call.start(self._find_frozen, _OVERDUE)

    def _find_frozen(self) -> None:
        under_way = sum(len(call.request) for call in self._calls.copy())
        frozen = self._dialer.silent(self._found, _FROZEN + _crossing(under_way))
        if frozen is None or frozen == self._frozen:
            return
        stuck, newly_frozen, self._frozen = self._link, frozen - self._frozen, frozen
        self._connect()
        if newly_frozen:
            for link in {stuck, *(call.link for call in self._calls.copy())} - {self._link}:
                if link:
                    link.close()


def _crossing(size: int) -> float:
    return min(size / SLOW_BYTES_PER_SECOND, _LONGEST_CROSSING)


def _keep_watch(weak: Callable[[], Callable[[], None] | None], closed: threading.Event) -> None:
    """The reference is weak, so that a connection that nobody closed can still be collected."""
    while not closed.wait(_WATCH_EVERY) and (watch := weak()):
        watch()
        del watch
