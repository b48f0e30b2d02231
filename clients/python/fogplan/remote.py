"""The planner over gRPC. Beliefs stay the messages that they came in until someone opens one."""

import random
import time
from collections.abc import Sequence
from typing import Any, cast

from fogplan.stream import Stream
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
        self._stream = Stream(self._replicas, timeout) if stream else None
        self._has_answered = False

    def plan(self, requests: Sequence[Request], /) -> list[Response | InvalidInput]:
        if len(requests) != 1:
            return self._plan_batch(requests)
        message = pb.PlanRequest()
        try:
            write_request(message, requests[0])
            data = message.SerializeToString()
            answer = (self._stream and self._stream.exchange(data)) or self._call("Plan", data)
        except InvalidInput as error:
            return [error]
        self._has_answered = True
        return [_response(parse(pb.PlanResponse, answer, "response"))]

    def _plan_batch(self, requests: Sequence[Request]) -> list[Response | InvalidInput]:
        answers: list[Response | InvalidInput] = []
        for part, data in split(requests, _encode_batch):
            results = parse(pb.PlanBatchResponse, self._call("PlanBatch", data), "response").results
            if len(results) != len(part):
                raise FogplanError(
                    f"{self._replicas.peer} gave {len(results)} results for {len(part)} requests"
                )
            answers += [
                InvalidInput(r.status.field, r.status.problem)
                if r.HasField("status")
                else _response(r.response)
                for r in results
            ]
        self._has_answered = True
        return answers

    def _call(self, method: str, data: bytes) -> bytes:
        """gRPC's own retries cover a dead replica. This loop covers a spell with no replica, or no room."""
        failed_at, pause = None, 0.02
        while True:
            try:
                return self._replicas.call(method, data, self._timeout)
            except Unavailable as error:
                failed_at = failed_at or time.monotonic()
                self._has_answered |= isinstance(error, Overloaded)
                limit = (
                    self._retry_for if self._has_answered else min(self._retry_for, _FIRST_CONTACT_SECONDS)
                )
                if time.monotonic() + pause > failed_at + limit:
                    raise
            time.sleep(pause * _jitter.random())
            pause = min(2 * pause, 0.5)

    def opened(self, token: Belief) -> Belief:
        message: Any = token
        return message if isinstance(message, Belief) else Belief(*decode_belief(message))

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._replicas.close()


# The caller's own seeded generator must not be disturbed.
_jitter = random.Random()


def _response(message: pb.PlanResponse) -> Response:
    return record(Response, (decode_decision(message), cast(Belief, message.belief)))


def _encode_batch(requests: Sequence[Request]) -> bytes:
    batch = pb.PlanBatchRequest()
    add = batch.requests.add
    for request in requests:
        write_request(add(), request)
    return batch.SerializeToString()
