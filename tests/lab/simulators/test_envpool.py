"""The real EnvPool, with nothing between it and the agents."""

import json

import envpool
import numpy as np
import pytest

from fogplan import InvalidInput, VectorAgent, action_array
from fogplan_lab.bench.envpool import play_batches

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("level", ["BabyAI-BossLevel-v0", "MiniGrid-DoorKey-8x8-v0"])
def test_its_batches_are_played_as_they_come(level):
    envs = envpool.make_gymnasium(level, num_envs=8, num_threads=1, seed=0)
    wins, _, _ = play_batches(envs, VectorAgent(8), 300)
    assert all(wins)


def test_the_benchmark_sets_it_beside_the_bot(fogplan):
    report = fogplan("bench", "envpool", "--episodes", 20, "--env", "BabyAI-GoToLocal-v0", "--json")
    (row,) = json.loads(report)["envpool"]
    assert row["episodes"] >= 20 and row["success"] == 1 and row["speedup_in_cpu"] > 0
    assert "EnvPool has no" in fogplan("bench", "envpool", "--env", "Fogplan-Maze-v0", fails=True)


def asynchronous(level):
    envs = envpool.make_gymnasium(level, num_envs=8, batch_size=3, num_threads=2, seed=0)
    envs.async_reset()
    return envs


@pytest.mark.parametrize("level", ["BabyAI-GoToLocal-v0", "MiniGrid-DoorKey-8x8-v0"])
@pytest.mark.parametrize("temperature", [0, 0.2])
def test_with_env_ids_each_environment_is_played_as_by_an_agent_of_its_own(level, temperature):
    envs, agents, wins = asynchronous(level), VectorAgent(8, temperature=temperature), []
    alone = [VectorAgent(1, temperature=temperature, seed=slot) for slot in range(8)]
    while len(wins) < 60:
        obs, reward, terminated, truncated, info = envs.recv()
        ids, ended = info["env_id"], terminated | truncated
        agents.finish(ended, "next step", env_ids=ids)
        decisions = agents.act(obs, reward=reward, env_ids=ids)
        for row, slot in enumerate(ids):
            alone[slot].finish(ended[[row]], "next step")
            own = {key: obs[key][[row]] for key in obs}
            assert [decisions[row]] == list(alone[slot].act(own, reward=reward[[row]]))
        wins += (reward[ended] > 0).tolist()
        envs.send(action_array(decisions), ids)
    assert all(wins)


def test_env_ids_choose_the_slots_that_end_and_reset():
    envs, agents, verdicts = asynchronous("BabyAI-GoToLocal-v0"), VectorAgent(8), []
    while len(verdicts) < 20:
        obs, reward, terminated, truncated, info = envs.recv()
        ids, ended = info["env_id"], terminated | truncated
        told = agents.end_episode(obs, reward, terminated, truncated, env_ids=ids)
        assert told == [True if each else None for each in ended]
        verdicts += filter(None, told)
        agents.finish(ended, "next step", keep_rules=True, env_ids=ids)
        envs.send(action_array(agents.act(obs, env_ids=ids)), ids)
    begun = [slot for slot, belief in enumerate(agents.beliefs) if belief]
    agents.reset([True, False], env_ids=[begun[2], begun[1]])
    agents.reset(env_ids=begun[:1])
    assert [slot for slot, belief in enumerate(agents.beliefs) if belief] == [begun[1], *begun[3:]]


def test_the_asynchronous_mode_without_env_ids_is_not_silent():
    envs, agents = asynchronous("MiniGrid-DoorKey-8x8-v0"), VectorAgent(3)
    with pytest.warns(RuntimeWarning, match="env_ids"):
        for _ in range(16):
            obs, *_, info = envs.recv()
            envs.send(action_array(agents.act(obs)), info["env_id"])
    with pytest.raises(InvalidInput, match="env_ids"):
        VectorAgent(8).act(obs)
    for ids, words in ([0, 1, 5], "num_envs"), ([0, 1, 1], "twice"), ([0, 1], "of 2"), (np.ones(3), "whole"):
        with pytest.raises(InvalidInput, match=words):
            agents.act(obs, env_ids=ids)
