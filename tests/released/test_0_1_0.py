"""What 0.1.0 wrote opens and goes on. Never write these files again."""

import json
import shutil
from pathlib import Path

import minari
import pytest

from fogplan import Agent, load_belief
from lab.datasets import assert_replays, seeds
from playing import Episode, make

FILES = Path(__file__).with_name("0.1.0")
BELIEFS = json.loads((FILES / "beliefs.json").read_text())


@pytest.mark.parametrize("name", [path.stem for path in sorted(FILES.glob("*.belief"))])
def test_a_belief_goes_on_to_win(name):
    about, agent = BELIEFS[name], Agent()
    env = make(about["env"], *filter(None, [about["shock"]]))
    env.reset(seed=about["seed"])
    for action in about["actions"]:
        observation, *_ = env.step(action)
    agent.belief = stored = load_belief(FILES / f"{name}.belief")
    assert str(stored) == about["printed"]

    ended, steps = False, 0
    while not ended:
        observation, reward, ended, truncated, _ = env.step(agent.act(observation).action or 0)
        steps += 1
        assert not truncated
    assert reward > 0 and agent.belief.step == stored.step + steps
    assert set(stored.ledger.rules) <= set(agent.belief.ledger.rules)


def test_the_checkpoint_scores():
    episode = Episode(make("BabyAI-BossLevel-v0"), Agent(str(FILES / "ranker.safetensors")))
    assert episode.won and {decision.ranker for decision in episode.decisions} == {"", "tiny-e894da38"}


def test_the_shards_merge_but_not_with_a_new_one(fogplan, tmp_path):
    shards = sorted(FILES.glob("eval-shard-*.json"))
    total = json.loads(fogplan("eval", "--merge", *shards, "--json"))["total"]
    assert (total["episodes"], total["successes"]) == (4, 4)
    command = "eval", "MiniGrid-DoorKey-5x5-v0", "--episodes", 4, "--shards", 2, "--shard", 1, "--json"
    (tmp_path / "new.json").write_text(fogplan(*command))
    assert "origin" in fogplan("eval", "--merge", shards[0], tmp_path / "new.json", fails=True)


def test_the_dataset_replays_and_combines_with_a_new_one(fogplan, datasets):
    shutil.copytree(FILES / "datasets", datasets)
    fogplan("collect", "BabyAI-GoToLocal-v0", "--episodes", 2, "--seed", 9, "--dataset", "new-v0")
    old, new = map(minari.load_dataset, ["released/local-v0", "new-v0"])
    both = minari.combine_datasets([old, new], "both-v0")
    assert seeds(both) == [0, 1, 2, 3, 9, 10]
    assert_replays(both)
    purposes = old.storage.metadata["fogplan"]["subgoal_purposes"]
    assert new.storage.metadata["fogplan"]["subgoal_purposes"][: len(purposes)] == purposes
    assert old[0].infos.keys() <= new[0].infos.keys()
