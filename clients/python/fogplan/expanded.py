"""Steps in the expanded form, for a planner of another version, whose packed form is not this client's."""

from collections.abc import Iterable, Iterator, Sequence

import grpc

from fogplan.calls import Calls
from fogplan_core.errors import FogplanError, InvalidInput
from fogplan_core.planning import Request, Response
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.checks import parse
from fogplan_core.wire.planning import decode_decision, write_request
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_serving.batches import split

_DEFERRED = grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]


def plan_expanded(calls: Calls, requests: Sequence[Request]) -> list[Response | InvalidInput]:
    answers: list[Response | InvalidInput] = []
    for part, data in split(requests, pb.PlanRequest, _write):
        results = parse(pb.PlanBatchResponse, calls.plan_batch(data), "response").results
        answered = list(_answers(part, results))
        if len(results) != len(part) or not answered:
            raise FogplanError(f"{calls.peer} gave {len(answered)} results for {len(part)} requests")
        answers += answered + plan_expanded(calls, part[len(answered) :])
    return answers


def _write(out: pb.PlanRequest, request: Request) -> None:
    write_request(out, request)
    out.with_intent = True


def _answers(
    requests: Iterable[Request], results: Iterable[pb.PlanResult]
) -> Iterator[Response | InvalidInput]:
    """Up to the first item that the response had no room for."""
    for request, result in zip(requests, results, strict=False):
        if not result.HasField("status"):
            belief = decode_belief(result.response.belief, request.options.world)
            yield Response(decode_decision(result.response), belief)
        elif result.status.code == _DEFERRED:
            return
        else:
            yield InvalidInput(result.status.field, result.status.problem)
