"""From a gRPC call to a service's method: admission, deadline, status, metrics and log."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import FogplanError, Unavailable
from fogplan_serving import baton
from fogplan_serving.logs import log
from fogplan_serving.metrics import MethodMetrics
from fogplan_serving.settings import Settings
from fogplan_serving.status import REQUEST_ID_KEY, request_id, status_of

Method: TypeAlias = Callable[[bytes, Deadline], bytes]

_LONGEST_REQUEST_ID = 64
# A smaller request is a few steps at most, which need about a millisecond of Python.
_SMALL_REQUEST_BYTES = 16_000
_OK, _FULL = grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED


class Service(NamedTuple):
    """A warm service. Its methods take and give serialised messages, and raise fogplan's errors."""

    unary: Mapping[str, Method]
    streams: Mapping[str, Method] = {}
    # Calls under way at once; the other admitted ones wait, undecoded.
    concurrency: int = 8


class Lane(ThreadPoolExecutor):
    """Threads for one class of call, so that no class can crowd out another."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(size, name)
        self._size = size
        self._calls: set[Future[Any]] = set()

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        call = super().submit(function, *args, **kwargs)
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return call

    @property
    def is_full(self) -> bool:
        return len(self._calls) >= self._size

    @property
    def is_idle(self) -> bool:
        return not self._calls

    def runs(self, behaviour: Callable[[Any, Any], Any]) -> Any:
        behaviour.experimental_thread_pool = self  # type: ignore[attr-defined]
        return behaviour


class _OnTheSpot(Lane):
    """Runs what never blocks on gRPC's own thread, where no queue can build up behind it."""

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        call: Future[Any] = Future()
        call.set_result(function(*args, **kwargs))
        return call


class Dispatcher(grpc.GenericRpcHandler):
    """Refuses the excess before it queues. gRPC's own limit would refuse health checks with it."""

    def __init__(self, name: str, service: Service, settings: Settings) -> None:
        self.full_name = f"fogplan.v1.{name.title()}Service"
        self.draining = False
        self._calls = Lane("call", settings.max_in_flight)
        self._streams = Lane("stream", settings.max_streams)
        self._refusals = _OnTheSpot("refusal", 1)
        self._turns = threading.Semaphore(service.concurrency)
        self._stream_steps: set[Deadline] = set()
        self._logs_every_call = settings.log_level == "debug"
        self._routes = {}
        for methods, lane, adapt in (
            (service.unary, self._calls, self._unary),
            (service.streams, self._streams, self._stream),
        ):
            for method_name, method in methods.items():
                metrics = MethodMetrics(name, method_name)
                handlers = adapt(method_name, method, metrics), self._refusal(metrics)
                self._routes[f"/{self.full_name}/{method_name}"] = lane, handlers

    @property
    def is_idle(self) -> bool:
        return self._calls.is_idle and not self._stream_steps

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        route = self._routes.get(details.method)
        if route is None:
            return None
        lane, (accept, refuse) = route
        return refuse if lane.is_full else accept

    def _refusal(self, metrics: MethodMetrics) -> Any:
        def refuse(requests: Iterator[bytes], context: grpc.ServicerContext) -> None:
            metrics.calls[_FULL].inc()
            context.abort(_FULL, "too many calls at once; try again shortly")

        # As a stream, the request is never read.
        return grpc.stream_unary_rpc_method_handler(self._refusals.runs(refuse))

    def _unary(self, name: str, method: Method, metrics: MethodMetrics) -> Any:
        def answer(request: bytes, context: grpc.ServicerContext) -> bytes:
            return self._answer(name, method, metrics, request, _begin(context), context)

        return grpc.unary_unary_rpc_method_handler(self._calls.runs(answer))

    def _stream(self, name: str, method: Method, metrics: MethodMetrics) -> Any:
        def answer_each(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            deadline = _begin(context)
            for request in requests:
                if self.draining:
                    context.abort_with_status(status_of(Unavailable("this replica is stopping")))
                self._stream_steps.add(deadline)
                try:
                    yield self._answer(name, method, metrics, request, deadline, context)
                finally:
                    self._stream_steps.discard(deadline)

        return grpc.stream_stream_rpc_method_handler(self._streams.runs(answer_each))

    def _answer(
        self,
        name: str,
        method: Method,
        metrics: MethodMetrics,
        request: bytes,
        deadline: Deadline,
        context: grpc.ServicerContext,
    ) -> bytes:
        started, code = time.perf_counter(), _OK
        try:
            with self._turns:
                if len(request) > _SMALL_REQUEST_BYTES:
                    baton.take()
                deadline.check()
                return method(request, deadline)
        except Exception as error:
            status = status_of(error)
            code = status.code
            if not isinstance(error, FogplanError) or code == grpc.StatusCode.INTERNAL:
                log.exception("call failed", method=name)
            else:
                log.info("call refused", method=name, code=code.name, detail=status.details)
        finally:
            baton.drop()
            seconds = time.perf_counter() - started
            metrics.calls[code].inc()
            metrics.latency.observe(seconds)
            if self._logs_every_call:
                log.debug("call", method=name, code=code.name, seconds=round(seconds, 6))
        return context.abort_with_status(status)


def _begin(context: grpc.ServicerContext) -> Deadline:
    """Names the call, and gives it a deadline that also ends when its caller goes away."""
    identity = next((value for key, value in context.invocation_metadata() if key == REQUEST_ID_KEY), None)
    request_id.set(str(identity)[:_LONGEST_REQUEST_ID] if identity else f"{random.getrandbits(64):016x}")
    deadline = Deadline(context.time_remaining())
    if not context.add_callback(deadline.cancel):
        deadline.cancel()
    return deadline
