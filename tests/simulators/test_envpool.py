"""The real EnvPool, with nothing between it and the agents."""

import json

import envpool
import pytest

from fogplan import VectorAgent
from fogplan_lab.bench.envpool import play_batches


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
