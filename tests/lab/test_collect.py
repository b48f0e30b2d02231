import subprocess
import sys
import time

import minari
import numpy as np
import pytest

from fogplan_core.actions import LEFT

LOCAL = "BabyAI-GoToLocal-v0"


@pytest.fixture
def collect(fogplan, datasets):
    def run(level, episodes, *arguments, name="demos/set-v0", workers=1, fails=False):
        settings = "--episodes", episodes, "--dataset", name, "--workers", workers
        said = fogplan("collect", level, *settings, *arguments, fails=fails)
        return said if fails or "--shard" in arguments else minari.load_dataset(name)

    return run


def seeds(dataset):
    return [each["seed"] for each in dataset.storage.get_episode_metadata(range(len(dataset)))]


def contents(dataset):
    episodes = [(e.observations["image"], e.actions, e.rewards, *e.infos.values()) for e in dataset]
    return seeds(dataset), [[column.tolist() for column in episode] for episode in episodes]


def assert_replays(dataset):
    env = dataset.recover_environment()
    for seed, episode in zip(seeds(dataset), dataset, strict=True):
        first, _ = env.reset(seed=seed)
        later, rewards, terminations, truncations, _ = zip(*map(env.step, episode.actions), strict=True)
        for name, stored in episode.observations.items():
            assert np.array_equal(stored, [each[name] for each in (first, *later)])
        stored = episode.rewards, episode.terminations, episode.truncations
        assert np.array_equal(stored, (rewards, terminations, truncations))


def test_demonstrations_replay_from_their_seeds(collect):
    dataset = collect("BabyAI-BossLevel-v0", 5, "--seed", 40)
    assert seeds(dataset) == [40, 41, 42, 43, 44] and list(minari.list_local_datasets()) == ["demos/set-v0"]
    assert_replays(dataset)
    about = dataset.storage.metadata["fogplan"]
    assert about["format"] == 1 and about["version"] and about["ranker_versions"]
    for episode in dataset:
        assert np.array_equal(episode.infos["advised_action"][:-1], episode.actions)
        assert about["subgoal_purposes"][episode.infos["subgoal_purpose"][-2]] in (
            "face",
            "hold",
            "open",
            "place",
        )


@pytest.mark.parametrize(("view", "side"), [("pixels", 40), ("full", 33), ("full-pixels", 264)])
def test_a_wrapped_view_of_a_shocked_world_is_stored_losslessly(collect, view, side):
    arguments = "--env-arg", "size=33", "--env-arg", "agent_view_size=5", "--env-arg", "max_steps=4"
    dataset = collect(
        "Fogplan-Maze-v0", 2, *arguments, "--view", view, "--shock", "slippery", "--keep-failures"
    )
    assert dataset[0].observations["image"].shape[1:] == (side, side, 3)
    assert_replays(dataset)


def test_a_users_own_environment_is_collected_and_recovered(collect, tmp_path, monkeypatch):
    module = "import gymnasium, minigrid.envs\ngymnasium.register('Mine-v0', minigrid.envs.EmptyEnv)"
    (tmp_path / "my_levels.py").write_text(module)
    monkeypatch.syspath_prepend(tmp_path)
    assert_replays(collect("my_levels:Mine-v0", 2))


def test_noise_sets_the_executed_action_apart_from_the_advised(collect):
    dataset = collect(LOCAL, 16, "--noise", 0.3)
    differs = np.concatenate([e.actions != e.infos["advised_action"][:-1] for e in dataset])
    assert 0.1 < differs.mean() < 0.45
    assert_replays(dataset)


def test_only_kept_episodes_count(collect):
    level, settings = "MiniGrid-ObstructedMaze-2Dlhb-v0", ("--seed", 6, "--overwrite")
    assert seeds(collect(level, 3, *settings)) == [6, 8, 9]
    assert seeds(collect(level, 3, *settings, "--keep-failures", "--drop-abstentions")) == [6, 8, 9]
    unsolvable = collect(level, 3, *settings, "--keep-failures")[1]
    assert (unsolvable.infos["advised_action"][-2], unsolvable.actions[-1]) == (-1, LEFT)


def test_a_level_that_is_never_won_stops_the_run(collect):
    assert "--keep-failures" in collect("MiniGrid-Playground-v0", 1, "--env-arg", "max_steps=1", fails=True)
    assert not minari.list_local_datasets()


def test_workers_and_shards_give_the_same_dataset(collect, tmp_path):
    arguments = LOCAL, 40, "--noise", 0.2, "--env-arg", "max_steps=6"
    alone = contents(collect(*arguments, name="alone-v0"))
    assert alone[0] == sorted(set(alone[0])) and alone[0][-1] > 48
    assert contents(collect(*arguments, name="pool-v0", workers=2)) == alone
    for shard in (1, 0):
        collect(*arguments, "--parts", tmp_path / "shared", "--shards", 2, "--shard", shard)
    assert len(list(tmp_path.glob("shared/*/*.npz"))) == 3
    assert "other settings" in collect(LOCAL, 40, "--parts", tmp_path / "shared", fails=True)
    assert contents(collect(*arguments, "--parts", tmp_path / "shared")) == alone


def test_a_killed_run_resumes(collect, datasets, monkeypatch):
    command = [sys.executable, "-m", "fogplan_cli", "collect", LOCAL, "--dataset", "demos/set-v0"]
    with subprocess.Popen([*command, "--episodes", "100000", "--workers", "1"]) as run:
        while run.poll() is None and len(list(datasets.glob(".fogplan/parts/*/*.npz"))) < 3:
            time.sleep(0.02)
        refusal = collect(LOCAL, 48, fails=True)
        run.kill()
    assert "another run" in refusal and not minari.list_local_datasets()
    whole = collect(LOCAL, 48, name="whole-v0")
    monkeypatch.setattr("fogplan_lab.datasets.recording.play", None)
    assert contents(collect(LOCAL, 48)) == contents(whole)


def test_a_dataset_is_replaced_only_on_request(collect):
    collect(LOCAL, 2)
    assert "--overwrite" in collect(LOCAL, 3, fails=True)
    assert "oracle" in collect(LOCAL, 3, "--overwrite", "--ranker", "oracle", fails=True)
    assert len(minari.load_dataset("demos/set-v0")) == 2
    assert len(collect(LOCAL, 3, "--overwrite")) == 3


@pytest.mark.parametrize("name", ["boss", "a/boss-v0", "../boss-v0", "/demos/boss-v0", "data/boss-v0"])
def test_a_bad_id_leaves_nothing_behind(collect, datasets, name):
    assert name in collect(LOCAL, 1, name=name, fails=True)
    assert not list(datasets.glob("*"))
