"""Refuses the calls that have no thread, before they queue. gRPC's own limit would refuse health checks."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc

from fogplan_serving.reporting import Report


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


def refusal(report: Report) -> Any:
    """The handler for a call whose lane is full."""

    def refuse(requests: Iterator[bytes], context: grpc.ServicerContext) -> None:
        report.calls[grpc.StatusCode.RESOURCE_EXHAUSTED].inc()
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "too many calls at once; try again shortly")

    # As a stream, the request is never read.
    return grpc.stream_unary_rpc_method_handler(_OnTheSpot("refusal", 1).runs(refuse))
