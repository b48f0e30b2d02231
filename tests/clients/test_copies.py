"""A pickled or deep-copied agent goes on as the original does, embedded or remote."""

import copy
import pickle
import shutil
import subprocess
import sys

import gymnasium as gym
import pytest
from minigrid.wrappers import ImgObsWrapper

from fogplan import Agent, ExpertWrapper, VectorAgent, World, action_array
from fogplan_ranker.load import SHIPPED
from playing import make

LEVEL = "BabyAI-GoToObjMaze-v0"
OPTIONS = {"temperature": 1.0, "seed": 5, "world": World(tiles={"red floor": {"deadly": True}})}


@pytest.fixture(params=[copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))], ids=["deep", "pickle"])
def clone(request):
    return request.param


@pytest.fixture(params=["embedded", "remote"])
def address(request):
    return request.getfixturevalue("services").address if request.param == "remote" else None


def play(agent, env, observation, steps):
    """Across episodes, keeping what is learned. Returns the decisions and the latest observation."""
    decisions = []
    for _ in range(steps):
        decisions.append(agent.act(observation))
        observation, _, terminated, truncated, _ = env.step(decisions[-1].action or 0)
        if terminated or truncated:
            observation = env.reset()[0]
            agent.reset(keep_rules=True)
    return decisions, observation


@pytest.mark.parametrize("steps", [0, 25])
def test_an_agent(clone, address, steps):
    env = make("MiniGrid-DoorKey-8x8-v0", "exchanged-turns")
    agent = Agent.connect(address, stream=True, **OPTIONS) if address else Agent(**OPTIONS)
    _, observation = play(agent, env, env.reset(seed=0)[0], steps)
    assert bool(agent.belief and agent.belief.ledger.rules) == bool(steps)
    twin, other = clone(agent), copy.deepcopy(env)
    expected, _ = play(agent, env, observation, 60)
    agent.close()
    assert play(twin, other, observation, 60)[0] == expected
    assert any(each.reason.startswith("stray") for each in expected)
    twin.close()


def test_a_vector_agent_with_a_slot_whose_episode_is_ending(clone, address):
    def step(agents, envs, obs):
        actions = action_array(agents.act(obs))
        obs, _, terminated, truncated, _ = envs.step(actions)
        agents.finish(terminated | truncated, envs.metadata["autoreset_mode"])
        return obs, actions.tolist(), terminated.any()

    envs, ended = gym.make_vec("BabyAI-GoToLocal-v0", 3, "sync"), False
    agents = VectorAgent.connect(address, 3, **OPTIONS) if address else VectorAgent(3, **OPTIONS)
    obs, _ = envs.reset(seed=0)
    while not ended:
        obs, _, ended = step(agents, envs, obs)
    twin, others, seen = clone(agents), copy.deepcopy(envs), obs
    with agents, twin:
        for _ in range(40):
            (obs, expected, _), (seen, actions, _) = step(agents, envs, obs), step(twin, others, seen)
            assert actions == expected


def test_a_wrapper(clone, address):
    def follow(env, label, steps):
        labels = [label]
        for _ in range(steps):
            *_, terminated, truncated, info = env.step(labels[-1])
            labels.append((env.reset()[1] if terminated or truncated else info)["expert_action"])
        return labels

    env = ExpertWrapper(ImgObsWrapper(gym.make(LEVEL)), connect=address, **OPTIONS)
    label = follow(env, env.reset(seed=1)[1]["expert_action"], 10)[-1]
    with env, clone(env) as twin:
        assert twin.decision == env.decision
        assert follow(twin, label, 80) == follow(env, label, 80)


@pytest.mark.slow
def test_another_process_needs_no_checkpoint_file(tmp_path):
    env, agent = make(LEVEL), Agent(shutil.copy(SHIPPED, str(tmp_path / "ranker")), **OPTIONS)
    _, observation = play(agent, env, env.reset(seed=0)[0], 10)
    (tmp_path / "ranker").unlink()
    code = "import pickle, sys; agent, seen = pickle.load(sys.stdin.buffer); print(agent.act(seen))"
    said = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps((agent, observation)))
    assert said.decode() == f"{agent.act(observation)}\n"
