"""The planner over gRPC. Beliefs stay the messages that they came in until someone opens one."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import grpc
from tenacity import Retrying, retry_if_exception_type, wait_exponential

from fogplan_core.belief import Belief
from fogplan_core.errors import FogplanError, InvalidInput, Unavailable
from fogplan_core.planning import Request, Response
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.checks import parse, record
from fogplan_core.wire.planning import decode_decision, write_request
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_serving.batches import split
from fogplan_serving.replicas import Replicas
from fogplan_serving.status import Overloaded
from fogplan_serving.tls import Tls

# An address that has never answered is more likely mistyped than restarting.
_FIRST_CONTACT_SECONDS = 3.0
_DEFERRED = grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]
_BACKOFF = wait_exponential(0.02, max=0.5)
# Tenacity's own jitter would disturb the caller's seeded generator.
_jitter = random.Random()


class Remote:
    def __init__(
        self, addresses: str, tls: Tls | None, timeout: float, retry_for: float, stream: bool
    ) -> None:
        if not (0 < timeout < 1e9 and retry_for >= 0):
            raise InvalidInput(
                "timeout", "it must be a positive number of seconds, and retry_for not negative"
            )
        self._replicas = Replicas("planner", addresses, tls or Tls.from_environment())
        self._timeout, self._retry_for = timeout, retry_for
        self._stream_method = "PlanStream" if stream else None
        self._patience = min(retry_for, _FIRST_CONTACT_SECONDS)

    def plan(self, requests: Sequence[Request], /) -> list[Response | InvalidInput]:
        if len(requests) != 1:
            return self._plan_batch(requests)
        message = pb.PlanRequest()
        try:
            write_request(message, requests[0])
            answer = self._call("Plan", message.SerializeToString(), self._stream_method)
        except InvalidInput as error:
            return [error]
        return [_response(parse(pb.PlanResponse, answer, "response"))]

    def _plan_batch(self, requests: Sequence[Request]) -> list[Response | InvalidInput]:
        answers: list[Response | InvalidInput] = []
        for part, data in split(requests, pb.PlanRequest, write_request):
            results = parse(pb.PlanBatchResponse, self._call("PlanBatch", data), "response").results
            answered = list(_answers(results))
            if len(results) != len(part) or not answered:
                raise FogplanError(
                    f"{self._replicas.peer} gave {len(answered)} results for {len(part)} requests"
                )
            answers += answered + self._plan_batch(part[len(answered) :])
        return answers

    def _call(self, method: str, data: bytes, stream_method: str | None = None) -> bytes:
        """gRPC's own retries cover a dead replica. These cover a spell with no replica, or no room."""
        try:
            return self._attempt(method, data, stream_method)
        except Unavailable:
            if not self._retry_for:
                raise
        # `retry_for` counts from the first failure, which may have been long in coming.
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            wait=lambda state: _BACKOFF(state) * _jitter.random(),
            stop=lambda state: (state.seconds_since_start or 0) + state.upcoming_sleep > self._patience,
            reraise=True,
        )(self._attempt, method, data, None)

    def _attempt(self, method: str, data: bytes, stream_method: str | None) -> bytes:
        try:
            answer = self._replicas.call(method, data, self._timeout, stream_method)
        except Overloaded:
            self._patience = self._retry_for
            raise
        self._patience = self._retry_for
        return answer

    def opened(self, token: Belief) -> Belief:
        message: Any = token
        return message if isinstance(message, Belief) else Belief(*decode_belief(message))

    def close(self) -> None:
        self._replicas.close()


def _response(message: pb.PlanResponse) -> Response:
    return record(Response, (decode_decision(message), cast(Belief, message.belief)))


def _answers(results: Iterable[pb.PlanResult]) -> Iterator[Response | InvalidInput]:
    """Up to the first item that the response had no room for."""
    for result in results:
        if not result.HasField("status"):
            yield _response(result.response)
        elif result.status.code == _DEFERRED:
            return
        else:
            yield InvalidInput(result.status.field, result.status.problem)
