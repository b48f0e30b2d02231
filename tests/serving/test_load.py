"""Overload, limits, deadlines and memory. Times are held to their targets only at full size."""

import os
import queue
import statistics
import time
import timeit
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc
import pytest

from fogplan import Agent, VectorAgent
from fogplan_core.limits import MAX_BATCH, MAX_MESSAGE_BYTES
from fogplan_core.wire.monitoring import write_check_query
from fogplan_core.wire.validation import MAX_ITEM_BYTES
from fogplan_lab.bench.replay import record
from fogplan_lab.load import flood
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import SERVE, Server, cluster
from fogplan_monitor.monitor import LocalMonitor
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_proto.v1.monitor_pb2 import CheckQuery
from fogplan_proto.v1.planner_pb2_grpc import PlannerServiceStub
from fogplan_serving.batches import split
from serving.support import (
    BOSS,
    DOOR_KEY,
    batch_of_checks,
    channel_to,
    check_with,
    decisions,
    expected,
    failure_of,
    is_healthy,
    megabytes,
    metric,
    plan_request,
    sized,
    traffic,
    wait_until,
)

pytestmark = pytest.mark.slow

Code = grpc.StatusCode
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


@pytest.fixture(scope="module")
def loaded():
    traffic()
    with cluster(flags=("--model", "frontier")) as servers:
        yield servers


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_ten_times_the_load_is_refused_quickly_while_health_passes(loaded):
    server = loaded.planners[0]
    data = pb.PlanBatchRequest(requests=map(plan_request, traffic().requests[:128])).SerializeToString()
    with channel_to(server.address) as channel, channel_to(server.address) as probe:
        call = channel.unary_unary("/fogplan.v1.PlannerService/PlanBatch")
        used = cpu_seconds(server)
        for _ in range(30):
            call(data)
        cost = (cpu_seconds(server) - used) / 30

        flood(call, data, 10 / cost, sized(1, 5))
        before, health = megabytes(server), []
        with ThreadPoolExecutor(1) as pool:
            flooding = pool.submit(flood, call, data, 10 / cost, sized(2, 15))
            while not flooding.done():
                health.append(is_healthy(probe))
                time.sleep(0.2)
        results = flooding.result()
        codes = Counter(code for code, _ in results)
        refusal = statistics.median(seconds for code, seconds in results if code != Code.OK)
        growth = megabytes(server) - before
        print(f"{cost * 1000:.0f} ms a call, {codes}, refused in {refusal * 1000:.1f} ms, {growth:+.1f} MB")
        assert set(codes) == {Code.OK, Code.RESOURCE_EXHAUSTED}
        assert all(health)
        assert refusal < sized(1, 0.1) and growth < 40
        call(data, timeout=5)


def test_streams_past_the_limit_are_refused_and_crowd_out_nothing(loaded):
    upstream = "--ranker", loaded.rankers[0].address, "--monitor", loaded.monitors[0].address
    request, level = plan_request(traffic().requests[0]), Scenario(DOOR_KEY)
    with (
        Server(
            [*SERVE, "planner", "--listen", "0", "--max-streams", "2", "--max-in-flight", "2", *upstream]
        ) as server,
        channel_to(server.wait().address) as channel,
    ):
        outboxes = [queue.SimpleQueue() for _ in range(3)]
        streams = []
        for outbox in outboxes:
            outbox.put(request)
            streams.append(PlannerServiceStub(channel).PlanStream(iter(outbox.get, None)))
            if len(streams) < 3:
                next(streams[-1])
        assert streams[2].code() == Code.RESOURCE_EXHAUSTED
        reflect, never = channel.stream_stream(REFLECTION), queue.SimpleQueue()
        streams += [reflect(iter(never.get, None)) for _ in range(20)]
        outboxes += [never] * 20
        assert is_healthy(channel)
        with Agent.connect(server.address, stream=True) as agent:
            assert decisions(agent, level, (0,)) == expected(level, (0,))
        started = time.monotonic()
        assert server.stop() == 0
        assert time.monotonic() - started < 5, "idle streams held up the stop"
        for outbox in outboxes:
            outbox.put(None)


def test_a_deadline_stops_the_work(loaded):
    server = loaded.planners[0]
    request, _ = max(
        zip(traffic().requests, traffic().responses, strict=True), key=lambda pair: pair[1].decision.nodes
    )
    batch = pb.PlanBatchRequest(requests=[plan_request(request)] * 500)
    with channel_to(server.address) as channel:
        call, before = PlannerServiceStub(channel).PlanBatch, cpu_seconds(server)
        call(batch)
        whole, before = cpu_seconds(server) - before, cpu_seconds(server)
        assert failure_of(call, batch, timeout=whole / 4).code() == Code.DEADLINE_EXCEEDED
    wait_until(lambda: metric(server, "fogplan_rpc_total", code="DEADLINE_EXCEEDED"))
    assert cpu_seconds(server) - before < whole / 2


def test_a_deadline_stops_the_monitor(loaded):
    server = loaded.monitors[0]
    checks = traffic().checks
    answers = check_with(LocalMonitor(), checks)
    queries = [check for check, answer in zip(checks, answers, strict=True) if not isinstance(answer, bytes)]
    hardest = max(
        queries,
        key=lambda query: min(timeit.repeat(lambda: check_with(LocalMonitor(), [query]), number=1, repeat=2)),
    )
    batch = batch_of_checks([hardest])
    _, data = next(split([0] * MAX_BATCH, CheckQuery, lambda out, at: write_check_query(out, batch, at)))
    with channel_to(server.address) as channel:
        call, before = channel.unary_unary("/fogplan.v1.MonitorService/Check"), cpu_seconds(server)
        call(data)
        whole = cpu_seconds(server) - before
        stopped = partial(metric, server, "fogplan_rpc_total", code="DEADLINE_EXCEEDED")
        before = stopped()
        # On a busy machine a call may expire before the server has read it.
        wait_until(lambda: failure_of(call, data, timeout=whole / 3) and stopped() > before)


def field(number, payload):
    size, head = len(payload), bytearray([number << 3 | 2])
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + payload


def past_the_limits():
    good = plan_request(traffic().requests[3]).SerializeToString()
    room = MAX_ITEM_BYTES - 10_000
    yield "planner", "Plan", bytes(MAX_MESSAGE_BYTES + 1)
    yield "planner", "Plan", good + field(4, field(3, b"") * (2 * room))
    yield "planner", "Plan", good + field(1, field(5, b"then " * (room // 5)))
    yield "planner", "Plan", good + field(2, field(2, field(7, b"") * (room // 2)))
    yield "planner", "Plan", good + field(2, field(13, field(1, field(1, b"") * (room // 2))))
    yield "planner", "Plan", good + field(4, field(3, b"") * (room // 2))
    yield "planner", "Plan", good + b"\x7b" * room
    yield "planner", "PlanBatch", field(1, good) * (MAX_BATCH + 1)
    for service, method in (("planner", "PlanBatch"), ("ranker", "Score"), ("monitor", "Check")):
        yield service, method, field(1, b"") * (2 * room)
        yield service, method, field(14, field(2, b"") * (2 * room))


def test_input_past_a_limit_is_refused_quickly_in_little_memory(loaded):
    slowest = 0
    for service, method, data in past_the_limits():
        (server,) = getattr(loaded, f"{service}s")
        with channel_to(server.address) as channel:
            assert is_healthy(channel)
            call = channel.unary_unary(f"/fogplan.v1.{service.title()}Service/{method}")
            before, started = megabytes(server, "VmHWM"), time.monotonic()
            failure = failure_of(call, data, timeout=30)
            seconds, growth = time.monotonic() - started, megabytes(server, "VmHWM") - before
        print(f"{seconds * 1000:.0f} ms {growth:+.0f} MB {failure.details()}")
        assert failure.code() in (Code.INVALID_ARGUMENT, Code.RESOURCE_EXHAUSTED)
        assert growth < 100
        slowest = max(slowest, seconds)
    assert slowest < sized(2, 0.1)


def test_memory_stays_flat_over_many_steps(loaded):
    sizes = []
    with VectorAgent.connect(loaded.address, sized(64, 250)) as agents:
        for part in range(sized(3, 10)):
            record(BOSS, agents, sized(40, 400), 1000 * part)
            sizes.append([round(megabytes(server)) for server in loaded.servers])
    print(sizes)
    assert all(last - early < 15 for early, last in zip(sizes[len(sizes) // 2], sizes[-1], strict=True))
