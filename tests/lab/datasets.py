"""Shared by the tests of datasets."""

import numpy as np

LOCAL = "BabyAI-GoToLocal-v0"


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
        if isinstance(first, dict):
            for name, stored in episode.observations.items():
                assert np.array_equal(stored, [each[name] for each in (first, *later)])
        else:
            assert np.array_equal(episode.observations, (first, *later))
        stored = episode.rewards, episode.terminations, episode.truncations
        assert np.array_equal(stored, (rewards, terminations, truncations))
