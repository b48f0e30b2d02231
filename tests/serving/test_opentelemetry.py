"""Clients and servers in processes that OpenTelemetry's gRPC instrumentation has patched."""

import json
import queue
import subprocess
import sys
import time
from contextlib import ExitStack

import grpc
import pytest

from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import Server
from fogplan_proto.v1.planner_pb2_grpc import PlannerServiceStub
from serving.support import (
    DOOR_KEY,
    channel_to,
    expected,
    failure_of,
    is_healthy,
    plan_request,
    traffic,
    wait_until,
)

pytestmark = pytest.mark.slow

# Each span becomes a line of the process's log.
INSTRUMENT = """
import json, sys
from opentelemetry import trace
from opentelemetry.instrumentation.grpc import GrpcInstrumentorClient, GrpcInstrumentorServer
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

def line(span):
    fields = {"event": span.kind.name, "method": span.name.rpartition("/")[2], "trace": span.context.trace_id}
    return json.dumps(fields | {"code": span.attributes["rpc.grpc.status_code"]}) + "\\n"

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=sys.stderr, formatter=line)))
trace.set_tracer_provider(provider)
GrpcInstrumentorClient().instrument()
GrpcInstrumentorServer().instrument()
"""
SERVE = """
from fogplan_cli.main import main
main()
"""
PLAY = """
import gymnasium, fogplan
address, env_id = sys.argv[1:]

def episode(act):
    env, actions, terminated = gymnasium.make("minigrid:" + env_id), [], False
    obs, _ = env.reset(seed=0)
    while not terminated:
        actions.append(act(obs).action)
        obs, _, terminated, _, _ = env.step(actions[-1])
    return actions

with (
    fogplan.Agent.connect(address) as plain,
    fogplan.Agent.connect(address, stream=True) as stream,
    fogplan.VectorAgent.connect(address, 2) as batch,
):
    print(json.dumps([episode(act) for act in (plain.act, stream.act, lambda obs: batch.act([obs, obs])[1])]))
"""


@pytest.fixture(scope="module")
def traced():
    """A planner that keeps one stream open at most, its ranker and its monitor."""
    traffic()
    with ExitStack() as running:

        def serve(*flags):
            command = [sys.executable, "-c", INSTRUMENT + SERVE, "serve", *flags, "--listen", "0"]
            return running.enter_context(Server(command))

        ranker, monitor = serve("ranker", "--model", "frontier"), serve("monitor")
        inner = "--ranker", ranker.wait().address, "--monitor", monitor.wait().address
        yield serve("planner", "--max-streams", "1", *inner).wait(), ranker, monitor


def test_the_actions_are_the_same_and_a_trace_spans_all_four_processes(traced):
    planner = traced[0]
    command = [sys.executable, "-c", INSTRUMENT + PLAY, planner.address, DOOR_KEY]
    client = subprocess.run(command, capture_output=True, text=True)
    assert client.returncode == 0 and "Traceback" not in client.stderr, client.stderr
    actions = [decision.action for decision in expected(Scenario(DOOR_KEY), (0,))]
    assert json.loads(client.stdout.splitlines()[-1]) == [actions] * 3

    spans = [json.loads(line) for line in client.stderr.splitlines() if line.startswith("{")]
    traces = [{span["trace"] for span in server.events("SERVER")} for server in traced]
    through_all = {span["method"] for span in spans if all(span["trace"] in each for each in traces)}
    assert through_all >= {"Plan", "PlanBatch"}
    wait_until(lambda: any(span["method"] == "PlanStream" for span in planner.events("SERVER")))


def test_a_call_past_the_limit_is_still_refused_and_an_error_reaches_its_span(traced):
    planner, request, outbox = traced[0], plan_request(traffic().requests[0]), queue.SimpleQueue()
    with channel_to(planner.address) as channel:
        stub = PlannerServiceStub(channel)
        wait_until(lambda: stub.PlanStream(iter(())).code() == grpc.StatusCode.OK and not time.sleep(0.1))
        outbox.put(request)
        first = stub.PlanStream(iter(outbox.get, None))
        assert next(first) == stub.Plan(request)
        assert stub.PlanStream(iter([request])).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert is_healthy(channel)
        outbox.put(None)
        request.observation.width += 1
        assert failure_of(stub.Plan, request).code() == grpc.StatusCode.INVALID_ARGUMENT
    wait_until(lambda: any(span["code"] == 3 for span in planner.events("SERVER")))
