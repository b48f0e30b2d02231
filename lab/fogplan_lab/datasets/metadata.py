"""What a dataset says about itself."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import packages_distributions, version
from statistics import fmean
from typing import Any

from fogplan_lab.datasets.advice import LEGENDS
from fogplan_lab.datasets.layout import Layout
from fogplan_lab.datasets.levels import level_of
from fogplan_lab.datasets.recording import Recipe
from fogplan_lab.episode import run_episode
from fogplan_lab.origin import Origin
from fogplan_lab.origin.environment import modules_of
from fogplan_lab.origin.ranker import with_ranker
from fogplan_lab.shocks.base import Env
from fogplan_lab.workers import shared_agent

FORMAT_VERSION = 1
# A random policy plays to the step limit, so by default it gets no new episode after this many steps.
_RANDOM_STEPS, _MOST_REFERENCES = 2000, 100


def about_expert(origin: Origin) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "version": origin["fogplan version"],
        "minigrid_version": origin["minigrid version"],
        "done_actions": origin["BABYAI_DONE_ACTIONS"],
        "ranker_versions": [origin["ranker"]],
        "world": origin["world"],
        **LEGENDS,
    }


def requirements(levels: Sequence[Env], layout: Layout) -> list[str]:
    """The distributions that `recover_environment` imports. A module that is in none cannot be named."""
    packages = {module.partition(".")[0] for env in levels for module in modules_of(env)}
    needed = [f"minigrid=={version('minigrid')}"]
    if "fogplan_lab" in packages or layout.is_enclosed:
        needed.append(f"fogplan>={version('fogplan')}")
    if others := packages - {"minigrid", "gymnasium", "fogplan_lab", *sys.stdlib_module_names}:
        owners = packages_distributions()
        needed += sorted({f"{name}=={version(name)}" for each in others for name in owners.get(each, ())})
    return needed


def reference_scores(recipe: Recipe, ranker: str, episodes: int | None) -> dict[str, Any]:
    """Minari's mean returns of a random policy and of the expert at its best, on the first seeds."""
    lowest: list[float] = []
    highest, steps, expert = [], 0, shared_agent(replace(recipe.agent, temperature=0))
    with recipe.tapes() as tapes:
        for seed in range(recipe.first_seed, recipe.first_seed + (episodes or _MOST_REFERENCES)):
            if not episodes and steps >= _RANDOM_STEPS and len(lowest) % len(tapes) == 0:
                break
            env = level_of(seed, tapes).env
            rewards = _play_at_random(env, seed)
            steps += len(rewards)
            lowest.append(sum(rewards))
            highest.append(with_ranker(ranker, partial(run_episode, env, expert, seed, 0)).reward)
    return {
        "ref_min_score": fmean(lowest),
        "ref_max_score": fmean(highest),
        "num_episodes_average_score": len(lowest),
    }


def _play_at_random(env: Env, seed: int) -> list[float]:
    env.reset(seed=seed)
    env.action_space.seed(seed)
    rewards, ended = [], False
    while not ended:
        _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        rewards.append(float(reward))
        ended = terminated or truncated
    return rewards
