"""The planner as a gRPC service, which calls the ranker and the monitor."""

import queue
from collections.abc import Iterator, Sequence

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.wire.validation import at_most, parse_item
from fogplan_planner.planner import Planner
from fogplan_planner.service.expanded import answer_expanded
from fogplan_planner.service.packed import SLICE, answer_packed
from fogplan_planner.service.remote_monitor import RemoteMonitor
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_planner.service.settings import PlannerSettings
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_serving.address import UNIX
from fogplan_serving.batches import FRAME_BYTES, pack, size_of, unpack
from fogplan_serving.dispatch import Service
from fogplan_serving.scheduler import BatchScheduler
from fogplan_serving.tls import Tls

# Single steps under way at once, since each search takes memory. The rest wait, undecoded.
_MAX_CONCURRENT_STEPS = 8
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
    """The methods of PlannerService, on serialised messages."""

    def __init__(self, planner: Planner, max_response_bytes: int) -> None:
        self._planner, self._max_response_bytes = planner, max_response_bytes
        # As a semaphore, a queue is much cheaper than threading's.
        self._permits, self._scheduler = queue.SimpleQueue[None](), BatchScheduler()
        for _ in range(_MAX_CONCURRENT_STEPS):
            self._permits.put(None)

    def plan(self, data: bytes, deadline: Deadline) -> bytes:
        self._permits.get()
        try:
            deadline.check()
            return self._plan_one(parse_item(pb.PlanRequest, data), deadline).SerializeToString()
        finally:
            self._permits.put(None)

    def _plan_one(self, request: pb.PlanRequest, deadline: Deadline) -> pb.PlanResponse:
        if not request.HasField("packed"):
            (answer,) = answer_expanded(self._planner, [request], deadline)
            if isinstance(answer, InvalidInput):
                raise answer
            return answer.response
        at_most("packed.states", request.packed.states, 1)
        response = pb.PlanResponse()
        answer_packed(self._planner, request.packed, response.packed, self._max_response_bytes, deadline)
        for annex in response.packed.annexes:
            if annex.field:
                raise InvalidInput(annex.field, annex.problem)
        return response

    def plan_batch(self, data: bytes, deadline: Deadline) -> bytes:
        """Answers the items in order until the response is full, and defers the rest."""
        request = unpack("requests", data)
        with self._scheduler.admitted(deadline, size_of(request)) as scheduled:
            if not request.HasField("packed"):
                return self._expanded_batch(request.items, scheduled)
            response = pb.PlanBatchResponse()
            answer_packed(self._planner, request.packed, response.packed, self._max_response_bytes, scheduled)
            return response.SerializeToString()

    def _expanded_batch(self, items: Sequence[bytes], deadline: Deadline) -> bytes:
        room, results = self._max_response_bytes - len(items) * (len(_DEFERRED) + FRAME_BYTES), []
        for result in self._results(items, deadline):
            if (room := room - len(result) + len(_DEFERRED)) < 0:
                break
            results.append(result)
        return pack(results + [_DEFERRED] * (len(items) - len(results)))

    def _results(self, items: Sequence[bytes], deadline: Deadline) -> Iterator[bytes]:
        for first in range(0, len(items), SLICE):
            for answer in answer_expanded(
                self._planner, list(map(_parsed, items[first : first + SLICE])), deadline
            ):
                if isinstance(answer, InvalidInput):
                    status = pb.ItemStatus(code=_INVALID, field=answer.field, problem=answer.problem)
                    yield pb.PlanResult(status=status).SerializeToString()
                else:
                    yield answer.SerializeToString()


def _parsed(item: bytes) -> pb.PlanRequest | InvalidInput:
    try:
        return parse_item(pb.PlanRequest, item)
    except InvalidInput as error:
        return error
