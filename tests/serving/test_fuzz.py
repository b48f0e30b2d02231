"""Mutated requests, against servers whose kernels were compiled afresh with bounds checks."""

from collections import Counter
from random import Random

import grpc
import numpy as np
import pytest

from fogplan_core.planning import Options
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.checking import decode_check_query, decode_verdict, write_check_query
from fogplan_core.wire.ranking import decode_rank_query, decode_scores, write_rank_query
from fogplan_lab.servers import cluster
from fogplan_proto.v1 import monitor_pb2, planner_pb2, ranker_pb2
from serving.mutation import mutate
from serving.support import channel_to, plan_request, sized, traffic

Code = grpc.StatusCode


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    variables = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("kernels"))}
    with cluster(flags=("--model", "learned"), variables=variables) as servers:
        yield servers


def batches_of_one(kind, write, queries):
    for query in queries:
        message = kind()
        write(message.queries.add(), query)
        yield message


def corpus(service):
    if service == "ranker":
        return list(batches_of_one(ranker_pb2.ScoreRequest, write_rank_query, traffic().ranks))
    if service == "monitor":
        return list(batches_of_one(monitor_pb2.CheckRequest, write_check_query, traffic().checks))
    return [
        plan_request(request._replace(options=Options(node_budget=30_000))) for request in traffic().requests
    ]


def accept_as_a_planner_would(request, answer):
    if isinstance(request, ranker_pb2.ScoreRequest):
        for query, scores in zip(
            request.queries, ranker_pb2.ScoreResponse.FromString(answer).scores, strict=True
        ):
            assert np.isfinite(decode_scores(scores, len(decode_rank_query(query).candidates))).all()
    else:
        for query, verdict in zip(
            request.queries, monitor_pb2.CheckResponse.FromString(answer).verdicts, strict=True
        ):
            decode_verdict(verdict, decode_check_query(query).belief)


@pytest.mark.parametrize(
    ("service", "method", "rounds"),
    [
        ("planner", "Plan", sized(2000, 60_000)),
        ("monitor", "Check", sized(2000, 60_000)),
        ("ranker", "Score", sized(1000, 20_000)),
    ],
)
def test_any_request_is_answered_or_refused(checked, service, method, rounds):
    (server,), seeds, codes = getattr(checked, f"{service}s"), corpus(service), Counter()
    random = Random(service)
    with channel_to(server.address) as channel:
        call = channel.unary_unary(f"/fogplan.v1.{service.title()}Service/{method}")
        for _ in range(rounds):
            message = type(seeds[0])()
            message.CopyFrom(random.choice(seeds))
            for _ in range(random.choice((1, 1, 2, 4))):
                mutate(message, random.choice(seeds), random)
            data = bytearray(message.SerializeToString())
            if data and random.random() < 0.05:
                data[random.randrange(len(data))] = random.randrange(256)
            try:
                answer = call(bytes(data), timeout=20)
            except grpc.RpcError as failure:
                codes[failure.code()] += 1
                continue
            codes[Code.OK] += 1
            # What was accepted is mutated further, and so is the belief that came of it.
            if service == "planner":
                message.belief.CopyFrom(planner_pb2.PlanResponse.FromString(answer).belief)
                decode_belief(message.belief)
            else:
                accept_as_a_planner_would(type(message).FromString(bytes(data)), answer)
            if random.random() < 0.3:
                seeds.append(message)
    print(codes)
    failures = {event["exception"][-900:] for each in checked.servers for event in each.events("call failed")}
    assert not failures, "\n\n".join(failures)
    if service == "planner":
        assert not server.events("no scores from the ranker") + server.events("no verdict from the monitor")
    assert set(codes) == {Code.OK, Code.INVALID_ARGUMENT}
    assert codes[Code.OK] > rounds / 8
