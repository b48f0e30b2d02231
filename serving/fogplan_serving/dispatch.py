"""From a gRPC call to a service's method."""

import random
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import Unavailable
from fogplan_serving.admission import Lane, refusal
from fogplan_serving.duplex import answer_each
from fogplan_serving.reporting import Method, Report
from fogplan_serving.settings import Settings
from fogplan_serving.status import REQUEST_ID_KEY, name_request, status_of
from fogplan_serving.turns import caller


class Service(NamedTuple):
    """A warm service. Its methods take and give serialised messages, and raise fogplan's errors."""

    unary: Mapping[str, Method]
    streams: Mapping[str, Method]
    # Unary methods with threads of their own, so that they cannot take those of the rest.
    bulk: Mapping[str, Method] = {}


class Dispatcher(grpc.GenericRpcHandler):
    def __init__(self, service: Service, settings: Settings) -> None:
        self.full_name = f"fogplan.v1.{settings.name.title()}Service"
        self.draining = False
        self._calls = Lane("call", settings.max_in_flight)
        self._bulk = Lane("bulk", max(1, settings.max_in_flight // 2))
        self._stream_steps: set[Deadline] = set()
        self._routes = {}
        for methods, lane, adapt in (
            (service.unary, self._calls, _unary),
            (service.bulk, self._bulk, _unary),
            (service.streams, Lane("stream", settings.max_streams), self._stream),
        ):
            for name, method in methods.items():
                report = Report(settings.name, name, settings.log_level == "debug")
                self._routes[f"/{self.full_name}/{name}"] = lane, adapt(method, lane, report), refusal(report)

    @property
    def is_idle(self) -> bool:
        return self._calls.is_idle and self._bulk.is_idle and not self._stream_steps

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        route = self._routes.get(details.method)
        if route is None:
            return None
        lane, accept, refuse = route
        return refuse if lane.is_full else accept

    def _stream(self, method: Method, lane: Lane, report: Report) -> Any:
        def serve(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            deadline = _begin(context)

            def answer(request: bytes) -> bytes:
                if self.draining:
                    context.abort_with_status(status_of(Unavailable("this replica is stopping")))
                self._stream_steps.add(deadline)
                try:
                    return report.answer(method, request, deadline, context)
                finally:
                    self._stream_steps.discard(deadline)

            answer_each(requests, context, answer)
            return iter(())

        return grpc.stream_stream_rpc_method_handler(lane.runs(serve))


def _unary(method: Method, lane: Lane, report: Report) -> Any:
    def answer(request: bytes, context: grpc.ServicerContext) -> bytes:
        caller.set(context.peer())
        return report.answer(method, request, _begin(context), context)

    return grpc.unary_unary_rpc_method_handler(lane.runs(answer))


def _begin(context: grpc.ServicerContext) -> Deadline:
    """Names the call, and gives it a deadline that also ends when its caller goes away."""
    identity = next((value for key, value in context.invocation_metadata() if key == REQUEST_ID_KEY), None)
    name_request(str(identity) if identity else f"{random.getrandbits(64):016x}")
    deadline = Deadline(context.time_remaining())
    if not context.add_callback(deadline.cancel):
        deadline.cancel()
    return deadline
