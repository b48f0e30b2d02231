import subprocess
import sys

import grpc
import pytest
from google.rpc.error_details_pb2 import BadRequest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_status import rpc_status

from fogplan import Agent, FogplanError, InvalidInput, VectorAgent, World, remote
from fogplan_lab.scenario import Scenario
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_serving.status import status_of
from serving.support import (
    DOOR_KEY,
    VARIED,
    channel_to,
    decisions,
    expected,
    failure_of,
    is_healthy,
    metric,
    plan_request,
    samples,
    traffic,
    wait_until,
)


@pytest.mark.parametrize("stream", [False, True])
def test_remote_decisions_equal_embedded_ones(services, stream):
    before = metric(services.planners[0], "fogplan_rpc_total", method="PlanStream")
    with Agent.connect(services.address.replace("127.0.0.1", " localhost"), stream=stream) as agent:
        for scenario in VARIED:
            assert decisions(agent, scenario, range(1)) == expected(scenario, range(1))
    assert (metric(services.planners[0], "fogplan_rpc_total", method="PlanStream") > before) == stream


def test_a_minimal_client_sends_only_the_observation_and_the_belief(planner):
    with Scenario(DOOR_KEY).make() as env:
        obs, belief, ended = env.reset(seed=0)[0], None, False
        while not ended:
            seen = pb.Observation(image=obs["image"].tobytes(), width=7, height=7, mission=obs["mission"])
            response = planner.Plan(pb.PlanRequest(observation=seen, belief=belief))
            assert response.HasField("action")
            belief, (obs, reward, ended, _, _) = response.belief, env.step(response.action)
    assert reward > 0


def test_an_empty_mission_abstains(planner):
    request = plan_request(traffic().requests[0])
    request.observation.mission = ""
    response = planner.Plan(request)
    assert not response.HasField("action") and "no goal" in response.reason


def spoiled(path, value):
    request = plan_request(traffic().requests[3])
    *parents, name = path.split(".")
    message = request
    for parent in parents:
        message = getattr(message, parent)
    if isinstance(value, dict):
        getattr(message, name).add(**value)
    else:
        setattr(message, name, value(getattr(message, name)) if callable(value) else value)
    return request


BAD = [
    ("observation.image", lambda image: image[:-1], "observation.image"),
    ("observation.width", 128, "observation.image"),
    ("observation.image", lambda image: b"\4\0\3" + image[3:], "observation.image"),
    ("observation.direction", 4, "observation.direction"),
    ("observation.mission", "frobnicate, and avoid the key", "observation.mission"),
    ("observation.mission", "avoid the key" + "\N{ROBOT FACE}" * 499, "observation.mission"),
    ("observation.mission", "x" * 513, "observation.mission"),
    ("executed_action", 7, "executed_action"),
    ("options.node_budget", 0, "options.node_budget"),
    ("options.tile_types", {"number": 4, "footing": 1}, "options.tile_types.number"),
    ("options.goal.stages", {}, "options.goal"),
    ("belief.format", 4, "belief.format"),
    ("belief.x", 300, "belief.x"),
    ("belief.heading", 4, "belief.heading"),
    ("belief.hand", 104, "belief.hand"),
    ("belief.sight", 8, "belief.sight"),
    ("belief.progress", 256, "belief.progress"),
    ("belief.step", 0, "belief.chart.seen_at"),
    ("belief.chart.width", lambda width: width + 1, "belief.chart.tiles"),
    ("belief.chart.tiles", lambda tiles: b"\10" + tiles[1:], "belief.chart.tiles"),
    ("belief.chart.tiles", lambda tiles: tiles.replace(b"\10", b"\xff"), "belief.chart.tiles"),
    ("belief.chart.moved", {"x": 2**30}, "belief.chart.moved"),
    ("belief.chart.handled", {"x": 300}, "belief.chart.handled.x"),
    ("belief.palette", {"kind": "lever", "colour": "red"}, "belief.palette[0]"),
    ("belief.tests", b"\77" + bytes(7), "belief.tests[0]"),
    ("belief.ledger.learned", '{"rules": [{"on": "step", "stride": 99}]}', "belief.ledger.learned"),
    ("belief.ledger.learned", '{"rules": [{"tile": "lever"}]}', "belief.ledger.learned.rules[0].tile"),
    ("options.world", "[[rules]]\non = 'togle'", "options.world.rules[1].on"),
    ("options.lessons.tests", b"odd", "options.lessons.tests"),
    ("observation.channels", 4, "observation.image"),
    ("outcome", 9, "outcome"),
    ("belief.plan.actions", b"\377", "belief.plan.actions"),
    ("belief.ledger.rules", {"kind": 1, "subject": 6}, "belief.ledger.rules"),
    ("belief.shelved.width", 3, "belief.shelved.width"),
]


@pytest.mark.parametrize(("path", "value", "field"), BAD, ids=[path for path, _, _ in BAD])
def test_bad_input_names_its_field_and_fails_alone(planner, path, value, field):
    bad, good = spoiled(path, value), plan_request(traffic().requests[3])
    for call in (lambda: planner.Plan(bad), lambda: list(planner.PlanStream(iter([good, bad])))):
        failure = failure_of(call)
        assert failure.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert failure.details().startswith(f"{field}: ")
        (detail,) = rpc_status.from_call(failure).details
        assert BadRequest.FromString(detail.value).field_violations[0].field == field
    first, second = planner.PlanBatch(pb.PlanBatchRequest(requests=[bad, good])).results
    assert (first.status.code, first.status.field) == (3, field)
    assert second.response == planner.Plan(good)


@pytest.mark.parametrize("stream", [False, True])
def test_a_refused_step_leaves_the_remote_episode_as_it_was(services, stream):
    obs = traffic().requests[0].observation._asdict()
    with Agent.connect(services.address, stream=stream) as agent:
        for mission in ("frobnicate", "\ud800", "x" * 5_000_000):
            with pytest.raises(InvalidInput, match=r"^observation\.mission: "):
                agent.act(obs | {"mission": mission})
        assert agent.act(obs) == traffic().responses[0].decision


def test_the_wrong_service_is_named(services):
    with (
        Agent.connect(services.rankers[0].address) as agent,
        pytest.raises(FogplanError, match="other service"),
    ):
        agent.act(traffic().requests[0].observation._asdict())


def test_a_planner_of_another_version_is_named(services, monkeypatch):
    monkeypatch.setattr(remote, "PLANNER_LAYOUT", remote.PLANNER_LAYOUT + 2)
    obs = traffic().requests[0].observation._asdict()
    with Agent.connect(services.address) as agent, VectorAgent.connect(services.address, 2) as agents:
        for act in (lambda: agent.act(obs), lambda: agents.act([obs, obs])):
            with pytest.raises(FogplanError, match=f"{services.address} runs another version of fogplan"):
                act()


def test_an_episodes_last_observation_is_not_counted_as_a_decision(services):
    def counts():
        return [metric(services.planners[0], f"fogplan_{name}_total") for name in ("steps", "abstentions")]

    steps, abstentions = counts()
    with Agent.connect(services.address) as agent, Scenario(DOOR_KEY).make() as env:
        obs, terminated = env.reset(seed=0)[0], False
        while not terminated:
            obs, reward, terminated, _, _ = env.step(agent.act(obs).action)
            steps += 1
        assert agent.end_episode(obs, reward, terminated)
    assert counts() == [steps, abstentions]


def test_internal_text_stays_in_the_server():
    status = status_of(KeyError("secret"))
    assert status.code == grpc.StatusCode.INTERNAL
    assert "secret" not in f"{status.details} {status.trailing_metadata}"


def test_each_server_has_health_reflection_and_only_our_labels(services):
    for server, name in zip(services.servers, ("Planner", "Ranker", "Monitor"), strict=True):
        service = f"fogplan.v1.{name}Service"
        with channel_to(server.address) as channel:
            assert is_healthy(channel) and is_healthy(channel, service)
            assert service in ProtoReflectionDescriptorDatabase(channel).get_services()
        assert server.metrics.startswith("127.0.0.1:")
        assert not any("frobnicate" in str(sample.labels) for sample in samples(server))


def test_a_request_id_follows_a_call_through_all_three_logs(services, planner):
    request = next(
        q
        for q, r in zip(traffic().requests, traffic().responses, strict=True)
        if q.belief and r.decision.ranker
    )
    planner.Plan(plan_request(request), metadata=[("x-request-id", 'a "quoted" id')])
    for server in services.servers:
        wait_until(lambda s=server: any(e["request_id"] == 'a "quoted" id' for e in s.events("call")))
        assert all(line.startswith("{") for line in server.output.splitlines())


def test_a_remote_agent_loads_neither_numba_nor_torch(services):
    script = f"""
import sys, numpy, fogplan
assert "grpc" not in sys.modules
agent = fogplan.Agent.connect({services.address!r}, mission="reach the goal")
image = numpy.zeros((3, 3, 3), "uint8"); image[..., 0] = 1
repr(agent.act(image)), str(agent.belief)
assert not {{"numba", "torch", "minigrid"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, env={"http_proxy": "http://127.0.0.1:1"})


def test_own_words_a_remark_and_a_world_for_one_episode_reach_the_server(services):
    obs, world = traffic().requests[0].observation._asdict(), World(words={"tinker with": "toggle"})
    texts = "tinker with a state1 type40", "well done", "well done", "tinker with a door"
    with Agent.connect(services.address) as remote:
        embedded = Agent()
        for agent in (remote, embedded):
            agent.reset(world=world)
        for text in texts:
            ours, theirs = (agent.act(obs | {"mission": text}, 6) for agent in (remote, embedded))
            assert (ours.reason, ours.intent) == (theirs.reason, theirs.intent)
            assert ("remark" in ours.reason) == (text == "well done") == remote.belief.has_remark
