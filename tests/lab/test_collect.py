import json
import subprocess
import sys
import time

import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

from fogplan_core.world.actions import LEFT
from lab.datasets import LOCAL, assert_replays, contents, seeds

pytestmark = pytest.mark.slow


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


@pytest.mark.parametrize("data_format", ["hdf5", "parquet"])
def test_the_datasets_folder_may_be_a_relative_path(collect, fogplan, tmp_path, monkeypatch, data_format):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "relative/datasets")
    dataset = collect(LOCAL, 2, "--format", data_format)
    assert (tmp_path / "relative/datasets/demos/set-v0/data").is_dir()
    assert_replays(dataset)
    fogplan("label", dataset.id, "--dataset", "labelled-v0")
    assert_replays(minari.load_dataset("labelled-v0"))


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


def test_several_levels_take_turns_and_replay_after_a_combine(collect):
    levels = [LOCAL, "MiniGrid-DoorKey-5x5-v0"]
    dataset = collect(",".join(levels), 5, "--view", "image", "--shock", "slippery")
    assert dataset[0].observations.shape[1:] == (7, 7, 3)
    combined = minari.combine_datasets([dataset, dataset], "both-v0")
    assert_replays(combined)
    options = [each["options"] for each in combined.storage.get_episode_metadata(range(10))]
    assert [each["env_id"] for each in options] == [levels[seed % 2] for seed in seeds(combined)]
    assert options[1]["subgoal_purposes"][combined[1].infos["subgoal_purpose"][-2]] == "reach"
    assert "differ" in collect(",".join(levels), 2, "--view", "full", name="full-v0", fails=True)


def test_the_metadata_names_the_author_the_references_and_what_is_imported(collect):
    credit = "--author", "A. Turing", "--author-email", "a@example.org", "--link", "https://example.org"
    dataset = collect(LOCAL, 20, *credit, "--reference-episodes", 20)
    about = dataset.storage.metadata
    assert (about["author"], about["author_email"]) == ({"A. Turing"}, {"a@example.org"})
    assert about["code_permalink"] == "https://example.org"
    returns = np.array([episode.rewards.sum() for episode in dataset])
    assert minari.get_normalized_score(dataset, returns).mean() == pytest.approx(1)
    assert 0 < about["ref_min_score"] < about["ref_max_score"] / 2

    assert [each.partition("=")[0] for each in about["requirements"]] == ["minigrid"]
    for own in (("--view", "image"), ("--shock", "slippery")):
        assert (
            collect(LOCAL, 1, "--overwrite", *own).storage.metadata["requirements"][1].startswith("fogplan")
        )


def test_each_format_is_small_and_holds_the_same(collect):
    def size(dataset):
        return sum(path.stat().st_size for path in dataset.storage.data_path.rglob("*") if path.is_file())

    hdf5, parquet = (collect(LOCAL, 32, "--format", kind, name=f"{kind}-v0") for kind in ("hdf5", "parquet"))
    assert size(parquet) < size(hdf5) < size(minari.combine_datasets([hdf5], "usual-v0")) / 3
    again = minari.combine_datasets([parquet], "again-v0")
    assert_replays(again)
    assert again[3].infos["advised_action"][:, 0].tolist() == hdf5[3].infos["advised_action"].tolist()


def test_another_players_dataset_gets_the_advice_that_dagger_would(fogplan, collect):
    theirs = collect(LOCAL, 6, "--noise", 0.5, "--keep-failures", "--author", "them")
    buffers = [
        EpisodeBuffer(
            seed=seed,
            observations=each.observations,
            actions=each.actions,
            rewards=each.rewards,
            terminations=each.terminations,
            truncations=each.truncations,
            infos={"note": ["theirs"] * len(each)},
        )
        for seed, each in zip(seeds(theirs), theirs, strict=True)
    ]
    spaces = {"observation_space": theirs.observation_space, "action_space": theirs.action_space}
    with pytest.warns(UserWarning):
        minari.create_dataset_from_buffers("bare-v0", buffers, theirs.env_spec, author="them", **spaces)
    fogplan("label", "bare-v0", "--dataset", "labelled-v0")
    labelled = minari.load_dataset("labelled-v0")
    assert_replays(labelled)
    assert labelled.storage.metadata["author"] == {"them"}
    for ours, episode in zip(theirs, labelled, strict=True):
        assert episode.infos["note"][0] == b"theirs"
        assert all(np.array_equal(column, episode.infos[name]) for name, column in ours.infos.items())

    assert "nowhere-v0" in fogplan("label", "nowhere-v0", "--dataset", "no-v0", fails=True)
    assert "no-v0" not in minari.list_local_datasets()


def test_a_temperature_varies_the_routes_and_each_seed_repeats_its_own(collect, fogplan):
    level, warm = "MiniGrid-Empty-8x8-v0", ("--temperature", 1)
    dataset = collect(level, 20, *warm, "--workers", 1)
    routes = [episode.actions.tolist() for episode in dataset]
    assert len(set(map(tuple, routes))) >= 18 and "costs" not in dataset[0].infos
    assert_replays(dataset)
    assert dataset.storage.metadata["ref_max_score"] >= max(e.rewards.sum() for e in dataset)

    (alone,) = json.loads(fogplan("run", level, "--seed", 17, *warm, "--json"))["episodes"]
    assert alone["actions"] == routes[17]
    report = json.loads(fogplan("eval", level, "--episodes", 20, *warm, "--workers", 1, "--json"))
    assert report["total"]["steps"] == pytest.approx(np.mean([len(route) for route in routes]))


def test_labels_have_a_row_for_each_observation_that_was_kept(collect, fogplan):
    fogplan("label", collect(LOCAL, 2, "--no-last-observation").id, "--dataset", "labelled-v0", "--sentences")
    for episode in minari.load_dataset("labelled-v0"):
        assert np.array_equal(episode.infos["advised_action"], episode.actions)
        assert len(episode.infos["sentence"]) == len(episode.actions)
