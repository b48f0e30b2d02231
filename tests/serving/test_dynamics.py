"""In dynamic worlds, every way in gives the actions of an embedded `Agent`."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium.vector.utils import concatenate, create_empty_array

from fogplan import Agent, ExpertWrapper, VectorAgent, load_belief, save_belief
from fogplan_lab import dynamics, survival
from fogplan_proto.v1 import planner_pb2 as pb

FEATURES = dynamics.FEATURES | survival.FEATURES
pytestmark = pytest.mark.parametrize("feature", FEATURES)
SEEDS, STEPS = range(2), 30


def level(feature):
    return FEATURES[feature]()


class Turn(NamedTuple):
    is_first: bool
    obs: dict
    reward: float
    action: int | None


@cache
def played(feature, seed):
    """An embedded agent's first steps from a seed, over as many episodes as that takes."""
    env, turns = level(feature), []
    agent, (obs, _), reward, is_first = Agent("frontier", world=env.truth), env.reset(seed=seed), 0, True
    for _ in range(STEPS):
        if is_first:
            agent.reset()
        decision = agent.act(obs, reward=reward)
        turns.append(Turn(is_first, obs, reward, decision.action))
        obs, reward, *ends, _ = env.step(decision.idle_action if decision.action is None else decision.action)
        if is_first := any(ends):
            obs, reward = env.reset()[0], 0
    assert len({turn.action for turn in turns}) > 1
    return turns


def check_agent(agent, feature):
    for seed in SEEDS:
        for number, turn in enumerate(played(feature, seed)):
            if turn.is_first:
                agent.reset()
            assert agent.act(turn.obs, reward=turn.reward).action == turn.action, (
                f"seed {seed}, step {number}"
            )


def check_vector(agents, feature):
    space = level(feature).observation_space
    for turns in zip(*(played(feature, seed) for seed in SEEDS), strict=True):
        is_first, seen, rewards, actions = zip(*turns, strict=True)
        agents.reset(np.array(is_first))
        batch = concatenate(space, seen, create_empty_array(space, len(seen)))
        assert tuple(decision.action for decision in agents.act(batch, reward=rewards)) == actions


def test_a_vector_agent(feature):
    check_vector(VectorAgent(len(SEEDS), "frontier", world=level(feature).truth), feature)


def test_the_expert_wrapper(feature):
    env = ExpertWrapper(level(feature), ranker="frontier", world=level(feature).truth)
    for seed in SEEDS:
        for number, turn in enumerate(played(feature, seed)):
            if turn.is_first:
                _, info = env.reset(seed=None if number else seed)
            assert info["expert_action"] == (-1 if turn.action is None else turn.action)
            *_, info = env.step(info["expert_action"])


def test_a_belief_that_is_saved_and_resumed_at_every_step(feature, tmp_path):
    for turn in played(feature, 0):
        agent = Agent("frontier", world=level(feature).truth)
        if not turn.is_first:
            agent.belief = load_belief(tmp_path / "saved")
        assert agent.act(turn.obs, reward=turn.reward).action == turn.action
        save_belief(agent.belief, tmp_path / "saved")


@pytest.mark.parametrize("stream", [False, True], ids=["Plan", "PlanStream"])
def test_packed_steps(feature, stream, services):
    with Agent.connect(services.address, stream=stream, world=level(feature).truth) as agent:
        check_agent(agent, feature)


def test_packed_batches(feature, services):
    with VectorAgent.connect(services.address, len(SEEDS), world=level(feature).truth) as agents:
        check_vector(agents, feature)


RPCS = {
    "Plan": lambda planner, request: planner.Plan(request),
    "PlanStream": lambda planner, request: next(planner.PlanStream(iter([request]))),
    "PlanBatch": lambda planner, request: (
        planner.PlanBatch(pb.PlanBatchRequest(requests=[request] * 2)).results[1].response
    ),
}


@pytest.mark.parametrize("rpc", RPCS)
def test_expanded_requests(feature, rpc, planner):
    """As a client in another language sends them."""
    options, belief = pb.Options(world=str(level(feature).truth)), None
    for turn in played(feature, 0):
        image, shown = turn.obs["image"], {key: turn.obs[key] for key in turn.obs.keys() - {"image"}}
        seen = pb.Observation(image=image.tobytes(), width=len(image), height=len(image), **shown)
        request = pb.PlanRequest(observation=seen, options=options, belief=None if turn.is_first else belief)
        response = RPCS[rpc](planner, request)
        assert (response.action if response.HasField("action") else None) == turn.action
        belief = response.belief
