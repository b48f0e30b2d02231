"""`--world` on each command, with environments that nobody has registered with MiniGrid."""

import json
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from PIL import Image, ImageSequence

from fogplan import Agent, ExpertWrapper, World
from fogplan_lab.rendering.colours import rgb_of
from lab.datasets import assert_replays
from lab.own_worlds import TRACK_WORLD, VAULT_WORLD

VAULT = "lab.own_worlds:Vault-v0", "--world", "vault.toml"
TRACK = "lab.own_worlds:Track-v0", "--world", "track.toml", "--mission", "go to the teal flag"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOGPLAN_WORKERS", "1")
    Path("vault.toml").write_text(VAULT_WORLD)
    Path("track.toml").write_text(TRACK_WORLD)


def colours_in(path):
    frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(path))]
    return {tuple(pixel) for pixel in np.unique(frames[-1].reshape(-1, 3), axis=0).tolist()}


@pytest.mark.parametrize("level", [VAULT, TRACK])
def test_eval_wins_and_shards_refuse_another_world(fogplan, level):
    for shard in "01":
        report = fogplan("eval", *level, "--episodes", 10, "--json", "--shards", 2, "--shard", shard)
        Path(f"{shard}.json").write_text(report)
    assert json.loads(fogplan("eval", "--merge", "0.json", "1.json", "--json"))["total"]["successes"] == 10
    Path(level[2]).write_text("experiments = []\n" + Path(level[2]).read_text())
    Path("1.json").write_text(
        fogplan("eval", *level, "--episodes", 10, "--json", "--shards", 2, "--shard", 1)
    )
    assert "origin world" in fogplan("eval", "--merge", "0.json", "1.json", fails=True)


def test_a_loss_in_a_described_world_is_not_excused_and_replays_with_it(fogplan):
    Path("vault.toml").write_text("experiments = []\n" + VAULT_WORLD.partition("[[rules]]")[0])
    report = json.loads(fogplan("eval", *VAULT, "--episodes", 1, "--json"))
    (failure,) = report["failures"]
    assert failure["solvable"] and "--world vault.toml" in failure["replay"]


def test_pictures_have_the_users_names_and_colours(fogplan):
    shown = fogplan("run", *VAULT, "--watch", "--gif", "vault.png")
    assert "lO orange lever" in shown and "gO orange gate" in shown and "1 of 1 solved" in shown
    assert rgb_of("orange") in colours_in("vault.png")
    assert "teal flag" in fogplan("run", *TRACK, "--watch", "--gif", "track.png")
    assert tuple(part // 2 for part in rgb_of("teal")) in colours_in("track.png")


def test_experiments_and_what_they_taught_are_shown(fogplan):
    Path("vault.toml").write_text(VAULT_WORLD.partition("tiles.lever")[0])
    shown = fogplan("run", *VAULT, "--env-arg", "size=7", "--watch", "--gif", "vault.png")
    assert "learned: toggling an orange lever" in shown or "learned: toggling a lever" in shown
    assert (150, 255, 150) in colours_in("vault.png")


def test_a_dataset_records_its_world_and_speaks_in_its_terms(fogplan, collect):
    dataset = collect(VAULT[0], 3, *VAULT[1:], "--sentences")
    assert World.parse(dataset.storage.metadata["fogplan"]["world"]) == World.load("vault.toml")
    assert_replays(dataset)
    episode = dataset[0]
    pull = episode.actions.tolist().index(5)
    assert b"orange lever" in episode.infos["sentence"][pull]

    fogplan("label", dataset.id, "--dataset", "demos/again-v0", *VAULT[1:])
    assert np.array_equal(
        minari.load_dataset("demos/again-v0")[0].infos["advised_action"][:-1], episode.actions
    )


@pytest.mark.slow
@pytest.mark.parametrize("level", [VAULT, TRACK])
def test_label_keeps_a_datasets_own_world_and_mission_and_none_of_its_advice(fogplan, collect, level):
    source = first = collect(level[0], 2, *level[1:], "--sentences", "--costs")
    for name in ("once-v0", "twice-v0"):
        fogplan("label", source.id, "--dataset", name)
        source = minari.load_dataset(name)
        assert source.storage.metadata["fogplan"]["world"] == first.storage.metadata["fogplan"]["world"]
        for episode in source:
            assert np.array_equal(episode.infos["advised_action"][:-1], episode.actions)
            assert not {"sentence", "costs", "costs_to_goal"} & episode.infos.keys()


def test_pixels_are_refused_where_an_object_cannot_be_drawn(fogplan, datasets):
    command = "collect", *VAULT, "--episodes", 1, "--dataset", "pixels-v0", "--view", "pixels"
    assert "`render`" in fogplan(*command, fails=True)


def test_an_environment_need_not_be_minigrids(fogplan, collect):
    dataset = collect(TRACK[0], 3, *TRACK[1:])
    assert_replays(dataset)
    assert dataset[0].infos["subgoal_object"][-2].tolist() == [2, 3]

    fogplan("collect", *TRACK, "--episodes", 1, "--jsonl", "chat.jsonl")
    system, *_, seen, said = (
        each["content"] for each in json.loads(Path("chat.jsonl").read_text())["messages"]
    )
    assert "one of: go forward, turn right, turn left." in system
    assert "a teal flag 1 step ahead." in seen and said.endswith("Action: go forward")

    assert "a shock needs MiniGrid" in fogplan("run", *TRACK, "--shock", "slippery", fails=True)
    assert "training needs MiniGrid" in fogplan("train", *TRACK, fails=True)


def test_a_ranker_is_trained_in_a_world(fogplan):
    sizes = [
        "--layouts",
        "30",
        "--labelled",
        "6",
        "--epochs",
        "1",
        "--rounds",
        "1",
        "--round-episodes",
        "2",
        "--episodes",
        "3",
    ]
    report = json.loads(fogplan("train", *VAULT, *sizes, "--json"))
    assert report["rankers"][-1]["success"] == 1


def test_a_bad_world_is_named(fogplan):
    assert "did you mean 'xland'" in fogplan("run", VAULT[0], "--world", "xlnd", fails=True)
    Path("vault.toml").write_text(VAULT_WORLD.replace('tile = "lever"', 'tile = "levr"'))
    assert "did you mean 'lever'" in fogplan("eval", *VAULT, fails=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Vault-v0", {"world": "vault.toml"}),
        ("Track-v0", {"world": "track.toml", "mission": "go to the flag"}),
    ],
)
def test_the_wrapper_advises_in_a_world(name, options):
    env = ExpertWrapper(gym.make(name), **options)
    (_, info), ended = env.reset(seed=0), False
    while not ended:
        _, reward, terminated, truncated, info = env.step(info["expert_action"])
        ended = terminated or truncated
    assert reward > 0


def test_the_wrapper_learns_the_goal_from_rewards():
    env = ExpertWrapper(gym.make("Track-v0"), world="track.toml", experiment=True, keep_rules=True)
    for seed in range(3):
        (_, info), ended = env.reset(seed=seed), False
        while not ended:
            *_, terminated, truncated, info = env.step(info["expert_action"])
            ended = terminated or truncated
    learned = env.expert.world.declared
    assert "flag" in learned.goal or any(rule.ends == "won" and "flag" in rule.tile for rule in learned.rules)


def test_costs_are_stored_on_request(collect):
    episode = collect("MiniGrid-DoorKey-5x5-v0", 1, "--costs")[0]
    first = Agent(costs=True).act(gym.make("MiniGrid-DoorKey-5x5-v0").reset(seed=0)[0])
    assert episode.infos["costs"].shape == (len(episode) + 1, 7)
    assert tuple(episode.infos["costs"][0]) == first.costs
    assert episode.infos["costs_to_goal"][-2] and np.isinf(episode.infos["costs"][-1]).all()
