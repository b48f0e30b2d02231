"""What the tests of the services share. FOGPLAN_FULL_TESTS=1 runs them at the sizes that the docs cite."""

import os
import shutil
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper, ViewSizeWrapper
from prometheus_client.parser import text_string_to_metric_families

from fogplan import Agent
from fogplan.observations import read_observation, read_outcome
from fogplan_core.belief.view import ViewHeader
from fogplan_core.deadline import NO_DEADLINE
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import DIAGNOSE, RANK, SCREEN
from fogplan_core.frontier import FrontierRanker
from fogplan_core.goal import Goal
from fogplan_core.inputs import GOES_ON
from fogplan_core.kernel_ops import assign
from fogplan_core.options import Lessons, Options
from fogplan_core.planning import Request
from fogplan_core.ports import Ranking, scores_of
from fogplan_core.wire.planning import write_request
from fogplan_lab.episode import play
from fogplan_lab.load import channel_to as channel_to
from fogplan_lab.referee import Referee
from fogplan_lab.scenario import Scenario
from fogplan_monitor.monitor import LocalMonitor
from fogplan_planner.mission import compile_mission
from fogplan_planner.planner import Planner
from fogplan_proto.v1 import planner_pb2
from serving.workshop import DESCRIBED, MISSIONS, RENUMBERED, Renumbered, WithLever, episodes

ROOT = Path(__file__).parents[2]
FULL = bool(os.environ.get("FOGPLAN_FULL_TESTS"))
DOOR_KEY, BOSS = "MiniGrid-DoorKey-8x8-v0", "BabyAI-BossLevel-v0"
# Between them these fill every field of a belief and of a verdict.
VARIED = [
    Scenario(BOSS),
    Scenario("MiniGrid-BlockedUnlockPickup-v0"),
    Scenario("MiniGrid-Dynamic-Obstacles-8x8-v0"),
    Scenario("MiniGrid-MemoryS7-v0"),
    Scenario("BabyAI-GoToObjMaze-v0", shocks=("displaced",)),
    *(
        Scenario(DOOR_KEY, shocks=(shock,))
        for shock in ("other-key", "invisible-wall", "long-stride", "slippery", "stiff-door", "fragile-key")
    ),
]


def sized(quick, full):
    return full if FULL else quick


def decisions(agent, scenario, seeds):
    """Every decision that the agent is asked for. The verdict is stated, as inferring it takes a request."""
    referee = Referee(lambda *_: False)
    with scenario.make() as env:
        return [step.decision for seed in seeds for step in play(env, agent, seed, referee=referee)]


@cache
def expected(scenario, seeds):
    return decisions(Agent("frontier"), scenario, seeds)


class Check(NamedTuple):
    """A slot as it waited for the monitor."""

    belief: Any
    options: Any
    view: Any
    seen: bytes


def batch_of_checks(checks):
    batch = Batch(len(checks))
    for index, (belief, options, view, seen) in enumerate(checks):
        batch.put(index, belief, options)
        batch.show(index, view)
        assign(batch.slots[index].seen, ViewHeader.from_buffer_copy(seen))
        batch.enter(index, SCREEN)
    return batch


def check_with(monitor, checks, deadline=NO_DEADLINE):
    """For each, its verdict, or else the bytes of its move."""
    batch = batch_of_checks(checks)
    verdicts = monitor.check(batch, deadline)
    assert list(verdicts) == list(batch.waiting(DIAGNOSE))
    return [verdicts.get(index) or bytes(slot.move) for index, slot in enumerate(batch.slots)]


def rank_with(ranker, queries, deadline=NO_DEADLINE):
    batch = Batch(len(queries))
    for index, (belief, candidates) in enumerate(queries):
        batch.put(index, belief, Options(world=belief.world))
        np.frombuffer(batch.slots[index].candidates, np.int32)[: candidates.size] = candidates.ravel()
        batch.slots[index].candidate_count = len(candidates)
        batch.enter(index, RANK)
    version = ranker.rank(batch, deadline)
    return Ranking([scores_of(batch, index).copy() for index in range(len(queries))], version)


class Traffic:
    """Stands in for both ports and for the agent, and keeps all that passes through."""

    def __init__(self):
        self.requests, self.responses, self.checks, self.ranks = [], [], [], []
        self._planner, self.options, self._belief = Planner(self, self), Options(), None

    def score(self, queries, deadline):
        self.ranks += queries
        return FrontierRanker().score(queries)

    def check(self, batch, deadline):
        for index in batch.waiting(SCREEN):
            options, seen = batch.compiled_contexts[index].options, bytes(batch.slots[index].seen)
            self.checks.append(Check(batch.belief(index), options, batch.view(index), seen))
        return LocalMonitor().check(batch)

    def reset(self, keep_rules=False):
        if keep_rules and self._belief:
            self.options = self.options._replace(lessons=Lessons.of(self._belief))
        self._belief = None

    def end_episode(self, obs, reward, terminated):
        self.act(obs, outcome=read_outcome(reward > 0, terminated))

    def act(self, obs, executed_action=None, reward=None, outcome=GOES_ON):
        mission = None if isinstance(obs, dict) else "reach the goal"
        seen = read_observation(obs, mission, False)
        self.requests.append(Request(seen, self._belief, executed_action, self.options, False, outcome))
        self.responses += self._planner.plan(self.requests[-1:])
        decision, self._belief = self.responses[-1]
        return decision


@cache
def traffic():
    recorder = Traffic()
    for scenario in VARIED:
        decisions(recorder, scenario, range(4))
    for wrap in (FullyObsWrapper, partial(ViewSizeWrapper, agent_view_size=3), ImgObsWrapper):
        list(play(wrap(Scenario(DOOR_KEY).make()), recorder, 0))
    return recorder


@cache
def own_traffic():
    """In worlds of a user's own."""
    recorder = Traffic()
    for env, options in (
        (WithLever(), Options()),
        (WithLever(), Options(Goal(), experiment=True, costs=True)),
        (Renumbered(), Options(world=RENUMBERED, costs=True, explain=True)),
        *(
            (FullyObsWrapper(WithLever()), Options(compile_mission(each, DESCRIBED), world=DESCRIBED))
            for each in MISSIONS
        ),
    ):
        recorder.reset()
        recorder.options = options
        episodes(recorder, env, 2, most_steps=60 if options.experiment else 25)
    return recorder


def plan_request(request):
    message = planner_pb2.PlanRequest()
    write_request(message, request)
    return message


def failure_of(call, *args, **kwargs):
    with pytest.raises(grpc.RpcError) as raised:
        call(*args, **kwargs)
    return raised.value


@contextmanager
def impostor(behaviour, options=()):
    """A stock server with the one method of each port, as a user would write it."""
    handler = grpc.unary_unary_rpc_method_handler(behaviour)
    server = grpc.server(ThreadPoolExecutor(2), options=options)
    server.add_registered_method_handlers("fogplan.v1.RankerService", {"Score": handler})
    server.add_registered_method_handlers("fogplan.v1.MonitorService", {"Check": handler})
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield address
    finally:
        server.stop(0).wait()


def tool(name):
    """The path of a program that .ci/tools installs."""
    path = shutil.which(name, path=f"{ROOT}/.tools/bin:{os.environ['PATH']}")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; see .ci/tools")
    return path


def is_healthy(channel, service=""):
    try:
        answer = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=service), timeout=2
        )
    except grpc.RpcError:
        return False
    return answer.status == answer.SERVING


def fetch(url, context=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    with urllib.request.build_opener(*handlers).open(url, timeout=10) as page:
        return page.read().decode()


def samples(server):
    families = text_string_to_metric_families(fetch(f"http://{server.metrics}/metrics"))
    return [sample for family in families for sample in family.samples]


def metric(server, name, **labels):
    values = [s.value for s in samples(server) if s.name == name and labels.items() <= s.labels.items()]
    assert values, f"no series {name} {labels}"
    return sum(values)


def answered(server):
    return metric(server, "fogplan_rpc_total", code="OK")


def megabytes(server, field="VmRSS"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def wait_until(condition, seconds=30):
    """Returns how long it took."""
    started = time.monotonic()
    while not condition():
        assert time.monotonic() - started < seconds, "waited in vain"
        time.sleep(0.02)
    return time.monotonic() - started
