"""Mutated requests, against servers whose kernels were compiled afresh with bounds checks."""

from collections import Counter
from random import Random

import grpc
import numpy as np
import pytest

from fogplan_core.options import Options
from fogplan_core.planning import input_of
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.loading import queries_in
from fogplan_core.wire.monitoring import decode_verdict, write_check_query
from fogplan_core.wire.options import encode_options
from fogplan_core.wire.packed import LAYOUT, PackedSlot, write_slots
from fogplan_core.wire.ranking import write_rank_query
from fogplan_lab.servers import cluster
from fogplan_planner.slot_extras import PLANNER_LAYOUT
from fogplan_proto.v1 import monitor_pb2, planner_pb2, ranker_pb2
from serving.mutation import mutate
from serving.support import batch_of_checks, channel_to, own_traffic, plan_request, sized, traffic

pytestmark = pytest.mark.slow

Code = grpc.StatusCode


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    variables = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("kernels"))}
    with cluster(flags=("--model", "learned"), variables=variables) as servers:
        yield servers


def to_ranker(query, is_packed):
    message = ranker_pb2.ScoreRequest()
    if is_packed:
        write_slots(
            message.packed,
            LAYOUT,
            [PackedSlot.of(query.belief, encode_options(Options(world=query.belief.world)))],
        )
        message.packed.candidates.append(query.candidates.tobytes())
    else:
        write_rank_query(message.queries.add(), query)
    return message


def to_monitor(check, is_packed):
    message, batch = monitor_pb2.CheckRequest(), batch_of_checks([check])
    if is_packed:
        write_slots(message.packed, LAYOUT, queries_in(batch, [0]))
        message.packed.rows, message.packed.cells = check.seen, check.view.tiles.tobytes()
    else:
        write_check_query(message.queries.add(), batch, 0)
    return message


def to_planner(request, is_packed):
    request = request._replace(options=request.options._replace(node_budget=30_000))
    if not is_packed:
        return plan_request(request)
    row, cells = input_of(request, 0)
    fields = {"rows": row, "cells": cells, "changed": [0], "missions": [request.observation.mission]}
    message = planner_pb2.PlanRequest(packed=fields)
    write_slots(
        message.packed, PLANNER_LAYOUT, [PackedSlot.of(request.belief, encode_options(request.options))]
    )
    return message


def corpus(service, is_packed):
    """Half of it is from worlds of a user's own."""
    kind, write = {
        "planner": ("requests", to_planner),
        "monitor": ("checks", to_monitor),
        "ranker": ("ranks", to_ranker),
    }[service]
    picks = (
        Random(0).choices(getattr(source(), kind), k=sized(150, 1500)) for source in (traffic, own_traffic)
    )
    return [write(each, is_packed) for picked in picks for each in picked]


def follow(request, answer):
    """Accept the answer as its caller would. A planner's belief is put in the request."""
    if isinstance(request, ranker_pb2.ScoreRequest):
        assert np.isfinite(
            np.frombuffer(b"".join(ranker_pb2.ScoreResponse.FromString(answer).scores), "<f4")
        ).all()
    elif isinstance(request, monitor_pb2.CheckRequest):
        for query, verdict in zip(
            request.queries, monitor_pb2.CheckResponse.FromString(answer).verdicts, strict=False
        ):
            decode_verdict(verdict, decode_belief(query.belief))
    elif (response := planner_pb2.PlanResponse.FromString(answer)).HasField("packed"):
        request.packed.states[:] = response.packed.states
        for annex in response.packed.annexes:
            if annex.HasField("context"):
                request.packed.contexts[:] = [annex.context]
    else:
        request.belief.CopyFrom(response.belief)
        decode_belief(request.belief)


@pytest.mark.parametrize("form", ["expanded", "packed"])
@pytest.mark.parametrize(
    ("service", "method", "rounds"),
    [
        ("planner", "Plan", sized(1000, 30_000)),
        ("monitor", "Check", sized(1000, 30_000)),
        ("ranker", "Score", sized(500, 10_000)),
    ],
)
def test_any_request_is_answered_or_refused(checked, service, method, rounds, form):
    (server,), seeds, codes = getattr(checked, f"{service}s"), corpus(service, form == "packed"), Counter()
    random = Random(service)
    with channel_to(server.address) as channel:
        call = channel.unary_unary(f"/fogplan.v1.{service.title()}Service/{method}")
        for _ in range(rounds):
            message = type(seeds[0])()
            message.CopyFrom(random.choice(seeds))
            for _ in range(random.choice((1, 1, 2, 4))):
                mutate(message, random.choice(seeds), random)
            data, is_garbled = bytearray(message.SerializeToString()), random.random() < 0.05
            if data and is_garbled:
                data[random.randrange(len(data))] = random.randrange(256)
            try:
                answer = call(bytes(data), timeout=20)
            except grpc.RpcError as failure:
                codes[failure.code()] += 1
                continue
            codes[Code.OK] += 1
            # What was accepted is mutated further, and so is the belief that came of it.
            follow(accepted := type(message).FromString(bytes(data)), answer)
            if not is_garbled and random.random() < 0.3:
                seeds.append(accepted)
    print(codes)
    failures = {event["exception"][-900:] for each in checked.servers for event in each.events("call failed")}
    assert not failures, "\n\n".join(failures)
    if service == "planner":
        assert not server.events("no scores from the ranker") + server.events("no verdict from the monitor")
    assert set(codes) == {Code.OK, Code.INVALID_ARGUMENT}
    assert codes[Code.OK] > rounds / 8
