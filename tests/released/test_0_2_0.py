"""Files written by 0.2.0 still open and work. Never regenerate them."""

import json
import shutil
from pathlib import Path

import minari
import numpy as np
import pytest

from fogplan import Agent, World, load_belief
from lab.datasets import assert_replays, seeds
from playing import Episode, make

FILES = Path(__file__).with_name("0.2.0")
BELIEFS = json.loads((FILES / "beliefs.json").read_text())
MECHANICS = "Fogplan-Mechanics-v0"


@pytest.mark.parametrize("name", [path.stem for path in sorted(FILES.glob("*.belief"))])
def test_a_belief_goes_on_to_win(name, monkeypatch):
    monkeypatch.chdir(FILES)
    about = BELIEFS[name]
    env, agent = make(about["env"], **about["env_args"]), Agent(**about["options"])
    env.reset(seed=about["seed"])
    for action in about["actions"]:
        observation, *_ = env.step(action)
    agent.belief = stored = load_belief(f"{name}.belief")
    assert len(stored.ledger.rules) == about["rules"]

    ended, steps = False, 0
    while not ended:
        observation, reward, ended, truncated, _ = env.step(agent.act(observation).action or 0)
        steps += 1
        assert not truncated
    assert reward > 0 and agent.belief.step == stored.step + steps


@pytest.mark.parametrize("name", [path.name for path in sorted(FILES.glob("worlds/*.toml"))])
def test_a_world_file_wins_its_mechanic(name):
    env, agent = make(MECHANICS, mechanics=name.partition(".")[0]), Agent(world=FILES / "worlds" / name)
    assert [seed for seed in range(5) if not Episode(env, agent, seed).won] == []


def test_the_checkpoint_scores():
    episode = Episode(make("BabyAI-BossLevel-v0"), Agent(str(FILES / "ranker.safetensors")))
    assert episode.won and {decision.ranker for decision in episode.decisions} == {"", "tiny-d19c27b0"}


def test_the_shards_merge(fogplan):
    total = json.loads(fogplan("eval", "--merge", *FILES.glob("eval-shard-*.json"), "--json"))["total"]
    assert (total["episodes"], total["successes"]) == (6, 6)


def test_the_dataset_replays_and_combines_with_a_new_one(fogplan, datasets):
    shutil.copytree(FILES / "datasets", datasets)
    level = MECHANICS, "--env-arg", "mechanics=lever", "--world", FILES / "worlds/lever.toml"
    fogplan("collect", *level, "--episodes", 2, "--seed", 9, "--dataset", "new-v0", "--workers", 1)
    both = minari.combine_datasets(list(map(minari.load_dataset, ["released/lever-v0", "new-v0"])), "both-v0")
    assert seeds(both) == [0, 1, 2, 3, 9, 10]
    assert_replays(both)


def test_the_dataset_is_labelled_under_its_recorded_world(fogplan, datasets):
    shutil.copytree(FILES / "datasets", datasets)
    fogplan("label", "released/lever-v0", "--dataset", "labelled-v0")
    labelled = minari.load_dataset("labelled-v0")
    assert World.parse(labelled.storage.metadata["fogplan"]["world"]) == World.load(
        FILES / "worlds/lever.toml"
    )
    assert len(labelled) == 4
    for episode in labelled:
        assert np.array_equal(episode.infos["advised_action"][:-1], episode.actions)
