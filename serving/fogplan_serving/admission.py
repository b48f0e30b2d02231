"""Admission control: gives each class of call its own threads, and refuses a call that finds none free.

gRPC's own limit, `maximum_concurrent_rpcs`, counts all methods together and so would refuse health checks.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import grpc

from fogplan_serving.reporting import MethodReporter


class CallPool(ThreadPoolExecutor):
    """The threads for one class of call. It counts the calls that are running or queued."""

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


class Route(NamedTuple):
    """Where a method's calls run."""

    pool: CallPool
    refusal: Any = None  # the handler to use while the pool is full; without one, calls queue


class Admission(ThreadPoolExecutor, grpc.ServerInterceptor):
    """A server's executor and its interceptor: pass it to `grpc.server` as both.

    gRPC takes one executor, and does not tell it which method a call is for. So the interceptor, which gRPC
    runs on the same thread just before it submits a call, notes the pool. Marking the handlers instead would
    fail under other interceptors, such as OpenTelemetry's, which wrap them. Methods without a route run on
    this executor's own `threads`.
    """

    def __init__(self, routes: Mapping[str, Route], threads: int) -> None:
        super().__init__(threads, "other")
        self._routes, self._next_call = routes, threading.local()

    def intercept_service(self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails) -> Any:
        route = self._routes.get(details.method)
        if route and route.refusal and route.pool.is_full:
            self._next_call.submit = _run_inline
            return route.refusal
        self._next_call.submit = route and route.pool.submit
        return continuation(details)

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        submit = vars(self._next_call).pop("submit", None) or super().submit
        return submit(function, *args, **kwargs)


def _run_inline(function: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
    """Run a refusal on gRPC's own thread. It never blocks, and no queue of refusals can build up."""
    call: Future[Any] = Future()
    call.set_result(function(*args, **kwargs))
    return call


def refusal(reporter: MethodReporter) -> Any:
    """A handler that answers RESOURCE_EXHAUSTED, and counts that in the method's metrics."""

    def refuse(requests: Iterator[bytes], context: grpc.ServicerContext) -> None:
        reporter.calls[grpc.StatusCode.RESOURCE_EXHAUSTED].inc()
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "too many calls at once; try again shortly")

    # For a streaming handler, gRPC does not read the request first.
    return grpc.stream_unary_rpc_method_handler(refuse)
