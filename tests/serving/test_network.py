"""Slow links, stock gRPC peers, and streams."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial

import grpc
import numpy as np
import pytest

from fogplan import Agent, DeadlineExceeded, Tls, VectorAgent
from fogplan_core.frontier import FrontierRanker
from fogplan_core.limits import MAX_BATCH, MAX_MESSAGE_BYTES
from fogplan_core.options import Options
from fogplan_core.ports import RankQuery
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.monitoring import write_check_query
from fogplan_core.wire.ranking import decode_candidates, encode_scores, write_rank_query
from fogplan_lab.load import EASY, first_step, method
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import SERVE, Server
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_proto.v1 import ranker_pb2
from fogplan_proto.v1.monitor_pb2 import CheckRequest
from fogplan_proto.v1.monitor_pb2_grpc import MonitorServiceStub
from fogplan_proto.v1.ranker_pb2_grpc import RankerServiceStub
from fogplan_serving import replicas
from serving.relay import relay
from serving.support import (
    DOOR_KEY,
    answered,
    batch_of_checks,
    channel_to,
    decisions,
    expected,
    impostor,
    metric,
    plan_request,
    rank_with,
    sized,
    traffic,
    wait_until,
)

pytestmark = pytest.mark.slow

SLOW = 2_000_000, 0.2


def planner_before(services, *flags, ranker=None, variables=None):
    hops = "--ranker", ranker or services.rankers[0].address, "--monitor", services.monitors[0].address
    return Server([*SERVE, "planner", "--listen", "0", "--metrics", "0", *hops, *flags], variables)


def repeated(observation, times):
    return {key: [value] * times for key, value in observation._asdict().items() if value is not None}


def test_a_full_batch_crosses_a_slow_link_once_and_outlasts_its_connections_age(services):
    """Each replica has a link of its own, so the busy one's health check is the slower."""
    request = sized(
        traffic().requests[3], max(traffic().requests, key=lambda each: plan_request(each).ByteSize())
    )
    with (
        planner_before(services, "--max-connection-age", "1") as server,
        relay(server.wait().address, *SLOW) as one,
        relay(server.address, *SLOW) as other,
        VectorAgent.connect(f"{one},{other}", MAX_BATCH, timeout=60, retry_for=0) as agents,
    ):
        agents.beliefs, started = [request.belief] * MAX_BATCH, time.monotonic()
        answers = agents.act(repeated(request.observation, MAX_BATCH))
        print(f"{plan_request(request).ByteSize()} bytes a step, {time.monotonic() - started:.1f} s")
        assert len(answers) == MAX_BATCH and all(answer == answers[0] for answer in answers)
        assert metric(server, "fogplan_rpc_total") == 1


def test_a_large_answer_arrives_whole_from_a_server_that_has_closed_the_aged_connection():
    def answer_late(data, context):
        time.sleep(1.2)
        return bytes(MAX_MESSAGE_BYTES)

    with (
        impostor(answer_late, [("grpc.max_connection_age_ms", 500)]) as server,
        relay(server, 8_000_000, 0.05) as address,
        closing(replicas.Replicas("ranker", address, Tls())) as ranker,
    ):
        assert len(ranker.call("Score", b"", 60)) == MAX_MESSAGE_BYTES


def test_a_ranker_behind_a_slow_link_is_waited_for(services):
    queries = (traffic().ranks * 20)[:MAX_BATCH]
    with relay(services.rankers[0].address, *SLOW) as address, closing(RemoteRanker(address, Tls())) as port:
        started = time.monotonic()
        assert len(rank_with(port, queries).scores) == MAX_BATCH
        assert time.monotonic() - started > 3, "a single step's patience would have been enough"


def test_a_stock_ranker_is_used_and_keeps_its_one_connection(services):
    connections = set()

    def score(data, context):
        connections.add(context.peer())
        request = ranker_pb2.ScoreRequest.FromString(data)
        assert request.queries and not request.HasField("packed")
        queries = [
            RankQuery(decode_belief(q.belief), decode_candidates(q.candidates)) for q in request.queries
        ]
        scores, version = FrontierRanker().score(queries)
        return ranker_pb2.ScoreResponse(
            scores=map(encode_scores, scores), version=version
        ).SerializeToString()

    level = Scenario(DOOR_KEY)
    with (
        impostor(score) as address,
        planner_before(services, ranker=address, variables={"GRPC_VERBOSITY": "info"}) as server,
        Agent.connect(server.wait().address) as agent,
    ):
        for pause in (sized(5, 60), 0):
            assert decisions(agent, level, range(2)) == expected(level, range(2))
            time.sleep(pause)
        assert len(connections) == 1 and "too_many_pings" not in server.output


def test_an_answer_fits_a_stock_client_and_ours_sends_the_rest_again(services):
    request = first_step(EASY)
    # A full view of open floor: its belief is two thirds larger than its image.
    image = bytearray([1, 0, 0] * 36 * 36)
    image[3 * 37], image[3 * 38] = 10, 8
    request.observation.MergeFrom(
        pb.Observation(image=bytes(image), width=36, height=36, mission="reach the goal")
    )
    with channel_to(services.address) as channel:
        alone = pb.PlanResponse.FromString(method(channel, "Plan")(request.SerializeToString()))
        data = method(channel, "PlanBatch")(
            pb.PlanBatchRequest(requests=[request] * 1000).SerializeToString()
        )
    assert 1000 * alone.ByteSize() > 7e6 and len(data) > 0.98 * MAX_MESSAGE_BYTES
    results = pb.PlanBatchResponse.FromString(data).results
    fitted = sum(result.HasField("response") for result in results)
    assert len(results) == 1000 and all(result.response == alone for result in results[:fitted])
    assert {result.status.code for result in results[fitted:]} == {
        grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]
    }
    batches = partial(metric, services.planners[0], "fogplan_rpc_total", method="PlanBatch")
    with VectorAgent.connect(services.address, 1000) as agents:
        before, images = batches(), np.frombuffer(bytes(image) * 1000, np.uint8).reshape(1000, 36, 36, 3)
        answers = agents.act({"image": images, "mission": ["reach the goal"] * 1000})
        assert {each.reason for each in answers} == {alone.reason} and batches() > before + 1
        assert str(agents.beliefs[-1]) == str(decode_belief(alone.belief))


def test_the_ranker_and_the_monitor_answer_on_streams_as_they_do_to_plain_calls(services):
    batch, check, score = batch_of_checks(traffic().checks[:1]), CheckRequest(), ranker_pb2.ScoreRequest()
    write_check_query(check.queries.add(), batch, 0)
    write_rank_query(score.queries.add(), traffic().ranks[0], Options())
    for server, stub, name, request in (
        (services.monitors[0], MonitorServiceStub, "Check", check),
        (services.rankers[0], RankerServiceStub, "Score", score),
    ):
        with channel_to(server.address) as channel:
            answer = getattr(stub(channel), name)(request)
            request.request_id = f"a step of {name}Stream"
            assert list(getattr(stub(channel), f"{name}Stream")(iter([request] * 3))) == [answer] * 3
        assert [event["request_id"] for event in server.events("call")].count(request.request_id) == 3


def test_a_stream_that_has_idled_out_loses_no_step(services):
    first, second = (request.observation._asdict() for request in traffic().requests[:2])
    with Agent.connect(services.address, stream=True, retry_for=0) as agent:
        agent.act(first)
        time.sleep(0.7)
        assert agent.act(second) == traffic().responses[1].decision


def test_a_step_on_a_stream_to_a_lone_frozen_planner_times_out_and_can_be_repeated(services):
    first, second = (request.observation._asdict() for request in traffic().requests[:2])
    with (
        planner_before(services) as server,
        Agent.connect(server.wait().address, stream=True, timeout=2.5) as agent,
    ):
        agent.act(first)
        server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(DeadlineExceeded):
            agent.act(second)
        server.process.send_signal(signal.SIGCONT)
        assert agent.act(second) == traffic().responses[1].decision
        assert answered(server) >= 2


def test_ctrl_c_during_a_step_on_a_stream_leaves_the_next_step_right(services):
    first, second, third = (request.observation._asdict() for request in traffic().requests[:3])
    (server,) = services.planners
    with Agent.connect(server.address, stream=True) as agent:
        agent.act(first)
        server.process.send_signal(signal.SIGSTOP)
        # A job in the background starts with the signal ignored.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
                agent.act(second)
        finally:
            signal.signal(signal.SIGINT, handler)
            server.process.send_signal(signal.SIGCONT)
        assert [agent.act(second), agent.act(third)] == [each.decision for each in traffic().responses[1:3]]


FORK = """
import os, signal, sys, numpy, fogplan
agent = fogplan.Agent.connect(sys.argv[1], stream=True)
view = {"image": numpy.full((3, 3, 3), [1, 0, 0], numpy.uint8), "mission": "reach the goal"}
agent.act(view)
if not (child := os.fork()):
    os._exit(0)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.alarm(20)
assert os.wait()[1] == 0
agent.act(view)
"""


def test_a_process_with_an_open_stream_can_fork_and_exit(services):
    variables = os.environ | {"GRPC_ENABLE_FORK_SUPPORT": "1"}
    subprocess.run([sys.executable, "-c", FORK, services.address], env=variables, check=True, timeout=120)


def test_closed_and_forgotten_agents_free_their_streams(services):
    first = traffic().requests[0].observation._asdict()
    with planner_before(services, "--max-streams", "1") as server:
        streamed = partial(metric, server.wait(), "fogplan_rpc_total", method="PlanStream", code="OK")

        def takes_the_one_stream(end):
            before, agent = streamed(), Agent.connect(server.address, stream=True)
            agent.act(first)
            end(agent)
            return streamed() > before

        for end in (Agent.close, id, Agent.close):
            wait_until(partial(takes_the_one_stream, end))
