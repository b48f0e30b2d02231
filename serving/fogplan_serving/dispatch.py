"""Maps gRPC calls to a service's methods."""

import random
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import Unavailable
from fogplan_serving.admission import CallPool, Route, refusal
from fogplan_serving.reporting import Method, MethodReporter
from fogplan_serving.scheduler import current_peer
from fogplan_serving.settings import Settings
from fogplan_serving.status import REQUEST_ID_KEY, abort, set_request_id, status_of


class Service(NamedTuple):
    """A service's methods, by name. They take and return serialised messages, and raise fogplan's errors."""

    unary: Mapping[str, Method]
    # Bidirectional streams. The method answers one request of the stream.
    streams: Mapping[str, Method]
    # Unary methods with a thread pool of their own, so that they cannot starve the rest.
    bulk: Mapping[str, Method] = {}


class Dispatcher(grpc.GenericRpcHandler):
    """The gRPC handlers of one service, and the `routes` that admission control needs for them."""

    def __init__(self, service: Service, settings: Settings) -> None:
        self.full_name = f"fogplan.v1.{settings.name.title()}Service"
        self.draining = False
        self.routes: dict[str, Route] = {}
        self._handlers: dict[str, Any] = {}
        self._calls = CallPool("call", settings.max_in_flight)
        self._bulk = CallPool("bulk", max(1, settings.max_in_flight // 2))
        self._stream_steps: set[Deadline] = set()
        for methods, pool, handler_for in (
            (service.unary, self._calls, _unary_handler),
            (service.bulk, self._bulk, _unary_handler),
            (service.streams, CallPool("stream", settings.max_streams), self._stream_handler),
        ):
            for name, method in methods.items():
                reporter = MethodReporter(settings.name, name, settings.log_level == "debug")
                path = f"/{self.full_name}/{name}"
                self._handlers[path] = handler_for(method, reporter)
                self.routes[path] = Route(pool, refusal(reporter))

    @property
    def is_idle(self) -> bool:
        """Whether no request is being answered. A stream that is merely open does not count."""
        return self._calls.is_idle and self._bulk.is_idle and not self._stream_steps

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        return self._handlers.get(details.method)

    def _stream_handler(self, method: Method, reporter: MethodReporter) -> Any:
        def serve(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            deadline = _begin_call(context)
            for request in requests:
                if self.draining:
                    abort(context, status_of(Unavailable("this replica is stopping")))
                self._stream_steps.add(deadline)
                try:
                    response = reporter.answer(method, request, deadline, context)
                finally:
                    self._stream_steps.discard(deadline)
                yield response

        return grpc.stream_stream_rpc_method_handler(serve)


def _unary_handler(method: Method, reporter: MethodReporter) -> Any:
    def answer(request: bytes, context: grpc.ServicerContext) -> bytes:
        current_peer.set(context.peer())
        return reporter.answer(method, request, _begin_call(context), context)

    return grpc.unary_unary_rpc_method_handler(answer)


def _begin_call(context: grpc.ServicerContext) -> Deadline:
    """Set the request id, and return the call's deadline, which also expires if the caller cancels."""
    identity = next((value for key, value in context.invocation_metadata() if key == REQUEST_ID_KEY), None)
    set_request_id(str(identity) if identity else f"{random.getrandbits(64):016x}")
    deadline = Deadline(context.time_remaining())
    if not context.add_callback(deadline.cancel):
        deadline.cancel()
    return deadline
