"""The planner as a gRPC service, which calls the other two."""

import queue
from collections.abc import Sequence

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Planning, Request, Response
from fogplan_core.wire.checks import parse_item
from fogplan_core.wire.planning import decode_request, write_response
from fogplan_planner.planner import Planner
from fogplan_planner.service import metrics
from fogplan_planner.service.remote_monitor import RemoteMonitor
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_planner.service.settings import PlannerSettings
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_serving.address import UNIX
from fogplan_serving.batches import FRAME_BYTES, pack, unpack
from fogplan_serving.dispatch import Service
from fogplan_serving.tls import Tls
from fogplan_serving.turns import Turns

# Single steps under way at once, since each search takes memory. The rest wait, undecoded.
_MOST_STEPS = 8
# Items planned together. Each slice calls the monitor and the ranker.
_SLICE = 256
_INVALID, _FULL = grpc.StatusCode.INVALID_ARGUMENT.value[0], grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]
_DEFERRED = pb.PlanResult(
    status=pb.ItemStatus(code=_FULL, field="request", problem="the answer was full; send this item again")
).SerializeToString()


def build(settings: PlannerSettings) -> Service:
    def tls_for(addresses: str) -> Tls:
        return Tls() if addresses.startswith(UNIX) else settings.tls

    ranker = RemoteRanker(settings.ranker, tls_for(settings.ranker))
    planner = Planner(ranker, RemoteMonitor(settings.monitor, tls_for(settings.monitor)))
    planner.warm_up()
    methods = PlannerMethods(planner, settings.max_response_bytes)
    return Service({"Plan": methods.plan}, {"PlanStream": methods.plan}, {"PlanBatch": methods.plan_batch})


class PlannerMethods:
    def __init__(self, planner: Planning, max_response_bytes: int) -> None:
        self._planner, self._max_response_bytes = planner, max_response_bytes
        # As a semaphore, a queue is much cheaper than threading's.
        self._places, self._turns = queue.SimpleQueue[None](), Turns()
        for _ in range(_MOST_STEPS):
            self._places.put(None)

    def plan(self, data: bytes, deadline: Deadline) -> bytes:
        self._places.get()
        try:
            deadline.check()
            (answer,) = self._answer([decode_request(parse_item(pb.PlanRequest, data))], deadline)
        finally:
            self._places.put(None)
        if isinstance(answer, InvalidInput):
            raise answer
        response = pb.PlanResponse()
        write_response(response, answer)
        return response.SerializeToString()

    def plan_batch(self, data: bytes, deadline: Deadline) -> bytes:
        """Answers the items in order until the response is full, and defers the rest."""
        items, results = unpack("requests", data), list[bytes]()
        room = self._max_response_bytes - len(items) * (len(_DEFERRED) + FRAME_BYTES)
        with self._turns.admitted(deadline, len(items)) as turn:
            while len(results) < len(items) and room >= 0:
                for result in self._results(items[len(results) : len(results) + _SLICE], turn):
                    room -= len(result) - len(_DEFERRED)
                    if room < 0:
                        break
                    results.append(result)
        return pack(results + [_DEFERRED] * (len(items) - len(results)))

    def _results(self, items: Sequence[bytes], deadline: Deadline) -> list[bytes]:
        deadline.check()
        decoded = [_decode(item) for item in items]
        answers = iter(self._answer([each for each in decoded if isinstance(each, Request)], deadline))
        return [_result(next(answers) if isinstance(each, Request) else each) for each in decoded]

    def _answer(self, requests: list[Request], deadline: Deadline) -> list[Response | InvalidInput]:
        answers = self._planner.plan(requests, deadline)
        metrics.count(requests, answers)
        return answers


def _decode(item: bytes) -> Request | InvalidInput:
    try:
        return decode_request(parse_item(pb.PlanRequest, item))
    except InvalidInput as error:
        return error


def _result(answer: Response | InvalidInput) -> bytes:
    result = pb.PlanResult()
    if isinstance(answer, InvalidInput):
        result.status.code, result.status.field, result.status.problem = (
            _INVALID,
            answer.field,
            answer.problem,
        )
    else:
        write_response(result.response, answer)
    return result.SerializeToString()
