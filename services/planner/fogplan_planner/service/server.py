"""The planner as a gRPC service, which calls the other two."""

import grpc

from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Planning, Request, Response
from fogplan_core.wire.checks import parse_item, raw_items
from fogplan_core.wire.planning import decode_request, write_response
from fogplan_planner.planner import Planner
from fogplan_planner.service import metrics
from fogplan_planner.service.remote_monitor import RemoteMonitor
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_serving.dispatch import Service
from fogplan_serving.settings import Settings


def build(settings: Settings) -> Service:
    tls = settings.upstream_tls
    planner = Planner(RemoteRanker(settings.ranker, tls), RemoteMonitor(settings.monitor, tls))
    planner.warm_up()
    methods = PlannerMethods(planner)
    return Service({"Plan": methods.plan, "PlanBatch": methods.plan_batch}, {"PlanStream": methods.plan})


class PlannerMethods:
    def __init__(self, planner: Planning) -> None:
        self._planner = planner

    def plan(self, data: bytes, deadline: Deadline) -> bytes:
        (answer,) = self._answer([decode_request(parse_item(pb.PlanRequest, data))], deadline)
        if isinstance(answer, InvalidInput):
            raise answer
        response = pb.PlanResponse()
        write_response(response, answer)
        return response.SerializeToString()

    def plan_batch(self, data: bytes, deadline: Deadline) -> bytes:
        response, requests, results = pb.PlanBatchResponse(), [], []
        for item in raw_items("requests", data):
            result = response.results.add()
            try:
                requests.append(decode_request(parse_item(pb.PlanRequest, item)))
                results.append(result)
            except InvalidInput as error:
                _write_status(result.status, error)
        for result, answer in zip(results, self._answer(requests, deadline), strict=True):
            if isinstance(answer, InvalidInput):
                _write_status(result.status, answer)
            else:
                write_response(result.response, answer)
        return response.SerializeToString()

    def _answer(self, requests: list[Request], deadline: Deadline) -> list[Response | InvalidInput]:
        answers = self._planner.plan(requests, deadline)
        metrics.count(requests, answers)
        return answers


def _write_status(out: pb.ItemStatus, error: InvalidInput) -> None:
    out.code, out.field, out.problem = grpc.StatusCode.INVALID_ARGUMENT.value[0], error.field, error.problem
